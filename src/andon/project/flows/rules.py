"""Every fault of a flow that its file can show."""

import re
from collections.abc import Collection
from itertools import chain

from andon.core.conditions import FACTS
from andon.core.flow import GATE, KINDS, Flow, Routes, Step
from andon.core.graph import Graph
from andon.core.stops import STOP_STATES
from andon.core.values import ITEM, OUTPUT, Condition, alternatives, reference
from andon.project.documents import did_you_mean
from andon.project.files import Fault, Place, within
from andon.project.flows.paths import BUILTIN
from andon.project.plugins import check_inputs

MOST_STEPS, _MOST_ITEMS = 5000, 1000
GATE_OUTCOMES = ("revised", "conflict", "moved")
_CALL = (
    "done unchanged no-change approved minors refused question blocked install dependencies no-report crashed stalled "
    "perimeter seal referred conflict usage-limit login retry-later launch cost-capped"
)
_CHECK = "green red unproved unrunnable retry-later launch"
_OF_BUILT_IN_ACTIONS = "missing-components references referred assigned doubted disputed"
OUTCOMES = {
    "agent": f"{_CALL} {_CHECK} mismatch",
    "check": _CHECK,
    "human": "answered accepted amended rejected drifted",
    "flow": f"{_CALL} {_CHECK} failed empty too-many dry max-rounds inconclusive invalid misjudged",
    "action": f"done stalled no-report question blocked perimeter {_OF_BUILT_IN_ACTIONS} {_CHECK}",
}
_ONLY_FOR = {
    "agent": "brief prompt report subject restarts writes model effort first",
    "human": "checkpoint",
    "flow": "each most at_once in_turn combine judge until_dry rounds inline only",
    "action": "commits",
}
_BARE = Step()
_INSTEAD = {"each": "Put the step in a sub-flow: {each: …, flow: {steps: {NAME: …}}}."}
_VALUES = {"boolean": ("true", "false"), "verdict": ("approve", "refuse"), "ending": ("dry", "max_rounds")}
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_REVIEWERS_BRIEF = BUILTIN / "briefs/reviewer.md"
_NAME = re.compile(r"[^\s./\\:\[\]$]{1,80}")
_OF_EVERY_STEP = {"summary": "text", "outcome": "outcome", "failure": "text"}
_OF_EVERY_REPORT = ("status", "question", "choices", "unverified", "install", "findings", "wrong_test", "usage")
_RESERVED = (*_OF_EVERY_REPORT, *_OF_EVERY_STEP)


def check_flow(flow: Flow, fault: Fault, given: Collection[str] = ()) -> None:
    """`given` are the names that a parent step passes in."""
    if not 0 < len(flow.steps) <= MOST_STEPS:
        raise fault(("steps",), f"a flow has 1 to {MOST_STEPS} steps.", "Write one such as build: {agent: builder}.")
    seen: set[str] = set()
    for name, step in flow.steps.items():
        for earlier in step.after or ():
            if earlier not in seen:
                later = "Write that step first; a loop is a route with `goto`."
                remedy = later if earlier in flow.steps else did_you_mean(earlier, flow.steps)
                raise fault(("steps", name, "after"), f"'{earlier}' is not an earlier step.", remedy)
        seen.add(name)
    _Checker(flow, fault, given).check()


