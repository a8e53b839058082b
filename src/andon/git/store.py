"""The repository's objects, seen through a bare git folder of andon's own.

No configuration of the user's and no attribute of a tree applies here, so no filter runs, bytes stay as they
are written, and a merge or a diff is the same on every machine.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from andon.core.change import Edit, Snapshot
from andon.core.text import escaped
from andon.git.command import Dialogue, Git, GitError, read_object
from andon.git.patches import Patch, abridged
from andon.git.repository import Repository
from andon.git.trees import FOLDER, GITLINK, Trees, folders_of
from andon.system.files import make_folder, read, write, write_atomically

_ONE_PARENT = re.compile(rb"tree (\w+)\nparent (\w+)\nauthor ")
_FETCH_TIMEOUT = 1800
_RAW_BYTES = b"* -text -ident -filter -working-tree-encoding !diff !merge\n"
_LITTER = b"__pycache__/\nnode_modules/\n"
"""What running the tests leaves behind, and no ticket means to commit. A .gitignore can say otherwise."""


class Merge(NamedTuple):
    tree: str
    """With conflict markers in the files that conflict."""
    conflicts: tuple[str, ...] = ()


def lay_git_folder(folder: Path, repository: Repository, *, bare: bool) -> None:
    """The least that git takes for a repository; `git init` would cost a process and bring the user's templates."""
    for name in ("refs", "info", "objects"):
        make_folder(f"{folder}/{name}")
    config = (
        f"[core]\nrepositoryformatversion = 1\nbare = {bare}\nquotePath = false\n"
        f"excludesFile = /dev/null\nattributesFile = /dev/null\n"
        # As `git init` does. Or on a Mac, a file whose name is spelled anew would be committed twice.
        f"ignoreCase = {os.path.exists(folder / 'REFS')}\nprecomposeUnicode = true\n"
        # Or on a repository that a team shares, nobody else could read or write where andon has.
        f"sharedRepository = {repository.config.get('core.sharedrepository', 'umask')}\n"
        f"[extensions]\nobjectFormat = {repository.object_format}\n"
    )
    files = {
        "config": config.encode(),
        "info/attributes": _RAW_BYTES,
        "info/exclude": _LITTER + repository.ignores,
        "HEAD": b"ref: refs/heads/unused\n",
    }
    if (shallow := repository.git_dir / "shallow").exists():
        files["shallow"] = shallow.read_bytes()
    else:
        (folder / "shallow").unlink(missing_ok=True)
    for name, content in files.items():
        if not os.path.exists(path := f"{folder}/{name}") or read(path) != content:
            write_atomically(path, content)


