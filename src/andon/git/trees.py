"""Writes a tree that differs from another in a few files, at a cost that goes with those and not with the rest."""

import os
import re
from collections.abc import Iterator, Mapping

from andon.git.command import Dialogue, Git, GitError, read_object

FOLDER, GITLINK = "040000", "160000"
_KINDS = {FOLDER: "tree", GITLINK: "commit"}

Entry = tuple[str, str]
"""A mode and an object id."""


def folders_of(path: str) -> Iterator[str]:
    """Nearest first, down to the root, which is the empty name."""
    while path:
        yield (path := path.rpartition("/")[0])


class Trees:
    def __init__(self, git: Git, objects: Dialogue) -> None:
        self._objects, self._writer = objects, Dialogue(git, "mktree", "-z", "--batch", "--missing")

    def edited(self, tree: str, files: Mapping[str, Entry | None]) -> str:
        """None removes a file. A file that is put in takes the place of a folder, and the other way round."""
        if not files:
            return tree
        listings = {"": self._read(tree)}
        for folder in sorted({folder for path in files for folder in folders_of(path) if folder}):
            parent, _, name = folder.rpartition("/")
            is_there = listings[parent].get(name, ("",))[0] == FOLDER
            listings[folder] = self._read(listings[parent].pop(name)[1]) if is_there else {}
        for path, entry in files.items():
            parent, _, name = path.rpartition("/")
            if entry:
                listings[parent][name] = entry
            elif listings[parent].get(name, ("",))[0] != FOLDER:
                listings[parent].pop(name, None)
        for folder, listing in reversed(listings.items()):
            parent, _, name = folder.rpartition("/")
            if folder and listing and not files.get(folder):
                listings[parent][name] = FOLDER, self._write(listing)
        return self._write(listings[""])

    def _read(self, tree: str) -> dict[str, Entry]:
        with self._objects.asking(f"{tree}\n") as answer:
            found = read_object(answer)
        if not found:
            raise GitError(f"git no longer has the tree {tree}.")
        rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), found[2])
        return {os.fsdecode(name): (mode.decode().zfill(6), raw_id.hex()) for mode, name, raw_id in rows}

    def _write(self, listing: Mapping[str, Entry]) -> str:
        rows = (f"{mode} {_KINDS.get(mode, 'blob')} {found}\t{name}\0" for name, (mode, found) in listing.items())
        return self._writer.ask("".join(rows) + "\0", b"\n").decode()
