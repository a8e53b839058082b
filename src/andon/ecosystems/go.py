"""Go, with modules."""

import json
import os
import re
import shlex
from functools import cached_property
from pathlib import Path
from typing import Self

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Ecosystem, Fittings, Indexes, Install
from andon.ecosystems.files import join
from andon.sandbox.job import Mount

_MODULE = re.compile(r"^(?:require)?[ \t]++(\w[\w~-]*(?:[./]\w[\w~-]*)*) (v\d[\w.+-]*+)[ \t]*+(?://.*)?$", re.M)
_SETTINGS = ("GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE")


def _escaped(name: str) -> str:
    """As the module cache spells it, for file systems that ignore case."""
    return re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", name)


class Go(Ecosystem):
    name = "go"
    programs = ("go",)
    lock_names = ("go.sum",)
    install_inputs = ("go.mod", "go.work", "go.work.sum")
    inert_inputs = ("*.go",)
    shares_folders = True

    @cached_property
    def _modules(self) -> list[str]:
        used = re.findall(r"^(?:use)?[ \t]++(\.\S*)", self.files.text("go.work"), re.M)
        return [folder for folder in self.files.members(used, [], "go.mod") if self.files.has(join(folder, "go.mod"))]

    @property
    def _packages(self) -> str:
        return shlex.join("./..." if folder == "." else f"./{folder}/..." for folder in self._modules)

    def checks(self) -> dict[str, str]:
        # Go's cache of results does not see what a test's child process reads.
        return {"test": f"go test -count=1 {self._packages}"}

    def optional_checks(self) -> dict[str, str]:
        return {"lint": f"go vet {self._packages}"}

    def declared(self) -> object:
        return [self.files.text(join(folder, name)) for folder in self._modules for name in ("go.mod", "go.sum")]

    @cached_property
    def _required(self) -> set[tuple[str, str]]:
        texts = (self.files.text(join(folder, "go.mod")) for folder in self._modules)
        return {module for text in texts for module in _MODULE.findall(text)}

    def has_dependencies(self) -> bool:
        return bool(self._required) and not self.files.has("vendor/modules.txt")

    def folders(self) -> list[Mount]:
        saved = host.read(host.under_home(".config/go").source / "env")
        settings = dict(re.findall(r"^(\w+)=(.*)", saved, re.M)) | dict(os.environ)
        default = host.home() / "go"
        first = settings.get("GOPATH", "").split(os.pathsep)[0] or default
        return [Mount(Path(settings.get("GOMODCACHE") or f"{first}/pkg/mod"), default / "pkg/mod", "copy")]

    def seeds(self, folder: Mount) -> list[Path]:
        summed = re.findall(r"^(\w[\w~-]*(?:[./]\w[\w~-]*)*) (v\d[\w.+-]*)", self.lock_text, re.M)
        downloads = folder.source / "cache/download"
        stems = {downloads / _escaped(f"{name}/@v/{version}") for name, version in {*summed, *self._required}}
        files = [Path(f"{stem}.{suffix}") for stem in stems for suffix in ("info", "mod", "zip", "ziphash")]
        return [*files, downloads / "sumdb", *downloads.glob("*/toolchain")]

    def scratch(self, installed: Path) -> list[str]:
        """Clones of private modules remember the address that they came from, login included."""
        return ["cache/vcs"] if (installed / "cache/vcs").is_dir() else []

    def is_installed(self) -> bool:
        cache = self.folders()[0].source
        return all((cache / _escaped(f"{name}@{version}")).is_dir() for name, version in self._required)

    def install(self, known: Self | None) -> Install:
        # The user's cache may lack what only other platforms import, which may need a login.
        return Install(f"go mod download || GOPROXY=off go list -deps -test {self._packages} >/dev/null")

    def relock(self, known: Self) -> Install:
        """Not `go mod tidy`: it would drop a module that was asked for and is not imported yet."""
        new = sorted(f"{name}@{version}" for name, version in self._required - known._required)
        steps = [shlex.join(["go", "get", *new])] if new and self._modules == ["."] else []
        if not self.files.has("go.work"):
            steps.append("go list -mod=mod -e -deps -test ./... >/dev/null")
        steps.append("go mod vendor" if self.files.has("vendor/modules.txt") else "go mod download")
        return Install(" && ".join(steps))

    def is_locked_file(self, path: str) -> bool:
        return path.rpartition("/")[2] in ("go.mod", "go.sum", "go.work.sum") or path.startswith("vendor/")

    def fittings(self) -> Fittings:
        return Fittings(offline_env={"GOPROXY": "off"})

    def indexes(self) -> Indexes:
        settings = json.loads(host.ask("go", "env", "-json", *_SETTINGS) or "{}")
        return Indexes({name: value for name, value in settings.items() if value})

    def build_folders(self) -> list[Path]:
        return [host.under_home(".cache/go-build").target]

    def warm_up(self) -> str:
        return f"go test -exec true {self._packages}"
