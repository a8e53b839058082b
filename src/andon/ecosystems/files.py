"""A project's files, read alike from a folder and from a git tree."""

import functools
import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from andon.ecosystems.manifests import as_text, parse
from andon.git.command import Git
from andon.git.store import Store
from andon.system.files import read_untrusted

_LARGEST = 64 << 20
_NEVER_OURS = frozenset({"node_modules", "venv", "target", "vendor", "__pycache__"})


class Files(ABC):
    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def listing(self, folder: str = ".") -> Mapping[str, bool]:
        """Each name in a folder, and whether it is a folder itself."""

    def has(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return name in self.listing(folder or ".")

    def text(self, path: str) -> str:
        return as_text(self.read(path))

    def data(self, path: str) -> dict[str, Any]:
        """A malformed file reads as empty: its own tool will say what is wrong with it."""
        return parse(posixpath.basename(path), self.text(path)) or {}

    def folders(self, folder: str = ".") -> list[str]:
        """Those that may hold the project's own code."""
        names = (name for name, is_folder in self.listing(folder).items() if is_folder)
        return [join(folder, name) for name in sorted(names) if name[0] != "." and name not in _NEVER_OURS]

    def members(self, patterns: Iterable[str], left_out: Iterable[str], manifest: str) -> list[str]:
        """The folders of a workspace, its root first."""
        skipped = {folder for pattern in left_out for folder in self.glob(pattern)}
        found = (folder for pattern in patterns for folder in self.glob(pattern) if folder not in skipped)
        return list(dict.fromkeys([".", *(folder for folder in found if self.has(join(folder, manifest)))]))

    def walk(self, folder: str = ".") -> Iterator[str]:
        pending = [folder]
        while pending:
            yield (folder := pending.pop())
            pending += reversed(self.folders(folder))

    def glob(self, pattern: str) -> list[str]:
        found = ["."]
        for part in posixpath.normpath(pattern).split("/"):
            if part == "**":
                found = list({below for folder in found for below in self.walk(folder)})
            elif set(part).isdisjoint("*?[") and part != ".":
                found = [join(at, part) for at in found if part in self.listing(at)]
            elif part != ".":
                found = [join(at, name) for at in found for name in self.listing(at) if fnmatchcase(name, part)]
        return sorted(found)

    def under(self, folder: str) -> "Files":
        return self if folder == "." else _Under(self, folder)


class DiskFiles(Files):
    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[str, dict[str, bool]] = {}

    def read(self, path: str) -> bytes | None:
        return read_untrusted(self.root, path, _LARGEST) if os.path.lexists(f"{self.root}/{path}") else None

    def listing(self, folder: str = ".") -> Mapping[str, bool]:
        if folder not in self._listings:
            try:
                entries = list(os.scandir(f"{self.root}/{folder}"))
            except OSError:
                entries = []
            self._listings[folder] = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        return self._listings[folder]


class TreeFiles(Files):
    def __init__(self, store: Store, tree: str) -> None:
        self._store, self._tree = store, tree
        self._blobs: dict[str, bytes | None] = {}
        self._listings: dict[str, dict[str, bool]] = {}
        for path in store.entries(tree):
            folder, is_folder = path, False
            while folder != ".":
                folder, _, name = folder.rpartition("/")
                folder = folder or "."
                self._listings.setdefault(folder, {})[name], is_folder = is_folder, True

    def read(self, path: str) -> bytes | None:
        if path not in self._blobs and self.has(path):
            # A workspace has many manifests of one name, and one git process reads them all.
            name = posixpath.basename(path)
            paths = [join(folder, name) for folder, names in self._listings.items() if name in names]
            blobs = self._store.read([f"{self._tree}:{each}" for each in paths])
            self._blobs |= {each: blobs.get(f"{self._tree}:{each}") for each in paths}
        return self._blobs.get(path)

    def listing(self, folder: str = ".") -> Mapping[str, bool]:
        return self._listings.get(folder, {})


class PastFiles(Files):
    """What the user had checked out at some moment, by git's reflog. Empty if there is none."""

    def __init__(self, root: Path, moment: float) -> None:
        self._root, self._commit = root, f"HEAD@{{{int(moment) - 1} +0000}}"

    def read(self, path: str) -> bytes | None:
        return _ask_git(self._root, "cat-file", "blob", f"{self._commit}:{path}") if self.has(path) else None

    def listing(self, folder: str = ".") -> Mapping[str, bool]:
        listed = _ask_git(self._root, "ls-tree", "-z", f"{self._commit}:{'' if folder == '.' else folder}")
        return {row.partition("\t")[2]: row.startswith("04") for row in os.fsdecode(listed).split("\0") if row}


@functools.cache
def _ask_git(root: Path, *args: str) -> bytes:
    return Git(root).run(*args).stdout


class _Under(Files):
    def __init__(self, whole: Files, folder: str) -> None:
        self.whole, self.folder = whole, folder

    def read(self, path: str) -> bytes | None:
        return self.whole.read(join(self.folder, path))

    def listing(self, folder: str = ".") -> Mapping[str, bool]:
        return self.whole.listing(join(self.folder, folder))


def join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
