"""Where an outcome leads, by the flow's routes and the conditions on them."""

from collections.abc import Callable

from andon.core import budgets
from andon.core import events as e
from andon.core.change import is_empty
from andon.core.components import aim_of
from andon.core.evidence import current_review
from andon.core.flow import GATE, PASSING, VERDICTS, Route, Step
from andon.core.frames import Frame
from andon.core.results import Result
from andon.core.run import Run
from andon.core.stops import STOP_STATES, Stop
from andon.core.values import Condition, alternatives, look_up, reference


def route(run: Run, frame: Frame, name: str, result: Result) -> e.Routed | e.Stopped:
    path = frame.prefix + name
    for index, each in enumerate(frame.flow.routes(name, result.outcome)):
        rule = rule_of(name, result.outcome, index, each)
        most = bound(frame, each)
        if each.goto in frame.orders and each.counts_as == each.goto:
            return e.Routed(path, goto=each.goto)
        is_open = most is None or frame.loops[rule] < most
        if is_open and holds(run, frame, name, each.condition) and _reaches(frame, name, each, result):
            if (
                each.stop == "review"
                and name != GATE
                and _is_no_code_review(frame.flow.step(name))
                and not current_review(run)
            ):
                # A `review` stop can be overruled, and this content has not come as far as its code review.
                return stop("blocked", path, result)
            if each.stop:
                return stop(each.stop, path, result)
            return e.Routed(path, rule, each.goto, each.again, each.last if frame.loops[rule] + 1 == most else None)
    if name == GATE:
        return e.Routed(path)
    if result.outcome == "too-many" and (lister := _lister(frame, name)) and not frame.loops[rule := f"relist {name}"]:
        return e.Routed(path, rule, lister)
    if result.outcome in PASSING:
        return e.Routed(path, goto=frame.flow.step(name).then)
    return stop(result.stop or (result.outcome if result.outcome in STOP_STATES else "blocked"), path, result)


def _is_no_code_review(step: Step) -> bool:
    return bool(step.subject or step.action)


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
    return not writers or (writers.isdisjoint(frame.ready) and not writers.isdisjoint(frame.passed))


def _one_finding_left(run: Run, frame: Frame, name: str) -> bool:
    verdicts = (each.result for each in run.attempts if each.address.path == frame.prefix + name)
    counts = [each.report.serious_findings for each in verdicts if each and each.report and each.outcome in VERDICTS]
    return len(counts) > 1 and counts[-2] > counts[-1] == 1


def _is_light(run: Run, frame: Frame, name: str) -> bool:
    return run.ticket.estimate is not None and run.ticket.estimate <= 0.25 and bool(frame.params.get("light"))


def _worth_polishing(run: Run, frame: Frame, name: str) -> bool:
    wanted = frame.params.get("polish") or (run.ticket.estimate or 0) > 0.25
    return bool(wanted) and not budgets.shortfall(run, reserve=True)


def _human_asked(run: Run, frame: Frame, name: str) -> bool:
    return name in frame.orders and any(cause.outcome == "revised" for cause in frame.orders[name].causes)


def _names_a_component(run: Run, frame: Frame, name: str) -> bool:
    return bool(run.sent_back and aim_of(run.sent_back.detail)) and not is_empty(run.change)


FACTS: dict[str, Callable[[Run, Frame, str], bool]] = {
    "one-finding-left": _one_finding_left,
    "note-names-a-component": _names_a_component,
    "light-ticket": _is_light,
    "worth-polishing": _worth_polishing,
    "human-asked": _human_asked,
}


def holds(run: Run, frame: Frame, name: str, text: str | None) -> bool:
    """A condition is about a fact of the run, a parameter, or an earlier step's output."""

    def is_met(part: Condition | None) -> bool:
        if not part:
            return True
        fact = FACTS.get(part.name)
        return part.holds_for(fact(run, frame, name) if fact else look_up(frame, part.name))

    return not text or any(all(map(is_met, parts)) for parts in alternatives(text))
