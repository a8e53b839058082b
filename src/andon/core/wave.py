"""A wave: tickets run together under one budget. Its state is the fold of its events."""

from msgspec.structs import replace

from andon.core import budgets
from andon.core.events import Event
from andon.core.flow import Tuning
from andon.core.settings import Frozen, Param
from andon.core.stops import Stop
from andon.core.units import Budget, Usage


class Pick(Frozen, frozen=True):
    project: str
    ticket: str


class Overrides(Frozen, frozen=True):
    """What the command line changes for each run that it starts."""

    config: str | None = None
    flow: str | None = None
    params: dict[str, Param] = {}
    writer: Tuning = Tuning()
    fix_base: bool = False
    is_hosted: bool = False
    """Whoever drives andon does each step's work, and no agent is called."""
    ticket_budget: Budget | None = None
    temporal: str = ""


class Named(Frozen, frozen=True):
    pick: Pick
    model: str | None = None


class WaveStarted(Event, frozen=True):
    folder: str
    bases: dict[str, str]
    """Each project's base branch, in order of priority. The user may switch branches while the wave runs."""
    jobs: int
    budget: Budget
    named: tuple[Named, ...] = ()
    draws: bool = False
    """Whether it goes on to the plan's other tickets."""
    until: float | None = None
    most_waiting: int | None = None
    waits: bool = True
    """Whether it sits out a usage limit."""
    overrides: Overrides = Overrides()


class PassedOver(Event, frozen=True):
    pick: Pick
    cause: str
    footing: dict[str, str] = {}
    """Its dependencies' fingerprints. It is tried again when they change."""


class TicketDropped(Event, frozen=True):
    pick: Pick


class StopRequested(Event, frozen=True):
    by: str


class WaveResumed(Event, frozen=True):
    budget: Budget | None = None
    draws: bool = False
    until: float | None = None
    jobs: int | None = None
    waits: bool = False
    whole: bool = True
    """False when only some of its tickets go on."""


class Waited(Event, frozen=True):
    """For an agent slot, or for a usage limit to reset."""

    pick: Pick
    cause: str
    seconds: float
    served: bool = True


class WaveEnded(Event, frozen=True):
    reason: str
    detail: str = ""
    top_up: str = ""
    """For `budget`: an amount that would let it go on."""
    left: tuple[PassedOver, ...] = ()
    """Tickets that were named or ready, or that come after one of its own, and did not start."""


WaveEvent = WaveStarted | PassedOver | TicketDropped | StopRequested | WaveResumed | Waited | WaveEnded


class Wave:
    def __init__(self, wave_id: str, started: WaveStarted, at: float) -> None:
        self.id, self.started, self.started_at, self.resumed_at = wave_id, started, at, at
        self.budget, self.draws, self.until, self.jobs = started.budget, started.draws, started.until, started.jobs
        self.waits, self.resumes = started.waits, 0
        self.passed_over: dict[Pick, PassedOver] = {}
        self.dropped: set[Pick] = set()
        self.stop_requested = False
        self.ended: WaveEnded | None = None
        self.ended_at = 0.0

    def apply(self, event: WaveEvent, at: float) -> None:
        match event:
            case PassedOver(pick):
                self.passed_over[pick] = event
            case TicketDropped(pick):
                self.dropped.add(pick)
            case StopRequested():
                self.stop_requested = True
            case WaveResumed(budget, draws, until, jobs, waits, whole):
                self.budget, self.jobs, self.waits = budget or self.budget, jobs or self.jobs, self.waits or waits
                self.draws, self.until, self.stop_requested = self.draws or draws, until or self.until, False
                self.resumes += 1
                if whole:
                    self.ended, self.resumed_at = None, at
                    # Whoever resumes a wave after its hour means it to go on.
                    self.until = self.until if self.until and self.until > at else None
                    self.passed_over.clear()
                elif budget and self.ended and self.ended.reason == "budget":
                    self.ended = replace(self.ended, detail="It ended on its budget, which has been raised.", top_up="")
            case WaveEnded():
                self.ended, self.ended_at = event, at

    @property
    def has_plan(self) -> bool:
        """False for the wave of one ticket that `run` opens."""
        return bool(self.started.named or self.draws)

    def halt(self, spent: Usage) -> Stop | None:
        """Why no agent call may start."""
        if self.stop_requested:
            return Stop("requested", f"The {self._noun} was asked to stop.")
        return self.shortfall(spent)

    def shortfall(self, spent: Usage, instead: Budget | None = None) -> Stop | None:
        """Why its budget, or the one proposed `instead`, pays for no more."""
        budget = instead or self.budget
        if not budget.is_reached(spent):
            return None
        return Stop(
            "budget", budgets.explain(self._noun, budget, spent), top_up=budgets.wave_top_up(self.budget, spent)
        )

    @property
    def _noun(self) -> str:
        return "wave" if self.has_plan else "run"
