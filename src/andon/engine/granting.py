"""Keeps grants up to date, and signs and decides under them."""

import time
from functools import partial

from andon.core import checkpoints
from andon.core.change import fingerprint
from andon.core.grants import Bound, Grant, GrantEnded, why_not_covered
from andon.core.run import Run
from andon.core.standing import Standing
from andon.engine.hand_edits import on_branch
from andon.engine.observer import Observer
from andon.engine.records import Records
from andon.git.checkout import Checkouts
from andon.steps.outline import outline


def reassess(records: Records, grant: Grant) -> Grant:
    with records.transaction():
        grant = records.grants[grant.id]
        if not grant.ended and (reason := grant.lapse(runs_since(records, grant), time.time())):
            records.grants.add(grant.id, GrantEnded(reason))
        if grant.ended:
            records.journal.afterwards(partial((records.grant_keys / grant.id).unlink, missing_ok=True))
    return grant


def runs_since(records: Records, grant: Grant) -> list[Standing]:
    return records.since(grant.granted_at, grant.granted.project)


def bind_to_wave(records: Records, wave: str, projects: list[str]) -> None:
    for grant in awaiting_wave(records, projects):
        records.grants.add(grant.id, Bound(wave))


def awaiting_wave(records: Records, projects: list[str]) -> list[Grant]:
    """A wave that is over, and ran no ticket of the grant's project, has not used it up."""

    def is_used(grant: Grant, wave: str) -> bool:
        has_run = any(run.project == grant.granted.project for run in records.in_wave(wave))
        return has_run or records.wave_lock(wave).is_held()

    return [
        grant
        for grant in records.all_grants()
        if "wave" in grant.granted.scopes and grant.granted.project in projects and grant.confirmed
        if not grant.ended and not (grant.wave and is_used(grant, grant.wave))
    ]


def decide_under_grant(records: Records, observer: Observer, run_id: str) -> bool:
    """True if the run waited at a checkpoint, and may now go on."""
    with records.transaction():
        run = records.runs[run_id]
        if not (visit := checkpoints.awaited(run)):
            return False
        standing = Standing.of(run)
        grants = (each for each in records.all_grants() if each.confirmed and each.may_decide(standing, visit))
        if grant := _in_force(observer, run, [reassess(records, each) for each in grants]):
            records.record(run.id, grant.approve(visit))
    return grant is not None


def _in_force(observer: Observer, run: Run, grants: list[Grant]) -> Grant | None:
    grant = next((grant for grant in grants if not grant.ended), None)
    if grants and not grant:
        observer.notice(f"{run.ticket.id} waits for you: the grant {grants[0].id} is over, since {grants[0].ended}.")
    return grant


def sign_under_grant(records: Records, checkouts: Checkouts, observer: Observer, run: Run) -> bool:
    standing = Standing.of(run)
    grants = [
        reassess(records, each) for each in records.all_grants() if each.confirmed and each.has_in_scope(standing)
    ]
    signers = [each for each in grants if each.may_sign(standing)]
    if not standing.awaits_signature or not (grant := _in_force(observer, run, signers)):
        return False
    reason = why_not_covered(run, outline(checkouts, run.sites, run.change).flags, records.rejected_fingerprints())
    if fingerprint(on_branch(checkouts, run)) != run.fingerprint:
        reason = "its branch was changed by hand"
    if reason:
        observer.notice(f"{run.ticket.id} waits for you: the grant {grant.id} does not cover it, since {reason}.")
        return False
    from andon.engine.attesting import attest_under

    signature = attest_under(records, checkouts, grant, run)
    with records.transaction():
        if is_unchanged := Standing.of(records.runs[run.id]) == standing and not reassess(records, grant).ended:
            records.record(run.id, signature)
    return is_unchanged
