"""Where everything stands. Reads the projection alone, so it stays quick however long the journal grows."""

import shlex
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from andon.api.session import Session
from andon.core.draw import way_on
from andon.core.errors import UsageError
from andon.core.grants import Grant
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stops import next_command
from andon.core.wave import Wave
from andon.engine.postings import Posting, live_postings
from andon.system.locks import count_held


def standing_now(session: Session, run: Run) -> Standing:
    """Unlike the run itself, the projection knows whether it was interrupted."""
    latest = session.records.standing(run.project, run.ticket.id)
    return latest if latest and latest.run == run.id else Standing.of(run)


def next_step(session: Session, standing: Standing) -> str | None:
    """The run's own way forward, unless its wave, a dependency or the remote has to move first."""
    name = session.name_of(standing)
    if standing.reopened:
        # To `run`, project:id would be a new request.
        go_there = f"cd {shlex.quote(standing.project)} && " * (name != standing.ticket)
        return f"{go_there}andon run {shlex.quote(standing.ticket)}"
    if standing.unpushed:
        return _way_to_push(session, standing)
    if wakes_at(session, standing):
        return None
    if standing.is_halted and (wave := session.records.waves[standing.wave]).has_plan:
        return way_on(wave, session.records.in_wave(wave.id))
    if holding := holding_back(session, standing):
        return next_step(session, holding[0])
    if standing.is_proposed and standing.request and standing.request.ci == "red":
        return f'andon revise {shlex.quote(name)} --note "…"'
    return next_command(name, standing.state, standing.stop)


def _way_to_push(session: Session, standing: Standing) -> str:
    run = session.records.runs[standing.run]
    if not (run.published and run.published.is_behind and run.settings.push):
        return "andon merge"
    git = "git" if session.is_in_project and session.project == run.project else shlex.join(["git", "-C", run.project])
    remote, base = shlex.quote(run.settings.push.remote), shlex.quote(standing.base)
    # A merge, since a rebase would rewrite the commits that were checked and signed.
    return f"{git} switch {base} && {git} pull --no-rebase --no-edit {remote} {base} && andon merge"


def holding_back(session: Session, standing: Standing) -> list[Standing]:
    """The unsigned work that a signed change cannot land before."""
    if standing.state != "signed" or not standing.stacked_on:
        return []
    from andon.core.stack import beneath

    return [
        run for run in beneath(standing.stacked_on, session.records.latest(standing.project)) if run.state != "signed"
    ]


def wakes_at(session: Session, standing: Standing) -> float | None:
    """When a run goes on by itself, if a live andon sits out its usage limit."""
    records, stop = session.records, standing.stop
    if not (stop and stop.resets_at and records.lock(standing.project, standing.ticket).is_held()):
        return None
    from andon.core.upkeep import wake_time

    return wake_time(records.waves[standing.wave], records.runs[standing.run], standing.updated_at)


def detail(session: Session, standing: Standing) -> str | None:
    """Why it is where it is, as of now."""
    if standing.unpushed:
        published = session.records.runs[standing.run].published
        return published.detail if published else "The push has not finished."
    if holding := holding_back(session, standing):
        return f"It lands with {', '.join(session.name_of(run) for run in holding)}, not signed yet."
    if standing.state == "signed" and (said := _of_request(session, standing)):
        return said
    if standing.is_halted and standing.stop and standing.stop.name == "budget":
        short = session.records.waves[standing.wave].shortfall(session.records.spent(standing.wave))
        return short.detail if short else "The budget has been raised since it paused."
    return standing.stop.detail if standing.stop else None


def _of_request(session: Session, standing: Standing) -> str | None:
    if standing.is_proposed and (request := standing.request):
        ci = f"\nCI was {request.ci} when andon last looked." * bool(request.ci)
        red = " The last fix changed nothing: run CI again there, or say what to do." * (request.ci == "red")
        return f"It waits to be merged on {request.url}{ci}{red}"
    below = (session.records.standing(standing.project, name) for name in standing.stacked_on)
    if session.records.runs[standing.run].settings.by_request and (
        names := [session.name_of(run) for run in below if run and not run.has_landed]
    ):
        return f"Its pull request opens once {', '.join(names)} is merged."
    return None


def summarise(session: Session, standing: Standing) -> dict[str, Any]:
    return {
        "ticket": standing.ticket,
        "flow": standing.flow,
        "step": standing.step,
        "component": standing.component,
        "state": standing.state,
        "stop": standing.stop.name if standing.stop else None,
        "tokens": standing.usage.tokens,
        "usd": standing.usage.usd,
        "cache_reads": standing.usage.cache_reads,
        "title": standing.title,
        "detail": detail(session, standing),
        "next": next_step(session, standing),
        "project": standing.project,
        "wave": standing.wave,
        "run": standing.run,
        "pull_request": standing.request
        and {name: getattr(standing.request, name) for name in ("number", "url", "state", "ci")},
    }


def pending(session: Session, *, everywhere: bool = False) -> list[Standing]:
    """All that waits for a human, oldest first."""
    waits = ("waiting", "signed", "stopped", "paused")
    everything = session.unsettled(everywhere=everywhere)
    standings = [each for each in everything if each.state in waits or each.reopened or each.unpushed]
    closed = {project: _closed_in_plan(project) for project in {each.project for each in standings if each.stop}}

    def is_moot(run: Standing) -> bool:
        is_closed = run.ticket in closed[run.project] and session.records.runs[run.run].ticket.planned
        return is_closed or wakes_at(session, run) is not None

    return sorted((each for each in standings if not (each.stop and is_moot(each))), key=lambda each: each.updated_at)


def _closed_in_plan(project: str) -> set[str]:
    from andon.project.plan import plan_of

    try:
        tickets = plan_of(Path(project)).tickets
    except UsageError:
        return set()
    return {name for name, ticket in tickets.items() if ticket.status in ("done", "dropped")}


def grants_of(session: Session, wave: Wave) -> list[Grant]:
    """Those that were given for the wave, and those for tickets or flows that were still in force when it began."""
    return [
        grant
        for grant in session.records.all_grants()
        if grant.confirmed and grant.granted.project in wave.started.bases
        if grant.wave == wave.id or ({*grant.granted.scopes} != {"wave"} and grant.ends_at > wave.started_at)
    ]


def lapse(session: Session, grant: Grant) -> str | None:
    """Why the grant is over, whether or not that has been recorded yet."""
    return grant.ended or grant.lapse(session.records.since(grant.granted_at, grant.granted.project), time.time())


def live_waves(session: Session) -> list[Wave]:
    names = (path.name for path in (session.state / "live").glob("*"))
    return [session.records.waves[name] for name in sorted(names) if session.records.wave_lock(name).is_held()]


def last_wave(session: Session) -> Wave | None:
    return next(filter(session.sees, session.records.all_waves()), None)


def errands(session: Session) -> list[Posting]:
    """What workers are doing for this user, and what waits for one."""
    return live_postings(session.state)


def hold_ups(errands: Iterable[Posting]) -> dict[str, str]:
    """Why errands have no worker, each with the command that would help, if there is one."""
    servers = {each.trouble: each.temporal for each in errands if each.trouble}
    return {f"Waiting, since {why}.": f"andon worker --temporal {at}" * (at not in why) for why, at in servers.items()}


def calls_under_way(session: Session) -> int:
    return count_held(session.state / "slots/agents")
