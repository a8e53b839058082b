"""Gives, lists and revokes grants."""

import contextlib
import os
import time
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from msgspec.structs import replace

from andon.api.session import Session, in_agent_shell, refuse_inside_call
from andon.core.attestation import Attestation
from andon.core.errors import ForAHuman, Refusal, UsageError
from andon.core.events import Revoked
from andon.core.grants import Confirmed, Grant, Granted, GrantEnded
from andon.core.stops import ENDED
from andon.core.units import Budget, Usage
from andon.engine.attesting import vouch
from andon.engine.granting import reassess, runs_since
from andon.engine.landing.traces import is_landing
from andon.project.flows import flow_files, read_flow
from andon.project.plan import plan_of

_SLIP = 0.75
"""A name this close to a known flow's is a slip. One further off may be that of a flow file that is yet to be run."""


def give(session: Session, scopes: Sequence[str], cap: Budget, until: float, *, author: str | None = None) -> Grant:
    """Asked for through a coding agent, it is only a request until a human confirms it."""
    refuse_inside_call()
    if not session.is_in_project:
        raise UsageError("A grant is for one project, and this folder is in none.", "Give it from within the project.")
    for scope in scopes:
        kind, _, name = scope.partition(":")
        if not (scope == "wave" or (kind in ("ticket", "flow", "run") and name)) or set(name) & set("*?"):
            remedy = "Write wave, ticket:ID, run:ID, flow:NAME or flow:NAME/STEP, with no wildcard."
            raise UsageError(f"'{scope}' is not a scope.", remedy)
        if kind == "flow" and (flow := name.partition("/")[0]) not in (known := _flow_names(session)):
            for near in get_close_matches(flow, known, 1, _SLIP):
                raise UsageError(f"There is no flow '{flow}'.", f"Did you mean '{near}'?")
    if until <= time.time():
        raise UsageError("That time has passed.", "Give one ahead, such as --until +2h.")
    before = {each.run: each.usage for each in session.unsettled() if each.state not in ENDED}
    by = session.signer(session.project, author)
    granted = Granted(session.project, tuple(scopes), cap, until, by, not in_agent_shell(), before)
    name = f"g-{os.urandom(3).hex()}"
    attestation = _vouch(session, name, granted, by) if granted.confirmed else None
    return session.records.grants.add(name, replace(granted, attestation=attestation))


def _vouch(session: Session, name: str, terms: Granted, by: str) -> Attestation | None:
    key = session.signing_key(terms.project)
    return vouch(session.records, session.checkouts, key, name, terms, by) if key else None


def _flow_names(session: Session) -> list[str]:
    """A flow goes by the name that it declares, or else its file's. One from elsewhere is known by its runs."""
    root = Path(session.project)
    known = [each.flow for each in session.standings()]
    for file in flow_files(root):
        with contextlib.suppress(UsageError):
            known.append(read_flow(root, file).name)
    return known


def not_yet_known(session: Session, grant: Grant) -> list[str]:
    """Its scopes that name no ticket or flow of the project: a slip, or a run to come."""
    root, tickets = Path(session.project), [*session.records.latest(session.project)]
    with contextlib.suppress(UsageError):
        tickets += plan_of(root).tickets

    def is_known(kind: str, _: str, name: str) -> bool:
        if kind == "flow":
            return name.partition("/")[0] in _flow_names(session)
        return kind != "ticket" or name in tickets

    return [scope for scope in grant.granted.scopes if not is_known(*scope.partition(":"))]


def confirm(session: Session, name: str, *, author: str | None = None) -> Grant:
    refuse_inside_call()
    grant = _find(session, name)
    if in_agent_shell():
        raise ForAHuman("A coding agent cannot confirm a grant.", f"Ask your user to type: andon grant confirm {name}")
    if grant.ended or grant.confirmed:
        raise Refusal(
            f"{name} is {f'over: {grant.ended}' if grant.ended else 'in force already'}.", "See: andon grant status"
        )
    by = session.signer(grant.granted.project, author)
    return session.records.grants.add(name, Confirmed(by, _vouch(session, name, grant.granted, by)))


def revoke(session: Session, name: str) -> Grant:
    """What it has signed, and has not landed yet, waits for a human again."""
    records = session.records
    with records.transaction():
        grant = records.grants.add(_find(session, name).id, GrantEnded("it was revoked"))
        for run in (records.runs[each.run] for each in records.in_state(grant.granted.project, "signed")):
            if run.signature and run.signature.grant == name and not is_landing(records, session.checkouts, run):
                records.record(run.id, Revoked(name))
    return reassess(records, grant)


def listing(session: Session) -> list[tuple[Grant, Usage]]:
    """Oldest first, each with what it has covered."""
    grants = [
        grant
        for grant in session.records.all_grants()
        if session.has_in_view(grant.granted.project) or not session.is_in_project
    ]
    return [
        (reassess(session.records, grant), grant.spent(runs_since(session.records, grant)))
        for grant in reversed(grants)
    ]


def _find(session: Session, name: str) -> Grant:
    if name not in session.records.grants:
        raise UsageError(f"There is no grant '{name}'.", "andon grant status lists them.")
    return reassess(session.records, session.records.grants[name])
