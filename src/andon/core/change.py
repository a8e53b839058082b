"""Content, and the fingerprint that reviews and signatures belong to."""

import hashlib
from collections.abc import Iterable
from fnmatch import fnmatchcase

from andon.core.settings import Frozen

HOME = "."


class Snapshot(Frozen, frozen=True):
    commit: str
    tree: str


class Span(Frozen, frozen=True):
    """A ticket's work in one repository."""

    start: Snapshot
    tip: Snapshot

    @property
    def is_empty(self) -> bool:
        return self.start.tree == self.tip.tree


Change = dict[str, Span]
"""By repository, as a path from the project: `HOME` for its own, `../lib` for a neighbour."""

Conflicts = dict[str, tuple[str, ...]]
"""The paths that did not merge, by repository."""


def together(one: Conflicts, other: Conflicts) -> Conflicts:
    """Markers that nobody has settled yet merge cleanly the next time, so earlier conflicts are never forgotten."""
    return {name: tuple(dict.fromkeys(one.get(name, ()) + other.get(name, ()))) for name in one | other}


def shown_path(repository: str, path: str) -> str:
    """From the project's root. A name that is not UTF-8 has its bytes spelt out."""
    readable = path.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return readable if repository == HOME else f"{repository}/{readable}"


def is_a_rule(path: str) -> bool:
    """andon's own files, which no agent may change."""
    return path.lower().partition("/")[0] in ("andon.yaml", "andon.yml", ".andon")


def is_within(patterns: Iterable[str], path: str) -> bool:
    """`*` matches `/` too, `!` leaves out what it matches, and no pattern reaches andon's own files."""
    matches = [pattern[:1] != "!" for pattern in patterns if fnmatchcase(path, pattern.removeprefix("!"))]
    return not is_a_rule(path) and bool(matches) and all(matches)


def fingerprint(change: Change) -> str:
    """Made of trees alone, so it is the same on every machine and under any git configuration."""
    pairs = "".join(f"{name}\0{span.start.tree}\0{span.tip.tree}\0" for name, span in sorted(change.items()))
    return hashlib.sha256(pairs.encode()).hexdigest()[:24]


def is_empty(change: Change) -> bool:
    return all(span.is_empty for span in change.values())


class Flag(Frozen, frozen=True):
    """Something in a change that reviewer and signer must look at."""

    kind: str
    path: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind}: {self.path}" + f" ({self.detail})" * bool(self.detail)


class Edit(Frozen, frozen=True):
    """One path that differs between two trees. `old` and `new` are object ids, None where it is absent."""

    path: str
    old: str | None
    new: str | None
    old_mode: str
    new_mode: str
