"""A grant: a human's leave, given beforehand, for checkpoints to pass and clean work to land unattended."""

from collections.abc import Container, Sequence

from andon.core.attestation import Attestation
from andon.core.change import Flag
from andon.core.events import Answered, Event, Note, Signed
from andon.core.evidence import cautions, current_checks
from andon.core.frames import Visit
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.units import Budget, Usage

_CLOCK_SLACK = 60


class Granted(Event, frozen=True):
    project: str
    scopes: tuple[str, ...]
    """`wave`, `ticket:ID`, `flow:NAME` or `run:ID`. The last two may narrow to one checkpoint, with `/STEP`."""
    cap: Budget
    until: float
    by: str
    confirmed: bool = True
    """False when a coding agent asked for it."""
    spent_before: dict[str, Usage] = {}
    """By each run that was open when it was given."""
    attestation: Attestation | None = None


class Confirmed(Event, frozen=True):
    by: str
    attestation: Attestation | None = None


class Bound(Event, frozen=True):
    wave: str


class GrantEnded(Event, frozen=True):
    reason: str


GrantEvent = Granted | Confirmed | Bound | GrantEnded


class Grant:
    def __init__(self, grant_id: str, granted: Granted, at: float) -> None:
        self.id, self.granted, self.granted_at = grant_id, granted, at
        self.confirmed, self.by, self.attestation = granted.confirmed, granted.by, granted.attestation
        self.wave: str | None = None
        self.ended: str | None = None
        self.ends_at = granted.until

    def apply(self, event: GrantEvent, at: float) -> None:
        match event:
            case Confirmed(by, attestation):
                self.confirmed, self.by, self.attestation = True, by, attestation
            case Bound(wave):
                self.wave = wave
            case GrantEnded(reason):
                self.ended, self.ends_at = self.ended or reason, min(self.ends_at, at)

    def has_in_scope(self, run: Standing) -> bool:
        """Whether what the run spends, and a red that it ends on, count against it."""
        if self.may_sign(run):
            return True
        narrowed = tuple(f"{name}/" for name in _names(run))
        return any(scope.startswith(narrowed) for scope in self.granted.scopes) and self._reaches(run)

    def may_sign(self, run: Standing) -> bool:
        is_named = run.wave == self.wave or not {f"ticket:{run.ticket}", *_names(run)}.isdisjoint(self.granted.scopes)
        return is_named and self._reaches(run)

    def may_decide(self, run: Standing, visit: Visit) -> bool:
        """A wave or a ticket says nothing of which checkpoints its flow has, so neither covers any."""
        steps = () if visit.frame.parent else (visit.name, visit.step.about.get("node", visit.name))
        scopes = {*_names(run), *(f"{name}/{step}" for name in _names(run) for step in steps)}
        return self._reaches(run) and not scopes.isdisjoint(self.granted.scopes)

    def _reaches(self, run: Standing) -> bool:
        is_later = run.started_at >= self.granted_at or run.run in self.granted.spent_before
        return run.project == self.granted.project and is_later

    def approve(self, visit: Visit) -> Answered:
        return Answered(Note("", f"{self.by} (by grant {self.id})", visit.step.human or ""), "accepted", grant=self.id)

    def sign(self, run: Run) -> Signed:
        return Signed(run.fingerprint, self.by, grant=self.id)

    def spent(self, runs: Sequence[Standing]) -> Usage:
        total = Usage()
        for run in filter(self.has_in_scope, runs):
            before = self.granted.spent_before.get(run.run, Usage())
            usd = run.usage.known_usd - before.known_usd
            total += Usage.of(run.usage.tokens - before.tokens, 0, usd, run.usage.unknowns)
        return total

    def lapse(self, runs: Sequence[Standing], now: float) -> str | None:
        """Why it is over. Once recorded, that is for good."""
        spent = self.spent(runs)
        if self.ended:
            return self.ended
        if now >= self.granted.until:
            return "it expired"
        # What is spent from now on would seem to come before it, and not count.
        if now < self.granted_at - _CLOCK_SLACK:
            return "the clock was set back"
        if self.granted.cap.usd is not None and spent.usd is None:
            return "a call's cost was unknown"
        if self.granted.cap.is_reached(spent):
            return f"its cap of {self.granted.cap} was reached"
        for run in runs:
            if run.red_at >= self.granted_at and self.has_in_scope(run):
                return f"{run.ticket} stayed red"
        return None


def _names(run: Standing) -> tuple[str, str]:
    return f"flow:{run.flow}", f"run:{run.run}"


def why_not_covered(run: Run, flags: Sequence[Flag], rejected: Container[str]) -> str | None:
    """Invariant: a grant covers only green, reviewed, unflagged work."""
    if run.fingerprint in rejected:
        return "this very change was rejected before"
    if flags:
        return f"{flags[0].path} is flagged ({flags[0].kind})"
    if found := cautions(run):
        return f"it is {found[0].kind}"
    if not all(check.passed for check in current_checks(run)):
        return "a check is red"
    return None
