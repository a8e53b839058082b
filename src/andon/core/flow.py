"""A flow: steps, the routes that their outcomes take, and a table of stops."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, field

from andon.core.seal import TESTS
from andon.core.settings import Check, Dollars, Effort, Frozen, Param
from andon.core.units import Duration

GATE = "gate"
"""Stands for a step when a human or the queue sends work back. The gate itself lies outside every flow."""
GATE_FIX, GATE_CHECK = "gate-fix", "gate-check"
"""The repairs that a flow is given for work that is sent back."""
HOST = "host"
"""The role of whoever drives andon, who does the step's work themselves."""

PASSING = frozenset(
    {"done", "unchanged", "approved", "minors", "green", "answered", "accepted", "dry", "max-rounds", "empty"}
)
VERDICTS = frozenset({"approved", "minors", "refused"})
KINDS = ("agent", "check", "human", "flow", "action")

Count = Annotated[int, Meta(ge=1, description="a whole number above 0")]
Output = Annotated[
    str,
    Meta(
        pattern=r"^(text|number|boolean|list|object)\??$",
        description="text, number, boolean, list or object, with ? if it may be left out",
    ),
]


class Tuning(Frozen, frozen=True):
    model: str | None = None
    effort: Effort | None = None
    condition: str | None = field(default=None, name="if")


class Route(Frozen, frozen=True):
    """What follows an outcome. The first route that applies is taken; one that names no action lets the step pass."""

    goto: str | None = None
    again: bool = False
    stop: str | None = None
    times: Annotated[int, Meta(ge=0)] | str | None = None
    condition: str | None = field(default=None, name="if")
    last: Tuning | None = None
    counts_as: str | None = None


Routes = dict[str, tuple[Route, ...]]


class Checkpoint(Frozen, frozen=True):
    """Makes a human step a decision: approve, amend, reject, or accept as it is."""

    amendments: Count = 3
    plan: str | None = None


class Step(Frozen, frozen=True):
    """One piece of work. docs/flows.md says what each key means."""

    agent: str | None = None
    check: tuple[str | Check, ...] = ()
    human: str | None = None
    flow: "tuple[str | Flow, ...]" = ()
    action: str | None = None

    after: tuple[str, ...] | None = None
    condition: str | None = field(default=None, name="if")
    inputs: dict[str, str] = field(default_factory=dict, name="with")
    outputs: dict[str, Output] = {}
    matches: dict[str, str] = {}
    accept: tuple[str | Check, ...] = ()
    max_usd: Dollars | None = None
    on: Routes = {}
    then: str | None = None
    caution: str | None = None
    about: dict[str, str] = {}
    component: str | None = None
    shows: tuple[str, ...] = ()

    brief: str | None = None
    prompt: str = ""
    report: Literal["work", "review"] = "work"
    subject: str | None = None
    restarts: tuple[str, ...] = ()
    writes: tuple[str, ...] = ("*",)
    model: str = "mid"
    effort: Effort = "medium"
    timeout: Duration | None = None
    first: Tuning | None = None

    checkpoint: Checkpoint | None = None

    each: Count | str | tuple[str, ...] | None = None
    most: Count | None = None
    at_once: Count | None = None
    in_turn: bool = False
    combine: Literal["all", "majority", "unanimous", "best", "compare"] = "all"
    judge: "Step | None" = None
    until_dry: str | None = None
    rounds: Count | None = None
    inline: bool = False
    only: tuple[str, ...] = ()

    commits: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return next((kind for kind in KINDS if getattr(self, kind)), "action")

    @property
    def is_call(self) -> bool:
        """Whether it takes an agent slot and spends tokens."""
        return self.agent not in (None, HOST)

    @property
    def is_writer(self) -> bool:
        return bool(self.agent and self.report == "work" and self.writes)

    @property
    def is_tester(self) -> bool:
        return TESTS in self.writes

    @property
    def changes_content(self) -> bool:
        return self.is_writer or bool(self.commits)

    @property
    def is_panel(self) -> bool:
        return self.combine in ("majority", "unanimous")

    @property
    def flows(self) -> "list[Flow]":
        """Loading puts each sub-flow in the place of its name."""
        return [flow for flow in self.flow if isinstance(flow, Flow)]

    @property
    def may_write(self) -> bool:
        """Whether it, or anything that it runs, can change the content that later steps read."""
        return self.changes_content or (
            not self.is_panel and any(step.changes_content for flow in self.flows for _, step in flow.walk())
        )


class Flow(Frozen, frozen=True):
    """Steps that a ticket goes through."""

    steps: dict[str, Step]
    name: str = ""
    description: str = ""
    version: str = ""
    params: dict[str, Param] = {}
    repairs: dict[str, Step] = {}
    gate: Routes = {}
    stops: Routes = {}
    regulator: str = ""
    """The repair that is asked about a stop before a human is."""
    about: dict[str, str] = {}
    blueprint: str = ""
    """The JSON that it was translated from, frozen with it."""

    def step(self, name: str) -> Step:
        return self.steps.get(name) or self.repairs[name]

    def every_step(self) -> dict[str, Step]:
        return self.steps | self.repairs

    def walk(self, prefix: str = "") -> Iterator[tuple[str, Step]]:
        """Every step at any depth, with its path."""
        for name, step in self.every_step().items():
            yield prefix + name, step
            for flow in step.flows:
                yield from flow.walk(f"{prefix}{name}/")
            if step.judge:
                yield f"{prefix}{name}:judge", step.judge

    def roles(self) -> list[str]:
        return list(dict.fromkeys(step.agent for _, step in self.walk() if step.agent and step.is_call))

    def routes(self, name: str, outcome: str) -> tuple[Route, ...]:
        if name == GATE:
            return self.gate.get(outcome, ())
        table, own = self.stops.get(outcome, ()), self.step(name).on.get(outcome)
        # Once a step's own loops are used up, the table still names the stop.
        return (*own, *(route for route in table if route.stop)) if own else table

    def dependencies(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each step with those it comes after, which always stand earlier in the flow."""
        previous: tuple[str, ...] = ()
        for name, step in self.steps.items():
            yield name, previous if step.after is None else step.after
            previous = (name,)
