"""A step that runs sub-flows: which child starts next, and what their results come to."""

from typing import Any

from andon.core.events import ChildStarted, Concluded
from andon.core.frames import Frame, Visit
from andon.core.results import Finding, Report, Result
from andon.core.units import Budget, count, format_usd
from andon.core.values import ITEM, as_text, dig, resolve

_VOTES = {"approve": True, "ready": True, "refuse": False, "not-ready": False}


def is_capped(visit: Visit) -> bool:
    """Under a cap, an unknown cost counts as reached."""
    return visit.step.max_usd is not None and Budget(usd=visit.step.max_usd).is_reached(visit.usage)


def cut_off(visit: Visit) -> Concluded:
    spent, cap = format_usd(visit.usage.usd), format_usd(visit.step.max_usd)
    return Concluded(visit.path, Result("cost-capped", f"cost_capped: {visit.path} may cost {cap}; so far, {spent}."))


def is_sequence(visit: Visit) -> bool:
    """Several flows in turn. Their cap leaves out the later ones, and cuts none short."""
    return len(visit.step.flows) > 1


def is_settled(child: Frame) -> bool:
    return child.is_done or (child.stop is not None and not child.has_live)


def next_child(visit: Visit) -> ChildStarted | Concluded | None:
    """None when no child is to start: all have, or it is not their turn."""
    step, children = visit.step, visit.children
    if step.each is None:
        if children and not (children[-1].is_done and _has_another_turn(visit)):
            return None
        item = {"round": len(children) + 1, "seen": _keys(visit)} if step.until_dry else None
        return ChildStarted(visit.path, item)
    items = _items(visit)
    if items == [] and step.combine == "all":
        return Concluded(visit.path, Result("empty", f"{visit.path} was given no item.", outputs={"results": []}))
    if not isinstance(items, list) or not 0 < len(items) <= (step.most or len(items)):
        found = count(len(items), "item") if isinstance(items, list) else "no list"
        return Concluded(
            visit.path,
            Result("too-many" if items else "blocked", f"{visit.path} was given {found}, and takes 1 to {step.most}."),
        )
    is_full = step.at_once is not None and sum(not is_settled(child) for child in children) >= step.at_once
    if len(children) == len(items) or is_full or (step.in_turn and children and not children[-1].is_done):
        return None
    # A child that ran twice must be told the same both times.
    return ChildStarted(visit.path, None if step.combine == "compare" else items[len(children)])


def _items(visit: Visit) -> Any:
    each = visit.step.each
    if isinstance(each, str):
        each = resolve(visit.frame, each)
    if isinstance(each, int) and 0 < each <= (visit.step.most or each):
        return list(range(1, each + 1))
    return list(each) if isinstance(each, tuple) else each


def _keys(visit: Visit) -> list[str]:
    return [as_text(dig(child.all_outputs(), visit.step.until_dry or "") or "") for child in visit.children]


def _is_dry(visit: Visit) -> bool:
    *earlier, last = _keys(visit)
    return not last or last in earlier


def _has_another_turn(visit: Visit) -> bool:
    if visit.step.until_dry:
        return not _is_dry(visit) and len(visit.children) < (visit.step.rounds or 1)
    return len(visit.children) < len(visit.step.flows) and not is_capped(visit)


def candidates(visit: Visit) -> dict[int, Frame]:
    return {number: child for number, child in enumerate(visit.children) if child.is_done}


def needs_judge(visit: Visit) -> bool:
    return visit.step.combine == "best" and len(candidates(visit)) > 1 and "judge" not in visit.results


def combine(visit: Visit) -> Concluded:
    """Every child has settled."""
    step, children = visit.step, visit.children
    if step.is_panel:
        return Concluded(visit.path, _count_votes(visit))
    if step.combine == "best" and candidates(visit):
        return _keep_the_best(visit)
    if failed := [child for child in children if child.stop]:
        return Concluded(visit.path, _failure(visit, failed))
    outputs = children[-1].all_outputs() if step.each is None else {}
    outputs["results"] = [child.all_outputs() for child in children]
    if step.until_dry:
        ended = "dry" if _is_dry(visit) else "max_rounds"
        return _concluded(
            visit, outputs | {"ended": ended}, f"{count(len(children), 'round')}", ended.replace("_", "-")
        )
    if step.combine == "compare":
        traces = [{name: each["outcome"] for name, each in child.outputs.items()} for child in children]
        diverged = any(trace != traces[0] for trace in traces)
        same_content = len({child.lane.fingerprint for child in children}) == 1
        outputs |= {"replay_diverged": diverged, "same_content": same_content}
        return _concluded(visit, outputs, "they diverged" if diverged else "they took the same steps", kept=(0,))
    left_out = len(step.flows) - len(children)
    detail = f"{count(left_out, 'pass', 'passes')} left out at the cap" if left_out > 0 else ""
    return _concluded(visit, outputs, detail, kept=() if step.each is None else tuple(range(len(children))))


