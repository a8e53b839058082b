"""Finds what must be visible for the user's tools to run, and no more."""

import functools
import glob
import os
from contextlib import suppress

from andon.sandbox import installers, system
from andon.sandbox.installers import Manager
from andon.sandbox.paths import follow, is_under_any, is_within


class Toolbox:
    def __init__(self, home: str) -> None:
        self.shown: set[str] = set()
        """Real paths of files and folders, to be mounted read-only where they are."""
        self.links: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        """Where the version managers in use live."""
        self.home = follow(home, self.links)
        self._managers = {manager: self._root(manager) for manager in installers.MANAGERS}
        self._prefixes: set[str] = set()
        self._programs: set[str] = set()
        self._plain: set[str] = set()
        self._sifted: set[str] = set()

    def copy(self) -> "Toolbox":
        other = Toolbox(self.home)
        other.shown, other.links, other.variables = set(self.shown), dict(self.links), dict(self.variables)
        return other

    @functools.cached_property
    def mounts(self) -> list[str]:
        return sorted(path for path in self.shown if not is_under_any(os.path.dirname(path), self.shown))

    @functools.cached_property
    def logins(self) -> list[str]:
        """Files within the mounts that may hold a password."""
        paths = (
            f"{folder}/{name}"
            for mount in filter(os.path.isdir, self.mounts)
            for folder in (mount, *_matches(mount, installers.INSTALLATIONS.get(os.path.basename(mount), "")))
            for name in installers.LOGINS.split()
        )
        found = map(os.path.realpath, filter(os.path.isfile, paths))
        return [path for path in found if is_under_any(path, self.shown) and not os.access(path, os.X_OK)]

    def show(self, path: str) -> None:
        real = follow(path, self.links, self._plain)
        if os.path.exists(real) and not self._is_too_wide(real):
            self.shown.add(real)

    def add_folder(self, path: str) -> None:
        """A folder on PATH."""
        folder = follow(path, self.links, self._plain)
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            return
        for manager in installers.MANAGERS:
            if manager.program in entries:
                self._add_manager(manager)
        self._add_installation(folder)
        subfolders = [entry.path for entry in entries.values() if entry.is_dir(follow_symlinks=False)]
        if not any(map(_is_project, [folder, *subfolders])):
            self._show_programs(folder)
        # The system's and the managers' own scripts name interpreters that are visible already.
        links_only = is_under_any(folder, system.FOLDERS) or folder.endswith("/shims")
        for entry in entries.values():
            if entry.is_symlink():
                if "/" in os.readlink(entry.path):
                    self.add_program(entry.path)
            elif not links_only:
                self.add_program(entry.path)

    def add_program(self, path: str) -> None:
        program = follow(path, self.links, self._plain)
        if program in self._programs or is_under_any(program, system.FOLDERS):
            return
        self._programs.add(program)
        if not _is_program(program):
            return
        folder = os.path.dirname(program)
        self._add_installation(folder)
        if folder.startswith("/opt/") and not _is_project(folder):
            self._show_programs(folder)
        self.show(program)
        if interpreter := _interpreter(program):
            self.add_program(interpreter)

    def _add_installation(self, folder: str) -> None:
        if folder in self._prefixes or is_under_any(folder, system.FOLDERS):
            return
        self._prefixes.add(folder)
        for manager, root in self._managers.items():
            if is_within(folder, root):
                self._add_manager(manager)
        prefix, name = os.path.split(folder)
        if "/node_modules/" in folder:
            # The outermost one, since a package's dependencies may be hoisted there.
            self.show(folder.partition("/node_modules/")[0] + "/node_modules")
        elif name in installers.PROGRAM_FOLDERS:
            self._add_prefix(prefix)
            self._show_programs(folder)

    def _show_programs(self, path: str) -> None:
        """Under the home, people keep tokens and notes beside their scripts."""
        folder = follow(path, self.links, self._plain)
        if folder in self._sifted or is_under_any(folder, self.shown):
            return
        self._sifted.add(folder)
        if not is_within(folder, self.home):
            self.show(folder)
            return
        with suppress(OSError), os.scandir(folder) as listing:
            entries = list(listing)
            # One mount is quicker than many, and a link shows nothing by itself.
            if all(entry.is_symlink() or _is_program(entry.path) for entry in entries):
                self.show(folder)
                return
            for entry in entries:
                if entry.is_symlink():
                    follow(entry.path, self.links, self._plain)
                elif _is_program(entry.path):
                    self.show(entry.path)
                    if folder != self.home:
                        self._show_parts(folder, installers.PARTS_BESIDE_PROGRAM.get(entry.name, ""))

    def _add_prefix(self, prefix: str) -> None:
        if prefix == f"{self.home}/.local":
            self._show_parts(prefix, "lib/python* lib/node_modules")
            return
        known = [parts for marker, parts in installers.PARTS_BY_MARKER.items() if os.path.exists(f"{prefix}/{marker}")]
        if known or not (self._is_too_wide(prefix) or _is_project(prefix)):
            self._show_parts(prefix, " ".join([installers.PREFIX_PARTS, *known]))
            # An installation's own `bin` has other files that it needs, such as `activate`.
            (self.show if known and prefix != self.home else self._show_programs)(f"{prefix}/bin")
        if os.path.exists(f"{prefix}/pyvenv.cfg"):
            self.add_program(f"{prefix}/bin/python")
            with suppress(OSError), open(f"{prefix}/pyvenv.cfg", errors="replace") as lines:
                for key, _, value in (line.partition("=") for line in lines):
                    if key.strip() == "home":
                        self._add_installation(follow(value.strip(), self.links))

    def _add_manager(self, manager: Manager) -> None:
        root = self._managers[manager]
        if manager.variable not in self.variables and os.path.isdir(root):
            self.variables[manager.variable] = root
            self._show_parts(root, manager.parts)
            self._show_parts(self.home, manager.home_files)

    def _show_parts(self, folder: str, patterns: str) -> None:
        for path in _matches(folder, patterns):
            self.show(path)

    def _root(self, manager: Manager) -> str:
        return os.path.realpath(os.environ.get(manager.variable) or f"{self.home}/{manager.default_root}")

    def _is_too_wide(self, path: str) -> bool:
        shared = (self.home, f"{self.home}/.local/share", f"{self.home}/.config", "/tmp", "/var/tmp", "/etc", "/run")
        return any(is_within(folder, path) for folder in shared)


