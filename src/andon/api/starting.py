"""Starts work: one request, or a wave of a plan's tickets."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from andon.api.driving import Outcome, drive, leading
from andon.api.session import Session, full_name, id_in, in_agent_shell
from andon.core import budgets
from andon.core.draw import Backlog, draw
from andon.core.errors import ForAHuman, UsageError
from andon.core.ticket import Ticket, fault_in_id, from_request
from andon.core.units import Budget
from andon.core.wave import Named, Overrides, Pick, Wave, WaveEnded, WaveStarted
from andon.engine.backlogs import Backlogs
from andon.engine.crew import Crew
from andon.engine.launch import require_startable
from andon.engine.preflight import Preflight
from andon.engine.waves import WaveDriver, open_wave, start_ticket
from andon.git.repository import ticket_branch
from andon.project.config import read_settings
from andon.project.documents import did_you_mean
from andon.project.plan import no_such_ticket
from andon.project.plan.entry import BY_COMPONENT
from andon.project.survey import base_branch
from andon.project.workplace import covers

_ONLY_AN_ISSUE = re.compile(r"(?i)(?:issue\s*)?(?:#\s*|https?://\S+/issues/)?(\d{1,9})/?")
LONGEST_REQUEST = 1 << 20


class WaveOptions(Struct, frozen=True):
    tickets: Sequence[str] = ()
    """`[project:]id[@model]`. With none, all that are ready."""
    draws: bool = False
    name: str | None = None
    jobs: int | None = None
    budget: Budget | None = None
    until: float | None = None
    most_waiting: int | None = None
    priority: Sequence[str] = ()
    overrides: Overrides = Overrides()
    grant_until: float | None = None
    """Gives a grant for this wave, capped at its budget."""


class Prepared(Struct, frozen=True):
    """One request, with all that was chosen for it."""

    ticket: Ticket
    is_relaunch: bool
    backlog: Backlog
    bases: dict[str, str]
    overrides: Overrides
    ceiling: Budget


def default_jobs() -> int:
    jobs = os.environ.get("ANDON_JOBS") or "4"
    if not jobs.isdecimal() or not int(jobs):
        raise UsageError(f"ANDON_JOBS is '{jobs}'.", "Set it to a whole number above 0.")
    return int(jobs)


def _with_server(session: Session, overrides: Overrides) -> Overrides:
    """Unless one is named, or `none`, the Temporal server is that of the user's settings."""
    address = overrides.temporal or session.user_settings.machines.address or ""
    return replace(overrides, temporal="" if address.lower() == "none" or overrides.is_hosted else address)


def _read_bases(session: Session, projects: Sequence[str], config: str | None) -> dict[str, str]:
    return {
        root: base_branch(session.checkouts[root].repository, read_settings(Path(root), config)[0]) for root in projects
    }


def _backlogs_of(
    session: Session, bases: dict[str, str], config: str | None, arguments: Sequence[str], *, only_named: bool = False
) -> Backlogs:
    """With the issues that the arguments name: `#123`, or among several projects `project:#123`."""
    picks = [
        Pick(root, (id_in(root, argument) or argument).partition("@")[0])
        for root in bases
        for argument in arguments
        if id_in(root, argument) or len(bases) == 1
    ]
    return session.backlogs(bases, config, picks, only_named=only_named)


def _ticket_for(session: Session, request: str, name: str | None, backlog: Backlog) -> tuple[Ticket, str | None]:
    """A request in words becomes a ticket. One that is a ticket's id, with or without `@model`, is that ticket."""
    if not request.strip() or len(request) > LONGEST_REQUEST:
        raise UsageError(
            f"The request is {'over 1 MB' if request.strip() else 'empty'}.", 'Say what to do: andon run "Add …"'
        )
    if name is not None and (fault := fault_in_id(name)):
        raise UsageError(f"--id: {fault}.", "Try one such as T1 or word-count.")
    for known, model in ((request, None), request.rpartition("@")[::2]) if name is None else ():
        if known in backlog.tickets:
            _require_ready(backlog, backlog.tickets[known], set())
            return backlog.tickets[known], model
        if known in backlog.runs:
            return session.records.runs[backlog.runs[known].run].ticket, model
    if issue := _ONLY_AN_ISSUE.fullmatch(request.strip()):
        raise UsageError(
            f"'{request.strip()}' is no ticket's id, and an agent can look nothing up.",
            f"For that issue: andon run '#{issue[1]}'" + ", with no --id" * (name is not None),
        )
    repository = session.checkouts[session.project].repository

    def is_taken(candidate: str) -> bool:
        is_known = candidate in backlog.tickets or candidate in backlog.runs or candidate in backlog.landed
        return is_known or repository.branch(ticket_branch(candidate)) is not None

    return from_request(request, is_taken, name), None


