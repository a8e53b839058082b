"""A human step: a question, or a decision that may be bound to a list of what it authorises."""

import re

from andon.core import events as e
from andon.core.errors import Refusal, UsageError
from andon.core.frames import Visit
from andon.core.results import Result
from andon.core.run import Run
from andon.core.stops import Stop
from andon.core.text import listed
from andon.core.values import as_text, resolve

_DECISIONS = {"approve": "accepted", "amend": "amended", "reject": "rejected", "accept-as-is": "accepted"}
_HOW = "Answer `approve`, `amend: REASON` or `reject: REASON`."
_MOST_LINES = 50


def ask(run: Run, visit: Visit, preamble: str = "") -> e.Stopped:
    """A rejection stands until the content changes."""
    rejection = run.given.get((visit.path, visit.lane.fingerprint))
    if rejection and rejection.result:
        return e.Stopped(Stop("blocked", f"Rejected at {visit.path}: {rejection.result.detail}", visit.path))
    lines = [preamble, visit.step.human or ""]
    if not visit.step.checkpoint:
        lines += (as_text(resolve(visit.frame, text)) for text in visit.step.inputs.values())
    if plan := visit.results.get("plan"):
        entries = plan.outputs.get("lines")
        lines += (
            [plan.detail] if entries is None else ["It authorises:", *(f"  {x}" for x in listed(entries, _MOST_LINES))]
        )
    lines += [_HOW] * bool(visit.step.checkpoint)
    return e.Stopped(Stop("question", "\n".join(filter(None, lines)), visit.path))


def drift(visit: Visit) -> e.Concluded | None:
    """An approval is for the list that was shown. None if that is still the list."""
    shown, now = (visit.results[phase].outputs.get("lines") for phase in ("plan", "replan"))
    if shown is not None and shown == now:
        return None
    changes = [
        *(f"+ {x}" for x in now or () if x not in (shown or ())),
        *(f"- {x}" for x in shown or () if x not in (now or ())),
    ]
    what = "cannot be computed" if now is None else "has changed since it was shown"
    detail = "\n".join([f"plan_drifted: what this authorises {what}.", *listed(changes, _MOST_LINES)])
    return e.Concluded(visit.path, Result("drifted", detail))


def awaited(run: Run) -> Visit | None:
    """The checkpoint at which the run waits, unless only a human can answer it.

    That is so once a human has objected to it, and when its list has drifted or cannot be computed.
    """
    visit = run.visit_at(run.stop.step) if run.stop and run.state == "waiting" else None
    if not visit or not visit.step.checkpoint:
        return None
    last, plan = run.latest.get(visit.path), visit.results.get("plan")
    is_contested = last is not None and last.outcome != "accepted"
    return None if is_contested or (plan and "lines" not in plan.outputs) else visit


def decision(run: Run, visit: Visit, text: str, by: str) -> e.Answered:
    """Only a decision's own word counts: no other text is taken for consent."""
    assert visit.step.checkpoint
    match = re.fullmatch(r"\s*([\w-]+)\s*(?::(.*))?", text, re.S)
    word, reason = (match[1].lower().replace("_", "-"), (match[2] or "").strip()) if match else ("", "")
    if word not in _DECISIONS or not (reason or word == "approve"):
        raise UsageError(f"{visit.path} needs a decision{', with its reason' * (word in _DECISIONS)}.", _HOW)
    if word == "accept-as-is":
        amended = sum(each.address.path == visit.path and each.outcome == "amended" for each in run.attempts)
        if amended < (needed := visit.step.checkpoint.amendments):
            raise Refusal(f"A risk can be accepted after {needed} amendments, and there have been {amended}.", _HOW)
    question = f"{visit.step.human} ({word})"
    return e.Answered(e.Note(reason, by, question), _DECISIONS[word], is_risk=word == "accept-as-is")