@functools.cache
def find_tools(home: str, search_path: str, folders: tuple[str, ...] = (), programs: tuple[str, ...] = ()) -> Toolbox:
    """The system and all that is on `search_path`, with a job's own folders and programs."""
    if folders or programs:
        toolbox = find_tools(home, search_path).copy()
    else:
        toolbox = Toolbox(home)
        for path in (*system.FOLDERS, *system.settings()):
            toolbox.show(path)
        folders = tuple(search_path.split(os.pathsep))
    for folder in dict.fromkeys(map(os.path.realpath, filter(os.path.isabs, folders))):
        toolbox.add_folder(folder)
    for folder in filter(os.path.isdir, filter(os.path.isabs, folders)):
        follow(folder, toolbox.links)
    for program in programs:
        toolbox.add_program(program)
    return toolbox


def _matches(folder: str, patterns: str) -> list[str]:
    return [path for pattern in patterns.split() for path in glob.glob(f"{glob.escape(folder)}/{pattern}")]


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _is_project(folder: str) -> bool:
    markers = (".git", ".hg", ".jj", ".env", "pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Gemfile")
    return any(os.path.lexists(f"{folder}/{marker}") for marker in markers)


def _interpreter(program: str) -> str | None:
    with suppress(OSError), open(program, "rb", buffering=0) as file:
        head = file.read(256)
        if head.startswith(b"#!") and (words := head[2:].split()) and words[0].startswith(b"/") and b"\0" not in head:
            return os.fsdecode(words[0])
    return None
