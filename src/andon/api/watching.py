"""Runs and waves as someone who watches them sees them: who works, and who must act."""

import contextlib
import hashlib
from collections import Counter
from pathlib import Path

from msgspec import Struct

from andon.api import logs, status
from andon.api.flows.line import Line, lines
from andon.api.reading import read
from andon.api.reading.diff import parse
from andon.api.reading.sections import Remark, sections
from andon.api.session import Session
from andon.api.ways import Way
from andon.core.draw import way_on
from andon.core.errors import AndonError, UsageError
from andon.core.frames import Attempt
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stops import ENDED
from andon.core.units import Usage
from andon.core.wave import Wave
from andon.engine.postings import Posting, live_postings


class Doing(Struct):
    attempt: Attempt
    text: str
    errand: Posting | None
    """Set while a worker has the step, or is waited for."""


class Watched(Struct):
    run: Run
    standing: Standing
    version: str
    lines: list[Line]
    doing: list[Doing]
    detail: str | None
    way: Way | None
    wakes_at: float | None
    may_drop: bool


class Glance(Struct):
    """As much of a change as fits in a list."""

    remarks: dict[str, tuple[Remark, ...]]
    """By section."""
    files: int
    added: int
    removed: int


class Summary(Struct):
    wave: Wave
    is_live: bool
    spent: Usage
    states: Counter[str]
    way: Way | None
    tickets: list[str]

    @property
    def share_spent(self) -> float:
        budget = self.wave.budget
        shares = ((self.spent.tokens, budget.tokens), (self.spent.known_usd, budget.usd))
        return max((spent / most for spent, most in shares if most), default=0)


def projects(session: Session) -> list[str]:
    """Those in which work can be started, the one around the folder first."""
    known = []
    with contextlib.suppress(UsageError):
        known = session.projects()
    return [root for root in dict.fromkeys([*known, *session.records.projects()]) if Path(root).is_dir()]


def standing_of(session: Session, run_id: str) -> Standing:
    if run_id not in session.records.runs:
        raise UsageError("There is no such run.", "It may belong to another ANDON_HOME.")
    return status.standing_now(session, session.records.runs[run_id])


def wave_of(session: Session, name: str) -> Wave:
    if name not in session.records.waves:
        raise UsageError(f"There has been no wave '{name}'.", "It may belong to another ANDON_HOME.")
    return session.records.waves[name]


def watch(session: Session, standing: Standing) -> Watched:
    run = session.records.runs[standing.run]
    is_open, live = standing.state not in ENDED, run.live.values() if standing.is_active else ()
    away = {each.address: each for each in live_postings(session.state, run.id)} if live else {}
    return Watched(
        run,
        standing,
        version(run, standing),
        lines(run, standing),
        [Doing(each, logs.last_line(session, run, each), away.get(each.address)) for each in live],
        status.detail(session, standing),
        Way.of(status.next_step(session, standing)),
        status.wakes_at(session, standing),
        is_open and not standing.can_carry and session.records.wave_lock(standing.wave).is_held(),
    )


def version(run: Run, standing: Standing) -> str:
    """Changes with the content, the evidence or the question, so what was said of an older one can be refused."""
    facts = (run.fingerprint, standing.state, standing.stop, len(run.attempts), len(run.live), len(run.notes))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def glance(session: Session, run_id: str) -> Glance:
    try:
        reading = read(session, run_id)
    except (AndonError, OSError):
        # A project that has gone must not take the whole list along.
        return Glance({}, 0, 0, 0)
    files, remarks = parse(reading.change.diff), {section.key: section.remarks for section in sections(reading)}
    return Glance(remarks, len(files), sum(file.added for file in files), sum(file.removed for file in files))


def summary(session: Session, wave: Wave) -> Summary:
    runs, is_live = session.records.in_wave(wave.id), session.records.wave_lock(wave.id).is_held()
    way = Way.of(way_on(wave, runs)) if wave.has_plan and not is_live else None
    states, tickets = Counter[str](each.state for each in runs), [each.ticket for each in runs]
    return Summary(wave, is_live, session.records.spent(wave.id), states, way, tickets)
