"""Runs and waves as someone who watches them sees them: who works, who must act, and where the time went."""

import contextlib
import hashlib
import itertools
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from andon.api import status
from andon.api.diff import parse
from andon.api.flow_line import Line, lines
from andon.api.reading import read
from andon.api.sections import Remark, sections
from andon.api.session import Session
from andon.checks.text import plain
from andon.core.draw import way_on
from andon.core.errors import AndonError, UsageError
from andon.core.flow import PASSING
from andon.core.frames import Attempt
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stats import Tally, facts_of
from andon.core.stops import ENDED
from andon.core.units import Usage
from andon.core.wave import Pick, Waited, Wave
from andon.engine.postings import Posting, live_postings
from andon.engine.records import ACTIVITY
from andon.project.workplace import find_projects

LONGEST_LOG = 100_000


class Doing(Struct):
    attempt: Attempt
    text: str
    errand: Posting | None
    """Set while a worker has the step, or is waited for."""


class Way(Struct):
    """The command that moves a run or a wave on, taken apart for a front that offers it as a button."""

    command: str
    verb: str
    words: list[str]
    """Without the amount of a top-up."""
    top_up: str

    @classmethod
    def of(cls, command: str | None) -> "Way | None":
        if not command:
            return None
        program, *words = shlex.split(command)
        top_up = ""
        if words[-2:-1] == ["--budget"]:
            whose, is_own, top_up = words[-1].rpartition("=")
            words[-2:] = [f"--budget={whose}{is_own}"]
        return cls(command, "top-up" if top_up else words[0] if program == "andon" else program, words, top_up)

    def typed(self, amount: str) -> list[str]:
        return [*self.words[:-1], self.words[-1] + more(amount)] if self.top_up else self.words


def more(amount: str) -> str:
    return f"+{amount.strip().removeprefix('+')}"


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


class Stretch(Struct):
    kind: str
    """`write`, `fix`, `check`, `review`, `wait`, or `held` while a human had to act."""
    label: str
    start: float
    end: float
    has_failed: bool = False


class Track(Struct):
    """One ticket's part in a wave."""

    watched: Watched
    stretches: list[Stretch]
    tally: Tally
    waited: float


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
        known = [session.project] if session.is_in_project else find_projects(session.folder)
    return [root for root in dict.fromkeys([*known, *session.records.projects()]) if Path(root).is_dir()]


def standing_of(session: Session, run_id: str) -> Standing:
    if run_id not in session.records.runs:
        raise UsageError("There is no such run.", "It may belong to another ANDON_HOME.")
    run = session.records.runs[run_id]
    latest = session.records.standing(run.project, run.ticket.id)
    return latest if latest and latest.run == run_id else Standing.of(run)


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
        [Doing(each, _doing(session, run, each), away.get(each.address)) for each in live],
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


def tracks(session: Session, wave: Wave) -> list[Track]:
    records, found = session.records, []
    waits = [(event, at) for _, event, at in records.waves.replay(wave.id) if isinstance(event, Waited)]
    for standing in records.in_wave(wave.id):
        watched, pick = watch(session, standing), Pick(standing.project, standing.ticket)
        now = time.time() if standing.is_active else standing.updated_at
        own = [(event, at) for event, at in waits if event.pick == pick]
        stretches = [Stretch("wait", f"waited for a {e.cause.replace('-', ' ')}", at - e.seconds, at) for e, at in own]
        stretches += [_stretch(attempt, now) for attempt in watched.run.attempts]
        stretches += _holds(session, standing.run)
        tally = Tally.of(facts_of(records.runs.replay(standing.run)))
        found.append(Track(watched, stretches, tally, sum(event.seconds for event, _ in own)))
    return found


def _holds(session: Session, run_id: str) -> Iterator[Stretch]:
    states = [(run.state, at) for run, _, at in session.records.runs.replay(run_id)]
    changes = [next(alike) for _, alike in itertools.groupby(states, lambda each: each[0])]
    for (state, start), (_, end) in itertools.pairwise([*changes, ("", time.time())]):
        if state in ("waiting", "stopped", "paused"):
            yield Stretch("held", state, start, end)


def _stretch(attempt: Attempt, now: float) -> Stretch:
    kind = "fix" if attempt.is_repair else "write" if attempt.step.is_writer else "review" if attempt.role else "check"
    label = f"{attempt.address.key}: {attempt.outcome or 'under way'}"
    has_failed = attempt.outcome not in (None, "question", *PASSING)
    return Stretch(kind, label, attempt.started_at, attempt.finished_at or now, has_failed)


def logs(session: Session, run: Run, attempt: Attempt) -> dict[str, str]:
    """The end of each log that the attempt has left, by its title."""
    folder = _folder(session, run, attempt)
    paths = {"What it did": folder / ACTIVITY, "Output": folder / "output.log", "Brief": folder / "brief.md"}
    checks = attempt.result.checks if attempt.result else ()
    paths |= {f"Check: {check.name}": Path(check.log) for check in checks if check.log}
    return {title: text for title, path in paths.items() if (text := _tail(path, LONGEST_LOG))}


def wave_log(session: Session, wave: Wave) -> str:
    return _tail(session.state / "waves" / f"{wave.id}.log", LONGEST_LOG)


def _doing(session: Session, run: Run, attempt: Attempt) -> str:
    """An agent CLI tells of its tools. Of any other program there is only what it prints."""
    prints = attempt.role and run.settings.agent(attempt.role).command
    return _tail(_folder(session, run, attempt) / ("output.log" if prints else ACTIVITY), 400).rpartition("\n")[2]


def _folder(session: Session, run: Run, attempt: Attempt) -> Path:
    return session.state / "runs" / run.id / str(attempt.address)


def _tail(path: Path, size: int) -> str:
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, path.stat().st_size - size))
            return "…" * bool(start) + plain(file.read(size).decode(errors="replace")).strip()
    except OSError:
        return ""
