"""A folder of plain files in which one step works, and the pool that lends them."""

import itertools
import os
import stat
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from andon.core.change import Snapshot, Span
from andon.core.errors import LaunchError
from andon.git import floods
from andon.git.command import Git, GitError
from andon.git.history import History
from andon.git.store import Store, lay_git_folder
from andon.git.trees import GITLINK
from andon.system.files import make_folder, read, remove, write_anew, write_atomically
from andon.system.locks import Lock

_GITLINK_MODE = int(GITLINK, 8).to_bytes(4)
_TWO_SECONDS = 2 * 10**9


class _Claim(msgspec.Struct):
    """Lies beside a workspace for as long as it may hold work that no branch has."""

    branch: str
    tip: Snapshot
    shown: str | None = None
    """The tree of the files, if they were narrowed."""
    room: int | None = None
    """How many bytes may be added."""


class _Census:
    """The files' weight, and a mark that changes with any of them: no job can set when a file was last changed."""

    def __init__(self) -> None:
        self.weight = self.mark = self.newest = 0
        self.unlike_git: list[str] = []
        """Hard links, and files with a mode that no tree can hold. git takes them for unchanged, and leaves them."""
        self._lately, self._with_new_files = time.time_ns() - _TWO_SECONDS, set[str]()

    def see(self, file: os.DirEntry[str]) -> None:
        status = file.stat(follow_symlinks=False)
        self.weight += floods.weight(status)
        self.mark ^= hash((file.path, status.st_ino, status.st_ctime_ns))
        self.newest = max(self.newest, status.st_ctime_ns)
        if status.st_nlink > 1 or status.st_mode & 0o7600 != 0o600:
            self.unlike_git.append(file.path)
        if status.st_ctime_ns > self._lately:
            self._with_new_files.add(os.path.dirname(file.path))

    def mark_folders(self) -> None:
        """For the next check-out to look in them: a file that is changed in place leaves its folder as it was."""
        for folder in self._with_new_files:
            os.chmod(folder, stat.S_IMODE(os.stat(folder).st_mode))


class _Saved(NamedTuple):
    """The files as a writer left them. The check and the review that follow want the very same."""

    tree: str
    leaves: int
    mark: int
    index_stamp: tuple[int, int]
    was_lent: bool = False


