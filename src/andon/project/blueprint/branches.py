"""Joins the nodes' steps as the edges say: what each comes after, what it is given, and when it is left out."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count, product

from msgspec.structs import replace

from andon.core.flow import GATE, Route, Step
from andon.project.blueprint.shape import Node
from andon.project.blueprint.wiring import Wire, Wiring
from andon.project.files import Refuse
from andon.project.flows.rules import outputs_of

_FAILURES = {
    "agent": ("red", "no-report", "crashed", "stalled", "blocked"),
    "flow": ("red", "failed", "refused", "inconclusive", "invalid"),
    "human": ("rejected",),
}
_MOST_WAYS = 100


def unused(wanted: str, taken: Collection[str]) -> str:
    return next(name for n in count(1) if (name := wanted + f"_{n}" * (n > 1)) not in taken)


class Branches:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring, self._taken = wiring, {GATE, *wiring.nodes}
        self.names = {name: self._name(name) for name in wiring.nodes}
        """Each node's step. A blueprint allows ids that a path or a condition could not hold."""
        self.steps: dict[str, Step] = {}
        self._may_fail: defaultdict[str, list[str]] = defaultdict(list)
        """By node, its steps whose failure an edge takes on."""
        self._uncertain: set[str] = set()
        """The nodes that a run can go past without their having succeeded."""

    def inputs(self, node: Node) -> dict[str, str]:
        inputs: dict[str, str] = {}
        for wire in self._wiring.into[node.id]:
            for value in self._values(wire):
                inputs[unused("pin_" + re.sub(r"\W", "_", wire.in_pin, flags=re.A), inputs)] = value
        return inputs

    def add(self, node: Node, step: Step, gate: Step | None, refuse: Refuse) -> None:
        """`gate` is a decision that comes before the node's work."""
        wires, name = self._wiring.into[node.id], self.names[node.id]
        after, condition = tuple(dict.fromkeys(self.names[wire.source] for wire in wires)), self._when(wires, refuse)
        if wires and all(wire.is_failure for wire in wires):
            failed = " or ".join(dict.fromkeys(wire.source for wire in wires))
            step = replace(step, caution=f"ran because {failed} failed." + f" It {step.caution}" * bool(step.caution))
        if gate:
            asking = self._name(f"{name}-gate", is_own=False)
            self._put(node, asking, replace(gate, after=after, condition=condition, about={"node": node.id}))
            after, condition = (asking,), _passed(asking) if condition or self._may_fail[node.id] else None
        self._put(node, name, replace(step, after=after, condition=condition))
        if condition or self._may_fail[node.id]:
            self._uncertain.add(node.id)

    def _put(self, node: Node, name: str, step: Step) -> None:
        blocks = step.human and node.config.gate and node.config.gate.on_reject == "block"
        if self._wiring.has_fallback(node) and not blocks:
            self._may_fail[node.id].append(name)
            tries = {
                each: [route for route in step.on.get(each, ()) if not route.stop] for each in _FAILURES[step.kind]
            }
            step = replace(step, on=step.on | {each: (*routes, Route()) for each, routes in tries.items()})
        self.steps[name] = step

    def _name(self, wanted: str, *, is_own: bool = True) -> str:
        plain = re.sub(r"[^\w-]", "_", wanted)[:70]
        name = wanted if is_own and plain == wanted != GATE else unused(plain, self._taken)
        self._taken.add(name)
        return name

    def _values(self, wire: Wire) -> Iterator[str]:
        name = self.names[wire.source]
        step = self.steps[name]
        if wire.is_failure:
            yield from (f"${each}.failure" for each in self._may_fail[wire.source])
        elif step.human:
            # A decision makes nothing: what it was shown goes through.
            yield from dict.fromkeys(step.inputs.values())
        elif step.agent or step.about.get("kind") == "fanout":
            yield f"${name}.pins.{wire.out_pin}"
            yield from [f"${name}.results"] * bool(step.flow)
        else:
            yield f"${name}." + next(key for key in ("results", "pins", "summary") if key in outputs_of(step))

    def _when(self, wires: list[Wire], refuse: Refuse) -> str | None:
        """A node runs when a failure reaches it, or when each of its pins is fed by a node that succeeded."""
        feeders = defaultdict[str, list[str]](list)
        for wire in wires:
            if not wire.is_failure:
                feeders[wire.in_pin].append(wire.source)
        doubts = [dict.fromkeys(sources) for sources in feeders.values() if self._uncertain.issuperset(sources)]
        if not wires or (feeders and not doubts):
            return None
        if math.prod(map(len, doubts)) > _MOST_WAYS:
            raise refuse(f"it can be reached in over {_MOST_WAYS} ways.", "Gather its fallbacks in a node before it.")
        fed = [" && ".join(_passed(self.names[each]) for each in way) for way in product(*doubts) if way]
        ways = fed + [f"{name}.failure" for wire in wires if wire.is_failure for name in self._may_fail[wire.source]]
        # A gate that blocks never lets its failure out.
        return " || ".join(dict.fromkeys(ways)) or f"{self.names[wires[0].source]}.failure"


def _passed(name: str) -> str:
    return f"{name}.outcome && not {name}.failure"
