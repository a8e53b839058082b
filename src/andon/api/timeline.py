"""Where a wave's time went, ticket by ticket."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from andon.api.session import Session
from andon.api.watching import Watched, watch
from andon.core.flow import PASSING
from andon.core.frames import Attempt
from andon.core.stats import Tally, facts_of
from andon.core.wave import Pick, Waited, Wave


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


def tracks(session: Session, wave: Wave) -> list[Track]:
    records, found = session.records, []
    waits = defaultdict[Pick, list[tuple[Waited, float]]](list)
    for _, event, at in records.waves.replay(wave.id):
        if isinstance(event, Waited):
            waits[event.pick].append((event, at))
    for standing in records.in_wave(wave.id):
        watched, own = watch(session, standing), waits[Pick(standing.project, standing.ticket)]
        now = time.time() if standing.is_active else standing.updated_at
        stretches = [Stretch("wait", f"waited for a {e.cause.replace('-', ' ')}", at - e.seconds, at) for e, at in own]
        stretches += [_stretch(attempt, now) for attempt in watched.run.attempts]
        stretches += _holds(session, standing.run)
        tally = Tally.of(facts_of(watched.run))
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
