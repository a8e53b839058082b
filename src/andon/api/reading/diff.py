"""A change as files, hunks and numbered lines. Every name and line here has been through `visible`."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from andon.core.change import HOME, Change, shown_path
from andon.core.events import Site
from andon.core.text import visible
from andon.git.checkout import Checkouts
from andon.git.patches import LEFT_OUT, unquoted
from andon.git.trees import GITLINK

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_FACT = re.compile(rf"((?:new|old|new file|deleted file) mode|rename (?:from|to)|index|Binary files|{LEFT_OUT}) (.*)")
TOO_LONG = LEFT_OUT.lower()
_MODES = {"100755": "executable", "120000": "symbolic link", GITLINK: "submodule"}


class DiffLine(Struct, frozen=True):
    sign: str
    """`+`, `-` or a space; a backslash for git's remark that the line before has no line end."""
    text: str
    old: int | None
    new: int | None


class Hunk(Struct, frozen=True):
    header: str
    lines: tuple[DiffLine, ...]


class FileDiff(Struct, frozen=True):
    path: str
    """From the project's root, so a neighbour's file starts with its repository: `../lib/a.py`."""
    old_path: str
    repository: str
    status: Literal["added", "deleted", "renamed", "modified"]
    notes: tuple[str, ...]
    """What the hunks do not show, in words: `new file`, `renamed from a.py`, `binary`, `now executable`."""
    is_binary: bool
    hunks: tuple[Hunk, ...]
    added: int
    removed: int


def files_of(checkouts: Checkouts, sites: Mapping[str, Site], change: Change) -> tuple[FileDiff, ...]:
    patches = {
        name: checkouts[sites[name].root].store.patch(span.start.tree, span.tip.tree).text
        for name, span in change.items()
        if not span.is_empty
    }
    return tuple(file for name, patch in patches.items() for file in parse(patch, name))


def parse(patch: str, repository: str = HOME) -> list[FileDiff]:
    """Every line of content starts with its sign, so none can pass for a header."""
    return [_file(text, repository) for text in ("\n" + patch.removesuffix("\n")).split("\ndiff --git ")[1:]]


def _file(text: str, repository: str) -> FileDiff:
    head, *bodies = text.split("\n@@")
    names, *lines = head.split("\n")
    facts = {found[1]: found[2] for found in map(_FACT.match, lines) if found}
    # Unless it was renamed, the header is the same name twice, which tells where one with spaces ends.
    name = unquoted(names[: len(names) // 2]).removeprefix("a/")
    old_path, path = (
        visible(shown_path(repository, unquoted(facts[key]) if key in facts else name), keep="")
        for key in ("rename from", "rename to")
    )
    hunks = tuple(_hunk(f"@@{body}") for body in bodies)
    signs = [line.sign for hunk in hunks for line in hunk.lines]
    added, removed = (abs(int(number)) for number in facts.get(LEFT_OUT, "0 0").split())
    return FileDiff(
        path,
        old_path,
        repository,
        _status(facts),
        tuple(_notes(facts, old_path)),
        "Binary files" in facts,
        hunks,
        added + signs.count("+"),
        removed + signs.count("-"),
    )


def _status(facts: Mapping[str, str]) -> Literal["added", "deleted", "renamed", "modified"]:
    if "new file mode" in facts:
        return "added"
    if "deleted file mode" in facts:
        return "deleted"
    return "renamed" if "rename to" in facts else "modified"


def _notes(facts: Mapping[str, str], old_path: str) -> Iterator[str]:
    words = {"added": "new file", "deleted": "deleted", "renamed": f"renamed from {old_path}"}
    if said := words.get(_status(facts)):
        yield said
    mode = facts.get("new file mode") or facts.get("deleted file mode") or facts.get("index", "").partition(" ")[2]
    if "new mode" in facts:
        yield "now executable" if facts["new mode"] == "100755" else "no longer executable"
    elif mode in _MODES:
        yield _MODES[mode]
    if "Binary files" in facts:
        yield "binary"
    if LEFT_OUT in facts:
        yield TOO_LONG


def _hunk(text: str) -> Hunk:
    header, *rows = visible(text).split("\n")
    starts = _HUNK.match(header)
    assert starts
    old, new, lines = int(starts[1]), int(starts[2]), []
    for row in rows:
        is_old, is_new = row[0] in " -", row[0] in " +"
        lines.append(DiffLine(row[0], row[1:], old if is_old else None, new if is_new else None))
        old, new = old + is_old, new + is_new
    return Hunk(header, tuple(lines))
