"""The two reports: what the work cost, and how long it waited."""

import math
import time
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct

from andon.api.session import Session
from andon.core.stats import Fact, Tally, Wait, Waits, tally_by, waits_by
from andon.core.wave import Waited


class Stats(Struct, frozen=True):
    total: Tally
    by: dict[str, dict[str, Tally]]
    """Under `step`, `day`, `week` and `ticket`."""


class WaitsReport(Struct, frozen=True):
    days: dict[str, tuple[Waits, Tally]]
    """Each day's waits, beside the work done that day."""
    waves: dict[str, Waits]


def stats(session: Session, since: float = 0, until: float = math.inf, *, everywhere: bool = False) -> Stats:
    """A run counts whole, at its start: that is when it froze the settings that are being judged."""
    facts = [fact for fact in _facts(session, since, everywhere) if since <= fact.run_started_at < until]
    day, week = cache(_day), cache(lambda moment: time.strftime("%G-W%V", time.localtime(moment)))
    keys: dict[str, Callable[[Fact], str]] = {
        "step": lambda fact: fact.step,
        "day": lambda fact: day(fact.run_started_at),
        "week": lambda fact: week(fact.run_started_at),
        "ticket": lambda fact: session.name(fact.pick.project, fact.pick.ticket),
    }
    return Stats(Tally.of(facts), {name: tally_by(facts, key) for name, key in keys.items()})


def waits(session: Session, since: float = 0, *, everywhere: bool = False) -> WaitsReport:
    found = [Wait(wave, at, event) for wave, event, at in session.records.waves.of_kind(Waited, since)][::-1]
    found = [wait for wait in found if everywhere or session.has_in_view(wait.event.pick.project)]
    waited = waits_by(found, lambda wait: _day(wait.ended_at))
    facts = _facts(session, since, everywhere)
    worked = tally_by((fact for fact in facts if fact.at >= since), lambda fact: _day(fact.at))
    days = {day: (waited.get(day, Waits()), worked.get(day, Tally())) for day in sorted({*waited, *worked})}
    return WaitsReport(days, waits_by(found, lambda wait: wait.wave))


def _facts(session: Session, since: float, everywhere: bool) -> Iterator[Fact]:
    for project, _, facts in session.records.facts(since):
        yield from facts if everywhere or session.has_in_view(project) else ()


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
