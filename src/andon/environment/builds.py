"""A build cache that only builds of the base write, and of which each job gets a copy.

Compilers trust timestamps, and a pooled workspace's say nothing. So the cache remembers the tree it was last built
from and the time at which each of its files got its content, as a developer's own folder would. A workspace gets
those times, and the present time on whatever differs.
"""

import json
import os
import posixpath
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from andon.core.change import Edit
from andon.ecosystems import host
from andon.ecosystems.ecosystem import Ecosystem, digest_of
from andon.ecosystems.files import join
from andon.environment.mirror import mirror
from andon.environment.outfit import Outfit
from andon.git.command import GitError
from andon.git.trees import GITLINK
from andon.sandbox.job import Mount
from andon.system.files import remove, write_atomically
from andon.system.locks import Lock

_LONG_AGO = 1_600_000_000 * 10**9
_DRIFT = 25


class _Built(Struct):
    tree: str
    finished: int = 0
    times: dict[str, int] = {}
    """By path, where it is not `_LONG_AGO`."""


class Builds:
    def __init__(self, outfit: Outfit, projects: list[Ecosystem], folder: Path) -> None:
        self._outfit, self._workspace = outfit, outfit.workspace
        self.projects = projects
        # Programs remember the path that they were built at, and with no sandbox each workspace has its own.
        self._folder = folder / digest_of(outfit.sandbox.inside(outfit.files))
        self._copy = self._workspace.folder / "builds"
        self._lent = _Built("")
        self._sources: dict[str, int] = {}
        self.warming = Lock(self._folder / "warming")
        """Held through a build of the base, so that a cold one is paid once."""

    def is_behind(self, base: str) -> bool:
        """Whether building that tree now would save more than it costs."""
        edits = self._edits(self._built(), base)
        locks = {join(project.folder, name) for project in self.projects for name in project.lock_names}
        return edits is None or len(edits) >= _DRIFT or any(edit.path in locks for edit in edits)

    def lend(self, tree: str) -> None:
        with Lock(self._folder / "lock"):
            built = self._built()
            outdated = self._outdated(self._edits(built, tree))
            if built and outdated is not None:
                self._mirror(self._folder / "files", self._copy)
                # Later than every output, even if the clock was set back.
                now = max(time.time_ns(), built.finished)
                self._lent = _Built(tree, times=built.times | dict.fromkeys(outdated, now))
            else:
                remove(self._copy)
                self._lent = _Built(tree)
        self._set_times()
        for target in (folder for project in self.projects for folder in project.build_folders()):
            (source := self._copy / digest_of(target)).mkdir(parents=True, exist_ok=True)
            self._outfit.lay(Mount(source, target, "write"))

    def keep(self) -> None:
        """After a build of the base, unless that rewrote its own sources: the outputs would not be the tree's."""
        if all(os.path.lexists(path) and os.lstat(path).st_mtime_ns <= at for path, at in self._sources.items()):
            with Lock(self._folder / "lock"):
                (self._folder / "built.json").unlink(missing_ok=True)
                self._mirror(self._copy, self._folder / "files")
                self._lent.finished = time.time_ns()
                write_atomically(self._folder / "built.json", json.dumps(asdict(self._lent)).encode())

    def _built(self) -> _Built | None:
        text = host.read(self._folder / "built.json")
        return _Built(**json.loads(text)) if text else None

    def _edits(self, built: _Built | None, tree: str) -> list[Edit] | None:
        try:
            return self._workspace.store.edits(built.tree, tree) if built else None
        except GitError:
            # The base was rewritten, and the user's gc has taken the old tree.
            return None

    def _outdated(self, edits: list[Edit] | None) -> set[str] | None:
        if edits is None or any(GITLINK in (edit.old_mode, edit.new_mode) for edit in edits):
            return None
        paths = {edit.path for edit in edits}
        # A build script may watch a folder.
        paths |= {str(folder) for edit in edits if not (edit.old and edit.new) for folder in Path(edit.path).parents}
        for project in self.projects:
            own = [Edit(posixpath.relpath(e.path, project.folder), e.old, e.new, e.old_mode, e.new_mode) for e in edits]
            if (more := project.outdated_by(own)) is None:
                return None
            paths |= {join(project.folder, path) for path in more}
        return paths

    def _set_times(self) -> None:
        folders, start = [str(self._workspace.files)], len(str(self._workspace.files)) + 1
        for folder in folders:
            for entry in os.scandir(folder):
                moment = self._lent.times.get(entry.path[start:], _LONG_AGO)
                if entry.stat(follow_symlinks=False).st_mtime_ns != moment:
                    os.utime(entry.path, ns=(moment, moment), follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    self._sources[entry.path] = moment
        self._workspace.refresh()

    def _mirror(self, source: Path, copy: Path) -> None:
        ledger = self._workspace.folder / "builds.json"
        write_atomically(ledger, json.dumps(mirror(source, copy, json.loads(host.read(ledger) or "{}"))).encode())
