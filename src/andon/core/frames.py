"""Where a run stands within its flow, and within each sub-flow that it has started."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from andon.core.change import Change, Conflicts, fingerprint
from andon.core.flow import PASSING, Flow, Step, Tuning
from andon.core.graph import Graph
from andon.core.results import MAIN, Address, Result
from andon.core.seal import Rule, Seal
from andon.core.stops import Stop
from andon.core.units import Usage

JOINING = ("join", "join-resolve")
"""The phases that write to the content of the step's flow, rather than to the step's own."""
_MERGE = Step(action="merge")


class Lane:
    """A line of content, on a branch. Writers that run side by side each have their own."""

    def __init__(self, branch: str, change: Change) -> None:
        self.branch, self.origin = branch, change
        self.live: list[Attempt] = []
        self.conflicts: Conflicts = {}
        """Left by a merge. Nothing reads the lane until an agent has settled them."""
        self.rules: tuple[Rule, ...] = ()
        self.seal: Seal | None = None
        self.referral = ""
        self.move(change)

    def move(self, change: Change) -> None:
        self.change, self.fingerprint = change, fingerprint(change)


class Attempt(Struct, eq=False):
    address: Address
    step: Step
    visit: "Visit"
    lane: Lane
    read: str
    """The fingerprint of the content that it was given."""
    inputs: dict[str, Any]
    started_at: float
    component: str | None = None
    notes_told: int = 0
    number: int = 1
    """Among its role's calls."""
    previous: Result | None = None
    model: str = ""
    effort: str = ""
    continues: Address | None = None
    fallback: int = 0
    usage: Usage = Usage()
    result: Result | None = None
    finished_at: float | None = None

    @property
    def role(self) -> str | None:
        return self.step.agent if self.step.is_call else None

    @property
    def outcome(self) -> str | None:
        return self.result.outcome if self.result else None

    @property
    def is_repair(self) -> bool:
        return self.visit.is_repair or self.address.phase.endswith("resolve")

    @property
    def has_lane_to_itself(self) -> bool:
        return is_exclusive(self.step)


def is_exclusive(step: Step) -> bool:
    """A writer changes what every other step reads."""
    return step.changes_content or step is _MERGE


class Order(Struct):
    """A step that a route has called for, and why."""

    causes: list[Result] = field(default_factory=list)
    tuning: Tuning | None = None


class Visit:
    """A step, from when it starts until a route leaves it.

    Its main work may come after `plan` or `judge`, and before `replan`, `gather` (its children's work), `accept` (its
    own commands) and `join` (its work, into its flow's). A merge that conflicts is followed by a `…-resolve` call.
    """

    def __init__(self, frame: "Frame", name: str, lane: Lane) -> None:
        self.frame, self.name, self.lane = frame, name, lane
        self.step, self.path = frame.flow.step(name), frame.prefix + name
        self.results: dict[str, Result] = {}
        self.children: list[Frame] = []
        self.usage, self.live, self.is_working = Usage(), 0, False
        """The first two count its children's attempts too."""
        self.answer: str | None = None
        """The report that the host has handed in."""

    @property
    def is_repair(self) -> bool:
        return self.name in self.frame.flow.repairs

    @property
    def is_forked(self) -> bool:
        return self.lane is not self.frame.lane

    @property
    def failed_phase(self) -> str | None:
        return next((phase for phase in reversed(self.results) if self.results[phase].outcome not in PASSING), None)

    def lineage(self) -> Iterator["Visit"]:
        """Itself, then each step that it runs within."""
        visit: Visit | None = self
        while visit:
            yield visit
            visit = visit.frame.parent

    def lane_of(self, phase: str) -> Lane:
        return self.frame.lane if phase in JOINING else self.lane

    def step_of(self, phase: str) -> Step:
        if phase == MAIN:
            return self.step
        if phase == "accept":
            return Step(check=self.step.accept)
        if phase == "judge" and self.step.judge:
            return self.step.judge
        if phase in ("plan", "replan") and self.step.checkpoint:
            return Step(action="list", prompt=self.step.checkpoint.plan or "")
        return Step(agent="fixer", prompt=self.frame.resolver) if phase.endswith("resolve") else _MERGE

    def start_over(self) -> None:
        """Its work so far stays in its lane."""
        self.results, self.children = {}, []


