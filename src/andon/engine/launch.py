"""Starts a run: freezes its rules and gives it a branch."""

import os
import time
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from andon.core import budgets
from andon.core import events as e
from andon.core.change import HOME, Conflicts, Span, is_empty, together
from andon.core.errors import UsageError
from andon.core.evidence import current_review
from andon.core.flow import Tuning
from andon.core.run import Run
from andon.core.stops import ENDED
from andon.core.ticket import Ticket
from andon.core.wave import Overrides
from andon.engine import stacking
from andon.engine.engine import Engine
from andon.engine.hand_edits import on_branch
from andon.engine.runner import keep_all_work
from andon.git.repository import ticket_branch
from andon.project.survey import Rules
from andon.system.faults import fault_point


def require_startable(
    engine: Engine, project: str, ticket: str, sites: Mapping[str, e.Site], *, is_held: bool = False
) -> Run | None:
    """Gives the ticket's earlier run, if it had one. `is_held`: the caller has the ticket's lock."""
    earlier, name = engine.records.standing(project, ticket), ticket_branch(ticket)
    if earlier and earlier.is_active and not is_held:
        raise UsageError(f"Another andon is working on {ticket}.", "Follow it with: andon status --watch")
    if earlier and earlier.state == "signed":
        raise UsageError(f"{ticket} is signed and about to land.", "Land it with andon merge, or reject it.")
    if len(sites) > 1 and any(site.settings.by_request for site in sites.values()):
        raise UsageError(
            f"{ticket} spans several repositories, and pull requests could not land in all of them as one.",
            "Make a ticket for each, or set `land: local` in each andon.yaml.",
        )
    owned = {site.root for site in engine.records.runs[earlier.run].sites.values()} if earlier else set()
    for site in sites.values():
        repository = engine.checkouts[site.root].repository
        branches = repository.branches(name, "andon")
        if repository.config.get("core.ignorecase") == "true":
            alike = repository.git(
                "for-each-ref", "--ignore-case", "--format=%(refname:lstrip=2)", f"refs/heads/{name}"
            )
            for twin in set(alike.split()) - {name}:
                raise UsageError(f"This file system cannot tell {name} from the branch {twin}.", "Choose another id.")
        if "andon" in branches:
            raise UsageError("A branch named andon keeps git from making andon/….", "git branch -m andon NEW-NAME")
        if name in branches and site.root not in owned:
            raise UsageError(
                f"The branch {name} exists in {site.root}, and no run of this ticket owns it.",
                f"Choose another id, or rename it: git branch -m {name} NEW-NAME",
            )
        if name in branches and (folder := branches[name].checked_out_at):
            raise UsageError(f"{name} is checked out in {folder}.", f"Switch away: git switch {site.base}")
    return engine.records.runs[earlier.run] if earlier else None


async def launch(
    engine: Engine,
    ticket: Ticket,
    rules: Rules,
    sites: dict[str, e.Site],
    wave: str,
    overrides: Overrides,
    *,
    after: Collection[str],
    keeps_work: bool,
    model: str | None = None,
) -> Run:
    """The caller holds the ticket's lock. With `keeps_work`, an unfinished earlier run's work is carried over."""
    project = sites[HOME].root
    earlier = require_startable(engine, project, ticket.id, sites, is_held=True)
    starts, stacked_on = stacking.starting_point(engine, sites, after)
    change, conflicts = {name: Span(start, start) for name, start in starts.items()}, Conflicts()
    notes = engine.records.notes(project, ticket.id)
    if earlier:
        await keep_all_work(engine, earlier)
        if keeps_work:
            notes += [note for note in _lessons(earlier) if note not in notes]
            if not earlier.rejection and not earlier.merged:
                change, conflicts = await stacking.carry(engine, sites, on_branch(engine.checkouts, earlier), starts)
        _retire(engine, earlier)
        fault_point("launch.retired")
    if conflicts:
        notes.append(e.Note(f"Earlier work conflicts with the base. Settle: {stacking.describe(conflicts)}.", "andon"))
    started = e.Started(
        ticket=ticket,
        wave=wave,
        flow=rules.flow,
        resolver=rules.resolver,
        sites=sites,
        branch=ticket_branch(ticket.id),
        change=change,
        budget=overrides.ticket_budget or budgets.for_ticket(ticket),
        stacked_on=stacked_on,
        writer=Tuning(model or overrides.writer.model, overrides.writer.effort),
        notes=tuple(notes),
        conflicts=together(earlier.conflicts if earlier and not is_empty(change) else {}, conflicts),
    )
    run_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
    run = engine.records.record(run_id, started, *_open_request(earlier))
    fault_point("launch.recorded")
    return run


def _open_request(earlier: Run | None) -> list[e.Requested]:
    """It goes to the new run, with the comments that were dealt with."""
    request = earlier.request if earlier else None
    return [replace(request, revisions=0)] if request and request.state == "open" else []


def _lessons(earlier: Run) -> list[e.Note]:
    notes = list(earlier.notes)
    if earlier.rejection:
        notes.append(
            e.Note(f"An earlier attempt was rejected: {earlier.rejection.note.text}", earlier.rejection.note.by)
        )
    if earlier.published and earlier.published.result == "red":
        notes.append(e.Note(f"This ticket landed once, and CI was red:\n{earlier.published.detail}", "andon"))
    if (review := current_review(earlier)) and review.result and review.result.report:
        notes += [
            e.Note(str(finding), review.role or "") for finding in review.result.report.findings if finding.is_serious
        ]
    return notes


def _retire(engine: Engine, earlier: Run) -> None:
    for name, site in earlier.sites.items():
        repository = engine.checkouts[site.root].repository
        if branch := repository.branch(earlier.branch):
            if branch.tip != earlier.change[name].start:
                kept = repository.archive(branch.name, branch.tip.commit)
                engine.observer.notice(f"The earlier work on {earlier.ticket.id} is kept on the branch {kept}.")
            repository.delete_branch(branch)
    if earlier.state not in ENDED:
        engine.records.record(earlier.id, e.Dropped())
