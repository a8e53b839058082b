"""Whether a step's or a route's `if` holds, and the facts of a run that it may name."""

from collections.abc import Callable

from andon.core import budgets
from andon.core.change import is_empty
from andon.core.components import aim_of
from andon.core.flow import VERDICTS
from andon.core.frames import Frame
from andon.core.run import Run
from andon.core.values import Condition, alternatives, value_named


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
    "red-in-queue": lambda run, frame, name: bool(run.red_in_queue),
    "visible-ticket": lambda run, frame, name: bool(run.ticket.visible),
}


def holds(run: Run, frame: Frame, name: str, text: str | None) -> bool:
    """A condition is about a fact of the run, a parameter, or an earlier step's output."""

    def is_met(part: Condition | None) -> bool:
        if not part:
            return True
        fact = FACTS.get(part.name)
        return part.holds_for(fact(run, frame, name) if fact else value_named(frame, part.name))

    return not text or any(all(map(is_met, parts)) for parts in alternatives(text))


def steps_ahead(run: Run, frame: Frame) -> list[str]:
    """Those that have yet to read the present content, and would or might if the flow went on."""
    ahead: dict[str, None] = {}
    for name, step in frame.flow.steps.items():
        last, visit = run.latest.get(frame.prefix + name), frame.visits.get(name)
        if visit and visit.children:
            within = (child for child in visit.children if child.lane is frame.lane)
            ahead |= dict.fromkeys(path for child in within for path in steps_ahead(run, child))
        elif name not in frame.passed and not (last and last.read == frame.lane.fingerprint):
            named = (part.name for parts in alternatives(step.condition or "") for part in parts if part)
            is_undecided = any(frame.prefix + each.partition(".")[0] in ahead for each in named if "." in each)
            if is_undecided or holds(run, frame, name, step.condition):
                ahead[frame.prefix + name] = None
    return list(ahead)
