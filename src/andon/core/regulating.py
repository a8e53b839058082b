"""A stop that no route settles may go to the flow's regulator, before it goes to a human.

The regulator only advises. What it may choose, and how often, is decided here.
"""

from typing import Any

from msgspec.structs import replace

from andon.core import events as e
from andon.core.conditions import holds
from andon.core.frames import Frame, Visit
from andon.core.results import Result
from andon.core.run import Run
from andon.core.stops import STOP_STATES, Stop
from andon.core.values import as_text

MOST_RELAUNCHES = 3
NO_AGENT_MENDS = ("launch", "unrunnable", "resources")
_LONGEST_OUTPUT = 4000


def regulate(run: Run, visit: Visit, result: Result, stop: Stop) -> e.RunEvent | None:
    """What becomes of a step's stop. None while the regulator is at work."""
    frame, regulator = visit.frame, visit.frame.flow.regulator
    if not regulator or visit.name == regulator:
        return e.Stopped(stop)
    if frame.held:
        return None if regulator in frame.orders or frame.held != visit.name else _ruling(visit, stop)
    if STOP_STATES[stop.name] != "stopped" or stop.name in NO_AGENT_MENDS or not _restarts(visit, result):
        return e.Stopped(stop)
    if not holds(run, frame, regulator, frame.flow.repairs[regulator].condition):
        return e.Stopped(stop)
    earlier = frame.rulings.get(stop.name, [])
    if len(earlier) >= MOST_RELAUNCHES:
        return _to_human(stop, "The regulator has had its three tries:", *earlier)
    if run.situation(visit, stop.name) in frame.consulted:
        return _to_human(stop, "It is the same stop again, with the content and the ticket unchanged.", *earlier)
    return e.Consulted(visit.path, _facts(visit, result, stop, earlier))


def _restarts(visit: Visit, result: Result) -> list[str]:
    """Writers that have had their turn. None comes after the step, so no code is written before its tests."""
    frame, flow = visit.frame, visit.frame.flow
    earlier = (name for name in flow.steps if name in frame.passed and name in frame.outputs)
    repairs = (route.goto for route in flow.routes(visit.name, result.outcome) if route.goto in flow.repairs)
    writers = [name for name in (*earlier, *repairs) if name and flow.step(name).may_write]
    may_retry = visit.step.is_call and (visit.step.is_writer or not result.report)
    return list(dict.fromkeys([*writers, *[visit.name] * may_retry]))


def _facts(visit: Visit, result: Result, stop: Stop, earlier: list[str]) -> dict[str, Any]:
    steps = {name: visit.frame.flow.step(name) for name in _restarts(visit, result)}
    return {
        "name": stop.name,
        "step": visit.name,
        "detail": stop.detail,
        "output": "\n".join(check.output for check in result.checks if not check.passed)[-_LONGEST_OUTPUT:],
        "findings": [str(each) for each in result.report.findings] if result.report else [],
        "restarts": {name: step.agent or "a sub-flow" for name, step in steps.items()},
        "testers": [name for name, step in steps.items() if step.is_tester],
        "earlier_decisions": earlier,
    }


def _ruling(visit: Visit, stop: Stop) -> e.RunEvent:
    frame: Frame = visit.frame
    said = frame.outputs.get(frame.flow.regulator, {})
    restart, note = as_text(said.get("restart")), as_text(said.get("note"))
    if failure := said.get("failure"):
        return _to_human(stop, f"The regulator came to no decision: {failure}")
    if restart not in frame.params["stop"]["restarts"]:
        return _to_human(stop, f"The regulator advises: {note}" * bool(note))
    return e.Ruled(visit.path, restart, note)


def _to_human(stop: Stop, *said: str) -> e.Stopped:
    return e.Stopped(replace(stop, detail="\n".join(filter(None, (stop.detail, *said)))))
