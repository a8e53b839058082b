"""Steers a live wave from another process. Its driver reads these events before its next agent call."""

import shlex
from collections.abc import Sequence

from andon.api.session import Session, full_name, refuse_inside_call
from andon.api.status import live_waves
from andon.core.errors import UsageError
from andon.core.events import Dropped
from andon.core.stops import ENDED
from andon.core.wave import Pick, StopRequested, TicketDropped, Wave


def live_wave(session: Session, name: str | None) -> Wave:
    refuse_inside_call()
    found = [wave for wave in live_waves(session) if wave.id == name] if name else _in_view(session)
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f"Several waves are running: {', '.join(wave.id for wave in found)}.", "Name one.")
    raise UsageError(f"No wave{f' named {name}' if name else ''} is running here.", "andon status lists the live ones.")


def _in_view(session: Session) -> list[Wave]:
    return list(filter(session.sees, live_waves(session)))


def stop(session: Session, name: str | None = None) -> Wave:
    """Calls under way finish, nothing starts, and `resume` goes on."""
    wave = live_wave(session, name)
    return session.records.waves.add(wave.id, StopRequested(session.signer(next(iter(wave.started.bases)))))


def drop(session: Session, tickets: Sequence[str], name: str | None = None) -> list[Pick]:
    """Keeps tickets from starting, or hands them back after their current call with their work kept."""
    if not name and not _in_view(session):
        for ticket in tickets:
            _refuse_if_open(session, ticket, "no wave is running here")
    wave = live_wave(session, name)
    with session.records.transaction():
        picks = [pick_in(session, wave, ticket) for ticket in tickets]
        for pick in picks:
            drop_from(session, wave, pick)
    return picks


def drop_from(session: Session, wave: Wave, pick: Pick) -> None:
    session.records.waves.add(wave.id, TicketDropped(pick))
    for standing in session.records.in_wave(wave.id):
        if Pick(standing.project, standing.ticket) == pick:
            session.records.record(standing.run, Dropped(session.signer(pick.project)))


def pick_in(session: Session, wave: Wave, name: str) -> Pick:
    """A ticket that the wave has started, or may yet start."""
    started = wave.started
    runs = {Pick(each.project, each.ticket): each for each in session.records.in_wave(wave.id)}
    known = {*runs, *(named.pick for named in started.named)}
    if wave.draws:
        for project, backlog in session.backlogs(started.bases, started.overrides.config).all().items():
            known |= {Pick(project, each.id) for each in backlog.tickets.values() if backlog.status(each) == "todo"}
    found = [pick for pick in known if name in (pick.ticket, full_name(pick.project, pick.ticket))]
    if not found:
        _refuse_if_open(session, name, f"it is no ticket of {wave.id}")
    if len(found) != 1:
        cause = "names a ticket of several projects" if found else f"is no ticket of {wave.id}"
        raise UsageError(f"{name} {cause}.", "andon status lists them; from above a project, write project:id.")
    if (run := runs.get(found[0])) and (run.state in ENDED or run.can_carry):
        raise UsageError(f"{name} has finished: it is {run.state}.", _rejection(name))
    return found[0]


def _refuse_if_open(session: Session, name: str, why: str) -> None:
    """A run that is in no live wave cannot be dropped from one, but it can be ended."""
    for run in session.unsettled():
        if name in (run.ticket, full_name(run.project, run.ticket)) and run.state not in ENDED:
            raise UsageError(f"{name} is {run.state}, and {why}.", _rejection(name))


def _rejection(name: str) -> str:
    return f'To turn it down: andon reject {shlex.quote(name)} --note "…"'
