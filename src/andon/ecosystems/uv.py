"""Python with uv."""

import re
import shlex
from functools import cached_property
from pathlib import Path
from typing import Self

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Indexes, Install
from andon.ecosystems.files import DiskFiles
from andon.ecosystems.manifests import pick, strings, table
from andon.ecosystems.python import Python
from andon.ecosystems.requirements import Site

UV_SETTINGS = {"UV_LINK_MODE": "copy", "UV_PYTHON_DOWNLOADS": "never", "UV_NO_PROGRESS": "1"}
_INDEX_KEYS = "index index-url extra-index-url"
_INDEX_VARIABLES = (
    "UV_(INDEX|DEFAULT_INDEX|(EXTRA_)?INDEX_URL|INDEX_STRATEGY|FIND_LINKS|NO_INDEX|INSECURE_HOST|NATIVE_TLS"
    "|SYSTEM_CERTS|EXCLUDE_NEWER|HTTP_TIMEOUT)"
)


class Uv(Python):
    programs = ("uv",)
    lock_names = ("uv.lock",)

    def venv_elsewhere(self) -> Path | None:
        """uv itself passes over an activated environment, so it counts only if it is seen to be this project's."""
        if venv := super().venv_elsewhere():
            needed = self.seen_in(DiskFiles(self.checkout)).requirements.main
            return venv if needed and all(map(Site.of(venv).satisfies, needed)) else None
        return None

    @cached_property
    def chosen(self) -> list[tuple[str, str]]:
        default = table(self.pyproject, "tool", "uv").get("default-groups", ["dev"])
        groups = [key for key in self.requirements.optional if key[0] == "group"]
        groups = [key for key in groups if default == "all" or key[1] in strings(default)]
        return list(dict.fromkeys(groups + self.requirements.choose(self.site)))

    def install(self, known: Self | None) -> Install:
        options = [word for kind, name in self.chosen for word in (f"--{kind}", name)]
        options += ["--all-packages"] if len(self.manifests) > 1 else []
        new = self._sources() - known._sources() if known else set()
        unbuilt = {name for name, _ in new} - set(self.own_names.values())
        caution = {"UV_NO_BUILD_PACKAGE": " ".join(sorted(unbuilt))} if unbuilt else {}
        return Install(shlex.join(["uv", "sync", "--frozen", *options]), UV_SETTINGS | caution)

    def relock(self, known: Self) -> Install:
        # Only a package that had no wheel before, or is the project's own, may be built for its metadata.
        built = {name for name, entry in known._entries() if "wheels = [" not in entry} | set(self.own_names.values())
        exceptions = [f"--no-binary-package={name}" for name in sorted(built)]
        return Install(shlex.join(["uv", "lock", "--no-build", *exceptions]), UV_SETTINGS)

    def indexes(self) -> Indexes:
        return with_uv_settings(super().indexes(), self)

    def _entries(self) -> list[tuple[str, str]]:
        return re.findall(r'^\[\[package\]\]\s+name = "(.+?)"(.*?)(?=^\[\[package|\Z)', self.lock_text, re.M | re.S)

    def _sources(self) -> set[tuple[str, str]]:
        """Another version or address of a known package is new code too."""
        origin = re.compile(r"^(?:version|source|sdist) = .*", re.M)
        return {(name, str(origin.findall(entry))) for name, entry in self._entries()}


def with_uv_settings(indexes: Indexes, project: Python) -> Indexes:
    candidates = (host.under_home(".config/uv").source / "uv.toml", Path("/etc/uv/uv.toml"))
    text = next(filter(None, map(host.read, candidates)), "")
    # Without the user's own cache folder, which a job finds at the default place.
    files = {".config/uv/uv.toml": re.sub(r"(?m)^\s*cache-dir\b.*", "", text)} if text else {}
    own = [pick(table(project.pyproject, "tool", "uv"), _INDEX_KEYS), pick(project.files.data("uv.toml"), _INDEX_KEYS)]
    return Indexes(host.variables(_INDEX_VARIABLES), files, [*indexes.urls, str(own)])
