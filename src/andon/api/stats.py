"""The two reports: what the work cost, and how long it waited."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import msgspec

from andon.api.session import Session
from andon.core.stats import Fact, Tally, Wait, Waits, facts_of, tally_by, waits_by
from andon.core.wave import Waited

Known = dict[str, tuple[float, list[Fact]]]
"""By run: when it last moved, and its facts then. Whoever asks again and again keeps one, to spare the replays."""


@dataclass(frozen=True)
class Stats:
    total: Tally
    by: dict[str, dict[str, Tally]]
    """Under `step`, `day`, `week` and `ticket`."""


@dataclass(frozen=True)
class WaitsReport:
    days: dict[str, tuple[Waits, Tally]]
    """Each day's waits, beside the work done that day."""
    waves: dict[str, Waits]


def stats(session: Session, since: float = 0, until: float = math.inf, *, everywhere: bool = False) -> Stats:
    """A run counts whole, at its start: that is when it froze the settings that are being judged."""
    facts = [fact for fact in _facts(session, since, everywhere, {}) if since <= fact.run_started_at < until]
    keys: dict[str, Callable[[Fact], str]] = {
        "step": lambda fact: fact.step,
        "day": lambda fact: _day(fact.run_started_at),
        "week": lambda fact: time.strftime("%G-W%V", time.localtime(fact.run_started_at)),
        "ticket": lambda fact: session.name(fact.pick.project, fact.pick.ticket),
    }
    return Stats(Tally.of(facts), {name: tally_by(facts, key) for name, key in keys.items()})


def waits(session: Session, since: float = 0, *, everywhere: bool = False, known: Known | None = None) -> WaitsReport:
    entries = reversed(list(session.records.journal.of_kind(Waited, since)))
    found = [Wait(stream.partition(":")[2], at, msgspec.json.decode(body, type=Waited)) for stream, at, body in entries]
    found = [wait for wait in found if everywhere or session.has_in_view(wait.event.pick.project)]
    waited = waits_by(found, lambda wait: _day(wait.ended_at))
    facts = _facts(session, since, everywhere, {} if known is None else known)
    worked = tally_by((fact for fact in facts if fact.at >= since), lambda fact: _day(fact.at))
    days = {day: (waited.get(day, Waits()), worked.get(day, Tally())) for day in sorted({*waited, *worked})}
    return WaitsReport(days, waits_by(found, lambda wait: wait.wave))


def _facts(session: Session, since: float, everywhere: bool, known: Known) -> Iterator[Fact]:
    for standing in session.records.since(since):
        if everywhere or session.has_in_view(standing.project):
            if standing.run not in known or known[standing.run][0] != standing.updated_at:
                known[standing.run] = standing.updated_at, facts_of(session.records.runs.replay(standing.run))
            yield from known[standing.run][1]


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
