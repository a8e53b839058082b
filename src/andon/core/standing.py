"""A run in one line: what lists and schedulers read instead of its events."""

from itertools import takewhile

from msgspec.structs import replace

from andon.core.change import HOME
from andon.core.events import Requested
from andon.core.fallbacks import holds_up_new_runs
from andon.core.run import Run
from andon.core.settings import Frozen
from andon.core.stops import ENDED, State, Stop
from andon.core.units import Usage


class Standing(Frozen, frozen=True):
    run: str
    project: str
    ticket: str
    title: str
    flow: str
    wave: str
    state: State
    step: str
    fingerprint: str
    started_at: float
    updated_at: float
    usage: Usage = Usage()
    stop: Stop | None = None
    stacked_on: dict[str, str] = {}
    uses: tuple[str, ...] = ()
    reopened: bool = False
    """It landed, and then CI was red."""
    unpushed: bool = False
    """It landed, and the push that andon.yaml asks for is still owed."""
    red_at: float = 0
    """When it last stopped on checks that no fix had repaired."""
    neighbours: tuple[str, ...] = ()
    base: str = ""
    component: str | None = None
    is_limited_alone: bool = False
    """It is paused by the limit of a provider that a new run would not start with."""
    request: Requested | None = None
    is_proposed: bool = False
    untold: bool = False
    """It has ended, and the forge is still owed the outcome."""

    @classmethod
    def of(cls, run: Run) -> "Standing":
        return cls(
            run.id,
            run.project,
            run.ticket.id,
            run.ticket.title,
            run.flow.name,
            run.started.wave,
            run.state,
            _step(run),
            run.fingerprint,
            run.started_at,
            run.updated_at,
            run.usage,
            None if run.is_at_work or run.dropped else run.stop,
            run.stacked_on,
            run.ticket.uses,
            bool(run.published and run.published.result == "red"),
            bool(run.merged and run.settings.push and (not run.published or run.published.result == "not-pushed")),
            run.red_at,
            tuple(name for name in run.sites if name != HOME),
            run.sites[HOME].base,
            _component(run),
            request=run.request and replace(run.request, heard=()),
            is_proposed=run.is_proposed,
            untold=_is_untold(run),
            is_limited_alone=bool(run.stop and run.stop.name == "usage-limit" and not holds_up_new_runs(run)),
        )

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def has_request(self) -> bool:
        """An open one, as far as andon has seen, though perhaps for what it was before a revision."""
        return self.request is not None and self.request.state == "open" and self.state not in ENDED

    @property
    def has_landed(self) -> bool:
        """Or had nothing to land."""
        return self.state in ("merged", "done")

    @property
    def is_halted(self) -> bool:
        """Paused with its whole wave, for nothing of its own."""
        stop = self.stop
        return stop is not None and (stop.name == "requested" or bool(stop.top_up and not stop.own_budget))

    @property
    def goes_on_by_itself(self) -> bool:
        return self.stop is not None and (self.stop.is_mended or self.stop.handed_back is not None)

    @property
    def awaits_signature(self) -> bool:
        return self.state == "waiting" and not self.stop

    @property
    def can_carry(self) -> bool:
        """Whether a dependent ticket may start on its work."""
        return self.awaits_signature or self.state == "signed"


def _is_untold(run: Run) -> bool:
    if run.state == "dropped":
        return run.request is not None and run.request.state == "open"
    has_listener = bool(run.ticket.issue) or bool(run.rejection and run.settings.by_request)
    return has_listener and run.state in ("merged", "done", "rejected") and not run.told


def _component(run: Run) -> str | None:
    """A child's stop is its parent's, whose attempt comes last."""
    step = _step(run)
    within = takewhile(lambda each: each.address.path.startswith(step), reversed(run.attempts))
    return next((each.component for each in within if each.component), None)


def _step(run: Run) -> str:
    if run.stop:
        # A pause may come before its step has started.
        return run.stop.step if run.stop.step in run.flow.every_step() else run.step
    return "land" if run.signature else "sign" if run.state == "waiting" else run.step