class Workspace:
    def __init__(self, store: Store, history: History, folder: Path) -> None:
        self.store, self.history, self.folder = store, history, folder
        self.files = folder / "files"
        self.view = folder / "view"
        """Stands for `.git` in the sandbox, over `history.objects`."""
        self.lock = Lock(folder / "lock")
        self._claim, self._index, self._head = f"{folder}/claim", f"{folder}/index", f"{self.view}/HEAD"
        self._as_saved: _Saved | None = None
        self._view_as_laid: list[tuple[str, int]] | None = None
        self._git = Git(
            self.files, {**store.git.env, "GIT_WORK_TREE": str(self.files), "GIT_INDEX_FILE": self._index}, False
        )

    def check_out(self, tip: Snapshot) -> None:
        """Leaves exactly that tree: nothing that an earlier step wrote, ignored or not."""
        make_folder(self.files)
        saved, self._as_saved = self._as_saved, None
        if saved and (saved.tree, saved.index_stamp) != (tip.tree, self._index_stamp()):
            saved = None
        census = _Census()
        # git tells times in whole seconds, so it misses a new mode on a file that it had only just recorded.
        since = 0 if saved else self._index_stamp()[1] - _TWO_SECONDS
        leaves = saved.leaves if saved and not saved.was_lent else self._defuse(census.see, since)
        if not saved or (saved.was_lent and not (leaves == saved.leaves and self._is_untouched(saved.mark, census))):
            for path in census.unlike_git:
                os.unlink(path)
            self.store.complete(tip.tree)
            self._git("read-tree", "--reset", "-u", tip.tree)
            saved, leaves = None, leaves and self._defuse()
        index = read(self._index)
        # Every tracked path is there now, so anything more is a stray.
        if leaves not in (0, int.from_bytes(index[8:12])):
            self._git("clean", "-ffdxq")
        if _GITLINK_MODE in index:
            self._empty_submodules(tip.tree)
        make_folder(f"{self.files}/.git")
        self.history.include(tip.commit)
        if self._view_as_laid != self._list_view():
            remove(self.view)
            lay_git_folder(self.view, self.store.repository, bare=False)
            self._view_as_laid = self._list_view()
        self._show(tip.commit)
        self._as_saved = saved and saved._replace(index_stamp=self._index_stamp(), was_lent=True)

    def _is_untouched(self, mark: int, census: _Census) -> bool:
        # A file no older than the loan could have been written again within the same tick of the clock.
        return census.mark == mark and os.path.exists(self._head) and census.newest < os.stat(self._head).st_ctime_ns

    def has_just_saved(self, tree: str | None) -> bool:
        return (saved := self._as_saved) is not None and saved.tree == tree

    def narrow(self, span: Span, is_shown: Callable[[str], bool]) -> tuple[Span, Path]:
        """Makes the files as they now are all that git knows of, with the span's work on what is shown as one commit.

        Gives that history, and the folder to stand for `history.objects`, which holds nothing else.
        """
        tree, own = self.write_tree(), self.folder / "narrowed"
        work = [edit for edit in self.store.edits(span.start.tree, span.tip.tree) if is_shown(edit.path)]
        start = self.store.commit(self.store.without(tree, work), [], "The start of the ticket")
        tip = self.store.commit(tree, [start.commit], "The work so far") if work else start
        remove(own)
        history = History(self.store, own)
        history.include(tip.commit)
        self._show(tip.commit)
        return Span(start, tip), history.objects

    def refresh(self) -> None:
        """After timestamps were set by hand, which git would take for edits to hash and undo."""
        self._defuse((census := _Census()).see)
        census.mark_folders()
        self._git.run("update-index", "-q", "--refresh")
        self._show_index()

    def _show(self, commit: str) -> None:
        write_anew(self._head, f"{commit}\n".encode())
        self._show_index()

    def _show_index(self) -> None:
        """git never writes into an index, but replaces it."""
        remove(shown := f"{self.view}/index")
        os.link(self._index, shown)

    def claim(self, branch: str, tip: Snapshot, shown: str | None = None, disk: str | None = None) -> None:
        """From now on, what is written here reaches `branch`, even after a crash."""
        write_atomically(
            self._claim, msgspec.json.encode(_Claim(branch, tip, shown, floods.room_for_work(self.folder, disk)))
        )

    def claimed_for(self) -> str | None:
        try:
            return msgspec.json.decode(read(self._claim), type=_Claim).branch
        except FileNotFoundError:
            return None

    def save(self, message: str) -> Snapshot:
        """Commits the files to the branch that claimed them, and returns its new tip."""
        claim = msgspec.json.decode(read(self._claim), type=_Claim)
        make_folder(self.files)
        leaves = self._defuse((census := _Census()).see)
        census.mark_folders()
        left_out = floods.drain(self._git, claim.room) if claim.room and census.weight > claim.room else ""
        tip, written, message = claim.tip, self._add_all(), f"{message}\n\n{left_out}".strip()
        # What was taken out of sight was not deleted: only what differs from the narrowed files is work.
        tree = self.store.without(tip.tree, self.store.edits(written, claim.shown)) if claim.shown else written
        if tree != tip.tree or left_out:
            tip = advance(self.store, claim.branch, tip, self.store.commit(tree, [tip.commit], message))
        if census.unlike_git:
            # An index with no timestamps has the next check-out write the files anew, in whichever process.
            self._git("read-tree", written)
        os.unlink(self._claim)
        is_the_tree = not (claim.shown or left_out or census.unlike_git)
        self._as_saved = _Saved(tree, leaves, census.mark, self._index_stamp()) if is_the_tree else None
        return tip

    def write_tree(self) -> str:
        make_folder(self.files)
        self._defuse()
        return self._add_all()

    def _add_all(self) -> str:
        added = self._git.run("add", "--all", "--ignore-errors")
        if b"Permission denied" in added.stderr:
            self._defuse(_make_readable)
            added = self._git.run("add", "--all", "--ignore-errors")
        # A name that git refuses, such as `git~1`, must not cost the rest of the work.
        if added.returncode and b"invalid path" not in added.stderr:
            raise GitError(f"git could not read the workspace {self.files}: {added.stderr.decode(errors='replace')}")
        return self._git("write-tree")

    def _index_stamp(self) -> tuple[int, int]:
        """Any other process that takes the workspace writes a new index."""
        index = os.stat(self._index) if os.path.exists(self._index) else None
        return (index.st_ino, index.st_ctime_ns) if index else (0, 0)

    def _empty_submodules(self, tree: str) -> None:
        """git neither commits nor cleans what lies there, so a check would see files that no tree holds."""
        for path in (self.files / path for path, (mode, _) in self.store.entries(tree).items() if mode == GITLINK):
            remove(path)
            path.mkdir(0o555)

    def _list_view(self) -> list[tuple[str, int]]:
        """Only an uncontained job can write there, and git replaces whatever it writes."""
        entries = os.scandir(self.view) if os.path.isdir(self.view) else ()
        return [(entry.name, entry.stat().st_ctime_ns) for entry in entries if entry.name not in ("HEAD", "index")]

    def _defuse(self, see: Callable[[os.DirEntry[str]], None] | None = None, since: int = 0) -> int:
        """Removes what git must not meet: a nested `.git` can make it run commands, and a pipe can hang it.

        Gives the number of files and empty folders that are left, and has `see` see each file in the folders that
        have changed `since`.
        """
        remove(f"{self._index}.lock")
        folders, leaves, mount_point = [str(self.files)], 0, f"{self.files}/.git"
        for folder in folders:
            if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                os.chmod(folder, 0o755)
            kept, is_recent = 0, not since or os.stat(folder).st_ctime_ns >= since
            for entry in list(os.scandir(folder)):
                if entry.name.lower() == ".git":
                    # The empty one at the top is where a sandbox mounts its own.
                    if entry.path != mount_point or not _is_empty_folder(entry):
                        remove(entry.path)
                # A link into `builds` stood in for a mount, until andon was killed.
                elif entry.is_file(follow_symlinks=False) or (
                    entry.is_symlink() and not os.readlink(entry.path).startswith(f"{self.folder}/builds/")
                ):
                    kept, leaves = kept + 1, leaves + 1
                    if see and is_recent:
                        see(entry)
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                    kept += 1
                else:
                    os.unlink(entry.path)
            leaves += not kept and folder != folders[0]
        return leaves


