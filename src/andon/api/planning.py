"""The plan as a user keeps it: what is ready, what blocks what, and changes to it."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from andon.api.session import Session, full_name, id_in, refuse_inside_call
from andon.api.status import next_step
from andon.core.draw import Backlog
from andon.core.errors import UsageError
from andon.core.events import Note
from andon.core.queue import TICKET_TRAILER
from andon.core.settings import Settings
from andon.core.ticket import Neighbour, Ticket
from andon.project.config import read_settings
from andon.project.plan import Plan, building_trees, current_plan, no_such_ticket, plan_path
from andon.project.plan.writing import Draft, Fields
from andon.project.survey import base_branch

_ENDED = ("done", "dropped")


class Planned(Struct, frozen=True):
    """One project's plan, and how far it has come."""

    project: str
    base: str
    plan: Plan
    backlog: Backlog


class Row(NamedTuple):
    project: str
    name: str
    """As it must be typed from here."""
    ticket: Ticket
    state: str
    """`ready`, `blocked`, `doing`, `done` or `dropped`."""
    why: str | None
    """Why no wave would draw it now."""
    blocks: list[str]


def plans(session: Session) -> list[Planned]:
    """This project's, or those of the projects under this folder."""
    return [_planned(session, project) for project in session.projects()]


def rows(session: Session, planned: Planned) -> Iterator[Row]:
    """In the order of draws."""
    backlog, blocks = planned.backlog, defaultdict[str, list[str]](list)
    statuses = {ticket.id: backlog.status(ticket) for ticket in backlog.tickets.values()}
    for ticket in backlog.tickets.values():
        for name in backlog.unmet(ticket) if statuses[ticket.id] not in _ENDED else ():
            blocks[name].append(ticket.id)
    for ticket in backlog.in_order():
        status = statuses[ticket.id]
        why = None if status in _ENDED else _why(session, planned, ticket, statuses)
        run = backlog.runs.get(ticket.id)
        is_open = status == "todo" or (status == "doing" and run and run.state == "rejected")
        state = status if not is_open else "blocked" if why else "ready"
        yield Row(planned.project, session.name(planned.project, ticket.id), ticket, state, why, blocks[ticket.id])


def _why(session: Session, planned: Planned, ticket: Ticket, statuses: dict[str, str]) -> str | None:
    """The backlog's obstacle, with what a user needs to lift it."""
    backlog = planned.backlog
    why, run = backlog.obstacle(ticket), backlog.runs.get(ticket.id)
    if statuses[ticket.id] == "doing":
        again = f"andon wave {shlex.quote(session.name(planned.project, ticket.id))}"
        if not run or run.state in ("dropped", "rejected"):
            return f"{'rejected' if why == 'rejected' else 'marked as doing'}; to start it: {again}"
        what = f"{why} ({run.stop.name})" if run.stop else why
        return f"{what}: {step}" if (step := next_step(session, run)) else what
    unmet = backlog.unmet(ticket)
    # An obstacle is the first that was found, and lifting it would only show the next.
    reasons = dict.fromkeys((why, f"after {backlog.in_words(unmet)}" if unmet else None))
    stuck = [
        f"{name} is {'dropped' if statuses[name] == 'dropped' else backlog.runs[name].state}"
        for name in unmet
        if statuses[name] == "dropped"
        or (statuses[name] == "doing" and name in backlog.runs and not backlog.elsewhere(name))
    ]
    missing = [f"{path} does not exist" for path in missing_repos(planned, ticket.repos)]
    shared = [
        f"{other.ticket} is using {name}"
        for name in ticket.uses
        for other in backlog.runs.values()
        if other.is_active and name in other.uses
    ]
    return "; ".join(filter(None, (*reasons, *stuck, *missing, *shared))) or None


def missing_repos(planned: Planned, neighbours: Iterable[Neighbour]) -> list[str]:
    """A wave passes over a ticket that names one."""
    return [each.path for each in neighbours if not Path(planned.project, each.path).is_dir()]


