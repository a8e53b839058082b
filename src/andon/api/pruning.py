"""gc: frees what is old and can be made again or is no longer needed. Never unlanded work, never what is in use."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from andon.api.session import Session, refuse_inside_call
from andon.core.change import HOME
from andon.git.checkout import usage_lock
from andon.git.repository import Branch, ticket_branch
from andon.system.files import remove
from andon.system.locks import Lock

_CACHES = {"builds": "build caches", "submodules": "submodule copies", "history": "history copies"}
_DOOMED = ".removed"


class Freed(Struct):
    kind: str
    name: str
    """A path, or a branch and its commit."""
    bytes: int = 0


class Pruned(Struct):
    freed: list[Freed] = []
    kept: list[str] = []
    """Why something that is old enough stays."""


def gc(session: Session, age: float, *, dry_run: bool = False) -> Pruned:
    """Over all projects. `age` is in seconds, since a thing was last used or its run ended."""
    refuse_inside_call()
    sweep = _Sweep(session, time.time() - age, dry_run)
    with Lock(session.state / "locks/gc"):
        # This part needs no journal, which cannot be opened on a disk that is quite full.
        sweep.projects()
        sweep.worker()
        sweep.logs()
        sweep.branches()
    return sweep.pruned


class _Sweep:
    def __init__(self, session: Session, cutoff: float, dry_run: bool) -> None:
        self._session, self._state = session, session.state
        self._cutoff, self._dry_run, self.pruned = cutoff, dry_run, Pruned()
        self._is_quiet = True

    def projects(self) -> None:
        for folder in filter(Path.is_dir, sorted(self._state.glob("projects/*"))):
            if not (lock := usage_lock(folder)).acquire():
                self._is_quiet = False
                self.pruned.kept.append(f"An andon is at work in {folder.name.rpartition('-')[0]}.")
                continue
            try:
                self._caches(folder)
            finally:
                lock.release()

    def worker(self) -> None:
        folder = self._state / "worker"
        if not folder.is_dir():
            return
        if not (lock := Lock(folder / "lock")).acquire():
            self.pruned.kept.append("A worker is running, so its clones and caches stay.")
            return
        try:
            notes = sorted(folder.glob("*.unsent"))
            for note in notes:
                where = os.fsdecode(note.read_bytes())
                self.pruned.kept.append(f"A call's work was too large to send. {where}. To let it go, delete {note}.")
            # Workspaces rest on the clones' objects, so they go with them, and first.
            whole = [each for each in (folder / "projects", folder / "clones") if each.exists()]
            if not notes and all(map(self._is_old, (*whole, *folder.glob("projects/*/workspaces/*")))):
                for path in (*folder.glob(f"*{_DOOMED}"), *whole):
                    self._free("a worker's clones", path)
            else:
                for project in filter(Path.is_dir, sorted(folder.glob("projects/*"))):
                    self._caches(project)
        finally:
            lock.release()

    def _caches(self, folder: Path) -> None:
        workspaces = sorted(folder.glob("workspaces/*"))
        # These serve every workspace, and reading them leaves no trace.
        if all(map(self._is_old, workspaces)):
            for name, kind in _CACHES.items():
                self._free(kind, folder / name)
        for path in workspaces:
            if (path / "claim").exists():
                self.pruned.kept.append(f"{path} holds the work of an interrupted call, which andon resume saves.")
            else:
                self._free("workspaces", path)
        for path in sorted(folder.glob("layers/*")):
            if path.suffix != ".lock":
                self._free("dependency layers", path)
        for path in folder.glob(f"*{_DOOMED}"):
            self._free("build caches", path)

    def logs(self) -> None:
        records = self._session.records
        # A dropped run can be resumed until its ticket is started anew.
        dropped = [each for each in records.standings() if each.state == "dropped"]
        needed = [records.runs[each.run] for each in (*records.unsettled(), *dropped)]
        wanted = {run.id for run in needed} | {each.run for each in records.since(self._cutoff)}
        wanted |= {run.started.wave for run in needed}
        wanted |= {Path(check.log).stem for run in needed for check in run.checks}
        # A log goes first, since it vouches for the files beside it.
        checks = sorted(self._state.glob("checks/*"), key=lambda path: path.suffix != ".log")
        for path in (*self._state.glob("runs/*"), *self._state.glob("waves/*"), *checks * self._is_quiet):
            is_live = records.wave_lock(path.stem).is_held()
            if path.stem not in wanted and not is_live and not any(path.glob("**/*.host/[0-9]*/claim")):
                self._free("logs", path)
        # What a killed job of the sandbox runtime had cloned.
        for path in list(self._state.glob("sandbox/tmp*")) * self._is_quiet:
            self._free("workspaces", path)

    def branches(self) -> None:
        """Earlier attempts at the tickets that have landed since."""
        records = self._session.records
        for project in records.projects():
            landed = {
                ticket_branch(each.ticket): each.run
                for each in records.standings(project)
                if each.state == "merged" and not each.reopened and each.updated_at < self._cutoff
            }
            if landed and os.path.exists(f"{project}/.git"):
                repository = self._session.checkouts[project].repository
                names = repository.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/andon-archive/")
                for branch in repository.branches(*names.split()).values():
                    if run := landed.get(branch.name.replace("-archive", "", 1).rpartition("/")[0]):
                        site = records.runs[run].sites[HOME]
                        self._free_branch(branch, site.settings.base_ref(site.base))

    def _free_branch(self, branch: Branch, base: str) -> None:
        repository = branch.repository
        found = repository.git.run("log", "--no-show-signature", "--format=%ce", f"{base}..{branch.tip.commit}", "--")
        if found.returncode or set(found.stdout.split()) - {b"andon@localhost"} or branch.checked_out_at:
            self.pruned.kept.append(f"{branch.name} in {repository.root} is checked out, or has commits by hand.")
            return
        self.pruned.freed.append(Freed("archived branches", f"{branch.name} ({branch.tip.commit[:12]})"))
        if not self._dry_run:
            repository.delete_branch(branch)

    def _is_old(self, path: Path) -> bool:
        with suppress(FileNotFoundError):
            within = path.iterdir() if path.is_dir() else ()
            return max(each.lstat().st_mtime for each in (path, *within)) < self._cutoff
        return False

    def _free(self, kind: str, path: Path) -> None:
        is_doomed = path.suffix == _DOOMED
        if is_doomed or self._is_old(path):
            self.pruned.freed.append(Freed(kind, str(path), sum(_sizes(path))))
            if not self._dry_run:
                # Cut off midway, it must not leave half a cache that passes for a whole one.
                remove(path if is_doomed else path.rename(path.with_name(os.urandom(6).hex() + _DOOMED)))


def _sizes(path: Path) -> Iterator[int]:
    within = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    for each in (path, *within):
        with suppress(OSError):
            yield each.lstat().st_blocks * 512