def _make_readable(file: os.DirEntry[str]) -> None:
    if not file.is_symlink() and not os.access(file, os.R_OK):
        os.chmod(file, file.stat().st_mode | 0o600)


def _is_empty_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK) and not os.listdir(entry)


def advance(store: Store, branch: str, start: Snapshot, work: Snapshot) -> Snapshot:
    """Moves a branch from `start` to `work`, and gives where it then is. It need not exist yet."""
    repository = store.repository
    if folder := repository.checked_out_at(branch):
        # Moved under their checkout, it would show them the work as their own edits, reversed.
        raise LaunchError(f"{branch} is checked out in {folder}.", "Switch away from it there. The work is kept.")
    expected: str | None = start.commit
    tip = work
    while not repository.set_branch(branch, tip.commit, expected):
        # Someone committed to the branch, or deleted it, during the call. Keep both their work and this.
        found = repository.branch(branch)
        expected = found.tip.commit if found else None
        if found and found.tip.tree == work.tree:
            return found.tip
        if found:
            merge = store.merge(start.tree, found.tip.tree, work.tree)
            if merge.conflicts:
                repository.archive(branch, found.tip.commit)
            else:
                tip = store.commit(merge.tree, [found.tip.commit, work.commit], "Merge a commit made by hand")
    return tip


class Pool:
    """Grows to the most steps that ever ran at once. Reuse is what makes a large repository quick."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder / "workspaces"
        self._history = History(store, folder / "history")
        self._known: dict[int, Workspace] = {}

    def take(self, tree: str | None = None) -> Workspace:
        """A workspace for the caller alone, until they release its lock. If it can, one in which `tree` was written."""
        ready = [number for number, each in self._known.items() if each.has_just_saved(tree)]
        for number in itertools.chain(ready, itertools.count(1)):
            if number not in self._known:
                self._known[number] = Workspace(self._store, self._history, self._folder / str(number))
            if (workspace := self._known[number]).lock.acquire():
                # One that holds a crashed run's work is left for that run to salvage.
                if not workspace.claimed_for():
                    break
                workspace.lock.release()
        return workspace

    def apart(self, folder: Path) -> Workspace:
        """One that is never lent to anything else."""
        folder.mkdir(parents=True, exist_ok=True)
        return Workspace(self._store, self._history, folder)

    def salvage(self, branch: str) -> None:
        """Commits what a crash left for this branch. The caller holds the ticket, so no call is writing there."""
        for claim in self._folder.glob("*/claim"):
            workspace = Workspace(self._store, self._history, claim.parent)
            if workspace.claimed_for() == branch:
                with workspace.lock:
                    # Files removed by hand are not work: committing their absence would empty the branch.
                    if workspace.files.is_dir():
                        workspace.save("Save the work of an interrupted call")
                    claim.unlink(missing_ok=True)
