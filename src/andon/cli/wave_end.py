"""How a wave has left things: printed at its end, and by `status` and `pending` the morning after."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from andon.api.session import Session
from andon.api.status import grants_of, lapse
from andon.cli.terminal import Line, bold, clock, command, paragraph
from andon.core.draw import spent_by, way_on
from andon.core.grants import Grant
from andon.core.standing import Standing
from andon.core.text import listed
from andon.core.units import cost
from andon.core.wave import Wave

_MOST_NAMES = 10


def wave_end(session: Session, wave: Wave, runs: Sequence[Standing]) -> Iterator[Line]:
    states = Counter(_outcome(standing) for standing in runs)
    tally = ", ".join(f"{number} {name}" for name, number in states.items()) or "no ticket ran"
    spent, is_live = spent_by(runs), session.records.wave_lock(wave.id).is_held()
    yield [bold(wave.id), f": {tally}."]
    if spent.tokens or spent.known_usd or not spent.unknowns:
        yield [f"  Spent {cost(spent)}, of {wave.budget}."]
    else:
        yield [f"  No call reported what it spent of {wave.budget}."]
    yield from grant_lines(session, grants_of(session, wave), "  ")
    if reason := _why_over(wave, runs, is_live):
        yield from paragraph(reason, "  ")
    for state in ("interrupted", "paused"):
        names = [session.name_of(run) for run in runs if run.state == state and stands_with_wave(run)]
        yield from paragraph(f"{state.capitalize()}: {some(names)}.", "  ", "yellow") if names else ()
    yield from _unstarted_lines(session, wave)
    if any(standing.awaits_signature for standing in runs):
        yield ["  To sign:  ", command("andon review")]
    if (not is_live or any(map(stands_with_wave, runs))) and (step := way_on(wave, runs)):
        yield ["  To go on: ", command(step)]


def _unstarted_lines(session: Session, wave: Wave) -> Iterator[Line]:
    left = unstarted(session, wave)
    moved = session.records.since(wave.ended_at) if left and wave.ended else ()
    may_be_outdated = any(run.project in wave.started.bases for run in moved)
    for cause, names in left.items():
        then = "Other tickets have moved on since, but this was why: " * may_be_outdated
        yield from paragraph(f"{some(names)} did not start. {then}{cause}", "  ", "yellow")
    if may_be_outdated:
        yield ["  To see what is ready now: ", command("andon plan")]


def stands_with_wave(run: Standing) -> bool:
    """Nothing of its own holds it up, so it goes on when its wave does."""
    return run.is_halted or run.state == "interrupted"


def some(names: list[str]) -> str:
    return ", ".join(listed(names, _MOST_NAMES))


def unstarted(session: Session, wave: Wave) -> dict[str, list[str]]:
    """By cause, the tickets that it left and that nothing has started since."""
    left = wave.ended.left if wave.ended else tuple(wave.passed_over.values())
    latest = {project: session.records.latest(project) for project in {each.pick.project for each in left}}
    by_cause = defaultdict[str, list[str]](list)
    for each in left:
        since = latest[each.pick.project].get(each.pick.ticket)
        if not since or since.started_at < wave.resumed_at:
            by_cause[each.cause].append(session.name_of(each.pick))
    return by_cause


def grant_lines(session: Session, grants: Sequence[Grant], indent: str = "") -> Iterator[Line]:
    for grant in grants:
        terms = grant.granted
        if reason := lapse(session, grant):
            yield from paragraph(f"The grant {grant.id} is over: {reason}.", indent, "yellow")
        else:
            scopes = ", ".join("this wave" if scope == "wave" else scope for scope in terms.scopes)
            bounds = f"up to {terms.cap} and until {clock(terms.until)}"
            yield from paragraph(f"The grant {grant.id} applies to {scopes}, {bounds}.", indent)
    if not grants:
        yield [f"{indent}No grant applies: each change waits for your signature."]


def _outcome(run: Standing) -> str:
    return "to sign" if run.awaits_signature else "to answer" if run.state == "waiting" else run.state


def _why_over(wave: Wave, runs: Sequence[Standing], is_live: bool) -> str:
    if not wave.ended and not is_live:
        return "It was interrupted."
    spent = spent_by(runs)
    if way_on(wave, runs) and (short := wave.shortfall(spent)):
        return short.detail if wave.budget.is_blind(spent) else "The budget is spent."
    asked = (run.stop.detail for run in runs if run.stop and run.stop.name == "requested")
    return (wave.ended and wave.ended.detail) or next(asked, "")
