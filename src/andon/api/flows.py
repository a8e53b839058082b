"""A team's own flows: loading one as a run would, running it, and steering its run."""

import shlex
from pathlib import Path
from typing import Any

import msgspec

from andon.api import signing, starting
from andon.api.driving import Outcome
from andon.api.session import Session
from andon.core.errors import Refusal, UsageError
from andon.core.flow import HOST, Flow
from andon.core.gate import require_open
from andon.core.run import Run
from andon.core.stops import ENDED
from andon.core.text import listed
from andon.core.units import Budget
from andon.core.wave import Overrides
from andon.project.documents import did_you_mean
from andon.project.flows import read_flow
from andon.project.plan import plan_of
from andon.project.survey import read_rules


def root_of(session: Session) -> Path:
    """Flows can be written and read outside a repository too."""
    return Path(session.project) if session.is_in_project else session.folder


def load(session: Session, overrides: Overrides) -> Flow:
    """Raises what a run would. Outside a repository, there are no checks to hold it against."""
    if session.is_in_project:
        flow = read_rules(Path(session.project), overrides).flow
    else:
        flow = read_flow(session.folder, overrides.flow or "", overrides.params)
    # For a host the sub-flows are gone, and their parameters with them.
    known = [name for each in every_flow(flow) for name in each.params]
    for name in () if overrides.is_hosted else overrides.params.keys() - known:
        remedy = did_you_mean(name, dict.fromkeys(known)) if known else "Declare it under `params`, or leave it out."
        raise UsageError(f"The flow {flow.name} has no parameter '{name}'.", remedy)
    return flow


def every_flow(flow: Flow) -> list[Flow]:
    return [flow, *(child for _, step in flow.walk() for child in step.flows)]


def purpose(flow: Flow) -> str:
    """The request of a run that was given none, and so the title of its commit."""
    name = flow.name.replace("-", " ").replace("_", " ")
    return flow.description.strip() or f"{name[:1].upper()}{name[1:]}: {', '.join(listed(list(flow.steps), 4))}"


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


def name_of_open_run(session: Session, *, or_last: bool = False) -> str:
    """For a command that was given no id."""
    standings = session.standings()
    found = [each for each in standings if each.state not in ENDED] or standings[-1:] * or_last
    names = [session.name_of(each) for each in found]
    if not names:
        raise UsageError("No run is open.", "Start one: andon flow run NAME")
    if len(names) > 1:
        raise UsageError(f"Several runs are open: {', '.join(listed(names, 10))}.", "Give the id of one.")
    return names[0]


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
