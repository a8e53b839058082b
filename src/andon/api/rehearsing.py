"""Dry runs: what would happen, with nothing started and nothing recorded."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from andon.api.session import Session
from andon.api.starting import WaveOptions, backlogs_of, plan_wave, read_bases, ticket_for, working_in
from andon.api.status import grants_of
from andon.core import budgets
from andon.core.decide import tune
from andon.core.errors import UsageError
from andon.core.events import Started, StepStarted
from andon.core.flow import Flow, Tuning
from andon.core.frames import Visit
from andon.core.grants import Grant
from andon.core.rehearsal import Rehearsal, rehearse
from andon.core.requests import Request, request_for
from andon.core.results import Address
from andon.core.run import Run
from andon.core.ticket import Ticket
from andon.core.wave import Overrides, Pick, Wave
from andon.engine.engine import Engine
from andon.engine.granting import awaiting_wave
from andon.engine.preflight import Preflight, probe
from andon.git.repository import ticket_branch
from andon.steps.agent import describe_call, time_limit
from andon.steps.brief import brief


@dataclass(frozen=True)
class PlannedCall:
    step: str
    role: str
    model: str
    effort: str
    time_limit: str
    command_line: tuple[str, ...]
    brief: str


@dataclass(frozen=True)
class PlannedRun:
    run: Run
    facts: list[tuple[str, str]]
    calls: list[PlannedCall]


def rehearse_run(
    session: Session, request: str, name: str | None, overrides: Overrides, components: Sequence[str] = ()
) -> PlannedRun:
    project, engine = session.project, Engine(session.records, session.checkouts, session.observer)
    bases = read_bases(session, [project], overrides.config)
    backlog = backlogs_of(session, bases, overrides.config, [request] * (name is None), only_named=True).backlog(
        project
    )
    ticket, model = ticket_for(session, request, name, backlog)
    ticket = working_in(ticket, components)
    rules, sites = Preflight(engine, bases, overrides).survey(project, ticket)
    change = engine.unchanged(sites)
    writer = Tuning(model or overrides.writer.model, overrides.writer.effort)
    branch, budget = ticket_branch(ticket.id), budgets.for_ticket(ticket)
    started = Started(ticket, "", rules.flow, sites, branch, change, budget, writer=writer)
    return PlannedRun(Run("dry-run", started, 0), probe(engine, sites, rules.flow), list(_calls(engine, started, "")))


def _calls(engine: Engine, started: Started, prefix: str) -> Iterator[PlannedCall]:
    """A sub-flow's are told as if it ran alone: what its parent will hand it is not known yet."""
    run = Run("dry-run", started, 0)
    for name, step in started.flow.every_step().items():
        if step.is_call:
            address = Address(name, 1)
            run.apply(StepStarted(address, *tune(run, Visit(run.root, name, run.root.lane), step)), 0)
            yield _planned(engine, prefix + name, request_for(run, run.live[address.key]))
        for flow in (*step.flows, *([Flow({"judge": step.judge})] if step.judge else [])):
            yield from _calls(engine, replace(started, flow=flow), f"{prefix}{name}/")


def _planned(engine: Engine, path: str, request: Request) -> PlannedCall:
    call = describe_call(engine.shop, request)
    agent = engine.shop.agent(request.settings.agent(call.role))
    model, text = agent.model_name(call.model), brief(request, engine.checkouts)
    return PlannedCall(path, call.role, model, call.effort, time_limit(request), agent.command_line(call), text)


def rehearse_wave(session: Session, options: WaveOptions) -> tuple[Rehearsal, list[Grant]]:
    """With the grants that would apply."""
    started, backlogs = plan_wave(session, options)
    wave, current = Wave("dry-run", started, time.time()), backlogs.all()
    engine = Engine(session.records, session.checkouts, session.observer)
    preflight = Preflight(engine, started.bases, started.overrides)

    def surveyed(project: str, ticket: Ticket) -> Ticket:
        try:
            if ticket.repos:
                preflight.survey(project, ticket)
        except UsageError as error:
            if any(named.pick == Pick(project, ticket.id) for named in started.named):
                raise
            return replace(ticket, held=error.cause)
        return ticket

    for project, backlog in current.items():
        backlog.tickets = {name: surveyed(project, ticket) for name, ticket in backlog.tickets.items()}
    grants = [*awaiting_wave(session.records, list(started.bases)), *grants_of(session, wave)]
    return rehearse(wave, current, time.time()), list(dict.fromkeys(grants))