def prepare(
    session: Session,
    request: str,
    name: str | None,
    overrides: Overrides,
    budget: Budget | None,
    components: Sequence[str] = (),
) -> Prepared:
    """Checks the request against the plan, and starts nothing."""
    bases = _read_bases(session, [session.project], overrides.config)
    backlogs = _backlogs_of(session, bases, overrides.config, [request] * (name is None), only_named=True)
    ticket, model = _ticket_for(session, request, name, backlog := backlogs.backlog(session.project))
    is_relaunch = ticket is backlog.tickets.get(ticket.id) or ticket.id == request
    if components:
        ticket = replace(ticket, components=tuple(components), flow=ticket.flow or BY_COMPONENT)
    own = budgets.for_ticket(ticket)
    if budget and budget.tokens and own.tokens and budget.tokens > own.tokens:
        overrides = replace(overrides, ticket_budget=budget)
    overrides = replace(overrides, writer=replace(overrides.writer, model=model or overrides.writer.model))
    ceiling = budget or Budget(max(budgets.WAVE.tokens or 0, own.tokens or 0))
    return Prepared(ticket, is_relaunch, backlog, bases, _with_server(session, overrides), ceiling)


def run(
    session: Session,
    request: str,
    *,
    name: str | None = None,
    components: Sequence[str] = (),
    overrides: Overrides = Overrides(),  # noqa: B008
    budget: Budget | None = None,
    waits: bool = False,
    grant_until: float | None = None,
) -> Outcome:
    """Runs one request as a wave of one ticket, until it ends or needs a human."""
    _require_human_for(grant_until)
    project, ready = session.project, prepare(session, request, name, overrides, budget, components)
    ticket, bases, overrides = ready.ticket, ready.bases, ready.overrides

    async def work(crew: Crew) -> None:
        preflight = Preflight(crew.engine, bases, overrides)
        require_startable(crew.engine, project, ticket.id, preflight.survey(project, ticket)[1])
        await preflight.clear(project, ticket)
        started = WaveStarted(
            str(session.folder), bases, default_jobs(), ready.ceiling, waits=waits, overrides=overrides
        )
        wave = _open(session, started, f"ticket:{ticket.id}", grant_until)
        with leading(crew, wave):
            await start_ticket(crew, preflight, wave, project, ready.backlog, ticket, keeps_work=ready.is_relaunch)
            await crew.finish()

    return drive(session, work)


def plan_wave(session: Session, options: WaveOptions) -> tuple[WaveStarted, Backlogs]:
    """Checks the options against the plans, and starts nothing."""
    _require_human_for(options.grant_until)
    config = options.overrides.config
    projects = session.projects(options.priority)
    names = [Path(root).name for root in projects]
    for name in options.priority:
        if not any(covers(name, project) for project in names):
            raise UsageError(f"--priority: this wave has no project '{name}'.", did_you_mean(name, names))
    bases = _read_bases(session, projects, config)
    backlogs = _backlogs_of(session, bases, config, options.tickets)
    current, named = backlogs.all(), dict[Pick, Named]()
    for argument in options.tickets:
        each = _named(argument, current)
        backlog = current[each.pick.project]
        earlier = {pick.ticket for pick in named if pick.project == each.pick.project}
        _require_ready(backlog, backlog.tickets[each.pick.ticket], earlier)
        named.setdefault(each.pick, each)
    started = WaveStarted(
        folder=str(session.folder),
        bases=bases,
        jobs=options.jobs or default_jobs(),
        budget=options.budget or budgets.WAVE,
        named=tuple(named.values()),
        draws=options.draws or not named,
        until=options.until,
        most_waiting=options.most_waiting,
        overrides=_with_server(session, options.overrides),
    )
    return started, backlogs


