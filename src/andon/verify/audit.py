"""A run's audit file: its events, and the git objects from which its diff follows. It is checked with nothing else."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from andon.core import events as e
from andon.core.attestation import digest, trees_of
from andon.core.change import HOME, Span
from andon.core.errors import UsageError
from andon.core.run import Run
from andon.git.checkout import Checkouts
from andon.git.command import GitError
from andon.git.repository import Repository
from andon.git.store import Store
from andon.verify.signers import Mismatch, Signers, read_at_most, statement_in

FORMAT = 1
_MOST_BYTES = 256 * 2**20


class AuditFile(msgspec.Struct):
    andon_audit: int
    run: str
    digest: str
    events: list[dict[str, Any]]
    objects: dict[str, bytes]
    """By repository, a git pack: the changed files, and the folders above them."""


class Audited(NamedTuple):
    run: Run
    evidence: Run
    """The run as far as its signature vouches for it, or all of it if no key was asked for."""
    diff: str


def export(checkouts: Checkouts, run: Run, story: list[dict[str, Any]]) -> bytes:
    objects = {name: _pack(checkouts[run.sites[name].root].store, span) for name, span in run.change.items()}
    return msgspec.json.format(msgspec.json.encode(AuditFile(FORMAT, run.id, digest(story), story, objects))) + b"\n"


def _pack(store: Store, span: Span) -> bytes:
    wanted = {span.start.tree, span.tip.tree}
    listing = store.git("diff-tree", "-r", "-t", "-z", "--no-renames", span.start.tree, span.tip.tree)
    for record in listing.split("\0")[:-1:2]:
        old_mode, new_mode, old, new, _ = record[1:].split()
        wanted |= {name for mode, name in ((old_mode, old), (new_mode, new)) if mode not in ("000000", "160000")}
    return store.git.raw(
        "pack-objects", "--quiet", "--stdout", stdin="".join(f"{x}\n" for x in sorted(wanted)).encode()
    )


def check(path: Path, signers: Signers | None) -> Audited:
    """Raises Mismatch unless all that it gives follows from the file."""
    file = _read(path)
    if digest(file.events) != file.digest:
        raise Mismatch("Its events were changed after it was exported.")
    run = _fold(file.run, file.events)
    if run.signature and run.signature.fingerprint != run.fingerprint:
        raise Mismatch("Its signature is for another change.")
    evidence = _fold(file.run, _signed_events(file, run, signers)) if signers else run
    try:
        diff = "".join(_diff(name, span, file.objects.get(name, b"")) for name, span in run.change.items())
    except GitError:
        raise Mismatch("Its git objects are not those of the change.") from None
    return Audited(run, evidence, diff)


def _read(path: Path) -> AuditFile:
    remedy = "Give a file that `andon audit` wrote."
    try:
        file = msgspec.json.decode(read_at_most(path, _MOST_BYTES, remedy).decode("utf-8-sig"), type=AuditFile)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{path} is no audit file: {error}.", remedy) from None
    if file.andon_audit > FORMAT:
        raise UsageError(f"{path} was written by a newer andon.", "Upgrade andon.")
    return file


def _fold(name: str, events: list[dict[str, Any]]) -> Run:
    try:
        first, *rest = events
        run = Run(name, msgspec.convert(first, e.Started), float(first["at"]))
        for event in rest:
            run.apply(msgspec.convert(event, e.RunEvent), float(event["at"]))
        assert run.project and run.fingerprint
    # The fold is written for events that andon made, and may trip anywhere on others.
    except Exception as error:
        raise Mismatch(f"Its events are no run that this andon could have made: {error}.") from None
    return run


def _signed_events(file: AuditFile, run: Run, signers: Signers) -> list[dict[str, Any]]:
    if not (run.signature and run.signature.attestation):
        raise Mismatch("No key signed it, or the signature was taken away.")
    signers.check(run.signature.attestation)
    signed, statement = run.signature, statement_in(run.signature.attestation)
    said = (trees_of(run.change), run.ticket.id, signed.signer, signed.overrule)
    if said != (statement.trees, statement.ticket, statement.signer, statement.overruled):
        raise Mismatch("Its signature is for another change.")
    if digest(file.events[: statement.events]) != statement.evidence:
        raise Mismatch("Its events are not those that were signed.")
    return file.events[: statement.events]


def _diff(name: str, span: Span, pack: bytes) -> str:
    """Git names each object by its content, so only the true ones can make up these two trees."""
    if not all(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", tree) for tree in (span.start.tree, span.tip.tree)):
        raise GitError("not a tree")
    with _empty_store("sha1" if len(span.tip.tree) == 40 else "sha256") as store:
        store.git("index-pack", "--stdin", stdin=pack)
        return store.diff(span.start.tree, span.tip.tree, "" if name == HOME else f"{name}/")


@contextmanager
def _empty_store(object_format: str) -> Iterator[Store]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "objects/pack").mkdir(parents=True)
        yield Store(Repository(folder, folder, object_format), folder / "store.git")
