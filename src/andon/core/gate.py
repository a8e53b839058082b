"""What a human may do to a run, and when. Each function gives the event to record, or refuses."""

import shlex
from collections.abc import Container

from andon.core import checkpoints
from andon.core import events as e
from andon.core.components import Layout, aim_of
from andon.core.errors import Refusal, UsageError
from andon.core.evidence import current_checks, lost_by_overruling, sealed_tests_pass
from andon.core.flow import HOST
from andon.core.run import Run
from andon.core.stops import ENDED, next_command


def sign(
    run: Run, by: str, *, fingerprint: str | None, rejected: Container[str], note: str = "", overrule: str = ""
) -> e.Signed:
    """Invariant: a signature is for content that the signer was shown, and that the flow has finished with."""
    name = run.ticket.id
    require_open(run)
    if run.stop and run.stop.name == "review" and not overrule:
        raise Refusal(
            f"The reviewer refused {name}. {lost_by_overruling(run)}".strip(),
            f'{_next(run)}, or sign against the review: andon approve {shlex.quote(name)} --overrule "reason"',
        )
    is_overruled = run.state == "stopped" and run.stop is not None and run.stop.name == "review"
    if not is_overruled and (run.stop or run.state not in ("waiting", "signed")):
        raise Refusal(f"{name} is {_condition(run)}, so there is nothing to sign yet.", _next(run))
    if is_overruled and not all(check.passed for check in current_checks(run)):
        raise Refusal(f"The checks of {name} are red, and nothing overrules a check.", _next(run))
    if is_overruled and run.root.lane.seal and not sealed_tests_pass(run):
        raise Refusal(f"The sealed tests of {name} were not seen to pass, and nothing overrules a check.", _next(run))
    seen = fingerprint or run.shown
    if seen is None:
        raise Refusal(f"You have not been shown {name}.", f"Read it first: andon show {shlex.quote(name)}")
    if seen != run.fingerprint:
        raise Refusal(
            f"{name} is not the change that you read: that was {seen}, and it is now {run.fingerprint}.",
            f"Read it again: andon show {shlex.quote(name)}",
        )
    if not (fingerprint or run.shown_is_whole):
        raise Refusal(f"{name} has new evidence since you read it.", f"Read it again: andon show {shlex.quote(name)}")
    if run.fingerprint in rejected:
        raise Refusal(
            f"This very change ({run.fingerprint}) was rejected before, and a rejection is final.",
            f'andon revise {shlex.quote(name)} --note "…"',
        )
    return run.signature or e.Signed(run.fingerprint, by, note, overrule if is_overruled else "")


def reject(run: Run, note: e.Note) -> e.Rejected:
    require_open(run)
    return e.Rejected(run.fingerprint, note)


def revise(run: Run, note: e.Note) -> e.Revised:
    require_open(run)
    layout, aim = Layout(run.settings.components, run.ticket), aim_of(note.text)
    if (
        aim
        and any(step.component for _, step in run.flow.walk())
        and layout.find(aim.component) not in layout.components
    ):
        raise UsageError(f"There is no component '{aim.component}'.", f"Use one of: {', '.join(layout.components)}.")
    return e.Revised(note)


def answer(run: Run, text: str, by: str) -> e.Answered:
    visit = run.visit_at(run.stop.step) if run.stop else None
    if visit and visit.step.agent == HOST and run.state in ("waiting", "stopped"):
        return e.Answered(e.Note(text, by))
    if run.state != "waiting" or not run.stop:
        raise Refusal(f"{run.ticket.id} asked no question: it is {_condition(run)}.", _next(run))
    if visit and visit.step.checkpoint:
        return checkpoints.decision(run, visit, text, by)
    return e.Answered(e.Note(text, by, run.stop.detail))


def require_signed(run: Run) -> None:
    require_open(run)
    if not run.signature:
        raise Refusal(f"{run.ticket.id} is {_condition(run)}, and not signed.", _next(run))


def require_open(run: Run) -> None:
    if run.state in ENDED:
        final = ", and a rejection is final" if run.rejection else ""
        again = "resume" if run.state == "dropped" else 'run "…" --id'
        raise Refusal(
            f"{run.ticket.id} is {run.state}{final}.",
            f"To work on it again: andon {again} {shlex.quote(run.ticket.id)}",
        )


def _condition(run: Run) -> str:
    return f"{run.state} ({run.stop.name})" if run.stop else run.state


def _next(run: Run) -> str:
    return next_command(run.ticket.id, run.state, run.stop) or "andon status"
