"""The signed changes that a clone has, from its own refs and from a remote's."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from andon.core.attestation import Attestation, fingerprint_of_trees, record_in
from andon.core.change import HOME
from andon.git.store import Store

CHANGES = "refs/andon/changes/"
_FETCHED = "refs/andon/fetched/"
"""Apart from the clone's own, which a fetch must not overwrite and the next push carries."""
_FETCH_TIMEOUT = 300


class Kept(NamedTuple):
    fingerprint: str
    start: str
    tip: str
    names: tuple[str, ...]
    """What the change calls this repository. Empty if its trees do not make up the fingerprint."""
    attestations: tuple[Attestation, ...]
    lone_ticket: str | None
    """Set where only this repository's trees were kept, though the fingerprint may cover neighbours too."""


def fetch(store: Store, remote: str) -> None:
    quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
    store.repository.git("fetch", *quiet, "--", remote, f"+{CHANGES}*:{_FETCHED}*", timeout=_FETCH_TIMEOUT)


class KeptChanges:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_lines: dict[frozenset[str], dict[int, list[Kept]]] = {}
        self._unlike: set[str] = set()
        self.by_fingerprint = defaultdict[str, list[Kept]](list)
        for kept in dict.fromkeys(self._read()):
            self.by_fingerprint[kept.fingerprint].append(kept)

    def _read(self) -> Iterator[Kept]:
        git, fields = self._store.repository.git, "%(refname:lstrip=3)%00%(tree)%00%(parent)%00%(contents)%00"
        cells = git("for-each-ref", f"--format={fields}", CHANGES, _FETCHED).split("\0")
        rows = [cells[at : at + 4] for at in range(0, len(cells) - 1, 4)]
        rows = [row for row in rows if len(row[2].split()) == 1]
        asked = "".join(f"{parent}^{{tree}}\n" for _, _, parent, _ in rows).encode()
        starts = git("cat-file", "--batch-check=%(objectname)", stdin=asked).splitlines()
        for (name, tip, _, message), start in zip(rows, starts, strict=True):
            name, record = name.strip(), record_in(message)
            trees = record.trees if record else {HOME: (start, tip)}
            is_whole = fingerprint_of_trees(trees) == name
            names = tuple(each for each, pair in trees.items() if is_whole and pair == (start, tip))
            lone = None if record or names else re.fullmatch(r"Signed: (.+)\n", message)
            yield Kept(name, start, tip, names, record.attestations if record else (), lone[1] if lone else None)

    def rule_out(self, pairs: Sequence[tuple[str, str]]) -> None:
        """Spares `resembling` a question to git for each of those pairs of trees that changes other files."""
        if self.by_fingerprint:
            asked = "".join(f"{parent} {tree}\n" for parent, tree in pairs).encode()
            fields = self._store.git("diff-tree", "--stdin", "-r", "-z", "--no-renames", stdin=asked).split("\0")
            paths, pair = defaultdict[str, set[str]](set), ""
            for record, path in zip(fields[0::2], fields[1::2], strict=False):
                # Git repeats each pair, on a line before its first record.
                pair = [pair, *record.split("\n")][-2]
                paths[pair].add(path)
            self._unlike.update(pair for pair, own in paths.items() if frozenset(own) not in self._by_paths)

    def resembling(self, parent: str, tree: str) -> Iterator[Kept]:
        """Those that change the same lines of the same files, which is worth a merge to be sure."""
        is_open = self.by_fingerprint and f"{parent} {tree}" not in self._unlike
        if is_open and (paths := self.paths(parent, tree)) in self._by_paths:
            if paths not in self._by_lines:
                alike = self._by_lines.setdefault(paths, defaultdict(list))
                for kept in self._by_paths[paths]:
                    alike[self._lines(kept.start, kept.tip)].append(kept)
            yield from self._by_lines[paths][self._lines(parent, tree)]

    @cached_property
    def _by_paths(self) -> dict[frozenset[str], list[Kept]]:
        found = defaultdict[frozenset[str], list[Kept]](list)
        for kept in (each for group in self.by_fingerprint.values() for each in group if each.names):
            found[self.paths(kept.start, kept.tip)].append(kept)
        found.pop(frozenset(), None)
        return found

    def paths(self, old: str, new: str) -> frozenset[str]:
        return frozenset(edit.path for edit in self._store.edits(old, new))

    def _lines(self, old: str, new: str) -> int:
        return hash(frozenset(line for line in self._store.diff(old, new).split("\n") if line[:1] in ("+", "-")))
