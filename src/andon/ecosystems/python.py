"""What Python projects have in common, whether uv, poetry or pip installs them."""

import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from andon.core.text import listed
from andon.core.values import lookup
from andon.ecosystems import host
from andon.ecosystems.ecosystem import Ecosystem, Fittings, Indexes
from andon.ecosystems.files import DiskFiles, PastFiles, join
from andon.ecosystems.manifests import canonical, pick, requirement_lines, strings, table
from andon.ecosystems.requirements import Requirements, Site, read_requirements
from andon.sandbox.job import Mount

_PYTEST = "python3 -m pytest -rfE --maxfail=0"
_TESTS = ("test_*.py", "test/**/test*.py", "tests/**/test*.py")
_LOCKED = re.compile(r'^\[\[package\]\]\s+name = "(.+)"\s+version = "(.+)"', re.M)
_DEFAULT_INDEX = "from pip._internal.models.index import PyPI as i; print(i.url, 'https://' + i.file_storage_domain)"
_SETUP_NAME = r"""\bsetup\([^(]*?\bname *= *['"]([\w.-]+)['"]"""
_PROJECT_KEYS = "name requires-python dependencies optional-dependencies scripts gui-scripts entry-points"
_POETRY_KEYS = "name dependencies dev-dependencies group extras source scripts plugins packages"
_ONLY_LISTED = {
    "": "dependency-groups",
    "project": "version description dependencies optional-dependencies scripts",
    "tool": "pytest coverage ruff mypy pyright black isort",
    "tool.uv": "dev-dependencies",
    "tool.poetry": "version dependencies dev-dependencies group extras scripts",
}
"""By table, the keys of pyproject.toml that no build takes code from."""


