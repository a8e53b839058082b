"""A run's state: the fold of its events."""

from msgspec.structs import replace

from andon.core import events as e
from andon.core.change import HOME, Change, is_empty, together
from andon.core.flow import GATE
from andon.core.frames import Attempt
from andon.core.progress import Progress
from andon.core.results import Result
from andon.core.settings import SandboxSettings, Settings
from andon.core.stops import STOP_STATES, State, Stop


class Run(Progress):
    """Its progress through its flow, and all that lies outside any flow: stops, signature and landing."""

    def __init__(self, run_id: str, started: e.Started, at: float) -> None:
        super().__init__(run_id, started)
        self.started, self.started_at, self.updated_at = started, at, at
        self.ticket, self.sites = started.ticket, started.sites
        self.budget, self.stacked_on, self.conflicts = started.budget, started.stacked_on, started.conflicts
        self.moved_from: Change = {}
        """The content that andon last carried onto a newer start, while the branch may still be there."""

        self.stop: Stop | None = None
        self.stops: list[tuple[float, Stop]] = []
        """Each that it has had, with its time."""
        self.delivered = self.dropped = self.merged = self.came_back = False
        self.shown: str | None = None
        self.shown_is_whole = False
        self.signature: e.Signed | None = None
        self.signed_at = self.merged_at = 0.0
        self.rejection: e.Rejected | None = None
        self.landing: e.Landing | None = None
        self.returned: e.Returned | None = None
        self.returns = 0
        self.red_in_queue: set[str] = set()
        """The fingerprints with which the queue found it red."""
        self.red_at = 0.0
        self.published: e.Published | None = None
        self.request: e.Requested | None = None
        self.told = False

    @property
    def project(self) -> str:
        return self.sites[HOME].root

    @property
    def settings(self) -> Settings:
        return self.sites[HOME].settings

    @property
    def is_proposed(self) -> bool:
        """Its open pull request holds the very change that is signed."""
        request = self.request if self.signature else None
        return request is not None and request.state == "open" and request.fingerprint == self.fingerprint

    @property
    def is_at_work(self) -> bool:
        """A driver that stops the run as a whole has ended every job, even if it leaves a step open."""
        return bool(self.live) and not (self.stop and not self.stop.step)

    @property
    def state(self) -> State:
        if self.merged:
            return "merged"
        if self.rejection:
            return "rejected"
        if self.is_at_work:
            return "running"
        if self.dropped:
            return "dropped"
        if self.signature:
            return "signed"
        if self.stop:
            return STOP_STATES[self.stop.name]
        if self.delivered:
            return "done" if is_empty(self.change) else "waiting"
        return "running" if self.attempts else "queued"

    def apply(self, event: e.RunEvent, at: float) -> None:
        if not isinstance(event, e.Shown):
            self.updated_at = at
        match event:
            case e.Stopped(stop):
                if self.stop_at(stop):
                    self.stop, self.signature = stop, None
                    self.stops.append((at, stop))
                    self.red_at = at if stop.name == "checks" else self.red_at
            case e.Resumed(by, budget, limits):
                self.sites = self.sites | {name: _with_limits(self.sites[name], limits[name]) for name in limits}
                self.budget, self.dropped = budget or self.budget, False
                if self.stop and by is not None:
                    self.resume_at(self.stop)
                self.stop = None
            case e.Answered():
                self.answer_at(self.stop.step if self.stop else "", event, at)
                self.stop = None
            case e.Delivered():
                # What was shown before lacked the evidence that has come since.
                self.delivered, self.shown_is_whole = True, False
            case _:
                self.moved_from = {} if isinstance(event, e.StepFinished) else self.moved_from
                if not self.advance(event, at):
                    self._apply_gate(event, at)

    def _apply_gate(self, event: e.RunEvent, at: float) -> None:
        match event:
            case e.Shown(shown):
                self.shown, self.shown_is_whole = shown, True
            case e.Signed():
                self.signature, self.signed_at, self.stop = event, at, None
            case e.Rejected():
                self.rejection, self.signature, self.stop = event, None, None
            case e.Revised(note):
                self.notes.append(note)
                refusal = self.latest.get(self.stop.step) if self.stop else None
                self.stop = None
                self.root.restart_failed_children()
                self._reopen(Result("revised", note.text), refusal)
            case e.Moved():
                self._take_in(event)
            case e.Landing(_, checks):
                self.landing, self.queue_checks = event, checks or self.queue_checks
                self.checks += checks
            case e.Returned(detail, checks, is_mended):
                self.returned, self.signature, self.landing, self.delivered = event, None, None, False
                self.stop, self.returns = Stop("integration", detail, GATE, is_mended=is_mended), self.returns + 1
                self.stops.append((at, self.stop))
                self.red_in_queue |= {self.fingerprint} if checks else set()
                self.checks += checks
            case e.Unsigned(checks):
                self.signature, self.queue_checks = None, checks
                self.checks += checks
            case e.Revoked():
                self.signature = None
            case e.Requested():
                self.request, self.landing = event, None
            case e.Told():
                self.told = True
            case e.Merged():
                self.merged, self.merged_at, self.stop = True, at, None
            case e.Published():
                self.published = event
            case e.Dropped():
                self.dropped, self.signature = True, None

    def _take_in(self, moved: e.Moved) -> None:
        self.moved_from = {}
        if moved.stacked_on is not None:
            self.moved_from, self.stacked_on, self.returned = self.change, moved.stacked_on, None
        self.move(self.root.lane, moved.change)
        self.conflicts = together(self.conflicts, moved.conflicts)
        # What a repair was ordered for may be what the new content mends: the checks will tell.
        self.root.drop_orders_but_revisions()
        is_revised = self.sent_back is not None and self.sent_back.outcome == "revised"
        self._reopen(self.sent_back if self.sent_back and is_revised else Result(moved.outcome, moved.detail))

    def _reopen(self, result: Result, refusal: Attempt | None = None) -> None:
        """Whatever was signed or delivered is not this content, and the flow's bounds start anew."""
        if refusal and refusal.result and refusal.outcome in ("red", "refused"):
            result = replace(result, report=refusal.result.report, checks=refusal.result.checks)
        self.delivered, self.signature, self.landing, self.sent_back = False, None, None, result
        self.came_back = True
        self.distrusted.update(self.root.lift_stops())
        self.root.forget_readings()


def _with_limits(site: e.Site, new: SandboxSettings) -> e.Site:
    if (old := site.settings.sandbox) == "none":
        return site
    sandbox = replace(old, memory=new.memory, processes=new.processes, disk=new.disk)
    return replace(site, settings=replace(site.settings, sandbox=sandbox))
