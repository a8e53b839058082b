"""Where an outcome leads, by the flow's routes."""

from andon.core import events as e
from andon.core.conditions import holds
from andon.core.evidence import current_review
from andon.core.flow import GATE, PASSING, Route
from andon.core.frames import Frame
from andon.core.results import Result
from andon.core.run import Run
from andon.core.stops import STOP_STATES, Stop
from andon.core.values import reference


def route(run: Run, frame: Frame, name: str, result: Result) -> e.Routed | e.Stopped:
    path = frame.prefix + name
    for index, each in enumerate(frame.flow.routes(name, result.outcome)):
        rule = rule_of(name, result.outcome, index, each)
        most = bound(frame, each)
        if each.goto in frame.orders and each.counts_as == each.goto:
            return e.Routed(path, goto=each.goto)
        is_open = most is None or frame.loops[rule] < most
        if is_open and holds(run, frame, name, each.condition) and _reaches(frame, name, each, result):
            if each.stop == "review" and _is_no_code_review(frame, name) and not current_review(run):
                # A `review` stop can be overruled, and this content has not come as far as its code review.
                return stop("blocked", path, result)
            if each.stop:
                return stop(each.stop, path, result)
            return e.Routed(path, rule, each.goto, each.again, each.last if frame.loops[rule] + 1 == most else None)
    if name == GATE:
        return e.Routed(path, goto=_unproved_tester(frame) if result.outcome == "revised" else None)
    if result.outcome == "too-many" and (lister := _lister(frame, name)) and not frame.loops[rule := f"relist {name}"]:
        return e.Routed(path, rule, lister)
    if result.outcome in PASSING:
        return e.Routed(path, goto=frame.flow.step(name).then)
    return stop(result.stop or (result.outcome if result.outcome in STOP_STATES else "blocked"), path, result)


def _is_no_code_review(frame: Frame, name: str) -> bool:
    return name != GATE and bool(frame.flow.step(name).subject or frame.flow.step(name).action)


def rule_of(name: str, outcome: str, index: int, each: Route) -> str:
    """The name under which a route's turns are counted."""
    if each.goto and each.counts_as == each.goto:
        return f"goto {each.goto}"
    return f"{'again' if each.again else 'goto'} {name} {each.counts_as or f'{outcome} {index}'}"


def _lister(frame: Frame, name: str) -> str | None:
    """The step that gave the list, which is asked once more and told the bound."""
    source = (reference(frame.flow.step(name).each) or "").partition(".")[0]
    return source if source in frame.flow.steps else None


def bound(frame: Frame, each: Route) -> int | None:
    """A parameter that is no number allows no turn at all."""
    times = frame.params.get(each.times) if isinstance(each.times, str) else each.times
    return None if each.times is None else int(str(times)) if str(times).isdecimal() else int(times is True)


def stop(name: str, path: str, result: Result) -> e.Stopped:
    return e.Stopped(Stop(name, result.detail, path, result.resets_at))


def _reaches(frame: Frame, name: str, each: Route, result: Result) -> bool:
    """If a writer is next anyway, or none has begun, a human's note goes to it, unless a route asks for that note."""
    if name != GATE or each.goto not in frame.flow.repairs or result.outcome != "revised" or each.condition:
        return True
    writers = {name for name, step in frame.flow.steps.items() if step.may_write and not step.commits}
    is_between_writers = writers.isdisjoint(frame.ready) and not writers.isdisjoint(frame.passed)
    return not writers or (is_between_writers and not _unproved_tester(frame))


def _unproved_tester(frame: Frame) -> str | None:
    """The one whose tests the next step is to seal. No note reaches a fixer before there are tests to hold it to."""
    steps = frame.flow.steps
    earlier = (each for name in frame.ready if steps[name].action for each in frame.graph.after[name])
    return next((name for name in earlier if steps[name].is_tester and name in frame.outputs), None)