class Frame:
    """One flow under way: the run's own, or a child of one of its steps."""

    def __init__(self, flow: Flow, lane: Lane, resolver: str, prefix: str = "", parent: Visit | None = None) -> None:
        self.flow, self.lane, self.resolver, self.prefix, self.parent = flow, lane, resolver, prefix, parent
        self.graph = Graph(flow)
        self.params: dict[str, Any] = dict(flow.params)
        self.outputs: dict[str, dict[str, Any]] = {}
        self.reports: dict[str, Result] = {}
        """Each step's latest main result."""
        self.visits: dict[str, Visit] = {}
        self.orders: dict[str, Order] = {}
        self.passed: set[str] = set()
        self.loops: Counter[str] = Counter()
        self.ready = self._find_ready()
        self.held = ""
        """The step whose stop is with the regulator."""
        self.rulings: dict[str, list[str]] = {}
        self.consulted: set[tuple[object, ...]] = set()
        self.is_discarded = False
        """Its work went no further, as a losing candidate's."""
        self.stop: Stop | None = None
        """A child's failure, which its parent step weighs. The run goes on meanwhile."""

    @property
    def repairs_due(self) -> list[str]:
        return [name for name in self.orders if name in self.flow.repairs]

    @property
    def is_done(self) -> bool:
        return not (self.ready or self.visits or self.repairs_due)

    @property
    def has_live(self) -> bool:
        return any(visit.live for visit in self.visits.values())

    def all_outputs(self) -> dict[str, Any]:
        """What a sub-flow gives back: its steps' outputs, the later over the earlier."""
        return {key: value for outputs in self.outputs.values() for key, value in outputs.items() if value != ""}

    def let_pass(self, name: str) -> None:
        self.ready.pop(name, None)
        if name in self.flow.steps:
            self.passed.add(name)
            later = (each for each in self.graph.next[name] if self.passed.issuperset(self.graph.after[each]))
            self.ready |= dict.fromkeys(each for each in later if each not in self.passed)

    def go_back_to(self, name: str, *, content_changed: bool) -> None:
        undone = self.graph.onward_from(name)
        for reader in self.graph.readers_beside(name) if content_changed else ():
            undone |= self.graph.onward_from(reader)
        self.passed -= undone
        for each in undone & self.visits.keys():
            visit = self.visits[each]
            # A writer's finished call stands, and so do the children that a step has paid for.
            if not (visit.step.may_write and self.passed.issuperset(self.graph.after[each])):
                del self.visits[each]
        self.ready = self._find_ready()

    def forget_readings(self) -> None:
        """The content has changed under it. A writer's work stays in the content, so its call stands."""
        for visit in list(self.visits.values()):
            if not visit.is_forked:
                is_kept = visit.step.may_write and not visit.failed_phase
                visit.results = {phase: each for phase, each in visit.results.items() if is_kept and phase != "accept"}
                visit.children = visit.children if visit.step.may_write else []
                for child in visit.children:
                    if child.lane is self.lane:
                        child.forget_readings()
            if visit.is_repair and visit.name not in self.orders and not (visit.results or visit.live):
                del self.visits[visit.name]

    def drop_orders_but_revisions(self) -> None:
        orders = self.orders.items()
        self.orders = {name: order for name, order in orders if any(each.outcome == "revised" for each in order.causes)}

    def restart_failed_children(self) -> None:
        """A human's note has to reach a writer of the child that failed, whose work so far stays."""
        for child in (child for visit in self.visits.values() for child in visit.children if child.stop):
            child.restart_failed_children()
            if not any(child.flow.steps[name].may_write for name in child.ready) and not child.repairs_due:
                writers = [name for name, step in child.flow.steps.items() if step.may_write and name in child.passed]
                for name in writers[-1:]:
                    child.go_back_to(name, content_changed=True)

    def release(self) -> None:
        """The regulator is no longer asked."""
        self.held = ""
        self.orders.pop(self.flow.regulator, None)
        if (visit := self.visits.get(self.flow.regulator)) and not visit.live:
            del self.visits[visit.name]

    def lift_stops(self) -> Iterator[str]:
        """Lets each failed child go on with its bounds anew, and gives the steps at which they stood."""
        self.loops.clear()
        self.rulings.clear()
        self.release()
        if self.stop:
            yield self.stop.step
            self.stop = None
        for visit in self.visits.values():
            for child in visit.children:
                yield from child.lift_stops()

    def _find_ready(self) -> dict[str, None]:
        after = self.graph.after
        return dict.fromkeys(name for name in after if name not in self.passed and self.passed.issuperset(after[name]))
