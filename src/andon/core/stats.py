"""What runs cost and where they stopped, and how long waves waited: sums over recorded events."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct, field

from andon.core.flow import GATE
from andon.core.frames import Attempt
from andon.core.results import MAIN
from andon.core.run import Run
from andon.core.units import Usage
from andon.core.wave import Pick, Waited

_CUT_SHORT = ("interrupted", "usage-limit", "login", "retry-later")
_NOTHING = Usage()


class Fact(Struct, frozen=True, omit_defaults=True, gc=False):
    """One thing that befell a run: its start, an attempt at a step, a stop, or its landing.

    The journal's projection holds these, so it takes a new name when they change.
    """

    pick: Pick
    run_started_at: float
    at: float
    step: str = ""
    usage: Usage = _NOTHING
    seconds: float = 0
    is_call: bool = False
    is_fix: bool = False
    stop: str | None = None
    has_landed: bool = False
    has_finished: bool = False
    escalations: int = 0
    """These two are of the whole run, and stand with its start."""


class Tally(Struct):
    tickets: set[Pick] = set()
    landed: int = 0
    calls: int = 0
    fixes: int = 0
    stops: Counter[str] = field(default_factory=Counter)
    seconds: float = 0
    usage: Usage = _NOTHING

    @classmethod
    def of(cls, facts: Sequence[Fact]) -> "Tally":
        return cls(
            {fact.pick for fact in facts},
            sum(fact.has_landed for fact in facts),
            sum(fact.is_call for fact in facts),
            sum(fact.is_fix for fact in facts),
            Counter(fact.stop for fact in facts if fact.stop),
            sum(fact.seconds for fact in facts),
            sum((fact.usage for fact in facts if fact.usage != _NOTHING), _NOTHING),
        )


def facts_of(run: Run) -> list[Fact]:
    whose, facts = (Pick(run.project, run.ticket.id), run.started_at), []
    by_step = defaultdict[str, list[Attempt]](list)
    for attempt in run.attempts:
        step, end = attempt.address.path, attempt.finished_at or run.updated_at
        by_step[step].append(attempt)
        # A call that was cut short and made again, or was asked again for its report, is still one fix.
        is_fix = attempt.is_repair and not attempt.continues and attempt.outcome not in _CUT_SHORT
        facts.append(Fact(*whose, end, step, attempt.usage, end - attempt.started_at, bool(attempt.role), is_fix))
    escalated = sum(map(escalations, by_step.values()))
    facts.append(Fact(*whose, run.started_at, has_finished=run.delivered or run.merged, escalations=escalated))
    facts += [Fact(*whose, at, stop.step or GATE, stop=stop.name) for at, stop in run.stops]
    return facts + [Fact(*whose, run.merged_at, has_landed=True)] * run.merged


def tries(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Of one step's attempts, those at the step itself."""
    return [each for each in attempts if each.address.phase == MAIN and each.outcome != "question"]


def escalations(attempts: Iterable[Attempt]) -> int:
    """How often one step changed its model."""
    return sum(one != other for one, other in itertools.pairwise(each.model for each in tries(attempts) if each.model))


def tally_by(facts: Iterable[Fact], key: Callable[[Fact], str]) -> dict[str, Tally]:
    """In order of first appearance. A fact whose key is empty is left out."""
    groups = defaultdict[str, list[Fact]](list)
    for fact in facts:
        groups[key(fact)].append(fact)
    return {name: Tally.of(group) for name, group in groups.items() if name}


class Wait(Struct, frozen=True):
    wave: str
    ended_at: float
    event: Waited

    @property
    def began_at(self) -> float:
        return self.ended_at - self.event.seconds


class Waits(Struct):
    """Those of one day, or of one wave."""

    each: list[Wait] = []

    def seconds(self, cause: str) -> float:
        return sum(wait.event.seconds for wait in self.each if wait.event.cause == cause)

    def count(self, cause: str) -> int:
        return sum(wait.event.cause == cause for wait in self.each)

    @property
    def waves(self) -> list[str]:
        return list(dict.fromkeys(wait.wave for wait in self.each))

    @property
    def longest(self) -> Wait:
        return max(self.each, key=lambda wait: wait.event.seconds)

    @property
    def never_served(self) -> list[Wait]:
        return [wait for wait in self.each if not wait.event.served]


def waits_by(waits: Iterable[Wait], key: Callable[[Wait], str]) -> dict[str, Waits]:
    groups = defaultdict[str, Waits](Waits)
    for wait in waits:
        groups[key(wait)].each.append(wait)
    return dict(groups)