def _concluded(
    visit: Visit, outputs: dict[str, Any], detail: str, outcome: str = "done", kept: tuple[int, ...] = ()
) -> Concluded:
    outputs.pop("outcome", None)
    outputs.pop("failure", None)
    return Concluded(visit.path, Result(outcome, detail, outputs=outputs), kept)


def _failure(visit: Visit, failed: list[Frame]) -> Result:
    lines = []
    for child in failed:
        assert child.stop
        is_apart = child.lane is not visit.lane and child.lane.change != child.lane.origin
        lines.append(f"{child.stop.step}: {child.stop.detail}" + f" Its work is on {child.lane.branch}." * is_apart)
    first = failed[0]
    assert first.stop
    # Overruling a review signs the ticket's content, which a child that worked apart is not in.
    is_misleading = first.stop.name == "review" and (first.lane is not visit.lane or visit.is_forked)
    # No retry or fallback mends a broken environment, so it is not passed off as an ordinary failure.
    outcome = "unrunnable" if first.stop.name == "unrunnable" else "failed"
    return Result(outcome, "\n".join(lines), stop="blocked" if is_misleading else first.stop.name)


def _keep_the_best(visit: Visit) -> Concluded:
    finished, judge = candidates(visit), visit.step.judge
    verdict = visit.results.get("judge")
    winner = verdict.outputs.get(next(iter(judge.outputs))) if verdict and judge else next(iter(finished))
    if winner not in finished:
        detail = f"The judge chose {winner}, and the candidates are {', '.join(map(str, finished))}."
        return Concluded(visit.path, Result("misjudged", detail))
    outputs = finished[int(winner)].all_outputs() | {"winner": int(winner)}
    return _concluded(visit, outputs, f"candidate {winner:g} is kept", kept=(int(winner),))


def _count_votes(visit: Visit) -> Result:
    if changed := [child.prefix.rstrip("/") for child in visit.children if child.lane.change != child.lane.origin]:
        return Result("invalid", f"The voters did not see the same tree: {', '.join(changed)} changed it.")
    votes, findings, summaries = list[bool](), list[Finding](), list[str]()
    for child in visit.children:
        outputs, angle = child.all_outputs(), as_text(child.params.get(ITEM))
        vote = _VOTES.get(as_text(outputs.get("verdict")).lower().replace("_", "-"))
        # A voter that failed may still have found a fault, but it has vouched for nothing.
        if vote is None or (vote and child.stop):
            continue
        votes.append(vote)
        own = [finding for result in child.reports.values() if result.report for finding in result.report.findings]
        said = as_text(outputs.get("summary"))
        findings += own or ([] if vote else [Finding("major", f"{angle}: {said or 'not ready'}")])
        summaries += [f"{angle}: {said}"] * bool(said)
    tally = f"{sum(votes)} for, {votes.count(False)} against, {len(visit.children) - len(votes)} silent"
    outputs = {"for": sum(votes), "against": votes.count(False), "silent": len(visit.children) - len(votes)}
    if 2 * len(votes) <= len(visit.children):
        return Result("inconclusive", f"The panel is inconclusive: {tally}.", outputs=outputs)
    passes = all(votes) if visit.step.combine == "unanimous" else 2 * sum(votes) > len(votes)
    summary = "\n".join([f"The panel: {tally}.", *summaries])
    report = Report("done", summary, verdict="approve" if passes else "refuse", findings=tuple(findings))
    detail = tally if passes else f"The panel refuses: {tally}."
    return Result(
        "approved" if passes else "refused", detail, report=report, outputs=outputs | {"verdict": report.verdict}
    )
