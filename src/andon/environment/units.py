"""Projects that are installed together."""

import os
import re
import shutil
import stat
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Ecosystem, Install, digest_of
from andon.ecosystems.files import DiskFiles, Files, join
from andon.ecosystems.projects import projects_in
from andon.sandbox.job import Mount

_OTHER_LOCKS = ("*.lock", "*.lockb", "*-lock.*", "Gemfile", "Pipfile", "composer.json")


def shared_downloads() -> dict[str, Mount]:
    """By the word that a `setup` which fills them is sure to hold."""
    # pre-commit records absolute paths, so its folder must stay where it is.
    hooks = host.in_place(host.under_home(".cache/pre-commit", "PRE_COMMIT_HOME").source)
    return {"playwright": host.under_home(".cache/ms-playwright", "PLAYWRIGHT_BROWSERS_PATH"), "pre-commit": hooks}


class Unit(Struct, frozen=True, dict=True):
    projects: list[Ecosystem]
    files: Files
    root: Path
    setup: str | None = None
    """A declared command, which stands for the installs of all the projects."""

    def seen_in(self, files: Files) -> "Unit":
        """Another version of the files may use another package manager."""
        projects = [
            next(
                (each for each in projects_in(files, ours.folder, self.root) if each.name == ours.name),
                ours.seen_in(files),
            )
            for ours in self.projects
        ]
        return replace(self, projects=projects, files=files)

    @cached_property
    def users(self) -> "Unit":
        return self.seen_in(DiskFiles(self.root))

    @cached_property
    def digest(self) -> str:
        own = [(project.folder, project.programs, project.digest) for project in self.projects]
        return digest_of(own, self.setup, {path: self.files.text(path) for path in self._setup_inputs})

    @cached_property
    def _setup_inputs(self) -> list[str]:
        """The files that a declared command names, and lock files of tools that andon does not know."""
        if not self.setup:
            return []
        named = [os.path.normpath(word) for word in re.findall(r"\w[\w./-]*|\.\w[\w./-]*", self.setup)]
        named += ["Makefile"] if "make" in named else []
        return [*filter(self.files.has, named), *(path for name in _OTHER_LOCKS for path in self.files.glob(name))]

    def decides(self, path: str) -> bool:
        """Whether an install may read or run this file."""
        imported = (name for project in self.projects for name in project.imported_inputs)
        return path in self._setup_inputs or is_named(path, [*self._inputs, *imported])

    @cached_property
    def _inputs(self) -> list[str]:
        return [name for project in self.projects for name in (*project.install_inputs, *project.lock_names)]

    def needs(self, path: str, *, with_code: bool) -> bool:
        more = [name for each in self.projects for name in each.inert_inputs + each.imported_inputs * with_code]
        return path in self._setup_inputs or is_named(path, [*self._inputs, *more])

    def brings_code(self, known: "Unit", paths: list[str]) -> bool:
        """Whether an install may run code of the choice of whoever changed these files since `known`."""
        if any(path in self._setup_inputs and not is_named(path, [*self._inputs, *_OTHER_LOCKS]) for path in paths):
            return True
        pairs = [(project, project.seen_in(known.files)) for project in self.projects]
        return any(
            now.brings_code(before, os.path.relpath(path, now.folder), self.setup or "")
            for now, before in pairs
            for path in paths
        )

    def has_dependencies(self) -> bool:
        return bool(self.setup) or any(project.has_dependencies() for project in self.projects)

    def missing_program(self) -> str | None:
        needed = (each.programs[0] for each in self.projects if not self.setup)
        path = os.pathsep.join(
            [*(str(at) for each in self.projects for at in each.fittings().path), *os.get_exec_path()]
        )
        return next((program for program in needed if not shutil.which(program, path=path)), None)

    def folders(self) -> list[Mount]:
        folders = [folder for project in self.projects for folder in project.folders()]
        folders += [folder for word, folder in shared_downloads().items() if word in (self.setup or "")]
        return list({folder.target: folder for folder in folders}.values())

    def owners(self, folder: Mount) -> list[Ecosystem]:
        return [each for each in self.projects if folder.target in {mount.target for mount in each.folders()}]

    def scratch(self, folder: Mount) -> list[str]:
        return sorted({name for project in self.owners(folder) for name in project.scratch(folder.source)})

    def is_installed(self) -> bool:
        """Whether the user's own folders will do for this version of the files."""
        is_shared = not self.setup and all(project.shares_folders for project in self.projects)
        if not self.has_dependencies() and (is_shared or not self.users.has_dependencies()):
            return True
        if not is_shared and self.digest != self.users.digest:
            return False
        if self.setup:
            own = [each for each in self.users.folders() if each.source.is_relative_to(self.root)]
            fetched = [folder for word, folder in shared_downloads().items() if word in self.setup]
            if not any(each.source.exists() for each in own) or not all(each.source.exists() for each in fetched):
                return False
        if all(project.is_installed() for project in self.projects if project.has_dependencies()):
            return True
        # The user never installed this part and lacks the tool for it, so their checks may well not need it.
        return bool(self.missing_program())

    def why_not_borrowed(self) -> str:
        if self.digest != self.users.digest:
            return "your checkout declares other dependencies than the base"
        shortfalls = (project.shortfall() for project in self.projects if project.has_dependencies())
        return next(filter(None, shortfalls), "what your checkout has installed is absent or out of date")

    def doing(self) -> str:
        if self.setup:
            return f"Running the setup `{' '.join(self.setup.split())[:60]}`"
        return f"Installing the {self.projects[0].name.title()} dependencies"

    def locks(self) -> list[str]:
        return [join(project.folder, project.lock) for project in self.projects if project.lock]

    def installs(self, known: "Unit | None") -> list[tuple[str, Install]]:
        """With the folder that each runs in."""
        found = [(each.folder, each.install(each.seen_in(known.files) if known else None)) for each in self.projects]
        if not self.setup:
            return found
        env = {name: value for _, install in found for name, value in install.env.items()}
        # Outside an environment, what pip installs would be thrown away with the job's home.
        is_bare_pip = re.search(r"\bpip3? install", self.setup) and "venv" not in self.setup
        first = [(".", Install("[ -e .venv ] || [ -e venv ] || python3 -m venv .venv"))] if is_bare_pip else []
        after = [(folder, Install(install.after_setup, env)) for folder, install in found if install.after_setup]
        return [*first, (".", Install(self.setup, env)), *after]


def units_of(projects: list[Ecosystem], files: Files, root: Path, setup: str | None) -> list[Unit]:
    if setup:
        return [Unit(projects, files, root, setup)]
    groups: dict[object, list[Ecosystem]] = {}
    for project in projects:
        groups.setdefault(project.name if project.shares_folders else project, []).append(project)
    return [Unit(group, files, root) for group in groups.values()]


def is_named(path: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(path.rpartition("/")[2], pattern) for pattern in patterns)


def identities(projects: list[Ecosystem], others: Iterable[Path | str] = ()) -> list[object]:
    """Changes when the user installs something, or updates a tool."""
    programs = (shutil.which(program) for project in projects for program in project.programs)
    paths = [*(path for project in projects for path in project.witnesses()), *filter(None, programs), *others]
    return [(os.path.basename(path), _stamp(path)) for path in paths]


def _stamp(path: Path | str) -> tuple[int, int] | None:
    """Some stores give every file one date, so the inode counts too. A folder's may be new after each mount."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, 0 if stat.S_ISDIR(status.st_mode) else status.st_ino