def add(session: Session, fields: Fields, *, to: str | None = None) -> str:
    """Gives the new ticket's id, or with `to` the new sub-task's. `fields` are by their keys in the plan."""
    if to is not None:
        project, parent = _locate(session, to)
        with _drafting(session, project) as draft:
            return draft.add_task(parent, fields)
    project = session.project
    # A new ticket under an id that has landed would count as done.
    landed = _landed(session, project, base_of(read_settings(Path(project))[0]))
    if (name := fields.get("id")) in landed:
        raise UsageError(f"A ticket {name} has landed already.", "Choose another id, or leave out --id.")
    with _drafting(session, project) as draft:
        return draft.add(fields, {*landed, *session.records.latest(project)})


def edit(session: Session, name: str, fields: Fields) -> str:
    project, ticket = _locate(session, name)
    with _drafting(session, project) as draft:
        return draft.edit(ticket, fields)


def note(session: Session, name: str, text: str, *, author: str | None = None) -> None:
    """Kept in the journal, and told to each later run of the ticket."""
    refuse_inside_call()
    planned, ticket = find(session, name)
    by = session.signer(planned.project, author)
    session.records.add_note(planned.project, ticket.id, Note(text.strip(), by))


def base_of(settings: Settings) -> str:
    """Unlike a run, a look at the plan needs no branch to land on."""
    return f"refs/heads/{settings.base}" if settings.base else "HEAD"


def _landed(session: Session, project: str, base: str) -> frozenset[str]:
    repository = session.checkouts[project].repository
    is_unborn = repository.git.run("rev-parse", "--quiet", "--verify", base).returncode
    return frozenset(() if is_unborn else repository.trailers(TICKET_TRAILER, base))


def _planned(session: Session, project: str, named: Collection[str] = ()) -> Planned:
    checkout, settings = session.checkouts[project], read_settings(Path(project))[0]
    if settings.by_request:
        branch = base_branch(checkout.repository, settings)
        base = settings.base_ref(branch)
    else:
        branch, base = settings.base or checkout.repository.current_branch() or "", base_of(settings)
    plan, runs = current_plan(checkout, settings, branch, named), session.records.latest(project)
    backlog = Backlog(plan.tickets, _landed(session, project, base), runs, branch)
    return Planned(project, base, plan, backlog)


def _locate(session: Session, name: str) -> tuple[str, str]:
    """The project that `id` or `project:id` lies in, and the id."""
    projects = session.projects()
    for project in projects:
        if ticket := id_in(project, name):
            return project, ticket
    if len(projects) > 1:
        holding = [
            project
            for project in projects
            if {name, name.rpartition("/")[0]} & _planned(session, project).plan.tickets.keys()
        ]
        if not holding:
            raise UsageError(f"No plan here has a ticket '{name}'.", "andon plan --all lists them.")
        if len(holding) > 1:
            raise UsageError(f"{name} is a ticket of several projects.", f"Write {full_name(holding[0], name)}.")
        return holding[0], name
    return projects[0], name


def find(session: Session, name: str) -> tuple[Planned, Ticket]:
    project, ticket = _locate(session, name)
    planned = _planned(session, project, [ticket])
    if ticket not in planned.plan.tickets:
        raise no_such_ticket(ticket, planned.plan.tickets)
    return planned, planned.plan.tickets[ticket]


@contextmanager
def _drafting(session: Session, project: str) -> Iterator[Draft]:
    refuse_inside_call()
    if (settings := read_settings(Path(project))[0]).tracker:
        remedy = (
            "Change them in the tracker."
            if settings.tracker.command
            else f"Open an issue, and label it {settings.tracker.label}."
        )
        raise UsageError("This project's tickets are in its tracker, which andon only reads.", remedy)
    path = plan_path(Path(project), settings)
    with session.records.lock(str(path.resolve())), building_trees():
        yield Draft(Path(project), path)
