"""A step's work, with all that it needs to know, so that it can run in any process."""

from functools import cached_property
from typing import Any

from andon.core.change import HOME, Change, Conflicts, together
from andon.core.children import candidates
from andon.core.components import WHOLE, normal
from andon.core.events import Note, Site
from andon.core.evidence import current_captures, current_checks, write_up
from andon.core.flow import Step
from andon.core.frames import Attempt, Lane, Visit
from andon.core.results import MAIN, Address, Capture, CheckResult, Report, Result
from andon.core.run import Run
from andon.core.seal import Rule, Seal
from andon.core.settings import AgentSettings, Frozen, Settings
from andon.core.ticket import Ticket
from andon.core.values import ITEM


class Source(Frozen, frozen=True):
    """Work that was done apart, on a branch of its own."""

    name: str
    branch: str
    origin: Change
    change: Change
    is_kept: bool = True
    summary: str = ""


class Request(Frozen, frozen=True, dict=True):
    run: str
    ticket: Ticket
    branch: str
    sites: dict[str, Site]
    address: Address
    step: Step
    change: Change
    model: str = ""
    effort: str = ""
    number: int = 1
    """Among this role's calls."""
    continues: Address | None = None
    fallback: int = 0
    previous: Result | None = None
    """How this step's last attempt ended."""
    inputs: dict[str, Any] = {}
    component: str | None = None
    earlier: dict[str, str] = {}
    """The summaries of the steps that it comes after."""
    causes: tuple[Result, ...] = ()
    notes: tuple[Note, ...] = ()
    write_up: Report | None = None
    checks: tuple[CheckResult, ...] = ()
    conflicts: Conflicts = {}
    must_settle: bool = False
    """No later step would notice a conflict that it leaves marked."""
    sources: tuple[Source, ...] = ()
    """To merge, or to judge."""
    answer: str | None = None
    fresh: bool = False
    """Earlier results on this content are not to be trusted."""
    captures: tuple[Capture, ...] = ()
    rules: tuple[Rule, ...] = ()
    seal: Seal | None = None
    referral: str = ""
    """Why the sealed tests were last sent back to the tester."""

    @property
    def is_held_to_seal(self) -> bool:
        return bool(self.seal) and self.step.is_writer and not self.step.is_tester

    @property
    def red_checks(self) -> list[CheckResult]:
        return [check for cause in self.causes for check in cause.checks if not check.passed]

    @property
    def is_confined(self) -> bool:
        return self.component not in (None, WHOLE)

    @property
    def settings(self) -> Settings:
        return self.sites[HOME].settings

    @cached_property
    def agent(self) -> AgentSettings:
        return self.settings.agent(self.step.agent or "", self.fallback)


def request_for(run: Run, attempt: Attempt) -> Request:
    visit, lane, address = attempt.visit, attempt.lane, attempt.address
    frame, is_review = visit.frame, attempt.step.report == "review"
    causes = _causes(visit) if address.phase == MAIN else ()
    if lane.conflicts:
        paths = ", ".join(path for paths in lane.conflicts.values() for path in paths)
        causes = (Result("conflict", f"Work that was done side by side conflicts in: {paths}."),)
    summaries = {name: frame.outputs.get(name, {}).get("summary") for name in frame.graph.after.get(visit.name, ())}
    return Request(
        run=run.id,
        ticket=run.ticket,
        branch=lane.branch,
        sites=run.sites,
        address=address,
        step=attempt.step,
        change=lane.change,
        model=attempt.model,
        effort=attempt.effort,
        number=attempt.number,
        continues=attempt.continues,
        fallback=attempt.fallback,
        previous=attempt.previous,
        inputs=attempt.inputs,
        component=attempt.component and normal(attempt.component),
        earlier={} if is_review else {name: text for name, text in summaries.items() if text},
        causes=causes,
        notes=tuple(run.notes),
        write_up=write_up(run, lane) if is_review else None,
        checks=current_checks(run, lane) if is_review else (),
        conflicts=together(run.conflicts, lane.conflicts),
        must_settle=bool(lane.conflicts) or (visit.is_repair and not visit.step.then),
        sources=_sources(attempt),
        answer=visit.answer,
        fresh=address.path in run.distrusted,
        captures=current_captures(run),
        rules=lane.rules,
        seal=lane.seal,
        referral=lane.referral,
    )


def _causes(visit: Visit) -> tuple[Result, ...]:
    """Why a route went to it or, for a sub-flow's first steps, to that sub-flow."""
    frame, order = visit.frame, visit.frame.orders.get(visit.name)
    outer = _causes(frame.parent) if frame.parent and frame.graph.after.get(visit.name) == () else ()
    return (*outer, *(order.causes if order else ()))


def _sources(attempt: Attempt) -> tuple[Source, ...]:
    def source(name: str, lane: Lane, is_kept: bool = True, summary: str = "") -> Source:
        return Source(name, lane.branch, lane.origin, lane.change, is_kept, summary)

    visit = attempt.visit
    match attempt.address.phase:
        case "join":
            return (source(visit.path, visit.lane),)
        case "gather":
            return tuple(source(each.prefix.rstrip("/"), each.lane, not each.is_discarded) for each in visit.children)
        case "judge":
            return tuple(
                source(f"{n} ({child.params.get(ITEM)})", child.lane, summary=child.all_outputs().get("summary", ""))
                for n, child in candidates(visit).items()
            )
    return ()
