"""Takes up runs again after a crash, a pause or a stop."""

import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from andon.api.driving import Outcome, drive, leading
from andon.api.session import Session
from andon.api.status import last_wave
from andon.api.steering import drop_from, pick_in
from andon.core import budgets, gate
from andon.core import events as e
from andon.core.change import HOME
from andon.core.draw import way_on
from andon.core.errors import Refusal, UsageError
from andon.core.run import Run
from andon.core.settings import SandboxSettings, Settings
from andon.core.standing import Standing
from andon.core.stops import Stop, next_command
from andon.core.units import Budget, Usage, format_tokens
from andon.core.upkeep import goes_on_with
from andon.core.wave import Pick, Wave, WaveResumed
from andon.engine.branches import require_free
from andon.engine.crew import Crew
from andon.engine.preflight import Preflight, probe
from andon.engine.waves import WaveDriver
from andon.project.config import read_settings

_JOB_SETTINGS = ("agents", "checks", "setup", "env", "services", "sandbox")


class OutOfBudget(Refusal):
    exit_code = 4


class ResumeOptions(Struct, frozen=True):
    names: Sequence[str] = ()
    """Tickets, or one wave. With none, the last wave."""
    budget: Budget | None = None
    is_top_up: bool = False
    """Whether `budget` comes on top of the wave's present one."""
    top_ups: Sequence[tuple[str, Budget]] = ()
    answers: Sequence[tuple[str, str]] = ()
    drops: Sequence[str] = ()
    draws: bool = False
    until: float | None = None
    jobs: int | None = None
    waits: bool = False


def take_up(crew: Crew, runs: Sequence[Run], record: Callable[[], object]) -> None:
    """`record` writes what lets the runs go on, and they are then driven. A refusal writes nothing."""
    with ExitStack() as on_refusal:
        locks = []
        for run in runs:
            locks.append(crew.hold(run.project, run.ticket.id))
            on_refusal.callback(locks[-1].release)
            latest = crew.engine.records.standing(run.project, run.ticket.id)
            if not latest or latest.run != run.id:
                raise Refusal(f"{run.ticket.id} has just been started anew.", "See: andon status")
            require_free(crew.engine, run)
        for run in {(run.project, run.flow.name): run for run in runs}.values():
            crew.engine.observer.found(run.project, probe(crew.engine, run.sites, run.flow))
        with crew.engine.records.transaction():
            record()
        on_refusal.pop_all()
    for run, lock in zip(runs, locks, strict=True):
        crew.take(run, lock)


def resume(session: Session, options: ResumeOptions) -> Outcome:
    """A wave that another process drives takes the new terms, and only the runs that it has let go are driven here."""
    records = session.records
    wave, named = chosen(session, options.names)
    if not wave and not named:
        return Outcome([], 0)
    _require_distinct(options)
    raises = _raises(session, options)
    answers = {run.id: text for run, text in _asked(session, options)}
    waves = [wave] if wave else [records.waves[name] for name in dict.fromkeys(run.started.wave for run in named)]
    drops = [pick_in(session, waves[0], name) for name in options.drops]
    wanted = [*named, *(records.runs[run] for run in (*raises, *answers)), *(_idle(session, wave) if wave else ())]
    runs = [run for run in dict.fromkeys(wanted) if Pick(run.project, run.ticket.id) not in drops]
    led = wave if wave and not records.wave_lock(wave.id).is_held() else None
    ceilings = {each.id: _new_ceiling(each, records.spent(each.id), options) for each in waves}
    raises = {run.id: share for run in named if (share := _own_share(run, options))} | raises
    unpaid = {run: why for run in runs if run.id not in raises and (why := _unpaid(session, run, ceilings))}
    runs = [run for run in runs if run not in unpaid]
    if not runs and not drops:
        _require_funds(session, led, ceilings, unpaid)
    to_drive = [run for run in runs if run.state != "signed"]
    for run in to_drive:
        _tell_of_edits(session, run)

    def record() -> None:
        for each in waves:
            budget = ceilings[each.id]
            terms = WaveResumed(budget, options.draws, options.until, options.jobs, options.waits, each is led)
            records.waves.add(each.id, terms)
        for pick in drops:
            drop_from(session, waves[0], pick)
        for run in (records.runs[run.id] for run in to_drive):
            if run.id in answers:
                records.record(run.id, session.answer(run, answers[run.id], session.signer(run.project)))
            elif run.state != "waiting":
                records.record(
                    run.id, e.Resumed(session.signer(run.project), raises.get(run.id), _limits(session, run))
                )

    async def work(crew: Crew) -> None:
        driver = _driver(session, crew, led, options.draws) if led else None
        with ExitStack() as stack:

            def lead_and_record() -> None:
                # In one transaction, or a stop asked of the wave as soon as it is seen live would be forgotten.
                if led:
                    stack.enter_context(leading(crew, led))
                record()

            take_up(crew, to_drive, lead_and_record)
            for project in dict.fromkeys(run.project for run in runs if run.state == "signed"):
                crew.land(project, may_spend=True)
            if led and driver:
                _make_up_for_crash(session, crew, led)
                await driver.drive()

    outcome = drive(session, work)
    outcome.wave = outcome.wave or (None if outcome.runs else wave)
    return outcome


