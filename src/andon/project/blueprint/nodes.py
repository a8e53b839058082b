"""Each kind of node, as one step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from andon.core.flow import HOST, Checkpoint, Flow, Route, Routes, Step, Tuning
from andon.core.settings import Check
from andon.project.blueprint.acceptance import duration, one_command
from andon.project.blueprint.classes import Class, class_of
from andon.project.blueprint.policy import PILOT, Policy
from andon.project.blueprint.shape import WITH_SUB_FLOW, Node, Pin
from andon.project.files import Fault, Place

ROLE = "worker"
_HOST_TURNS = 5
_CLIMBS_ON = ("red", "crashed", "stalled")
_STOPS = {"red": (Route(stop="checks"),), "crashed": (Route(stop="no-report"),)}
_REFS = {
    "pattern": "Follow the pattern {}.",
    "artifact": "The artifact for this step is {}.",
    "extension-node": "Your tool boundary is {}: use no other outside framework.",
}
_JUDGE = (
    "Several candidates did this, each from its own angle: {}\n\nJudge their diffs; what a candidate says of itself is "
    "only a claim. Give the number of the best as `judge_winner`, and say in `summary` what set it apart."
)


class Duty(NamedTuple):
    """What a parent asks of its sub-flow. The outputs are the last node's to give."""

    told: str = ""
    outputs: tuple[tuple[str, str], ...] = ()
    asked: str = ""
    only_reads: bool = False


_DUTIES = {
    "fanout": Duty("Other runs take the other items: do only the `item` among your inputs."),
    "judge": Duty("You are one of several candidates. Work from the angle that is the `item` among your inputs."),
    "verify-panel": Duty(
        "You are one of several verifiers. Try to refute the work from the angle that is the `item` among your inputs.",
        (("verdict", "text?"),),
        "Give `verdict` as READY or NOT-READY, and your evidence in `summary`.",
        only_reads=True,
    ),
    "loop-until-dry": Duty(
        "This is one round of several. The `item` among your inputs lists what earlier rounds found.",
        (("novelty_key", "text"),),
        "Give as `novelty_key` a short, stable name for what this round found, or an empty one if nothing is new.",
    ),
}


def _then_stop(table: Routes) -> Routes:
    """When its tries are used up, a node stops under the same name as one that had none."""
    return {outcome: routes + _STOPS.get(outcome, ()) for outcome, routes in table.items()}


