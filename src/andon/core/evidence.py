"""What is known about a run's present content, as opposed to any that it had before."""

from andon.core.conditions import steps_ahead
from andon.core.flow import GATE_CHECK
from andon.core.frames import Attempt, Lane
from andon.core.results import Capture, CheckResult, Report
from andon.core.run import Run
from andon.core.seal import SEALED
from andon.core.settings import Frozen
from andon.core.text import listed
from andon.core.units import count
from andon.core.values import filled_in


class Caution(Frozen, frozen=True):
    """A guarantee that does not hold for this change. The signer sees it, and no grant covers it."""

    kind: str
    text: str


def is_in_the_change(attempt: Attempt) -> bool:
    return not any(visit.frame.is_discarded for visit in attempt.visit.lineage())


def current_checks(run: Run, lane: Lane | None = None) -> tuple[CheckResult, ...]:
    content = (lane or run.root.lane).fingerprint
    results = (each.result for each in run.attempts if each.read == content and each.result and is_in_the_change(each))
    return tuple({check.name: check for result in results for check in result.checks}.values())


def sealed_tests_pass(run: Run) -> bool:
    """Each was seen to, on this very content."""
    seen = [check.passed for check in current_checks(run) if check.name.startswith(SEALED)]
    return bool(seen) and all(seen)


def current_review(run: Run) -> Attempt | None:
    """A refusal, if any step's last word on this content is one; else the last approval."""
    return max(reversed(_last_words(run)), key=lambda verdict: verdict.outcome == "refused", default=None)


def current_captures(run: Run) -> tuple[Capture, ...]:
    """Those of the app show only the content that they were taken of."""
    return tuple(
        capture
        for attempt in run.latest.values()
        for capture in (attempt.result.captures if attempt.result and is_in_the_change(attempt) else ())
        if capture.source != "app" or attempt.read == run.fingerprint
    )


def _last_words(run: Run, *, of_code: bool = True) -> list[Attempt]:
    verdicts = run.verdicts(of_code=of_code)
    return list({each.address.path: each for each in verdicts if each.read == run.fingerprint}.values())


def _is_reviewed(run: Run) -> bool:
    """By an agent that was handed the diff. Whoever drives andon may well have written it."""
    verdicts = _last_words(run)
    steps = [
        step for each in verdicts for step in (each.step, *(s for f in each.visit.step.flows for _, s in f.walk()))
    ]
    is_refused = any(verdict.outcome == "refused" for verdict in (*verdicts, *_last_words(run, of_code=False)))
    return not is_refused and any(step.is_call and step.report == "review" and not step.subject for step in steps)


def _lacks_acceptance(run: Run) -> bool:
    attempts = [each for each in run.attempts if is_in_the_change(each)]
    present = [each for each in attempts if each.read == run.fingerprint]
    is_accepted = any(each.address.phase == "accept" or each.address.path == GATE_CHECK for each in present)
    return run.came_back and not is_accepted and any(each.address.phase == "accept" for each in attempts)


def writers_reports(run: Run, lane: Lane | None = None) -> list[tuple[Attempt, Report]]:
    return [
        (attempt, attempt.result.report)
        for attempt in run.attempts
        if attempt.step.is_writer
        and (is_in_the_change(attempt) if lane in (None, run.root.lane) else attempt.lane is lane)
        and attempt.result
        and attempt.result.report
        and attempt.result.report.status == "done"
        and not attempt.result.report.install
        and attempt.outcome != "referred"
    ]


def write_up(run: Run, lane: Lane | None = None) -> Report | None:
    """The builder's summary, with every writer's choices and doubts."""
    # A tester or a planner writes first, and its summary is not the change's.
    written = sorted(writers_reports(run, lane), key=lambda each: each[0].is_repair or "*" not in each[0].step.writes)
    reports = [report for _, report in written]
    if not reports:
        return None
    choices = tuple(dict.fromkeys(choice for report in reports for choice in report.choices))
    unverified = tuple(dict.fromkeys(doubt for report in reports for doubt in report.unverified))
    return Report("done", reports[0].summary, choices=choices, unverified=unverified)


def lost_by_overruling(run: Run) -> str:
    """A signature against a review ends the flow where it stands. Empty if no step is left."""
    is_at_stake = (run.stop and run.stop.name == "review") or (run.signature and run.signature.overrule)
    ahead = steps_ahead(run, run.root) if is_at_stake else []
    return f"Overruling the review leaves out the steps after it: {', '.join(listed(ahead, 10))}." * bool(ahead)


def cautions(run: Run) -> list[Caution]:
    found = []
    every_settings = [site.settings for site in run.sites.values()]
    if any(settings.checks == "none" for settings in every_settings):
        found.append(Caution("unchecked", "No check ran: andon.yaml says `checks: none`."))
    if run.settings.sandbox == "none":
        found.append(Caution("uncontained", "The agents were not contained: andon.yaml says `sandbox: none`."))
    if run.signature and run.signature.overrule:
        found.append(Caution("overruled", f"The reviewer was overruled: {run.signature.overrule}"))
    elif run.delivered and not _is_reviewed(run):
        found.append(Caution("unreviewed", "No reviewer approved this content, or one refused it."))
    if lost := lost_by_overruling(run):
        found.append(Caution("unproven", lost))
    for panel in (each for each in _last_words(run) if each.visit.step.is_panel):
        if panel.result and (silent := panel.result.outputs.get("silent")):
            found.append(Caution("unproven", f"{panel.address.path}: {count(silent, 'voter')} gave no valid vote."))
    if _lacks_acceptance(run):
        found.append(Caution("unproven", "The content has changed since the steps' acceptance ran."))
    found += [Caution("risk", f"Accepted as it is by {note.by}: {note.text}") for note in run.risks]
    visits = dict.fromkeys(each.visit for each in run.attempts if each.visit.step.caution and is_in_the_change(each))
    said = dict.fromkeys((visit.name, filled_in(visit.frame, visit.step.caution or "")) for visit in visits)
    found += [Caution("unproven", f"{name}: {text}") for name, text in said if text.strip()]
    if run.delivered and run.root.lane.seal and not sealed_tests_pass(run):
        found.append(Caution("unproven", "The sealed tests were not seen to pass on this content."))
    if (seal := run.root.lane.seal) and any(proof.reseals for proof in seal.proofs.values()):
        found.append(Caution("resealed", "The tests were changed after they were sealed."))
    if tests := unlisted_flakes(run, current_checks(run) + run.queue_checks):
        found.append(Caution("flaky", f"Failed, then passed on a second try: {', '.join(tests)}"))
    return found


def unlisted_flakes(run: Run, checks: tuple[CheckResult, ...]) -> list[str]:
    """A runner that names no test leaves the check's own name."""
    names = {name for check in checks if check.result == "flaky" for name in check.flaky or (check.name,)}
    return sorted(names.difference(run.settings.flaky))