def _present_settings(session: Session, run: Run, site: str = HOME) -> Settings:
    config = session.records.waves[run.started.wave].started.overrides.config
    return read_settings(Path(run.sites[site].root), config if site == HOME else None)[0]


def _tell_of_edits(session: Session, run: Run) -> None:
    """Whoever has mended andon.yaml for a stopped run would otherwise meet the same stop, and never learn why."""
    if run.state != "stopped" or _limits(session, run):
        return
    with suppress(UsageError):
        now = _present_settings(session, run)
        now = replace(now, checks=now.checks or run.settings.checks)
        if edited := [key for key in _JOB_SETTINGS if getattr(now, key) != getattr(run.settings, key)]:
            session.observer.notice(
                f"{run.ticket.id} keeps the settings that it began with, so your edit to {', '.join(edited)} does not "
                f"reach it. To start it anew with them: andon run {shlex.quote(run.ticket.id)}"
            )


def _limits(session: Session, run: Run) -> dict[str, SandboxSettings]:
    """A run keeps its settings, but the user may have raised the limit that stopped it."""
    if not run.stop or run.stop.name != "resources":
        return {}
    return {name: _present_settings(session, run, name).openings for name in run.sites}


def _driver(session: Session, crew: Crew, wave: Wave, draws: bool) -> WaveDriver:
    """Reads the plans, so that a broken one is refused before anything is written."""
    bases, overrides = wave.started.bases, wave.started.overrides
    named = [each.pick for each in wave.started.named]
    backlogs = session.backlogs(bases, overrides.config, named, only_named=not (wave.has_plan or draws))
    backlogs.all()
    return WaveDriver(crew, wave.id, Preflight(crew.engine, bases, overrides), backlogs)


def _make_up_for_crash(session: Session, crew: Crew, wave: Wave) -> None:
    """It may have come just before a grant's signature, or a push."""
    standings = session.records.in_wave(wave.id)
    for standing in standings if wave.has_plan else ():
        if standing.awaits_signature:
            crew.land_if_granted(session.records.runs[standing.run])
    for project in dict.fromkeys(standing.project for standing in standings if standing.unpushed):
        crew.land(project, may_spend=True)


def chosen(session: Session, names: Sequence[str]) -> tuple[Wave | None, list[Run]]:
    if not names:
        return last_wave(session), []
    if len(names) == 1 and names[0] in session.records.waves:
        return session.records.waves[names[0]], []
    runs = [_find(session, name) for name in names]
    for run in runs:
        if run.state in ("merged", "done", "rejected"):
            gate.require_open(run)
    return None, runs


def ways_on_before_last(session: Session) -> list[str]:
    """The commands for the paused and interrupted runs that a `resume` with no name does not reach."""
    last, records = last_wave(session), session.records
    halted = (each for each in session.unsettled() if each.state in ("paused", "interrupted"))
    waves = (records.waves[name] for name in dict.fromkeys(each.wave for each in halted) if last and name != last.id)
    idle = (wave for wave in waves if not records.wave_lock(wave.id).is_held())
    return [way for wave in idle if (way := way_on(wave, records.in_wave(wave.id)))]