class Store:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self.repository, self.folder = repository, folder
        lay_git_folder(folder, repository, bare=True)
        objects = repository.git_dir / "objects"
        self.git = Git(folder, {"GIT_DIR": str(folder), "GIT_OBJECT_DIRECTORY": str(objects)}, False)
        self._objects = Dialogue(self.git, "cat-file", "--batch", "--follow-symlinks")
        self._trees = Trees(self.git, self._objects)
        self._commits = Dialogue(self.git, "hash-object", "-w", "-t", "commit", "--no-filters", "--stdin-paths")
        edits = Dialogue(self.git, "diff-tree", "--stdin", "-r", "-t", "-z", "--no-renames")
        self._is_partial = any(objects.glob("pack/*.promisor"))
        self._diffs: dict[str, Dialogue] = {}
        self._last_patch: tuple[tuple[str, str, str], Patch] | None = None
        # Each step of a ticket asks about the same two trees.
        self._raw_edits = lru_cache(64)(lambda old, new: b"".join(_compare(edits, old, new)))

    def complete(self, *trees: str) -> None:
        """A partial clone may lack some of their files. The user's git fetches those in one go, to count lines."""
        for tree in trees if self._is_partial else ():
            if self.git.run("rev-list", "--objects", "--quiet", tree).returncode:
                empty = self.git("hash-object", "-t", "tree", "--stdin")
                self.repository.git("diff-tree", "-r", "--shortstat", empty, tree, timeout=_FETCH_TIMEOUT)

    def write(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content)

    def snapshot(self, commit: str) -> Snapshot:
        return Snapshot(commit, self.git("rev-parse", f"{commit}^{{tree}}"))

    def commit(self, tree: str, parents: Iterable[str], message: str) -> Snapshot:
        """One of andon's own, for a ticket's branch."""
        stamp = f"andon <andon@localhost> {time.time():.0f} +0000"
        return self._commit(tree, parents, [f"author {stamp}", f"committer {stamp}"], f"{escaped(message)}\n")

    def commit_as_user(self, tree: str, parents: Iterable[str], message: str) -> Snapshot:
        """One for the base branch: the user's, and signed if their git signs."""
        if self.repository.signs_commits:
            return self.repository.signed_commit(tree, parents, message)
        return self._commit(tree, parents, self.repository.authorship(), message)

    def _commit(self, tree: str, parents: Iterable[str], authorship: list[str], message: str) -> Snapshot:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in dict.fromkeys(parents)), *authorship, "", message]
        draft = f"commit-{os.urandom(6).hex()}"
        write(f"{self.folder}/{draft}", "\n".join(lines).encode(errors="surrogateescape"))
        try:
            return Snapshot(self._commits.ask(f"{draft}\n", b"\n").decode(), tree)
        finally:
            os.unlink(f"{self.folder}/{draft}")

    def edits(self, old: str, new: str) -> list[Edit]:
        return [edit for edit in self._edits_with_folders(old, new) if FOLDER not in (edit.old_mode, edit.new_mode)]

    def brought_by(self, commit: str) -> tuple[str, list[str]] | None:
        """Its only parent, and the objects that it needs besides the parent's. None for a root or a merge."""
        with self._objects.asking(f"{commit}\n{commit}^^{{tree}}\n") as answer:
            own, before = read_object(answer), read_object(answer)
        if not (own and before and (header := _ONE_PARENT.match(own[2]))):
            return None
        tree, parent = map(bytes.decode, header.groups())
        edits = self._edits_with_folders(before[0], tree)
        return parent, [*(edit.new for edit in edits if edit.new and edit.new_mode != GITLINK), tree, commit]

    def _edits_with_folders(self, old: str, new: str) -> Iterator[Edit]:
        fields = os.fsdecode(self._raw_edits(old, new)).split("\0")
        for record, path in zip(fields[0::2], fields[1::2], strict=False):
            old_mode, new_mode, *ids, _ = record[1:].split()
            before, after = (name if name.strip("0") else None for name in ids)
            yield Edit(path, before, after, old_mode, new_mode)

    def diff(self, old: str, new: str, prefix: str = "") -> str:
        """What is binary is told by content alone: an attribute cannot hide a change from its reader."""
        return b"".join(self._diff_lines(old, new, prefix)).decode(errors="backslashreplace")

    def patch(self, old: str, new: str, prefix: str = "") -> Patch:
        """As much of `diff` as can be read. Whoever shows it must tell of what is left out."""
        # A change's flags and its lines are asked for one after the other.
        if (last := self._last_patch) is None or last[0] != (old, new, prefix):
            last = self._last_patch = (old, new, prefix), abridged(self._diff_lines(old, new, prefix), prefix)
        return last[1]

    def _diff_lines(self, old: str, new: str, prefix: str) -> Iterator[bytes]:
        sides = (f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}")
        dialogue = Dialogue(self.git, "diff-tree", "--stdin", "-p", "-M", "--histogram", *sides)
        return _compare(self._diffs.setdefault(prefix, dialogue), old, new)

    def binary_paths(self, old: str, new: str) -> set[str]:
        """Those of which `diff` shows no line. One NUL on either side is enough."""
        rows = os.fsdecode(self.git.raw("diff-tree", "-r", "-z", "--numstat", "--no-renames", old, new)).split("\0")
        return {row.removeprefix("-\t-\t") for row in rows if row.startswith("-\t-\t")}

    def read(self, names: Sequence[str]) -> Mapping[str, bytes]:
        """Blobs by id or by `tree:path`, following links within the tree. What is missing is left out."""
        blobs = {}
        for name in names:
            if "\n" not in name:
                with self._objects.asking(f"{name}\n") as answer:
                    if (found := read_object(answer)) and found[1] == b"blob":
                        blobs[name] = found[2]
        return blobs

    def entries(self, tree: str) -> dict[str, tuple[str, str]]:
        """Mode and object id, by path."""
        rows = (row.partition("\t") for row in self.git("ls-tree", "-r", "-z", tree).split("\0") if row)
        return {path: (record[:6], record.rpartition(" ")[2]) for record, _, path in rows}

    def merge(self, start: str, onto: str, tip: str) -> Merge:
        """Applies the change between the trees `start` and `tip` to the tree `onto`."""
        if onto in (start, tip):
            return Merge(tip)
        if start == tip:
            return Merge(onto)
        self.complete(start, onto)
        if _are_apart(self.edits(start, onto), edits := self.edits(start, tip)):
            return Merge(self._trees.edited(onto, {edit.path: (edit.new_mode, edit.new) for edit in edits if edit.new}))
        # Before git 2.40 the merge base cannot be named, so build a history that has the right one.
        root = self.commit(start, [], "start").commit
        sides = (self.commit(tree, [root], "side").commit for tree in (onto, tip))
        done = self.git.run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
        if done.returncode not in (0, 1) or not done.stdout:
            raise GitError(f"git could not merge: {done.stderr.decode(errors='replace')}", "Use git 2.38 or later.")
        tree, *paths = filter(None, done.stdout.decode(errors="backslashreplace").split("\0"))
        return Merge(tree, tuple(paths or ["."]) if done.returncode else ())

    def without(self, tree: str, edits: Iterable[Edit]) -> str:
        """The tree with those edits undone."""
        return self._trees.edited(tree, {edit.path: (edit.old_mode, edit.old) if edit.old else None for edit in edits})


def _are_apart(ours: Sequence[Edit], theirs: Sequence[Edit]) -> bool:
    """Then a merge is their sum. With no file removed, none was renamed, nor a folder."""
    paths = {edit.path for edit in (*ours, *theirs) if edit.new}
    return len(paths) == len(ours) + len(theirs) and all(paths.isdisjoint(folders_of(path)) for path in paths)


def _compare(dialogue: Dialogue, old: str, new: str) -> Iterator[bytes]:
    if old == new:
        return
    # diff-tree repeats a line that it does not understand. One that no file can hold marks the end of its answer.
    pair, end = f"{old} {new}\n", f"end {os.urandom(12).hex()}\n"
    answer = dialogue.lines(pair + end, end.encode())
    if next(answer, None) != pair.encode():
        answer.close()
        raise GitError(
            f"git no longer has the tree {old} or {new}: the run's branch was pruned, or the checkout replaced.",
            "If it is gone for good, end the run with andon reject.",
        )
    yield from answer
