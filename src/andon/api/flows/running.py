"""Runs a flow, and hands in the result of a step that waits."""

import shlex
from pathlib import Path
from typing import Any

import msgspec

from andon.api import signing, starting
from andon.api.driving import Outcome
from andon.api.flows.loading import load, purpose
from andon.api.session import Session
from andon.core.errors import Refusal, UsageError
from andon.core.flow import HOST
from andon.core.gate import require_open
from andon.core.run import Run
from andon.core.units import Budget
from andon.core.wave import Overrides
from andon.project.plan import plan_of


def request_and_id(
    session: Session, overrides: Overrides, request: str | None, name: str | None
) -> tuple[str, str | None]:
    """As `starting.run` takes them."""
    root = Path(session.project)
    if name and name in plan_of(root, overrides.config).tickets:
        if request:
            raise UsageError(f"{name} is a ticket of the plan, which says what to do.", "Leave out the request.")
        return name, None
    return request or purpose(load(session, overrides)), name


def run(
    session: Session,
    overrides: Overrides,
    request: str | None = None,
    name: str | None = None,
    budget: Budget | None = None,
) -> Outcome:
    request, name = request_and_id(session, overrides, request, name)
    return starting.run(session, request, name=name, overrides=overrides, budget=budget)


def hand_in(session: Session, ticket: str, result: dict[str, Any], *, author: str | None = None) -> Outcome:
    """Gives the step that waits its result, and drives the run on."""
    run = session.find(ticket)
    require_open(run)
    return signing.answer(session, ticket, _as_answer(run, result), author=author)


def _as_answer(run: Run, result: dict[str, Any]) -> str:
    visit = run.visit_at(run.stop.step) if run.stop else None
    if visit and visit.step.agent == HOST:
        return msgspec.json.encode(result).decode()
    if not visit or not visit.step.human:
        raise Refusal(f"{run.ticket.id} waits for no result.", f"See: andon flow status {shlex.quote(run.ticket.id)}")
    key = "checkpoint_decision" if visit.step.checkpoint else "answer"
    if not isinstance(answer := result.get(key), str):
        raise Refusal(f"The result for {visit.path} has no `{key}`.", "Give it, as text.")
    reason = result.get("checkpoint_reason") if visit.step.checkpoint else None
    return f"{answer}: {reason}" if reason else answer