def _find(session: Session, name: str) -> Run:
    try:
        return session.find(name)
    except UsageError:
        dropped = (pick for wave in session.records.all_waves() for pick in wave.dropped)
        if any(session.name_of(pick) == name for pick in dropped):
            remedy = f"To start it: andon wave {shlex.quote(name)}"
            raise UsageError(f"{name} was dropped before it started.", remedy) from None
        raise


def _idle(session: Session, wave: Wave) -> list[Run]:
    """Not a run that sits out a usage limit: its driver still has it."""
    records = session.records
    return [
        records.runs[each.run]
        for each in records.in_wave(wave.id)
        if goes_on_with(wave, each) and not records.lock(each.project, each.ticket).is_held()
    ]


def _asked(session: Session, options: ResumeOptions) -> list[tuple[Run, str]]:
    return [(session.find(name), text) for name, text in options.answers]


def _require_distinct(options: ResumeOptions) -> None:
    names = Counter([*options.drops, *(name for name, _ in (*options.answers, *options.top_ups))])
    if twice := next((name for name, times in names.items() if times > 1), None):
        raise UsageError(f"{twice} is named twice.", "Raise, answer or drop it, once.")


def _raises(session: Session, options: ResumeOptions) -> dict[str, Budget]:
    """Each ticket's new budget, by run."""
    raises: dict[str, Budget] = {}
    for name, amount in options.top_ups:
        run = session.find(name)
        if not run.stop or run.stop.name != "budget":
            raise UsageError(f"{name} did not stop for its budget: it is {run.state}.", "Leave out its raise.")
        if amount.tokens is not None and amount.tokens <= budgets.FIX_RESERVE:
            least = format_tokens(budgets.FIX_RESERVE)
            raise UsageError(f"{amount} would not cover a fix and its review.", f"Raise {name} by more than {least}.")
        raises[run.id] = budgets.revived(run, amount)
    return raises


def _own_share(run: Run, options: ResumeOptions) -> Budget | None:
    """Whoever names a ticket that ran out of its own budget, and gives a budget, means that ticket's too."""
    if not (options.budget and run.stop and run.stop.own_budget):
        return None
    return budgets.revived(run, options.budget) if options.is_top_up else budgets.renewed(options.budget, run.usage)


def _new_ceiling(wave: Wave, spent: Usage, options: ResumeOptions) -> Budget | None:
    if options.budget and options.is_top_up:
        return budgets.raised(wave.budget, spent, options.budget)
    return options.budget and budgets.renewed(options.budget, spent)


def _unpaid(session: Session, run: Run, ceilings: Mapping[str, Budget | None]) -> Stop | None:
    """The stop that a run which paused for a budget would meet again at once."""
    stop, wave = Standing.of(run).stop, session.records.waves[run.started.wave]
    if not stop or not stop.top_up:
        return None
    return stop if stop.own_budget else wave.shortfall(session.records.spent(wave.id), ceilings.get(wave.id))


def _require_funds(
    session: Session, led: Wave | None, ceilings: Mapping[str, Budget | None], unpaid: Mapping[Run, Stop]
) -> None:
    """No run can go on. That is a refusal, unless the wave can pay for a draw or has nothing left to do."""
    if not (led and led.has_plan):
        for run, stop in unpaid.items():
            step = next_command(session.name_of(run), "paused", stop)
            raise OutOfBudget(f"Nothing was resumed. {stop.detail}", f"To go on: {step}")
    elif short := led.shortfall(session.records.spent(led.id), ceilings[led.id]):
        runs = session.records.in_wave(led.id)
        # After a crash, a grant's signature or a push may be owed, and those cost nothing.
        if led.ended and way_on(led, runs):
            step = f"andon resume {led.id} --budget {short.top_up}"
            raise OutOfBudget(f"Nothing was resumed. {short.detail}", f"To go on: {step}")
