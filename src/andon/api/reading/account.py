"""What a flow did that its diff does not show, for the signer."""

from collections.abc import Iterator

from andon.core.evidence import is_in_the_change
from andon.core.frames import Attempt
from andon.core.results import MAIN, Address, Result
from andon.core.run import Run
from andon.core.text import listed, one_line
from andon.core.values import ITEM, as_text

_MOST, _LONGEST_ITEM = 10, 60


def label(attempt: Attempt) -> str:
    """Its step, with the item that it works on."""
    parent = attempt.visit.frame.parent
    item = as_text(attempt.inputs.get(ITEM)) if parent and not parent.step.until_dry else ""
    item = attempt.component or item
    return attempt.address.path + f" ({one_line(item, _LONGEST_ITEM)})" * bool(item)


def account(run: Run) -> Iterator[str]:
    for attempt in run.attempts:
        if attempt.result and is_in_the_change(attempt) and (said := _told(run, attempt, attempt.result)):
            yield f"{label(attempt)}: {said}"
    if left_out := list(_left_out(run)):
        yield f"Left out by their conditions: {_some(left_out)}."


def _told(run: Run, attempt: Attempt, result: Result) -> str:
    step, phase = attempt.visit.step, attempt.address.phase
    is_latest = run.latest[attempt.address.key] is attempt
    if phase.endswith("resolve") and result.outcome == "done":
        conflicts = _last(run, attempt, phase.removesuffix("-resolve")).conflicts
        return f"a fixer settled a conflict in {_some([path for each in conflicts.values() for path in each])}."
    if phase != MAIN:
        return ""
    if step.checkpoint:
        return _decision(run, attempt, result)
    if not (step.flow and is_latest) or result.report or not result.detail:
        return ""
    if step.combine == "best" and result.outcome == "done":
        return _choice(run, attempt, result)
    if step.combine == "compare" and result.outcome == "done":
        content = "the same" if result.outputs["same_content"] else "different"
        return f"it was replayed; {result.detail}, and made {content} content. The first is kept."
    if step.until_dry and "ended" in result.outputs:
        return f"{result.detail}, {'until nothing was new' if result.outcome == 'dry' else 'which is its bound'}."
    # A stop that came up from within is told in full under its own heading.
    return "" if run.stop and run.stop.detail == result.detail else result.detail


def _decision(run: Run, attempt: Attempt, result: Result) -> str:
    if result.outcome == "drifted":
        return "an approval was refused, since what it authorises had changed."
    said = (
        f"{'approved' if result.outcome == 'accepted' else result.outcome}{f': {result.detail}' * bool(result.detail)}"
    )
    is_standing = result.outcome == "accepted" and run.latest[attempt.address.key] is attempt
    lines = _last(run, attempt, "replan").outputs.get("lines") if is_standing else None
    return f"{said}\nIt authorised: {_some(lines)}" if lines else said


def _choice(run: Run, attempt: Attempt, result: Result) -> str:
    items = (as_text(frame.params.get(ITEM)) for frame in run.frames.values() if frame.parent is attempt.visit)
    candidates = _some([f"{number} ({item})" for number, item in enumerate(items)])
    judged = _last(run, attempt, "judge").report
    return f"{result.detail}, of {candidates}.\n" + (f"The judge: {judged.summary}" if judged else "No other finished.")


def _last(run: Run, attempt: Attempt, phase: str) -> Result:
    """Of the same visit to the step. An empty result if there is none."""
    found = run.latest.get(Address(attempt.address.path, 0, phase).key)
    return found.result if found and found.result and found.visit is attempt.visit else Result("")


def _left_out(run: Run) -> Iterator[str]:
    for frame in run.frames.values():
        if not (
            frame.is_discarded or (frame.parent and any(each.frame.is_discarded for each in frame.parent.lineage()))
        ):
            skipped = frame.passed - frame.outputs.keys()
            yield from (frame.prefix + name for name in frame.flow.steps if name in skipped)


def _some(names: list[str]) -> str:
    return ", ".join(listed(names, _MOST))