def wave(session: Session, options: WaveOptions, *, only_open: bool = False) -> Outcome:
    """With `only_open`, the wave is checked and recorded, for another process to `resume`."""
    started, backlogs = plan_wave(session, options)
    current = backlogs.all()
    first = draw(Wave("", started, 0), [], current, 0)

    async def follow(crew: Crew) -> None:
        for project in started.bases:
            crew.follow(project)

    has_requests = any(run.has_request for backlog in current.values() for run in backlog.runs.values())
    # Only a wave can be handed to another process, even if all it has to do is to follow them.
    if first == WaveEnded("finished") and not (only_open and has_requests):
        return drive(session, follow) if has_requests else Outcome([], 0)

    async def work(crew: Crew) -> None:
        preflight = Preflight(crew.engine, started.bases, started.overrides)
        for named in started.named:
            ticket = current[named.pick.project].tickets[named.pick.ticket]
            require_startable(
                crew.engine, named.pick.project, ticket.id, preflight.survey(named.pick.project, ticket)[1]
            )
            await preflight.clear(named.pick.project, ticket)
        if len(current) == 1 and not started.named:
            # Among several projects, one that is unfit is passed over. Alone, it is a fault to mend now.
            await preflight.clear(next(iter(current)), Ticket("", ""))
        opened = _open(session, started, "wave", options.grant_until, options.name)
        with leading(crew, opened):
            if not only_open:
                await WaveDriver(crew, opened.id, preflight, backlogs).drive()

    return drive(session, work)


def _require_human_for(grant_until: float | None) -> None:
    if grant_until and in_agent_shell():
        raise ForAHuman("A coding agent cannot grant.", "Leave out --grant-until, or ask your user to start the work.")


def _open(
    session: Session, started: WaveStarted, scope: str, grant_until: float | None, name: str | None = None
) -> Wave:
    if not grant_until:
        return open_wave(session.records, started, name)
    from andon.api import granting

    grant = granting.give(session, [scope], started.budget, grant_until)
    try:
        return open_wave(session.records, started, name)
    except BaseException:
        # Or it would be left for the next wave.
        granting.revoke(session, grant.id)
        raise


def _named(argument: str, backlogs: dict[str, Backlog]) -> Named:
    for text, model in ((argument, None), argument.rpartition("@")[::2]):
        picks = [Pick(root, id_in(root, text)) for root in backlogs if id_in(root, text) in backlogs[root].tickets]
        picks = picks or [Pick(root, text) for root in backlogs if text in backlogs[root].tickets]
        if len(picks) > 1:
            raise UsageError(f"{text} is a ticket of several projects.", f"Write {full_name(picks[0].project, text)}.")
        if picks:
            return Named(picks[0], model or None)
    known = [name for backlog in backlogs.values() for name in backlog.tickets]
    raise no_such_ticket(argument, known)


def _require_ready(backlog: Backlog, ticket: Ticket, earlier: set[str]) -> None:
    if obstacle := backlog.obstacle_if_named(ticket):
        story = f"See: andon show {shlex.quote(ticket.id)}"
        remedy = story if ticket.id in backlog.runs else "andon plan lists what is ready."
        raise UsageError(f"{ticket.id} is {obstacle}.", remedy if ticket.vetted else ticket.issue)
    if unmet := [name for name in backlog.unmet(ticket) if name not in earlier]:
        remedy = f"Run them together: andon wave {shlex.join([*unmet, ticket.id])}"
        if other := next((backlog.runs[name].base for name in unmet if backlog.elsewhere(name)), None):
            source = "that work" if other == backlog.base else other
            remedy = f"Merge {source} into {backlog.base} first, or mark it as done in the plan."
        raise UsageError(
            f"{ticket.id} comes after {backlog.in_words(unmet)}, which has no finished work for {backlog.base} yet.",
            remedy,
        )
