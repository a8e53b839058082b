"""What andon needs to know of a package manager."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from msgspec import Struct

from andon.core.change import Edit
from andon.ecosystems.files import Files
from andon.sandbox.job import Mount


class Fittings(Struct):
    """What a job needs in order to use a project's tools. A mount whose source is missing is left out."""

    env: dict[str, str] = {}
    offline_env: dict[str, str] = {}
    """Spares a job without a network the wait for one."""
    uncontained_env: dict[str, str] = {}
    """For a workspace that is not at the checkout's path. Paths in it are moved there."""
    path: list[Path] = []
    tools: list[Path] = []
    shown_as_tools: list[Path] = []
    """Folders of the user's of which a job sees, through `tools`, only what their programs need."""
    downloads: list[Mount] = []
    """The user's caches that a tool only reads."""
    caches: list[Mount] = []
    """The user's caches that a tool cannot use without writing there."""
    home_files: dict[str, str] = {}


class Indexes(Struct):
    """Where the user's package manager gets its packages. Logins are removed before a job sees this."""

    env: dict[str, str] = {}
    home_files: dict[str, str] = {}
    urls: list[str] = []
    """Those that the project's own files name."""


class Install(Struct, frozen=True):
    run: str
    env: dict[str, str] = {}
    """With a declared `setup`, these apply to it instead of `run`."""
    after_setup: str = ""


class Ecosystem(ABC):
    """One project, as one version of its files describes it.

    Those files may be an agent's. So whatever names a path of this machine or opens its network (`folders`,
    `fittings`, `indexes`) is asked of the project that the user's checkout describes.
    """

    name: ClassVar[str]
    programs: ClassVar[tuple[str, ...]]
    """The package manager first."""
    lock_names: ClassVar[tuple[str, ...]] = ()
    install_inputs: ClassVar[tuple[str, ...]] = ()
    """Names of the files that decide what an install does, lock files aside."""
    inert_inputs: ClassVar[tuple[str, ...]] = ()
    """Names of the files that an install may need to find, and never runs."""
    imported_inputs: ClassVar[tuple[str, ...]] = ()
    """Names of source files that a changed build may need to find, and that any build may run."""
    shares_folders: ClassVar[bool] = False
    """Whether all projects on a machine draw from one store, in which a version always has the same content."""

    def __init__(self, whole: Files, folder: str, checkout: Path) -> None:
        self.folder, self.files, self.checkout = folder, whole.under(folder), checkout
        self.place = checkout / folder

    def seen_in(self, whole: Files) -> Self:
        return type(self)(whole, self.folder, self.checkout)

    @abstractmethod
    def checks(self) -> dict[str, str]:
        """Commands that the project declares, by kind: `test`, `build` or another."""

    def optional_checks(self) -> dict[str, str]:
        """Tools that the project configures without saying how it runs them."""
        return {}

    @property
    def lock(self) -> str | None:
        return next(filter(self.files.has, self.lock_names), None)

    @cached_property
    def lock_text(self) -> str:
        return self.files.text(self.lock) if self.lock else ""

    @cached_property
    def digest(self) -> str:
        return digest_of(self.declared(), self.lock_text)

    @abstractmethod
    def declared(self) -> object:
        """The parts of the manifests that bear on what is installed."""

    def brings_code(self, known: Self, path: str, setup: str) -> bool:
        """Whether whoever changed this file since `known` can have chosen code for an install to run."""
        return False

    @abstractmethod
    def has_dependencies(self) -> bool: ...

    @abstractmethod
    def folders(self) -> list[Mount]:
        """Where an install leaves its result: on this machine, and as a job sees it."""

    def seeds(self, folder: Mount) -> list[Path]:
        """The parts of a folder that are worth copying before an install."""
        return [folder.source]

    def scratch(self, installed: Path) -> list[str]:
        """Places in one of `folders` that a job gets empty and writable."""
        return []

    @abstractmethod
    def is_installed(self) -> bool:
        """False if the user's folders are seen to lack something, or to hold another version of it."""

    def shortfall(self) -> str:
        """What the user's folders lack, in words, if that is known."""
        return ""

    def environment_in_use(self) -> str:
        """Which of the user's environments is taken, where their shell suggests one."""
        return ""

    def witnesses(self) -> list[Path]:
        """Paths that are modified when the user installs something."""
        return []

    @abstractmethod
    def install(self, known: Self | None) -> Install:
        """With `known`, its packages are installed already, and no other package's code may run."""

    @abstractmethod
    def relock(self, known: Self) -> Install | None:
        """Brings the lock file in line with the manifests, and moves no version that may stay."""

    def is_locked_file(self, path: str) -> bool:
        """Whether `relock` is entitled to write it."""
        return path == self.lock

    @abstractmethod
    def fittings(self) -> Fittings: ...

    @abstractmethod
    def indexes(self) -> Indexes: ...

    def build_folders(self) -> list[Path]:
        """Where a job's compiler keeps what is worth keeping warm."""
        return []

    def warm_up(self) -> str:
        """Compiles what the tests need, without running them."""
        return "true"

    def outdated_by(self, edits: Sequence[Edit]) -> list[str] | None:
        """Files to touch so that the compiler notices these edits. None if nothing would make it."""
        return []


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]
