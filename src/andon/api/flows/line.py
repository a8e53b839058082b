"""A run's flow as a line of stations, from its first step to the base: where it stands, and how it has looped."""

from collections import defaultdict

from msgspec import Struct

from andon.api.flows.status import steps
from andon.core.conditions import holds
from andon.core.flow import GATE, PASSING
from andon.core.frames import Frame
from andon.core.results import MAIN
from andon.core.routing import bound, rule_of
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stops import ENDED, STOP_STATES
from andon.core.text import one_line
from andon.core.values import ITEM, as_text

_LONGEST_ITEM = 60


class Loop(Struct):
    goto: str
    taken: int
    most: int | None


class Station(Struct):
    name: str
    state: str
    """`done`, `left out`, `to do`, `failed`, `running`, or the state of the run that is held there."""
    who: str = ""
    is_gate: bool = False
    loops: list[Loop] = []


class Line(Struct):
    title: str
    """Of a sub-flow: its path, and the item that it works on. Empty for the run's own."""
    columns: list[list[Station]]
    """Steps that may run side by side share a column."""


def lines(run: Run, standing: Standing) -> list[Line]:
    """The run's own flow, then each sub-flow that it is in now."""
    statuses = {each.step: each for each in steps(run)}
    held_at = "" if not standing.stop or run.state in ENDED else standing.stop.step or standing.step

    def station(frame: Frame, name: str) -> Station:
        path, step = frame.prefix + name, frame.flow.step(name)
        status, visit = statuses.get(path), frame.visits.get(name)
        if path == held_at or (held_at.startswith((f"{path}/", f"{path}["))):
            state: str = standing.state
        elif frame.stop and frame.stop.step == path:
            state = STOP_STATES[frame.stop.name]
        elif visit and visit.live:
            state = standing.state
        elif visit and MAIN in visit.results and not visit.failed_phase:
            state = "done"
        elif status and status.state in ("done", "left out") and name not in _to_repeat(frame):
            state = status.state
        else:
            has_failed = status and status.verdict and status.verdict not in PASSING
            state = "failed" if has_failed else "to do"
        return Station(name, state, step.agent or "", bool(step.human), _loops(run, frame, name))

    def line(frame: Frame) -> Line:
        depth, columns = dict[str, int](), defaultdict[int, list[Station]](list)
        for name, after in frame.flow.dependencies():
            depth[name] = max((depth[each] + 2 for each in after), default=0)
            if (drawn := station(frame, name)).state != "left out":
                columns[depth[name]].append(drawn)
        # A repair is drawn only while it is due, just before the step from which the flow goes on.
        for name in frame.repairs_due:
            then = frame.flow.repairs[name].then or next(iter(frame.ready), "")
            columns[depth.get(then, 2 * len(depth)) - 1].append(station(frame, name))
        item = one_line(as_text(frame.params.get(ITEM)), _LONGEST_ITEM) if frame.parent else ""
        return Line(f"{frame.prefix.rstrip('/')} {item}".strip(), [columns[each] for each in sorted(columns)])

    def within(frame: Frame) -> list[Line]:
        children = (child for visit in frame.visits.values() for child in visit.children)
        return [line(frame), *(each for child in children for each in within(child))]

    own, *others = within(run.root)
    own.columns += [[each] for each in _gate(run, standing, held_at == GATE)]
    return [own, *others]


def _to_repeat(frame: Frame) -> set[str]:
    thens = (frame.flow.repairs[name].then for name in frame.repairs_due)
    return {name for then in thens if then in frame.flow.steps for name in frame.graph.onward_from(then)}


def _loops(run: Run, frame: Frame, name: str) -> list[Loop]:
    """Several routes may count as one, even those of other steps."""
    loops = dict[str, Loop]()
    for outcome in dict.fromkeys(
        each.outcome or "" for each in run.attempts if each.address.path == frame.prefix + name
    ):
        for index, route in enumerate(frame.flow.routes(name, outcome)):
            taken = frame.loops[rule := rule_of(name, outcome, index, route)]
            if taken and not route.stop and (rule not in loops or holds(run, frame, name, route.condition)):
                loops[rule] = Loop(route.goto or name, taken, bound(frame, route))
    return list(loops.values())


def _gate(run: Run, standing: Standing, is_held: bool) -> list[Station]:
    sign, land = "to do", "to do"
    if standing.state == "done":
        sign = land = "left out"
    elif run.merged or run.signature:
        sign, land = "done", "done" if run.merged else "signed"
    elif run.rejection:
        sign = "failed"
    elif standing.awaits_signature:
        sign = "waiting"
    elif is_held:
        land = standing.state
    return [Station("sign", sign, is_gate=True), Station("land", land, is_gate=True)]
