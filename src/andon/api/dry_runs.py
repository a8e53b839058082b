"""Dry runs: what would happen, with nothing started and nothing recorded."""

import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from andon.api.session import Session
from andon.api.starting import Prepared, WaveOptions, plan_wave
from andon.api.status import grants_of
from andon.core import budgets
from andon.core.decide import tune
from andon.core.errors import Refusal, UsageError
from andon.core.events import Site, Started, StepStarted
from andon.core.flow import Flow
from andon.core.frames import Visit
from andon.core.grants import Grant
from andon.core.rehearsal import Rehearsal, rehearse
from andon.core.requests import Request, request_for
from andon.core.results import Address
from andon.core.run import Run
from andon.core.settings import Settings
from andon.core.ticket import Ticket
from andon.core.wave import Pick, Wave
from andon.engine.engine import Engine
from andon.engine.granting import awaiting_wave
from andon.engine.preflight import Preflight, probe
from andon.engine.stacking import starting_point
from andon.git.repository import ticket_branch
from andon.steps.agent import describe_call, time_limit
from andon.steps.brief import brief


class PlannedCall(Struct, frozen=True):
    step: str
    role: str
    model: str
    effort: str
    time_limit: str
    command_line: tuple[str, ...]
    brief: str


class PlannedRun(Struct, frozen=True):
    run: Run
    facts: list[tuple[str, str]]
    calls: list[PlannedCall]


class PlannedWave(Struct, frozen=True):
    played: Rehearsal
    grants: list[Grant]
    server: str
    """That of the workers who would make its calls and run its checks, if it has any."""


def rehearse_run(session: Session, ready: Prepared) -> PlannedRun:
    engine, ticket, overrides = session.engine(), ready.ticket, ready.overrides
    rules, sites = Preflight(engine, ready.bases, overrides).survey(session.project, ticket)
    branch, budget = ticket_branch(ticket.id), overrides.ticket_budget or budgets.for_ticket(ticket)
    started = Started(ticket, "", rules.flow, sites, branch, engine.unchanged(sites), budget, writer=overrides.writer)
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


def rehearse_wave(session: Session, options: WaveOptions) -> PlannedWave:
    started, backlogs = plan_wave(session, options)
    wave, current = Wave("dry-run", started, time.time()), backlogs.all()
    engine = session.engine()
    preflight = Preflight(engine, started.bases, started.overrides)

    def surveyed(project: str, ticket: Ticket) -> Ticket:
        try:
            if ticket.repos or ticket.flow:
                preflight.survey(project, ticket)
            backlog = current[project]
            footing = backlog.footing(ticket)
            if footing and not (backlog.unmet(ticket) or backlog.obstacle_if_named(ticket)):
                # The work of its dependencies may not fit together.
                starting_point(engine, preflight.survey(project, ticket)[1], footing)
        except (UsageError, Refusal) as error:
            if any(named.pick == Pick(project, ticket.id) for named in started.named):
                raise UsageError(error.cause, error.remedy, output=error.output) from None
            return replace(ticket, held=error.cause)
        return ticket

    for project, backlog in current.items():
        preflight.survey(project, Ticket("", ""))  # Faults of andon.yaml and its flow, which the wave would refuse.
        backlog.tickets = {name: surveyed(project, ticket) for name, ticket in backlog.tickets.items()}
    grants = [*awaiting_wave(session.records, list(started.bases)), *grants_of(session, wave)]
    server = engine.temporal(Site("", "", Settings(), temporal=started.overrides.temporal))
    return PlannedWave(rehearse(wave, current, time.time()), list(dict.fromkeys(grants)), server)
