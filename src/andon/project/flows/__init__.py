"""Reads a flow in the form that a run freezes, and gives its other forms: as it was written, and for a host."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.flow import GATE_CHECK, GATE_FIX, HOST, Flow, Route, Step
from andon.core.graph import Graph
from andon.core.settings import Check, Param, Settings
from andon.core.values import OUTPUT
from andon.project.documents import did_you_mean
from andon.project.files import shown
from andon.project.flows.loading import Loader, own_stops, plain_brief
from andon.project.flows.paths import BUILTIN, flow_files, read_brief, real
from andon.project.flows.rules import GATE_OUTCOMES
from andon.project.needs import Needs

__all__ = ["BUILTIN", "as_written", "flow_files", "hosted", "read_brief", "read_flow", "read_flow_and_files"]


def read_flow(root: Path, name: str, params: Mapping[str, Param] = {}, settings: Settings | None = None) -> Flow:
    """`name` is a flow's name, or the path of its file. `settings` stand in for the project's andon.yaml."""
    return read_flow_and_files(root, name, params, settings)[0]


def read_flow_and_files(
    root: Path, name: str, params: Mapping[str, Param], settings: Settings | None
) -> tuple[Flow, tuple[str, ...]]:
    """With the project's files that it was read from."""
    known = flow_files(root)
    if name not in known and (os.path.isdir(name) or not os.path.lexists(name)):
        raise UsageError(f"There is no flow '{name}'.", did_you_mean(name, known))
    path, loader = real(known.get(name, Path(name))), Loader(Needs(root, settings), params)
    flow = loader.file(path, (), ())
    if real(known.get(flow.name, path)) != path:
        # A grant names a flow, and must not cover any file that borrows the name.
        flow = replace(flow, name=shown(path, root))
    files = tuple(str(file.relative_to(root)) for file in sorted(loader.files) if file.is_relative_to(root))
    return _with_gate(root, flow), files


def hosted(flow: Flow) -> Flow:
    """For a host that does each step itself. A sub-flow becomes one step, whose result the host hands in."""

    def own(name: str, step: Step) -> Step:
        if step.agent:
            return replace(step, agent=HOST)
        if not step.flow:
            return step
        names = ", ".join(each.name or "its steps" for each in step.flows)
        outputs = {
            key: kind.rstrip("?") + "?"
            for each in step.flows
            for _, s in each.walk()
            for key, kind in s.outputs.items()
        }
        prompt = "\n".join(
            [f"Do the work of the flow {names}.", *(f"{key}: {text}" for key, text in step.about.items())]
        )
        kept = {key: getattr(step, key) for key in ("after", "condition", "inputs", "accept", "then", "about")}
        cautions = (each.caution for each in (step, *(s for child in step.flows for _, s in child.walk())))
        said = " ".join(dict.fromkeys(filter(None, cautions)))
        caution = OUTPUT.sub(lambda at: f"${name}.{at[2]}" if at[2] in outputs else at[0], said) or None
        return Step(agent=HOST, prompt=prompt, outputs=outputs, on={"no-change": (Route(),)}, caution=caution, **kept)

    steps, repairs = ({name: own(name, step) for name, step in each.items()} for each in (flow.steps, flow.repairs))
    return replace(flow, steps=steps, repairs=repairs)


def as_written(root: Path, flow: Flow) -> Flow:
    """Takes out what loading wrote in, so that loading the result gives the same flow. Sub-flows stay in place."""

    def own(step: Step) -> Step:
        prompt = step.prompt
        if step.agent and not step.brief and prompt == read_brief(root, step.agent):
            prompt = ""
        elif step.agent:
            prompt = prompt.removeprefix(read_brief(root, step.brief or plain_brief(step))).lstrip("\n")
        flows = tuple(as_written(root, each) for each in step.flows)
        return replace(step, prompt=prompt, flow=flows, judge=step.judge and own(step.judge))

    added = _with_gate(root, replace(flow, gate={})).gate if GATE_FIX in flow.repairs else {}
    return replace(
        flow,
        steps={name: own(step) for name, step in flow.steps.items()},
        repairs={name: own(step) for name, step in flow.repairs.items() if name not in (GATE_FIX, GATE_CHECK)},
        gate={outcome: routes for outcome, routes in flow.gate.items() if routes != added.get(outcome)},
        stops=own_stops(flow),
        blueprint="",
    )


def _closing_writers(flow: Flow) -> list[Step]:
    graph = Graph(flow)
    closing = {*graph.closing_readers()}
    return [step for name, step in flow.steps.items() if step.may_write and closing.issuperset(graph.next[name])]


def _closing_acceptance(flow: Flow) -> Iterator[str | Check]:
    """What the last writers' work was accepted on, where it takes no value of theirs."""
    for step in _closing_writers(flow):
        inner = (check for child in step.flows[-1:] for check in _closing_acceptance(child))
        yield from (each for each in (*step.accept, *inner) if isinstance(each, str) or "ANDON_" not in each.run)


def _recheck(flow: Flow, readers: list[str]) -> Step:
    """What the queue runs on a change, and the closing steps would not."""
    last = next(reversed(_closing_writers(flow)), Step())
    projects = () if any("all" in flow.steps[name].check for name in readers) else ("all",)
    checks = tuple(dict.fromkeys((*projects, *_closing_acceptance(flow), *last.accept)))
    return Step(check=checks, inputs=last.inputs, on={"red": (Route(GATE_FIX, times=2), Route(stop="checks"))})


def _with_gate(root: Path, flow: Flow) -> Flow:
    """Any flow's change can be revised, meet a conflict or be red in the queue.

    A fixer sees to it, and the closing steps read it anew.
    """
    if all(outcome in flow.gate for outcome in GATE_OUTCOMES):
        return flow
    readers = Graph(flow).closing_readers()
    back_to = next(iter(readers), None)
    fix = Step(agent="fixer", prompt=read_brief(root, "fixer"), then=back_to)
    if accept := tuple(dict.fromkeys(_closing_acceptance(flow))):
        fix = replace(fix, accept=accept, on={"red": (Route(GATE_FIX, times=1), Route(stop="checks"))})
    repairs = {GATE_FIX: fix}
    to_recheck: tuple[Route, ...] = ()
    if (recheck := _recheck(flow, readers)).check:
        to_recheck = (Route(GATE_CHECK, condition="red-in-queue"),)
        repairs = {
            GATE_FIX: replace(fix, on={**fix.on, "done": to_recheck}),
            GATE_CHECK: replace(recheck, then=back_to),
        }
    gate = {"revised": (Route(GATE_FIX),), "conflict": (Route(GATE_FIX),), "moved": (*to_recheck, Route(back_to))}
    return replace(flow, repairs={**flow.repairs, **repairs}, gate=gate | flow.gate)