class _Checker:
    def __init__(self, flow: Flow, fault: Fault, given: Collection[str]) -> None:
        self.flow, self.fault, self.graph, self.steps = flow, fault, Graph(flow), flow.every_step()
        self.params, self.given = [*flow.params, *given, *["stop"] * bool(flow.regulator)], given

    def check(self) -> None:
        for section, steps in (("steps", self.flow.steps), ("repairs", self.flow.repairs)):
            for name, step in steps.items():
                if name == GATE or not _NAME.fullmatch(name) or (section == "repairs" and name in self.flow.steps):
                    raise self.fault((section, name), "this name cannot be used.", "Give the step a word of its own.")
                self._shape((section, name), step)
                self._links((section, name), name, step)
                self._work((section, name), step)
                if step.judge:
                    self._judge((section, name, "judge"), step.judge)
        self._require(("regulator",), self.flow.regulator or None, self.flow.repairs, "a repair")
        if self.flow.regulator and self.flow.repairs[self.flow.regulator].may_write:
            raise self.fault(("regulator",), "a regulator only reads.", "Give its agents writes: [].")
        self._routes((GATE,), GATE, self.flow.gate, GATE_OUTCOMES)
        self._routes(("stops",), "", self.flow.stops, " ".join(OUTCOMES.values()).split())

    def _require(self, place: Place, value: str | None, known: Collection[str], what: str) -> None:
        if value is not None and value not in known:
            remedy = did_you_mean(value, dict.fromkeys(known)) if known else "Remove it."
            raise self.fault(place, f"'{value}' is not {what}.", remedy)

    def _shape(self, place: Place, step: Step) -> None:
        if sum(bool(getattr(step, kind)) for kind in KINDS) != 1:
            raise self.fault(place, "a step has exactly one kind.", f"Give it one of: {', '.join(KINDS)}.")
        for kind, keys in _ONLY_FOR.items():
            for key in keys.split() if kind != step.kind else ():
                if getattr(step, key) != getattr(_BARE, key):
                    raise self.fault(
                        (*place, key), f"only a step with `{kind}` has this.", _INSTEAD.get(key, "Remove it.")
                    )
        for output in step.outputs:
            if output in _RESERVED or not _NAME.fullmatch(output) or step.kind not in ("agent", "action"):
                cause = "this name is taken." if step.agent or step.action else "only agents and actions have outputs."
                raise self.fault((*place, "outputs", output), cause, "Rename it or remove it.")
        for name in step.inputs:
            if not name.isidentifier():
                raise self.fault((*place, "with", name), "this is no name.", "Use letters, digits and underscores.")
        for output in step.shows:
            self._require((*place, "shows"), output, step.outputs, "one of its outputs")
        for path in step.matches:
            self._require((*place, "matches", path), path.partition(".")[0], step.outputs, "one of its outputs")
        rules = (
            (step.combine != "all" and step.each is None, "combine", "has nothing to combine.", "Add `each`."),
            (step.judge and step.combine != "best", "judge", "is only for `combine: best`.", "Add that."),
            (step.judge and not step.judge.is_call, "judge", "names no agent.", "Write judge: {agent: judge}."),
            (bool(step.until_dry) != bool(step.rounds), "until_dry", "goes with `rounds`.", "Give both."),
            (step.until_dry and step.each is not None, "until_dry", "cannot go with `each`.", "Keep one."),
            (len(step.flow) > 1 and (step.until_dry or step.each), "flow", "several flows run once each.", "Name one."),
            (step.subject and step.report != "review", "subject", "is only for a review.", "Add report: review."),
            (step.restarts and step.report != "review", "restarts", "is only for a review.", "Add report: review."),
            (step.in_turn and step.each is None, "in_turn", "has no children to order.", "Add `each`."),
            (step.in_turn and (step.combine != "all" or step.at_once), "in_turn", "shares one content.", "Remove it."),
            (step.only, "only", "goes with `inline`.", "Add inline: true."),
            (step.each == (), "each", "is empty.", "List the items."),
            (
                isinstance(step.each, str) and not reference(step.each),
                "each",
                "is no list.",
                "Write [a, b], 3 or $x.y.",
            ),
            (isinstance(step.each, str) and not step.most, "each", "has no bound.", "Add most: 10, or another number."),
            (isinstance(step.each, int) and step.each > _MOST_ITEMS, "each", f"is over {_MOST_ITEMS}.", "Lower it."),
            ((step.most or 0) > _MOST_ITEMS, "most", f"is over {_MOST_ITEMS}.", "Lower it."),
            (step.then and place[0] == "steps", "then", "is only for a repair.", "Use a route, under `on`."),
            (step.inline, "inline", "is not for a repair.", "Remove it."),
            (step.after and place[0] == "repairs", "after", "is not for a repair.", "Remove it."),
        )
        for is_broken, key, cause, remedy in rules:
            if is_broken:
                raise self.fault((*place, key), cause, remedy)

    def _judge(self, place: Place, judge: Step) -> None:
        self._shape(place, judge)
        name, kind = next(iter(judge.outputs.items()))
        if kind != "number":
            remedy = "Put first an output such as winner: number."
            raise self.fault((*place, "outputs", name), "a judge's first output is the winner's number.", remedy)
        if judge.report == "review":
            raise self.fault((*place, "report"), "a judge chooses, and gives no verdict.", "Remove it.")
        self._work(place, judge)

    def _work(self, place: Place, step: Step) -> None:
        """What would run without complaint, and not do what its author meant."""
        for key, pattern in ((each, pattern) for each in ("writes", "commits") for pattern in getattr(step, each)):
            if (meant := re.sub(r"^(\.?/)+", "", re.sub(r"/$", "/*", pattern))) != pattern:
                raise self.fault((*place, key), f"'{pattern}' matches no file.", f"Write '{meant}'.")
        for source, output in OUTPUT.findall(step.prompt):
            if source in self.steps and output in outputs_of(self.steps[source]):
                value = f"${source}.{output}"
                remedy = f"Add with: {{{output.replace('-', '_')}: {value}}}, which the agent finds under Inputs."
                raise self.fault((*place, "prompt"), f"{value} would reach the agent as it is written.", remedy)
        is_reviewer = step.report != "review" and "reviewer" in (step.agent, step.brief)
        if is_reviewer and _REVIEWERS_BRIEF.read_text(encoding="utf-8").strip() in step.prompt:
            remedy = "Add report: review, or give it a `prompt` of its own."
            raise self.fault(place, "it has the reviewer's brief, but its refusal would be ignored.", remedy)
        if step.action:
            check_inputs(step, ITEM in self.given, within(self.fault, *place))

    def _links(self, place: Place, name: str, step: Step) -> None:
        self._require((*place, "then"), step.then, self.flow.steps, "a step")
        self._condition((*place, "if"), name, step.condition)
        self._condition((*place, "first"), name, step.first.condition if step.first else None)
        self._value((*place, "each"), name, reference(step.each))
        if (kind := self._kind(reference(step.each) or "")) not in ("", "list", "number"):
            raise self.fault((*place, "each"), f"{step.each} is {kind}.", "Give it a list or a number.")
        for source, output in OUTPUT.findall(step.caution or ""):
            if source in self.steps:
                self._value((*place, "caution"), name, f"{source}.{output}", is_after=True)
        if (component := reference(step.component)) and not (step.each and component.partition(".")[0] == ITEM):
            self._value((*place, "component"), name, component)
        for key, text in step.inputs.items():
            self._value((*place, "with", key), name, reference(text))
        self._routes((*place, "on"), name, step.on, _outcomes(step))

    def _routes(self, place: Place, name: str, table: Routes, outcomes: Collection[str]) -> None:
        for outcome, routes in table.items():
            at = (*place, outcome)
            self._require(at, outcome, outcomes, "an outcome here")
            for route in routes:
                self._require(at, route.goto, self.steps, "a step")
                self._require(at, route.stop, STOP_STATES, "a stop")
                self._require(at, route.times if isinstance(route.times, str) else None, self.params, "a parameter")
                self._condition(at, name, route.condition, is_after=True)
                if sum(map(bool, (route.goto, route.again, route.stop))) > 1:
                    raise self.fault(at, "a route does two things.", "Keep one of goto, again and stop.")
                if name == GATE and route.again:
                    raise self.fault(at, "the gate is no step to run again.", "Use goto.")
                if (route.goto or route.again) and route.times is None and name != GATE:
                    raise self.fault(at, "this loop has no bound.", "Add times: 2, or another number.")
                is_forward = name in self.flow.steps and route.goto in self.flow.steps and route.goto != name
                if is_forward and not self.graph.comes_before(route.goto or "", name):
                    raise self.fault(
                        at, "goto only goes back, or to a repair.", "To leave steps out, give them an `if`."
                    )

    def _condition(self, place: Place, name: str, text: str | None, *, is_after: bool = False) -> None:
        for condition in chain.from_iterable(alternatives(text)) if text is not None else ():
            if not condition:
                raise self.fault(place, f"'{text}' is not a condition.", "Write NAME, not NAME, or NAME == VALUE.")
            if condition.name not in FACTS:
                self._value(place, name, condition.name, is_after=is_after)
            self._comparison(place, condition)

    def _comparison(self, place: Place, condition: Condition) -> None:
        """One that can never hold would leave its step out in silence. Any value is empty if it was not given."""
        if not condition.equals:
            return
        kind, what = self._kind(condition.name), f"a value that {condition.name} can have"
        if kind == "outcome":
            self._require(place, condition.equals, _outcomes(self.steps[condition.name.partition(".")[0]]), what)
        elif kind in _VALUES:
            self._require(place, condition.equals, _VALUES[kind], what)
        elif kind == "number" and not _NUMBER.fullmatch(condition.equals):
            raise self.fault(place, f"'{condition.equals}' is not {what}.", "Compare it with a number.")

    def _kind(self, value: str) -> str:
        """Empty if the file cannot tell."""
        source, _, output = value.partition(".")
        if output and source in self.steps:
            return outputs_of(self.steps[source]).get(output, "")
        is_switch = isinstance(self.flow.params.get(value), bool) and value not in self.given
        return "boolean" if is_switch or value in FACTS else ""

    def _value(self, place: Place, name: str, value: str | None, *, is_after: bool = False) -> None:
        """`is_after`: the step has run by then, so its own outputs are there too."""
        if value is None:
            return
        source, _, rest = value.partition(".")
        if not rest or source not in self.steps:
            if source not in self.params:
                known = [
                    *self.params,
                    *FACTS,
                    *(f"{each}.{key}" for each, step in self.steps.items() for key in outputs_of(step)),
                ]
                raise self.fault(place, f"'{value}' is no parameter, and no step's output.", did_you_mean(value, known))
            return
        is_open = name not in self.flow.steps or source in self.flow.repairs or (is_after and source == name)
        # In a loop, a step may read what it, or a later one, gave the time before.
        goes_back = any(route.goto for routes in self.steps[source].on.values() for route in routes)
        is_open |= goes_back and (source == name or self.graph.comes_before(name, source))
        if not is_open and not self.graph.comes_before(source, name):
            raise self.fault(place, f"{source} does not come before {name}.", f"Add it to the `after` of {name}.")
        self._require(place, rest.partition(".")[0], outputs_of(self.steps[source]), f"an output of {source}")


