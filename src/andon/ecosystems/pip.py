"""Python with pip: requirements files, or a manifest with no lock file."""

import re
import shlex
import shutil
from functools import cached_property
from pathlib import Path
from typing import Self

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Fittings, Indexes, Install
from andon.ecosystems.python import Python
from andon.ecosystems.requirements import Site, name_of
from andon.ecosystems.uv import UV_SETTINGS, with_uv_settings

_SETTING = re.compile(
    r"^(?:global|install)\.((?:extra-)?index-url|find-links|no-index|trusted-host|constraint|cert)='(.*)'$", re.M
)
# It keeps conda's packages, and takes over their scripts so that a bare `pytest` sees new packages too.
_ON_CONDA = (
    "python3 -m venv --system-site-packages .venv && "
    """grep -lIs '^#!.*/python' "$CONDA_PREFIX"/bin/* | while read -r old; do new=".venv/bin/${old##*/}"; """
    """[ -e "$new" ] || { { echo "#!$PWD/.venv/bin/python"; tail -n +2 "$old"; } > "$new"; chmod +x "$new"; }; done"""
)


class Pip(Python):
    programs = ("python3",)
    venv_names = (".venv", "venv", "env")

    @property
    def conda(self) -> Path | None:
        return None if self.venv.is_dir() else host.activated("CONDA_PREFIX")

    @cached_property
    def site(self) -> Site:
        """With no environment in the project, the user works with the interpreter on their PATH."""
        sees_more = "include-system-site-packages = true" in host.read(self.venv / "pyvenv.cfg")
        if (self.venv.is_dir() or not self.has_dependencies()) and not sees_more:
            return Site.of(self.venv)
        python = str(self.venv / "bin/python") if self.venv.is_dir() else "python3"
        search_path = host.ask(python, "-c", "import sys; print(*sys.path, sep='\\n')", cwd=self.checkout).splitlines()
        return Site([Path(folder) for folder in search_path if folder.endswith("-packages")])

    @property
    def _is_made_by_uv(self) -> bool:
        return self.venv.is_dir() and "pip" not in self.site.versions and bool(shutil.which("uv"))

    def install(self, known: Self | None) -> Install:
        python = '"$VIRTUAL_ENV/bin/python"' if self.venv_variables else ".venv/bin/python"
        create = _ON_CONDA if self.conda and not self.has_foreign_copy() else "python3 -m venv .venv"
        pip = f"uv pip {{}} --python {python}" if self._is_made_by_uv else f"{python} -m pip {{}}"
        steps = [f"{{ [ -e {python} ] || {{ {create}; }}; }}"]
        if known and (dropped := sorted(known._names() - self._names())):
            steps.append(f"{pip.format('uninstall')} {'' if self._is_made_by_uv else '--yes'} {shlex.join(dropped)}")
        if targets := self._targets():
            steps.append(f"{pip.format('install')} {'--only-binary=:all:' if known else ''} {shlex.join(targets)}")
        return Install(" && ".join(steps), UV_SETTINGS | ({"PIP_ONLY_BINARY": ":all:"} if known else {}))

    def relock(self, known: Self) -> None:
        return None

    def _names(self) -> set[str]:
        return set(map(name_of, self.requirements.wanted(self.chosen))) - {""}

    def _targets(self) -> list[str]:
        files = [name for kind, name in self.chosen if kind == "file"]
        files += ["requirements.txt"] if self.files.has("requirements.txt") else []
        targets = [word for path in files for word in ("-r", path)]
        # An install that checks hashes takes nothing without one.
        if any("--hash" in self.files.text(path) for path in files):
            return targets
        whole = [key for key in self.chosen if self.left_out.isdisjoint(self.requirements.optional[key])]
        extras = ",".join(name for kind, name in whole if kind == "extra")
        if self.is_package:
            targets += ["-e", f".[{extras}]" if extras else "."]
        own = {"", *self.own_names.values()}
        wanted = self.requirements.wanted(self.chosen)
        targets += [each for each in wanted if name_of(each) not in own and each not in self.left_out]
        return targets + (["pytest"] if "pytest" in self.checks().get("test", "") else [])

    def fittings(self) -> Fittings:
        fittings = super().fittings()
        fittings.caches.append(host.under_home(".cache/pip", "PIP_CACHE_DIR"))
        return fittings

    def indexes(self) -> Indexes:
        indexes = with_uv_settings(super().indexes(), self)
        for name, value in _SETTING.findall(host.ask("python3", "-m", "pip", "config", "list")):
            indexes.env[f"PIP_{name.upper().replace('-', '_')}"] = value.replace("\\n", " ").strip()
        indexes.env |= host.variables("PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|NO_INDEX|TRUSTED_HOST|CONSTRAINT|CERT)")
        indexes.urls += [line for line in self.requirements.wanted(self.requirements.optional) if line[:1] == "-"]
        return indexes
