"""Rust, with cargo."""

import json
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from andon.core.change import Edit
from andon.ecosystems import host
from andon.ecosystems.ecosystem import Ecosystem, Fittings, Indexes, Install
from andon.ecosystems.files import DiskFiles, join
from andon.ecosystems.manifests import crate_tables, pick, table
from andon.sandbox.job import Mount

_DECLARED = "dependencies dev-dependencies build-dependencies target features patch workspace"
_INDEX_VARIABLES = r"CARGO_REGISTRIES_\w+_INDEX"
_LOCKED = re.compile(r'^name = "(.+)"\s+version = "(.+)"\s+source = "(\w+)\+(.+)"', re.M)
# The user's cache often lacks the crates of other platforms, which may need a login and are never compiled.
_FETCH = """cargo fetch || cargo fetch --offline --target "$(rustc -vV | sed -n 's/^host: //p')" 2>/dev/null"""


def _store(name: str) -> Mount:
    return host.under_home(".cargo", "CARGO_HOME", name)


class Cargo(Ecosystem):
    name = "rust"
    programs = ("cargo", "rustc")
    lock_names = ("Cargo.lock",)
    install_inputs = ("Cargo.toml",)
    inert_inputs = ("*.rs",)
    shares_folders = True

    def checks(self) -> dict[str, str]:
        return {"test": f"{self._test} --no-fail-fast"}

    def optional_checks(self) -> dict[str, str]:
        return {"lint": "cargo clippy --all-targets -- -D warnings", "format": "cargo fmt --check"}

    @property
    def _test(self) -> str:
        workspace = self.files.data("Cargo.toml").get("workspace")
        is_whole = isinstance(workspace, dict) and "default-members" not in workspace
        return "cargo test --workspace" if is_whole else "cargo test"

    @cached_property
    def _manifests(self) -> dict[str, dict[str, Any]]:
        return {path: self.files.data(path) for path in self.files.glob("**/Cargo.toml")}

    def declared(self) -> object:
        found = self._manifests.items()
        return {at: [pick(data, _DECLARED), pick(data.get("package"), "name version")] for at, data in found}

    @cached_property
    def _locked(self) -> list[tuple[str, str, str, str]]:
        """A library may leave its lock file out of git, and then the user's stands in."""
        return _LOCKED.findall(self.lock_text or host.read(self.place / "Cargo.lock"))

    def has_dependencies(self) -> bool:
        if re.search(r"^directory *=", self.files.text(".cargo/config.toml") + self.files.text(".cargo/config"), re.M):
            return False
        return bool(self._locked) if self.lock else any(any(crate_tables(data)) for data in self._manifests.values())

    def folders(self) -> list[Mount]:
        unlisted = [] if self.lock or not self.has_dependencies() else [host.in_place(self.place / "Cargo.lock")]
        return [_store("registry"), _store("git"), *unlisted]

    def seeds(self, folder: Mount) -> list[Path]:
        if folder.target.name == "registry":
            crates = {f"{name}-{version}.crate" for name, version, _, _ in self._locked}
            return [folder.source / "index", *(path for path in folder.source.glob("cache/*/*") if path.name in crates)]
        if folder.target.name == "git":
            sources = " ".join(source.lower() for _, _, kind, source in self._locked if kind == "git")
            return [path for path in folder.source.glob("db/*") if path.name.rpartition("-")[0].lower() in sources]
        return super().seeds(folder)

    def is_installed(self) -> bool:
        if not self.lock and (not self._locked or self.digest != self.seen_in(DiskFiles(self.checkout)).digest):
            return False
        crates = {path.name for path in _store("registry").source.glob("src/*/*")}
        commits = {path.name[:7] for path in _store("git").source.glob("checkouts/*/*")}
        return all(
            source.rpartition("#")[2][:7] in commits if kind == "git" else f"{name}-{version}" in crates
            for name, version, kind, source in self._locked
        )

    def witnesses(self) -> list[Path]:
        rustup = host.under_home(".rustup", "RUSTUP_HOME").source
        unlisted = [] if self.lock else [self.place / "Cargo.lock"]
        return [rustup / "settings.toml", *sorted(rustup.glob("toolchains/*/bin/rustc")), *unlisted]

    def install(self, known: Self | None) -> Install:
        return Install(_FETCH)

    def relock(self, known: Self) -> Install | None:
        return Install("cargo update --workspace") if self.lock else None

    def fittings(self) -> Fittings:
        """A mirror's crates lie in a folder named after it, so even a job with no network must know of it."""
        files = DiskFiles(_store(".").source)
        config = files.data("config.toml") or files.data("config")
        lines = [
            f"{section}.{json.dumps(name)}.{key} = {json.dumps(value)}\n"
            for section in ("source", "registries")
            for name, entry in table(config, section).items()
            for key, value in pick(entry, "index registry replace-with").items()
        ]
        fittings = Fittings(host.variables(_INDEX_VARIABLES), {"CARGO_NET_OFFLINE": "true"})
        fittings.home_files = {".cargo/config.toml": "".join(lines)} if lines else {}
        if "target-dir" in self.files.text(".cargo/config.toml"):
            fittings.env["CARGO_TARGET_DIR"] = str(self.place / "target")
        return fittings

    def indexes(self) -> Indexes:
        fittings, own = self.fittings(), pick(self.files.data(".cargo/config.toml"), "source registries")
        return Indexes(host.variables(_INDEX_VARIABLES), fittings.home_files, [str(own)])

    def build_folders(self) -> list[Path]:
        return [self.place / "target"]

    def warm_up(self) -> str:
        return f"{self._test} --no-run"

    def outdated_by(self, edits: Sequence[Edit]) -> list[str] | None:
        """cargo knows neither what a macro reads nor what a build script lists, and never looks at a vendored crate."""
        packages = set()
        for edit in edits:
            above = [str(folder) for folder in Path(edit.path).parents]
            if any(self.files.has(join(folder, ".cargo-checksum.json")) for folder in above):
                return None
            if not edit.path.endswith((".rs", ".md", "Cargo.toml", "Cargo.lock")):
                packages.add(".")
            elif not (edit.old and edit.new):
                packages.add(next((folder for folder in above if self.files.has(join(folder, "Cargo.toml"))), "."))
        return [
            posixpath.join(package, path) for package in packages for path in self.files.under(package).glob("**/*.rs")
        ]
