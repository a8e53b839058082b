"""Translates a blueprint, with those that it refers to, into one flow."""

import json
from collections.abc import Collection, Mapping
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.flow import Flow
from andon.core.settings import Check, Param
from andon.core.values import ITEM
from andon.project.blueprint.acceptance import check_of
from andon.project.blueprint.branches import Branches
from andon.project.blueprint.classes import class_of
from andon.project.blueprint.nodes import Duty, NodeSteps
from andon.project.blueprint.policy import PILOT, read_policy
from andon.project.blueprint.rules import check_node, check_suite, unenforced
from andon.project.blueprint.shape import Blueprint, Node, read_blueprint
from andon.project.blueprint.source import Source
from andon.project.blueprint.wiring import Wiring
from andon.project.documents import did_you_mean
from andon.project.files import Fault, Place, shown, within
from andon.project.flows.expansion import Expansion
from andon.project.flows.paths import BLUEPRINT, blueprint_files, first_there, is_blueprint
from andon.project.needs import Needs

MOST_LEVELS = 3


def translate(path: Path, needs: Needs, params: Mapping[str, Param], given: Collection[str]) -> tuple[Flow, Fault]:
    """`given` are the names that a parent step passes in. The fault takes a place in the flow, and names its node."""
    translator = _Translator(needs, params)
    flow = translator.flow((path,), given, Duty())
    source, blueprint, wiring = translator.read(path)
    about: dict[str, str | None] = {
        "kitMin": blueprint.kit_min,
        "kitMax": blueprint.kit_max,
        "needs": ", ".join(sorted(translator.needed)),
    }
    for kind, remarks in translator.remarks.items():
        about.update((f"{kind}-{number}", text) for number, text in enumerate(remarks, 1))

    def fault(place: Place, cause: str, remedy: str) -> UsageError:
        step = flow.steps.get(str(place[1])) if len(place) > 1 else None
        return source.fault(wiring.places[step.about.get("node", str(place[1]))] if step else (), cause, remedy)

    said = flow.about | {key: text for key, text in about.items() if text}
    frozen = json.dumps(source.data, ensure_ascii=False, separators=(",", ":"))
    return replace(flow, about=said, blueprint=frozen, params={"max_tier": "", "timeout": ""}), fault


class _Translator:
    def __init__(self, needs: Needs, params: Mapping[str, Param]) -> None:
        self._needs, self._root, self._policy = needs, needs.root, read_policy(needs, params)
        self._size, self.read, self._found = Expansion(), cache(self._read), cache(self._find)
        self.needed: set[str] = set()
        ignored = dict.fromkeys(f"{PILOT}: {key} is not enforced." for key in self._policy.ignored)
        self.remarks: dict[str, dict[str, None]] = {"warning": ignored, "hint": {}}

    def flow(self, chain: tuple[Path, ...], given: Collection[str], duty: Duty) -> Flow:
        source, blueprint, wiring = self.read(chain[-1])
        self._size.add(len(wiring.nodes), len(source.text), self.read(chain[0])[0].fault)
        branches, last = Branches(wiring), _last_worker(wiring)
        for node in wiring.order:
            fault = within(source.fault, *wiring.places[node.id])
            is_entry = not wiring.into[node.id]
            inputs = {name: f"${name}" for name in given if name != ITEM} if is_entry else branches.inputs(node)
            steps = NodeSteps(
                node,
                branches.names[node.id],
                wiring.owed_pins(node),
                self._checks(node, source.name, fault),
                inputs,
                duty if node is last else duty._replace(outputs=(), asked=""),
                self._policy,
                partial(self._sub_flow, chain, inputs, fault),
                fault,
            )
            step = steps.decision() if node.is_decision else steps.work()
            gate = steps.decision() if node.has_human_gate and not node.is_decision else None
            branches.add(node, step, gate, partial(fault, ()))
        description, version = blueprint.description or blueprint.name or "", blueprint.version or ""
        return Flow(branches.steps, blueprint.id, description, version, about={"file": source.name})

    def _read(self, path: Path) -> tuple[Source, Blueprint, Wiring]:
        source = Source(path, shown(path, self._root))
        blueprint = read_blueprint(source)
        wiring, warnings = Wiring(blueprint, source), []
        check_suite(blueprint.evals, within(source.fault, "evals"))
        for node, written in zip(blueprint.nodes, source.data["nodes"], strict=True):
            check_node(node, self._root, within(source.fault, *wiring.places[node.id]))
            warnings += [f"node {node.id}: {setting} is not enforced." for setting in unenforced(node, written)]
            if not node.is_decision and (found := class_of(node)).is_only_claimed:
                warnings.append(f"node {node.id}: {found.reason}, so it counts as V1. Add a `run` entry.")
        escalations = (edge for edge in blueprint.edges if edge.channel == "escalation")
        warnings += [f"the escalation from {edge.source} is followed as a failure edge." for edge in escalations]
        warnings += ["boundaries are not enforced."] * bool(source.data.get("boundaries"))
        self.remarks["warning"] |= dict.fromkeys(f"{source.name}: {warning}" for warning in warnings)
        return source, blueprint, wiring

    def _checks(self, node: Node, file: str, fault: Fault) -> tuple[Check, ...]:
        checks = []
        for number, entry in enumerate(node.acceptance):
            if isinstance(entry, str):
                continue
            checks.append(check_of(entry, self._needs, partial(fault, ("acceptance", number))))
            if entry.run_need:
                self.needed.add(entry.run_need.strip())
            elif entry.run and (need := self._needs.named_by(checks[-1])):
                hint = f'{file}: node {node.id}: {{"run_need": "{need}"}} would run the same in any project.'
                self.remarks["hint"][hint] = None
        return tuple(checks)

    def _sub_flow(
        self, chain: tuple[Path, ...], given: Collection[str], fault: Fault, place: Place, ref: str, duty: Duty
    ) -> Flow:
        if ref.startswith("use-case:"):
            raise fault(place, f"'{ref}' is a catalogue's entry, with nothing to run.", f"Name a {BLUEPRINT} file.")
        known, path = self._found(ref, chain[-1])
        if not path:
            remedy = f"Give the path of a {BLUEPRINT} file, from this one's folder or the project's root."
            raise fault(place, f"there is no blueprint '{ref}'.", did_you_mean(ref, known) if known else remedy)
        if path in chain:
            raise fault(place, f"a cycle: '{ref}' contains itself.", "To repeat work, use a `loop-until-dry` node.")
        if len(chain) >= MOST_LEVELS:
            raise fault(place, f"blueprints are nested over {MOST_LEVELS} levels deep.", "Flatten them.")
        key = (path, tuple(given), duty, len(chain))
        return self._size.once(key, lambda: self.flow((*chain, path), given, duty), self.read(chain[0])[0].fault)

    def _find(self, ref: str, parent: Path) -> tuple[dict[str, Path], Path | None]:
        known = blueprint_files(self._root)
        places = (parent.parent / ref, self._root / ref) if is_blueprint(Path(ref)) else (known.get(ref),)
        return known, first_there(*places)


def _last_worker(wiring: Wiring) -> Node | None:
    """The one that answers for the blueprint, in a run where nothing fails."""
    reached: dict[str, Node] = {}
    for node in wiring.order:
        wires = wiring.into[node.id]
        if not wires or any(wire.source in reached and not wire.is_failure for wire in wires):
            reached[node.id] = node
    return next((node for node in reversed(reached.values()) if not node.is_decision), None)
