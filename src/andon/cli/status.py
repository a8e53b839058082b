"""status."""

import contextlib
import shlex
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from andon.api import status as api
from andon.api.session import Session
from andon.cli.terminal import (
    Line,
    Styled,
    bold,
    clock,
    command,
    dim,
    has_colour,
    print_json,
    show,
    state,
    table,
    width,
)
from andon.cli.wave_end import stands_with_wave, unstarted, wave_end
from andon.core.draw import way_on
from andon.core.errors import UsageError
from andon.core.standing import Standing
from andon.core.stops import ENDED
from andon.core.units import count, format_tokens
from andon.core.wave import Wave
from andon.engine.postings import Posting

_ENDED_SHOWN = 10
_WIDE = 100
_REDRAW = 0.5


def status(args: Namespace) -> int:
    session = Session()
    if args.wave and args.wave not in session.records.waves:
        raise UsageError(f"There has been no wave '{args.wave}'.", f"For a ticket: andon show {shlex.quote(args.wave)}")
    if args.watch:
        # Ctrl-C ends the watching, and pauses nothing.
        with contextlib.suppress(KeyboardInterrupt):
            _watch(session, args)
    if args.json:
        runs = [api.summarise(session, each) | {"repos": each.neighbours} for each in _standings(session, args)]
        waves = [_wave_data(session, wave) for wave in api.live_waves(session)]
        errands = [_errand_data(each) for each in api.errands(session)]
        print_json({"runs": runs, "waves": waves, "calls_under_way": api.calls_under_way(session), "errands": errands})
    else:
        show(_view(session, args))
    return 0


def _standings(session: Session, args: Namespace) -> list[Standing]:
    return session.records.in_wave(args.wave) if args.wave else session.standings(everywhere=args.all)


def _wave_data(session: Session, wave: Wave) -> dict[str, object]:
    spent, budget = session.records.spent(wave.id), {"tokens": wave.budget.tokens, "usd": wave.budget.usd}
    terms = {"id": wave.id, "projects": list(wave.started.bases), "jobs": wave.jobs, "until": wave.until}
    return terms | {"budget": budget, "tokens": spent.tokens, "usd": spent.usd}


def _errand_data(errand: Posting) -> dict[str, object]:
    names = ("project", "run", "ticket", "doing", "worker", "trouble")
    return {name: getattr(errand, name) or None for name in names} | {"step": errand.address and errand.address.key}


def _workers(session: Session) -> Iterator[Line]:
    errands = api.errands(session)
    rows: list[Line] = [
        [each.worker or dim("none yet"), bold(session.name(each.project, each.ticket or "(base)")), each.doing]
        for each in errands
    ]
    yield from [[], *table(rows, ("worker", "ticket", "doing"))] if rows else ()
    for trouble, remedy in api.hold_ups(errands).items():
        yield [Styled(trouble, "yellow")]
        if remedy:
            yield ["Start one: ", command(remedy)]


def _view(session: Session, args: Namespace) -> Iterator[Line]:
    live, used = api.live_waves(session), api.calls_under_way(session)
    for wave in live:
        spent = session.records.spent(wave.id)
        facts = [
            ", ".join(Path(root).name for root in wave.started.bases),
            f"{format_tokens(spent.tokens) if wave.budget.usd is None else spent.in_money()} of {wave.budget}",
            f"{used} of {count(wave.jobs, 'agent slot')} in use",
            *([f"until {clock(wave.until)}"] if wave.until else []),
            *["stopping"] * wave.stop_requested,
        ]
        yield [bold(wave.id), f"  {'; '.join(facts)}"]
    standings, hidden = (_standings(session, args), 0) if args.all or args.wave else session.lately(_ENDED_SHOWN)
    is_wide = width() >= _WIDE
    rows: list[Line] = [
        [
            bold(session.name_of(standing)),
            condition(standing),
            "" if standing.state in ENDED else standing.step + f" ({standing.component})" * bool(standing.component),
            format_tokens(standing.usage.tokens),
            standing.usage.in_money(),
            *[dim(clock(standing.updated_at))] * is_wide,
            standing.title + "".join(f" (+{path})" for path in standing.neighbours),
        ]
        for standing in standings
    ]
    if rows:
        yield from [[]] * bool(live)
        yield from table(rows, ("ticket", "state", "step", "tokens", "cost", *["since"] * is_wide, "title"), (3, 4))
    elif not live:
        is_starting = api.errands(session)
        yield ["No runs yet."] if is_starting else ["No runs yet. Start one with ", command('andon run "…"'), "."]
    if hidden:
        yield [dim(f"and {hidden} that ended earlier: --all")]
    yield from _workers(session)
    yield from sleepers(session, standings)
    yield from _what_next(session, args, standings, {wave.id for wave in live})


def _what_next(session: Session, args: Namespace, standings: list[Standing], live: set[str]) -> Iterator[Line]:
    wave = session.records.waves[args.wave] if args.wave else api.last_wave(session)
    if wave and wave.has_plan and wave.id not in live:
        runs = session.records.in_wave(wave.id)
        if args.wave or way_on(wave, runs) or unstarted(session, wave):
            yield from [[], *wave_end(session, wave, runs)]
            standings = [each for each in standings if each.wave != wave.id or not _is_in_wave_end(each)]
    steps = [(each.state, step) for each in standings if (step := api.next_step(session, each))]
    if steps:
        urgent = next((step for how, step in steps if how == "interrupted" or len(steps) == 1), None)
        yield []
        yield ["Next: ", command(urgent or "andon pending")]


def _is_in_wave_end(standing: Standing) -> bool:
    return standing.awaits_signature or stands_with_wave(standing)


def _watch(session: Session, args: Namespace) -> None:
    def is_going() -> bool:
        waves = [wave for wave in api.live_waves(session) if args.wave in (None, wave.id)]
        # The checks of the base, and those at landing, are no run's.
        checks = [] if args.wave else [each for each in api.errands(session) if not each.run]
        return bool(waves or checks) or any(standing.is_active for standing in _standings(session, args))

    lines: list[Line] = []
    if args.json or not has_colour(sys.stdout):
        while is_going():
            if not args.json and lines != (lines := list(_view(session, args))):
                show([*lines, []])
            time.sleep(_REDRAW)
        return
    from andon.cli.live import LiveView

    with LiveView(lambda: lines):
        while is_going():
            lines = list(_view(session, args))
            time.sleep(_REDRAW)


def condition(standing: Standing) -> Styled:
    if standing.reopened or standing.unpushed:
        return Styled(f"{standing.state}: {'CI is red' if standing.reopened else 'not pushed'}", "red")
    if standing.is_proposed and standing.request:
        ci = standing.request.ci
        return Styled(
            f"signed: PR {standing.request.number}" + f", CI {ci}" * bool(ci), "red" if ci == "red" else "cyan"
        )
    why = standing.stop.name if standing.stop else "sign" * standing.awaits_signature
    request = f"PR {standing.request.number}" if standing.request and standing.has_request else ""
    return state(standing.state, ", ".join(filter(None, (why, request))))


def sleepers(session: Session, standings: list[Standing]) -> Iterator[Line]:
    for standing in standings:
        if wake := api.wakes_at(session, standing):
            name = session.name_of(standing)
            yield [bold(name), f" goes on by itself at {clock(wake)}, when the usage limit resets."]
