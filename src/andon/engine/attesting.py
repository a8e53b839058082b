"""Puts a key behind a signature: the human's own, or one that theirs has vouched for while a grant lasts."""

import time
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from andon.core.attestation import CHANGES, GRANTS, Attestation, ChangeStatement, GrantStatement, digest, trees_of
from andon.core.events import Signed
from andon.core.grants import Grant, Granted
from andon.core.run import Run
from andon.engine.records import Records
from andon.git.checkout import Checkouts
from andon.git.ssh_keys import Key, make_key


def attest(records: Records, checkouts: Checkouts, key: Key, signatures: Mapping[Run, Signed]) -> dict[Run, Signed]:
    """It may wait for a passphrase, so never call it within a transaction."""
    texts = [_statement(records, checkouts, run, signed) for run, signed in signatures.items()]
    made = key.sign(CHANGES, texts, Path(next(iter(signatures)).project))
    return {
        run: replace(signed, attestation=Attestation(text, signature))
        for (run, signed), text, signature in zip(signatures.items(), texts, made, strict=True)
    }


def story_of(records: Records, run: Run) -> list[dict[str, object]]:
    """Its events as they are stored, each with its time."""
    return [{"at": at, **msgspec.json.decode(body)} for at, body in records.journal.as_stored(f"run:{run.id}")]


def _statement(records: Records, checkouts: Checkouts, run: Run, signed: Signed) -> str:
    story = story_of(records, run)
    roots = {name: _root(checkouts, run.sites[name].root, span.start.commit) for name, span in run.change.items()}
    statement = ChangeStatement(
        run.ticket.id,
        signed.signer,
        trees_of(run.change),
        roots,
        int(time.time()),
        len(story),
        digest(story),
        signed.overrule,
        signed.grant or "",
    )
    return msgspec.json.encode(statement).decode()


def _root(checkouts: Checkouts, project: str, commit: str) -> str:
    return checkouts[project].repository.git("rev-list", "--first-parent", "--max-parents=0", commit, "--")


def vouch(records: Records, checkouts: Checkouts, key: Key, name: str, terms: Granted, by: str) -> Attestation:
    """The human's key may be locked or gone by the time that the grant signs, so the grant gets one of its own."""
    from andon.project.config import read_settings

    base = read_settings(Path(terms.project))[0].base
    branch = checkouts[terms.project].repository.branch(base) if base else None
    root = _root(checkouts, terms.project, branch.tip.commit if branch else "HEAD")
    public = make_key(file := records.grant_keys / name)
    statement = GrantStatement(name, by, public, root, terms.scopes, str(terms.cap), int(time.time()), int(terms.until))
    text = msgspec.json.encode(statement).decode()
    try:
        return Attestation(text, key.sign(GRANTS, [text], Path(terms.project))[0])
    except BaseException:
        file.unlink()
        raise


def attest_under(records: Records, checkouts: Checkouts, grant: Grant, run: Run) -> Signed:
    if not grant.attestation:
        return grant.sign(run)
    signed = attest(records, checkouts, Key(str(records.grant_keys / grant.id)), {run: grant.sign(run)})[run]
    assert signed.attestation
    return replace(signed, attestation=replace(signed.attestation, warrant=grant.attestation))