class Python(Ecosystem):
    name = "python"
    install_inputs = ("pyproject.toml", "setup.py", "setup.cfg", "*.txt", "*.in", "*.whl")
    imported_inputs = ("__init__.py",)
    inert_inputs = ("*.md", "*.rst", "LICEN[CS]E*")
    venv_names: tuple[str, ...] = (".venv",)

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return self.files.data("pyproject.toml")

    @cached_property
    def manifests(self) -> dict[str, dict[str, Any]]:
        workspace = table(self.pyproject, "tool", "uv", "workspace")
        members, left_out = strings(workspace.get("members")), strings(workspace.get("exclude"))
        folders = self.files.members(members, left_out, "pyproject.toml")
        return {folder: self.files.data(join(folder, "pyproject.toml")) for folder in folders}

    @cached_property
    def requirements(self) -> Requirements:
        return read_requirements(self.files, list(self.manifests.values()))

    @cached_property
    def locked(self) -> set[tuple[str, str]]:
        return {(canonical(name), version) for name, version in _LOCKED.findall(self.lock_text)}

    @cached_property
    def venv(self) -> Path:
        """The project's own comes before an activated one, which may be left over from other work."""
        candidates = (self.place / name for name in self.venv_names)
        own = next((path for path in candidates if (path / "pyvenv.cfg").exists()), self.place / ".venv")
        return own if own.is_dir() else self.venv_elsewhere() or own

    def venv_elsewhere(self) -> Path | None:
        venv = host.activated("VIRTUAL_ENV") if self.folder == "." else None
        return None if venv is None or self.checkout.is_relative_to(venv) else venv

    @property
    def venv_variables(self) -> dict[str, str]:
        names = () if self.venv == self.place / ".venv" else ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
        return dict.fromkeys(names, str(self.venv))

    @property
    def conda(self) -> Path | None:
        """The activated conda environment, if the project works in it."""
        return None

    def environment_in_use(self) -> str:
        active = host.activated("VIRTUAL_ENV") or host.activated("CONDA_PREFIX")
        if active is None or active.resolve() == (self.place / ".venv").resolve():
            return ""
        if active in (self.venv, self.conda):
            return f"the activated environment, {active}"
        return f"the project's own environment, and not the activated {active}"

    @cached_property
    def site(self) -> Site:
        return Site.of(self.venv)

    def checks(self) -> dict[str, str]:
        has, text = self.files.has, self.files.text
        declared = "\n".join(map(text, ["pyproject.toml", "setup.py", "setup.cfg", *self.requirements.files]))
        if has("manage.py") and not re.search("pytest[-_]django", declared):
            return {"test": "python3 manage.py test --noinput"}
        if "pytest" in declared + text("tox.ini") or any(map(has, ("pytest.ini", "conftest.py", "tests/conftest.py"))):
            return {"test": _PYTEST}
        tests = [path for pattern in _TESTS for path in self.files.glob(pattern)]
        if not tests:
            return {}
        # unittest would pass over a bare test function in silence.
        if any(re.search(r"pytest|^(async )?def test|^class Test\w*:", text(path), re.M) for path in tests):
            return {"test": _PYTEST}
        top, is_nested, _ = tests[0].partition("/")
        start = f" -s {top}" if is_nested and not has(f"{top}/__init__.py") else ""
        return {"test": f"python3 -m unittest discover{start}"}

    def optional_checks(self) -> dict[str, str]:
        tools = table(self.pyproject, "tool")
        found = {}
        if "ruff" in tools or self.files.glob("*ruff.toml"):
            found["lint"] = "ruff check"
        if "mypy" in tools or self.files.has("mypy.ini"):
            found["types"] = "mypy" if table(tools, "mypy").keys() & {"files", "packages"} else "mypy ."
        return found

    def declared(self) -> object:
        parts = {
            folder: [
                pick(manifest, "dependency-groups build-system"),
                pick(manifest.get("project"), _PROJECT_KEYS + (" version" if self.lock else "")),
                table(manifest, "tool", "uv"),
                pick(table(manifest, "tool", "poetry"), _POETRY_KEYS),
            ]
            for folder, manifest in self.manifests.items()
        }
        return parts, self.requirements, self.files.text("setup.py")

    def brings_code(self, known: Self, path: str, setup: str) -> bool:
        name = path.rpartition("/")[2]
        if name == "pyproject.toml":
            return _for_the_build(self.files.data(path)) != _for_the_build(known.files.data(path))
        if name.endswith((".txt", ".in")):
            now, before = (_beyond_the_index(requirement_lines(each.files.text(path))) for each in (self, known))
            return not now <= before
        return name in ("setup.py", "setup.cfg") or name.endswith(".whl")

    def has_dependencies(self) -> bool:
        is_declared = bool(self.requirements.main or self.requirements.optional or self.must_be_installed)
        return is_declared or (self.is_package and self.venv.is_dir() and self.has_foreign_copy())

    @property
    def is_package(self) -> bool:
        return "build-system" in self.pyproject or self.files.has("setup.py")

    @property
    def must_be_installed(self) -> bool:
        """Code under `src/` is found only through an install, unless pytest is told where it is."""
        settings = "".join(map(self.files.text, ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")))
        return self.is_package and self.files.has("src") and "pythonpath" not in settings

    def folders(self) -> list[Mount]:
        tools = table(self.pyproject, "tool")
        written = [
            *pick(tools.get("setuptools_scm"), "write_to version_file").values(),
            table(tools, "hatch", "build", "hooks", "vcs").get("version-file"),
        ]
        # An install writes these among the sources, and the package does not import without them.
        versions = [path for path in strings(written) if re.fullmatch(r"(\w+/)*\w+\.py", path)]
        return [host.in_place(path) for path in (self.venv, *(self.place / path for path in versions))]

    def seeds(self, folder: Mount) -> list[Path]:
        if folder.source != self.venv or self.venv.is_relative_to(self.checkout):
            return super().seeds(folder)
        # People keep settings and logins at the top of an environment.
        return [self.venv / name for name in ("bin", "lib", "lib64", "include", "share", "pyvenv.cfg")]

    def is_installed(self) -> bool:
        return not self.shortfall()

    def shortfall(self) -> str:
        if not self.site.folders:
            return "" if self.venv.is_dir() else "your checkout has no environment"
        names = {name for name, _ in self.locked}
        for name, version in self.site.versions.items():
            if name in names and (name, version) not in self.locked:
                return f"your environment has {name} {version}, which {self.lock} does not name"
        name = self.own_names.get(".", "")
        if self.has_foreign_copy() or (name and self.must_be_installed and not self.site.is_editable(name, self.place)):
            return "your environment has no editable install of this checkout"
        lacking = [each for each in self.requirements.wanted(self.chosen) if not self.site.satisfies(each)]
        if lacking := [each for each in lacking if each not in self.left_out]:
            return f"your environment lacks {', '.join(listed(list(dict.fromkeys(lacking)), 3))}"
        return ""

    def has_foreign_copy(self) -> bool:
        """A copy of the project, or a link to another clone, would be tested in place of the ticket's code."""
        installed = {self.place / at: name for at, name in self.own_names.items() if name in self.site.versions}
        return not all(self.site.is_editable(name, source) for source, name in installed.items())

    @cached_property
    def left_out(self) -> set[str]:
        """Optional requirements that the user chose to go without: those declared already when they last installed."""
        lacks_runner = "pytest" in self.checks().get("test", "") and "pytest" not in self.site.versions
        if lacks_runner or not (self.venv.is_dir() or self.conda):
            return set()
        moment, then = self.site.last_install(), self.seen_in(DiskFiles(self.checkout))
        manifests = [self.place / name for name in ("pyproject.toml", "setup.py", *then.requirements.files)]
        if any(path.exists() and path.stat().st_mtime >= moment for path in manifests):
            then = self.seen_in(PastFiles(self.checkout, moment))
        if not all(map(self.site.satisfies, then.requirements.main)):
            return set()
        declared = set(then.requirements.wanted(then.requirements.optional)) - set(self.requirements.main)
        return {each for each in declared if not self.site.satisfies(each)}

    @cached_property
    def own_names(self) -> dict[str, str]:
        tables = {at: table(data, "project") or table(data, "tool", "poetry") for at, data in self.manifests.items()}
        names = {at: str(data["name"]) for at, data in tables.items() if "name" in data}
        if "." not in names:
            written = re.search(_SETUP_NAME, self.files.text("setup.py"))
            if name := lookup(self.files.data("setup.cfg"), "metadata", "name") or (written and written[1]):
                names["."] = name
        return {at: canonical(name) for at, name in names.items()}

    @cached_property
    def chosen(self) -> list[tuple[str, str]]:
        return self.requirements.choose(self.site)

    def witnesses(self) -> list[Path]:
        return [self.venv, self.venv / "bin/python", *self.site.folders]

    def indexes(self) -> Indexes:
        """The default index counts too: a company's name server may send it to a mirror on a private address."""
        locked = set(re.findall(r'\b(?:url|registry) = "(https?://[^/"]+)', self.lock_text))
        return Indexes(urls=[*locked, host.ask("python3", "-c", _DEFAULT_INDEX)])

    def fittings(self) -> Fittings:
        # Left to itself, `uv run` would reinstall the project whenever pyproject.toml has a new timestamp.
        fittings = Fittings({"UV_NO_SYNC": "1", **self.venv_variables}, {"UV_OFFLINE": "1"}, path=[self.venv / "bin"])
        if self.venv == host.activated("VIRTUAL_ENV") and not self.venv.is_relative_to(self.checkout):
            fittings.shown_as_tools.append(self.venv)
        if not (self.venv.is_relative_to(self.place) and self.venv.is_dir()):
            # An editable install in an environment elsewhere would import the checkout's code.
            sources = (join(folder, name) for folder in self.manifests for name in ("src", "."))
            found = [str(self.place / path) for path in sources if (self.place / path).is_dir()]
            fittings.uncontained_env["PYTHONPATH"] = os.pathsep.join(found)
        fittings.caches.append(host.under_home(".cache/uv", "UV_CACHE_DIR"))
        if os.path.exists(interpreter := self.venv / "bin/python"):
            fittings.tools.append(interpreter)
        return fittings


def _for_the_build(data: dict[str, Any], place: str = "") -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in data.items():
        if (inner := f"{place}.{key}".removeprefix(".")) in _ONLY_LISTED:
            found |= _for_the_build(table(value), inner)
        elif key not in _ONLY_LISTED[place].split():
            found[inner] = value
        elif place != "tool":
            found |= dict.fromkeys(_beyond_the_index(json.dumps(value, default=str).split('"')))
    return found


def _beyond_the_index(requirements: list[str]) -> set[str]:
    """Options, paths and addresses, any of which can have a package built from its source."""
    return {each for each in requirements if re.search("^[-./]|@|://", each)}
