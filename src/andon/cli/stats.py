"""stats and waits."""

import math
import re
import time
from argparse import Namespace
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from andon.api import stats as api
from andon.api.session import Session
from andon.cli.terminal import Line, bold, dim, print_json, say, show, table
from andon.core.errors import UsageError
from andon.core.stats import Tally, Wait, Waits
from andon.core.units import cost, count, format_seconds, format_tokens, seconds

_MOST_DAYS = 14
_MOST_WAVES = 20


def stats(args: Namespace) -> int:
    since = _moment("--since", args.since) if args.since else 0
    until = _moment("--until", args.until, is_end=True) if args.until else math.inf
    if until <= since:
        raise UsageError(f"--until {args.until} is not after --since {args.since}.", "Swap them.")
    report = api.stats(Session(), since, until, everywhere=args.all)
    if args.json:
        groups = {
            by: [{by: name, **_data(each)} for name, each in report.by[by].items()] for by in args.by or report.by
        }
        print_json({"total": _data(report.total), "by": groups})
    elif not report.total.tickets:
        say(f"No run has started {'in that time' if args.since or args.until else 'yet'}.")
    else:
        show(_summary(report.total))
        for by in args.by or ("step", "day" if len(report.by["day"]) <= _MOST_DAYS else "week"):
            show([[], *_table(by, report.by[by])])
    return 0


def _moment(option: str, text: str, *, is_end: bool = False) -> float:
    """A day is taken whole, whichever end of the range it is."""
    days = {"today": date.today(), "yesterday": date.today() - timedelta(1)}
    try:
        if re.fullmatch(r"[\d.]+ ?[a-z]+", text):
            return time.time() - seconds(text)
        written = str(days.get(text.lower(), text))
        return (datetime.fromisoformat(written) + timedelta(is_end and len(written) <= 10)).timestamp()
    except (ValueError, OverflowError):
        remedy = "Write 2030-01-31, 2030-01-31T14:00, today, yesterday, or how long ago: 7d, 12h."
        raise UsageError(f"{option}: '{text}' is not a date.", remedy) from None


def _data(tally: Tally) -> dict[str, object]:
    return {
        "tickets": len(tally.tickets),
        "landed": tally.landed,
        "calls": tally.calls,
        "fixes": tally.fixes,
        "stops": dict(tally.stops),
        "seconds": round(tally.seconds, 3),
        "tokens": tally.usage.tokens,
        "cache_reads": tally.usage.cache_reads,
        "usd": None if tally.usage.usd is None else round(tally.usage.usd, 6),
        "known_usd": round(tally.usage.known_usd, 6),
    }


def _tokens(tally: Tally, among: int = 1) -> str:
    is_unknown = tally.usage.usd is None and not tally.usage.tokens
    return "?" if is_unknown else format_tokens(round(tally.usage.tokens / among))


def _stops(tally: Tally) -> str:
    return ", ".join(f"{number} {name}" for name, number in tally.stops.most_common()) or "-"


def _summary(total: Tally) -> Iterator[Line]:
    work = (count(total.calls, "agent call"), count(total.fixes, "fix", "fixes"), count(total.stops.total(), "stop"))
    spent = cost(total.usage)
    yield [bold(f"{count(len(total.tickets), 'ticket')}, {total.landed} landed"), f": {', '.join(work)}, {spent}"]
    if total.usage.cache_reads:
        yield [dim(f"Tokens leave out {format_tokens(total.usage.cache_reads)} read from the cache.")]
    if total.usage.usd is None:
        yield [dim("Some calls reported no cost: ? is unknown, and ≥ counts the other calls.")]


def _table(by: str, tallies: dict[str, Tally]) -> Iterator[Line]:
    rows: list[Line] = []
    for name, tally in tallies.items():
        tickets = len(tally.tickets)
        spent = {"tokens": _tokens(tally), "cost": tally.usage.in_money()}
        if by in ("day", "week"):
            # Periods differ in size, so only figures for each ticket can be compared.
            each = {"tok each": _tokens(tally, tickets), "$ each": tally.usage.in_money(among=tickets)}
            cells = {"tickets": str(tickets), **spent, **each, "fix each": f"{tally.fixes / tickets:.1f}"}
        else:
            cells = {
                "calls": str(tally.calls),
                "fixes": str(tally.fixes),
                **spent,
                "time": format_seconds(tally.seconds),
            }
        rows.append([bold(name), *cells.values(), _stops(tally)])
    yield from table(rows, (by, *cells, "stops"), range(1, len(cells) + 1)) if rows else ()


def waits(args: Namespace) -> int:
    session = Session()
    report = api.waits(session, _moment("--since", args.since) if args.since else 0, everywhere=args.all)
    if args.json:
        days = [_day_data(day, waited, worked) for day, (waited, worked) in report.days.items()]
        print_json({"days": days, "waves": [_wave_data(name, waited) for name, waited in report.waves.items()]})
    elif not report.waves and not any(worked.stops["usage-limit"] for _, worked in report.days.values()):
        say(f"Nothing has waited for an agent slot or met a usage limit{' in that time' * bool(args.since)}.")
    else:
        show(_waits(session, report))
    return 0


def _wait_data(wait: Wait) -> dict[str, object]:
    event = wait.event
    whose = {"project": event.pick.project, "ticket": event.pick.ticket}
    return whose | {"cause": event.cause, "at": wait.began_at, "seconds": event.seconds, "served": event.served}


def _sums(waited: Waits) -> dict[str, object]:
    slots = {"slot_waits": waited.count("slot"), "slot_seconds": waited.seconds("slot")}
    return {**slots, "limit_seconds": waited.seconds("usage-limit")}


def _day_data(day: str, waited: Waits, worked: Tally) -> dict[str, object]:
    work = {"limit_stops": worked.stops["usage-limit"], "tokens": worked.usage.tokens}
    return {"day": day, **_sums(waited), "waves": waited.waves, **work}


def _wave_data(name: str, waited: Waits) -> dict[str, object]:
    worst = {"longest": _wait_data(waited.longest), "never_served": len(waited.never_served)}
    return {"wave": name, **_sums(waited), **worst, "waits": [_wait_data(wait) for wait in waited.each]}


def _waits(session: Session, report: api.WaitsReport) -> Iterator[Line]:
    def times(waited: Waits) -> list[str]:
        return [str(waited.count("slot")), *(format_seconds(waited.seconds(why)) for why in ("slot", "usage-limit"))]

    def whose(wait: Wait) -> str:
        return session.name_of(wait.event.pick)

    header = ("slot waits", "for slots", "for limits")
    days: list[Line] = [
        [bold(day), *times(waited), str(worked.stops["usage-limit"]), str(len(waited.waves)), _tokens(worked)]
        for day, (waited, worked) in report.days.items()
    ]
    yield from table(days, ("day", *header, "limits met", "waves", "tokens"), range(1, 6))
    waves: list[Line] = [
        [
            bold(name),
            *times(waited),
            f"{whose(waited.longest)} {format_seconds(waited.longest.event.seconds)}",
            ", ".join(map(whose, waited.never_served)) or "-",
        ]
        for name, waited in report.waves.items()
    ]
    if waves:
        yield from ([], *table(waves[-_MOST_WAVES:], ("wave", *header, "longest", "never served"), range(1, 4)))
    if len(waves) > _MOST_WAVES:
        yield [dim(f"and {len(waves) - _MOST_WAVES} earlier waves: --json")]
