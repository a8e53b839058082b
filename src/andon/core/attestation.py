"""What a key signs: a change, or a grant's leave for another key to sign changes for a while."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from andon.core.change import Change, Snapshot, Span, fingerprint
from andon.core.settings import Frozen

CHANGES, GRANTS = "andon-change", "andon-grant"
"""SSH namespaces, so that no signature made for git or anything else can pass for one of these."""

Trees = dict[str, tuple[str, str]]
"""Each repository's trees at a change's start and tip."""


class Attestation(Frozen, frozen=True):
    statement: str
    """JSON, kept as the very text that was signed."""
    signature: str
    warrant: "Attestation | None" = None
    """For a grant's key: the human's word that it may sign."""


class ChangeStatement(Frozen, frozen=True):
    ticket: str
    signer: str
    trees: Trees
    roots: dict[str, str]
    """Each repository's first commit, so that the signature is worth nothing in another."""
    at: int
    events: int
    evidence: str
    """The digest of that many of the run's first events."""
    overruled: str = ""
    grant: str = ""


class GrantStatement(Frozen, frozen=True):
    grant: str
    signer: str
    key: str
    root: str
    scopes: tuple[str, ...]
    cap: str
    at: int
    until: int

    def fault_in(self, change: ChangeStatement) -> str | None:
        """Which wave or flow a run belonged to, and what it cost, only the journal knows."""
        if change.grant != self.grant or change.signer != f"{self.signer} (by grant)":
            return f"The key of the grant {self.grant} signed in another's name."
        if self.root != change.roots.get("."):
            return f"The grant {self.grant} is for another project."
        if not self.at <= change.at <= self.until:
            return f"The grant {self.grant} was not in force when it signed."
        if all(scope.startswith("ticket:") for scope in self.scopes) and f"ticket:{change.ticket}" not in self.scopes:
            return f"The grant {self.grant} does not cover {change.ticket}."
        return None


class Record(Frozen, frozen=True):
    """What is kept with a change's two trees, as the last line of their commit's message."""

    trees: Trees
    attestations: tuple[Attestation, ...] = ()
    """More than one if the same change landed again after a revert."""


def record_in(message: str) -> Record | None:
    try:
        return msgspec.json.decode(message.rstrip().rpartition("\n")[2].encode(errors="replace"), type=Record)
    except (msgspec.DecodeError, RecursionError):
        return None


def trees_of(change: Change) -> Trees:
    return {name: (span.start.tree, span.tip.tree) for name, span in change.items()}


def fingerprint_of_trees(trees: Trees) -> str:
    return fingerprint({name: Span(Snapshot("", start), Snapshot("", tip)) for name, (start, tip) in trees.items()})


def principal(signer: str) -> str:
    """The name that an allowed-signers file knows a signer by: their address."""
    return found[1] if (found := re.search(r"<([^<>]+)>\Z", signer)) else signer


def digest(events: Iterable[Any]) -> str:
    """Of their content, however the JSON is laid out."""
    return hashlib.sha256(msgspec.json.encode(list(events), order="sorted")).hexdigest()