@dataclass(frozen=True)
class NodeSteps:
    node: Node
    name: str
    pins: list[Pin]
    """Those that its result owes."""
    checks: tuple[Check, ...]
    inputs: dict[str, str]
    duty: Duty
    policy: Policy
    sub_flow: Callable[[Place, str, Duty], Flow]
    fault: Fault
    """Both take a place within the node."""

    def decision(self) -> Step:
        given = self.node.config.checkpoint
        plan = one_command(given.plan, partial(self.fault, ("config",))) if given and given.plan else None
        terms = Checkpoint(given.max_amendments, plan) if given else Checkpoint()
        question = "\n".join([self.node.instruction, *self._prose()])
        checks = self.checks if self.node.is_decision else ()
        return Step(human=question, checkpoint=terms, inputs=self.inputs, accept=checks, about=self._about())

    def work(self) -> Step:
        if self.node.kind not in (*WITH_SUB_FLOW, "budget"):
            return self._plain()
        # Made even for a host, who launches none of it, so that every executor refuses the same files.
        step = self._parent()
        return self._plain() if self.policy.is_hosted else step

    def _plain(self, asked: str = "", **outputs: str) -> Step:
        node, duty, found = self.node, self.duty, class_of(self.node)
        is_hosts = found.level == "V2" or self.policy.is_hosted
        tiers = () if is_hosts else self.policy.tiers[found.level == "V1" :]
        if not (is_hosts or tiers):
            raise self.fault((), f"it is V1, which starts at mid, since {found.reason}.", "Raise the highest tier.")
        prose, own_limit = self._prose(), node.config.resilience.timeout_ms
        ref = _REFS.get(node.kind, f"This is a {node.kind} node: {{}}.").format(node.ref) * bool(node.ref and not asked)
        criteria = "\n".join(["It is accepted when:", *prose]) * bool(prose)
        return Step(
            agent=HOST if is_hosts else ROLE,
            prompt="\n\n".join(filter(None, (node.instruction, ref, duty.told, criteria, asked, duty.asked))),
            inputs=self.inputs,
            outputs={"pins": "object" if self.pins else "object?", **dict(duty.outputs), **outputs},
            matches={f"pins.{pin.id}.contract": pin.contract for pin in self.pins},
            accept=self.checks,
            writes=() if duty.only_reads else ("*",),
            model=tiers[0] if tiers else "mid",
            timeout=self.policy.timeout or (duration(own_limit / 1000) if own_limit else None),
            max_usd=None if is_hosts else self.policy.limits.max_usd,
            on=_then_stop(self._cascade(tiers) if tiers else {"red": (Route(self.name, times=_HOST_TURNS),)}),
            caution=None if found.level == "V0" else f"needs a human review, since {found.reason}.",
            about=self._about(found),
        )

    def _cascade(self, tiers: tuple[str, ...]) -> Routes:
        """However an attempt fails, the next is on the next tier. Retries follow, on the last."""
        routes = [Route(self.name, times=1, last=Tuning(tier), counts_as=tier) for tier in tiers[1:]]
        if retry := self.node.config.resilience.retry:
            routes += [
                Route(self.name, times=1, last=Tuning(tiers[-1]), counts_as=f"retry-{n}") for n in range(retry.max)
            ]
        # Asking again for a report that does not fit costs less than a fresh call.
        return dict.fromkeys(_CLIMBS_ON if routes else (), tuple(routes)) | {
            "no-report": (Route(again=True, times=1), *routes)
        }

    def _parent(self) -> Step:
        node, config, limits = self.node, self.node.config, self.policy.limits
        retries = (Route(again=True, times=config.resilience.retry.max),) if config.resilience.retry else ()
        step = Step(inputs=self.inputs, accept=self.checks, max_usd=limits.max_usd, about=self._about())
        if prose := [each for each in node.acceptance if isinstance(each, str)]:
            step = replace(step, caution=f"needs a human review, since nothing executes '{prose[0]}'.")
        step = replace(step, on=_then_stop(dict.fromkeys(("failed", "red"), retries)) if retries else {})
        if node.kind == "budget" and (budget := config.budget):
            at = ("config", "budget", "passes")
            passes = tuple(self.sub_flow((*at, n), ref, self._childs_duty()) for n, ref in enumerate(budget.passes))
            return replace(step, flow=passes, max_usd=min(budget.max_cost_usd, limits.max_usd or budget.max_cost_usd))
        step = replace(step, flow=(self.sub_flow(("ref",), node.ref, self._childs_duty()),))
        if node.kind == "loop-until-dry" and config.loop_until_dry:
            return replace(step, until_dry="novelty_key", rounds=config.loop_until_dry.max_rounds)
        if node.kind == "composite":
            return step
        step = replace(step, at_once=limits.at_once)
        if node.kind == "verify-panel" and (panel := config.verify_panel):
            return replace(step, each=panel.angles, combine="majority" if panel.rigour == "V1" else "unanimous")
        if node.kind == "judge" and config.judge:
            judge = Step(agent=ROLE, prompt=_JUDGE.format(node.instruction), outputs={"judge_winner": "number"})
            judge = replace(judge, model=self.policy.tiers[:2][-1], timeout=self.policy.timeout)
            caution = "needs a human review, since a model chose among its candidates."
            return replace(step, each=config.judge.angles, combine="best", judge=judge, caution=caution)
        return replace(step, each=2, combine="compare") if node.kind == "replay-diff" else self._fan_out(step)

    def _fan_out(self, step: Step) -> Step:
        """Both halves lie within one step, so that its cap covers them together."""
        if not (most := self.policy.limits.most):
            remedy = f"Set `limits: {{most: 10}}` in andon.yaml, or `max_fanout_n` in {PILOT}."
            raise self.fault((), "the project sets no limit on a fanout's items.", remedy)
        inputs = {name: f"${name}" for name in self.inputs}
        asked = f"List as `fanout_items` the 1 to {most} pieces of work, each of which then gets a run of its own."
        lister = replace(self._plain(asked, fanout_items="list"), inputs=inputs, max_usd=None)
        each = Step(flow=step.flow, each=f"${self.name}.fanout_items", most=most, at_once=step.at_once, inputs=inputs)
        routes = dict.fromkeys(("empty", "too-many"), (Route(stop="blocked"),)) | step.on
        halves = Flow({self.name: lister, "items" if self.name == "each" else "each": replace(each, on=routes)})
        return Step(flow=(halves,), inputs=self.inputs, max_usd=step.max_usd, about=lister.about)

    def _childs_duty(self) -> Duty:
        """A node that is its flow's last hands on what is asked of it, unless it asks something itself."""
        inherited, own = self.duty, _DUTIES.get(self.node.kind, Duty())
        last = own if own.outputs or self.node.kind == "fanout" else inherited
        return Duty(own.told or inherited.told, last.outputs, last.asked, own.only_reads or inherited.only_reads)

    def _prose(self) -> list[str]:
        return [f"- {each}" for each in self.node.acceptance if isinstance(each, str)]

    def _about(self, found: Class | None = None) -> dict[str, str]:
        about = {"node": self.node.id * (self.name != self.node.id), "kind": self.node.kind, "ref": self.node.ref}
        if found:
            about |= {
                "class": found.level,
                "reason": found.reason,
                "acceptance": "executed" if self.checks else "judged",
            }
        return {key: text for key, text in about.items() if text}