def _outcomes(step: Step) -> list[str]:
    return OUTCOMES[step.kind].split() + _CHECK.split() * bool(step.accept)


def outputs_of(step: Step) -> dict[str, str]:
    """Each with its kind, which is empty if the file cannot tell."""
    kinds: dict[str, str] = {}
    if step.agent:
        kinds["verdict"] = "verdict" if step.report == "review" else ""
    elif step.human:
        kinds["answer"] = "text"
    elif step.is_panel:
        kinds = {"for": "number", "against": "number", "silent": "number", "verdict": "verdict"}
    elif step.flow:
        inner = [each for flow in step.flows for each in flow.every_step().values()]
        for each in inner if step.each is None or step.combine == "best" else ():
            kinds |= {name: kind if kinds.get(name, kind) == kind else "" for name, kind in outputs_of(each).items()}
        kinds |= {"winner": "number"} if step.combine == "best" else {"results": "list"}
        kinds |= {"replay_diverged": "boolean", "same_content": "boolean"} if step.combine == "compare" else {}
        kinds |= {"ended": "ending"} if step.until_dry else {}
    return kinds | {name: kind.rstrip("?") for name, kind in step.outputs.items()} | _OF_EVERY_STEP


def given_to_children(step: Step, given: Collection[str]) -> list[str]:
    has_item = step.each is not None or step.until_dry or ITEM in given
    return [*step.inputs, *[ITEM] * bool(has_item)]
