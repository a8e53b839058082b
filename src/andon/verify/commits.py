"""Whether each commit is its parent with a signed change applied, and nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from msgspec import Struct

from andon.core.attestation import Attestation, ChangeStatement, fingerprint_of_trees
from andon.core.change import HOME
from andon.core.text import listed, one_line
from andon.git.store import Store
from andon.verify.kept import CHANGES, Kept, KeptChanges
from andon.verify.signers import Mismatch, Signers, statement_in

# Anywhere in the message, since a forge's squash puts other text after them and git's indents them.
_TRAILER = re.compile(r"(?im)^[ \t]*Andon-(Ticket|Change|Signer|Overruled)[ \t]*:[ \t]*(.*?)[ \t\r]*$")
_MOST_IN_A_SQUASH = 100
_AT_ONCE = 1000


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    message: str

    def trailers(self, key: str) -> list[str]:
        return list(dict.fromkeys(value for name, value in _TRAILER.findall(self.message) if name.lower() == key))


class Verdict(Struct):
    commit: str
    subject: str
    result: Literal["signed", "consistent", "partial", "merge", "other", "failed"]
    tickets: list[str] = []
    changes: list[str] = []
    signers: list[str] = []
    detail: str = ""


class Inspector:
    def __init__(self, store: Store, signers: Signers | None) -> None:
        self._store, self._repository, self._signers = store, store.repository, signers
        self._kept = KeptChanges(store)
        self._is_ancestor, self._carried = cache(self._repository.is_ancestor), cache(self._changes_in)
        self._trees: dict[str, str] = {}
        self._merged: dict[tuple[str, ...], str | None] = {}
        """By two parents, the tree that they merge to if it is clean."""
        self._landings = defaultdict[str, list[str]](list)
        """By fingerprint, the commits that carry it."""
        self._sides: list[str] = []
        """What the range's commits are merged with, or are to be."""

    def inspect(self, base: str | None, tip: str) -> Iterator[Verdict]:
        commits = self._log(tip, *([f"^{base}"] if base else []))
        self._ask_ahead(commits)
        if self._signers:
            merged = (parent for commit in commits if len(commit.parents) > 1 for parent in commit.parents)
            self._sides = list(filter(None, (base, *merged)))
            for commit in (*(self._before(base, commits) if base else ()), *commits):
                if (names := self._carried(commit)) and not self._is_plain_merge(commit):
                    for name in names:
                        self._landings[name].append(commit.id)
        return map(self._judge, commits)

    def _ask_ahead(self, commits: Sequence[Commit]) -> None:
        for some in (commits[at : at + _AT_ONCE] for at in range(0, len(commits), _AT_ONCE)):
            self._merge_ahead([commit.parents for commit in some if len(commit.parents) == 2])
            self._kept.rule_out([(self._tree(commit.parents[0]), commit.tree) for commit in some if commit.parents])

    def _log(self, *words: str, paths: Iterable[str] = ()) -> list[Commit]:
        options = ("--no-commit-header", "--topo-order", "--reverse", "--encoding=UTF-8", "--format=%H %T %P%n%B%x00")
        commits = []
        for entry in self._store.git("rev-list", *options, *words, "--", *paths).split("\0")[:-1]:
            header, _, message = entry.lstrip("\n").partition("\n")
            name, tree, *parents = header.split()
            self._trees[name] = tree
            commits.append(Commit(name, tree, tuple(parents), message))
        return commits

    def _tree(self, commit: str) -> str:
        return self._trees.get(commit) or self._store.snapshot(commit).tree

    def _changes_in(self, commit: Commit) -> list[str]:
        """The changes that it names, or else is: a forge's squash may have dropped the trailers."""
        if (named := commit.trailers("change")) or not commit.parents:
            return named
        parent = self._tree(commit.parents[0])
        alike = self._kept.resembling(parent, commit.tree)
        return next(([kept.fingerprint] for kept in alike if self._applied([kept], parent) == commit.tree), [])

    def _before(self, base: str, commits: Sequence[Commit]) -> set[Commit]:
        """Where, before the range, the signatures within it could have been used up.

        A commit's date and message are its maker's word. What it cannot hide is that it touches the change's files.
        """
        names = {name for commit in commits for name in self._carried(commit)}
        changes = (kept for name in names for kept in self._kept.by_fingerprint[name] if kept.attestations)
        if not (paths := {min(own) for kept in changes if (own := self._kept.paths(kept.start, kept.tip))}):
            return set()
        # Past so many, reading all of the history is the quicker way.
        touching = self._log(base, "--full-history", paths=paths if len(paths) <= _AT_ONCE else ())
        self._ask_ahead(touching)
        return {*self._log(base, "--regexp-ignore-case", "--grep=Andon-Change"), *touching}

    def _judge(self, commit: Commit) -> Verdict:
        verdict = Verdict(commit.id, commit.message.partition("\n")[0], "other")
        if self._is_plain_merge(commit):
            verdict.result = "merge"
            return verdict
        is_claimed = bool(commit.trailers("change") or commit.trailers("signer"))
        verdict.changes = self._carried(commit)
        if is_claimed or verdict.changes:
            verdict.tickets, verdict.signers = commit.trailers("ticket"), commit.trailers("signer")
            try:
                self._check(commit, verdict, is_claimed)
            except Mismatch as mismatch:
                verdict.result, verdict.detail = "failed" if is_claimed else "other", str(mismatch)
        return verdict

    def _check(self, commit: Commit, verdict: Verdict, is_claimed: bool) -> None:
        if not verdict.changes or not commit.parents or len(verdict.changes) > _MOST_IN_A_SQUASH:
            raise Mismatch("It names a signer, but no change that it could be.")
        changes = [self._find(name, verdict.tickets) for name in verdict.changes]
        self._require_match(commit, changes)
        overruled = commit.trailers("overruled")
        if not all(kept.names for kept in changes):
            verdict.detail = "The fingerprint also covers other repositories, whose trees this clone does not have."
        elif not is_claimed:
            verdict.detail = "It has lost its trailers, and is known by its content."
        verdict.result = "consistent" if all(kept.names for kept in changes) else "partial"
        if self._signers:
            found = [self._attested(commit, kept, self._signers) for kept in changes]
            signers = [one_line(statement.signer) for statement, _ in found]
            tickets = [one_line(statement.ticket) for statement, _ in found]
            # A neighbour's trailer has the project's name in front.
            named = {name if found[0][1] == HOME else name.partition(":")[2] for name in verdict.tickets}
            if not (named <= set(tickets) and set(verdict.signers) <= set(signers)):
                raise Mismatch(f"Its trailers are not what was signed: {tickets[0]}, by {signers[0]}.")
            verdict.result, verdict.tickets, verdict.signers = "signed", tickets, list(dict.fromkeys(signers))
            overruled = [statement.overruled for statement, _ in found if statement.overruled]
        verdict.detail = " ".join(
            filter(None, [verdict.detail, *(f"The review was overruled: {x}" for x in overruled)])
        )

    def _find(self, name: str, tickets: Sequence[str]) -> Kept:
        if not (found := self._kept.by_fingerprint[name]):
            raise Mismatch(f"{CHANGES}{name} is missing. From where it landed: git push origin '{CHANGES}*:{CHANGES}*'")
        if whole := [kept for kept in found if kept.names]:
            return whole[0]._replace(attestations=tuple(dict.fromkeys(x for kept in whole for x in kept.attestations)))
        for kept in found:
            if kept.lone_ticket and any(f":{each}".endswith(f":{kept.lone_ticket}") for each in tickets):
                return kept
        raise Mismatch(f"The trees under {CHANGES}{name} do not have that fingerprint.")

    def _require_match(self, commit: Commit, changes: list[Kept]) -> None:
        """A forge lists a squash's commits oldest first, and git newest first."""
        parent = self._tree(commit.parents[0])
        expected = self._applied(changes, parent)
        if expected == commit.tree or (len(changes) > 1 and self._applied(changes[::-1], parent) == commit.tree):
            return
        if not expected:
            raise Mismatch("The signed change conflicts with its parent, so nobody signed how that was settled.")
        paths = listed([edit.path for edit in self._store.edits(expected, commit.tree)], 10)
        raise Mismatch(f"It differs from the signed change in: {', '.join(paths)}.")

    def _applied(self, changes: Sequence[Kept], tree: str) -> str | None:
        for kept in changes:
            tree, conflicts = self._store.merge(kept.start, tree, kept.tip)
            if conflicts:
                return None
        return tree

    def _attested(self, commit: Commit, kept: Kept, signers: Signers) -> tuple[ChangeStatement, str]:
        """Invariant: a signature lands once, so it cannot bring back a change that was reverted."""
        sound, fault = {}, Mismatch("No key signed it, or the signature was taken away.")
        for attestation in kept.attestations:
            try:
                sound[attestation.statement] = self._vouched(commit, kept, attestation, signers)
            except Mismatch as mismatch:
                fault = mismatch
        if not sound:
            raise fault
        earlier = [each for each in self._landings[kept.fingerprint] if self._repeats(commit.id, each, kept)]
        if len(earlier) >= len(sound):
            raise Mismatch(f"Its signature was used before, for {earlier[-1][:12]}.")
        # A change that was sent back and signed anew has a signature that never landed.
        named = commit.trailers("signer")
        return max(sound.values(), key=lambda found: (one_line(found[0].signer) in named, found[0].at))

    def _repeats(self, commit: str, landing: str, kept: Kept) -> bool:
        """Whether it follows that landing, or lies beside it and a merge would bring back what was undone there."""
        if commit == landing:
            return False
        sides = (side for side in self._sides if self._is_ancestor(landing, side))
        trees = (self._tree(side) for side in sides if not self._is_ancestor(commit, side))
        return self._is_ancestor(landing, commit) or any(self._applied([kept], x) not in (None, x) for x in trees)

    def _vouched(
        self, commit: Commit, kept: Kept, attestation: Attestation, signers: Signers
    ) -> tuple[ChangeStatement, str]:
        signers.check(attestation)
        statement = statement_in(attestation)
        names = [name for name, pair in statement.trees.items() if pair == (kept.start, kept.tip)]
        if not names or fingerprint_of_trees(statement.trees) != kept.fingerprint:
            raise Mismatch("Its signature is for another change.")
        for name in names:
            if (root := statement.roots.get(name, "")).isalnum() and self._repository.is_ancestor(root, commit.id):
                return statement, name
        raise Mismatch("Its signature is for another repository.")

    def _is_plain_merge(self, commit: Commit) -> bool:
        """It adds nothing to its parents, which answer for themselves."""
        if len(commit.parents) != 2:
            return False
        if commit.parents not in self._merged:
            done = self._store.git.run("merge-tree", "--write-tree", "--no-messages", *commit.parents)
            self._merged[commit.parents] = None if done.returncode else done.stdout.decode().strip()
        return self._merged[commit.parents] == commit.tree

    def _merge_ahead(self, pairs: Sequence[tuple[str, ...]]) -> None:
        """Starting git costs ten merges. It gives up at parents with no common history, and before 2.39 at once."""
        if pairs:
            asked = "".join(f"{one} {other}\n" for one, other in pairs).encode()
            done = self._store.git.run("merge-tree", "--stdin", "--name-only", "--no-messages", stdin=asked)
            for pair, answer in zip(pairs, done.stdout.split(b"\0\0")[:-1], strict=False):
                is_clean, tree, *_ = answer.split(b"\0")
                self._merged[pair] = tree.decode() if is_clean == b"1" else None
