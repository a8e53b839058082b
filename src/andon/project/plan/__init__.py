"""A project's tickets: where its plan is, and what it says."""

import gc
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

import yaml
from msgspec import Struct
from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.settings import Frozen, Settings
from andon.core.ticket import Ticket, issue_number
from andon.core.units import seconds
from andon.git.checkout import Checkout
from andon.project.config import NAME, read_settings
from andon.project.documents import Document, Pair, Text, did_you_mean, is_null, plain
from andon.project.files import as_saved
from andon.project.plan.cadence import CONFIG, PLACES, Cadence, archives, lenient, read_cadence, translated
from andon.project.plan.entry import Entry, PlanTask, read_day
from andon.project.plan.rules import Written, by_id

OWN_PLACE = ".andon/plan.yaml"
Form = Literal["own", "raf", "foreign", "issues", "command"]


class Plan(Struct, frozen=True):
    path: Path
    tickets: dict[str, Ticket] = {}
    entries: dict[str, Entry] = {}
    """The tickets as written, with the dates and verdicts that no run needs."""
    form: Form = "own"
    prefix: str | None = None
    since: str = ""
    """The day before which no commit belongs to a ticket."""
    files: tuple[str, ...] = ()
    """Kept along with the plan: to change them is not to work on a ticket."""
    source: str = ""
    """What a tracker's tickets come from, in words."""


class _Head(Frozen, frozen=True):
    version: Literal["1"] = "1"
    project: str = ""
    prefix: Text | None = None
    since: str = ""
    tickets: None = None
    """Read apart, and named here to be suggested for a misspelling."""


class _Child(Frozen, frozen=True):
    parent: str = ""


def plan_path(root: Path, settings: Settings) -> Path:
    if settings.plan:
        return root / os.path.expanduser(settings.plan)
    if own := as_saved(root / OWN_PLACE):
        return own
    if named := read_cadence(root).path:
        return root / named
    return next((root / place for place in PLACES if os.path.lexists(root / place)), root / OWN_PLACE)


def read_plan(root: Path, settings: Settings, named: Collection[str] = (), only_named: bool = False) -> Plan:
    """A project with no plan has an empty one. What is `named` as `#123`, and not in it, is sought on the forge.

    With `only_named`, no other issue is needed, and so none is asked for.
    """
    if (tracker := settings.tracker) and tracker.command:
        from andon.project.trackers import printed_plan

        return printed_plan(root, tracker.command, seconds(tracker.timeout))
    plan = _read_file(root, settings)
    issues = [name for name in named if issue_number(name) and name not in plan.tickets]
    if issues or (tracker and not only_named):
        from andon.project.trackers import with_issues

        return with_issues(plan, root, settings, issues, only_named)
    return plan


def _read_file(root: Path, settings: Settings) -> Plan:
    if settings.tracker:
        return Plan(root / NAME)
    path = plan_path(root, settings)
    if os.path.lexists(path):
        with building_trees():
            return checked(*parse_plan(root, path, Document.read(path, os.path.relpath(path, root))))
    if path != root / OWN_PLACE:
        raise UsageError(
            f"{'andon.yaml' if settings.plan else CONFIG}: plan: there is no file {os.path.relpath(path, root)}.",
            'Correct the path, or start a plan there: andon add "title"' if settings.plan else "Correct the path.",
        )
    return Plan(path)


def plan_of(root: Path, config: str | None = None) -> Plan:
    """The file that andon.yaml, or `config` in its place, names. It asks no tracker, so it is quick."""
    return _read_file(root, read_settings(root, config)[0])


def current_plan(
    checkout: Checkout, settings: Settings, base: str, named: Collection[str] = (), only_named: bool = False
) -> Plan:
    """With all that the tracker and the forge know."""
    plan = read_plan(checkout.root, settings, named, only_named)
    if not settings.by_request:
        return plan
    from andon.project.plan.requested import with_requests

    return with_requests(plan, checkout, settings, base)


def no_such_ticket(name: str, known: Collection[str]) -> UsageError:
    remedy = did_you_mean(name, known) if known else 'Add one with: andon add "title"'
    return UsageError(f"The plan has no ticket '{name}'.", remedy)


@contextmanager
def building_trees() -> Iterator[None]:
    """The collector would walk a large plan's nodes over and over, to find no garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def parse_plan(root: Path, path: Path, document: Document) -> tuple[Plan, list[Written]]:
    """The plan with no ticket in it yet, and its entries, which may still contradict each other."""
    cadence = Cadence() if path == root / OWN_PLACE else read_cadence(root)
    places = [cadence.path] if cadence.path else PLACES
    if os.path.realpath(path) not in [os.path.realpath(root / place) for place in places]:
        cadence = Cadence()
    pairs = _top_level(document)
    is_raf = ("lots" in pairs or path.name == "raf.yaml") and "tickets" not in pairs
    form: Form = "foreign" if cadence.is_foreign else "raf" if is_raf else "own"
    document.tolerant = form != "own"
    head = _Head()
    if form != "foreign":
        head = document.convert(yaml.MappingNode("", [pairs[key] for key in pairs if key != "tickets"]), _Head)
    kept = archives(path) if form == "raf" else []
    documents = [*(Document.read(file, os.path.relpath(file, root), tolerant=True) for file in kept), document]
    written = [each for source in documents for each in _entries(source, form, cadence)]
    files = (*(os.path.relpath(file, root) for file in (path, *kept)), *cadence.files)
    since = read_day(head.since, partial(document.fault, ("since",))) or cadence.since
    plan = Plan(path, form=form, prefix=head.prefix, since=since, files=files)
    return plan, _fold_sub_tasks(written) if form == "foreign" else written


def checked(plan: Plan, written: list[Written]) -> Plan:
    entries = {name: each.entry for name, each in by_id(written, is_own=plan.form == "own").items()}
    # Draws keep this order within a priority.
    tickets = {entry.id: entry.ticket() for entry in sorted(entries.values(), key=lambda entry: not entry.quickwin)}
    return replace(plan, tickets=tickets, entries=entries)


def _top_level(document: Document) -> dict[str, Pair]:
    if not (isinstance(document.root, yaml.MappingNode) or is_null(document.root)):
        remedy = "Begin with `tickets:`, and list under it: - {id: T1, title: …}"
        raise document.fault((), "this is not a plan.", remedy)
    return document.pairs(document.root)


def _entries(document: Document, form: Form, cadence: Cadence) -> Iterator[Written]:
    name = "tickets" if form == "own" else cadence.lots or "lots"
    found = _top_level(document).get(plain(name))
    if not found and form == "foreign":
        raise document.fault((), f"there is no key '{name}'.", f"Name the list of tickets under plan.lots in {CONFIG}.")
    if not found or is_null(found[1]):
        return
    if not isinstance(found[1], yaml.SequenceNode):
        raise document.fault((name,), "this is not a list.", "Begin each ticket with a dash: - {id: T1, title: …}")
    for number, node in enumerate(found[1].value):
        place = (name, number)
        if is_null(node):
            continue
        if not isinstance(node, yaml.MappingNode):
            raise document.fault(place, "this is not a ticket.", "Write {id: T1, title: …}", node)
        node = translated(cadence, document, node, place) if form == "foreign" else node
        readable = node if form == "own" else lenient(document, node, place)
        entry = document.convert(readable, Entry, place)
        for key in ("started", "finished"):
            if text := getattr(entry, key):
                # Another tool's plan may hold anything there.
                refuse = partial(document.fault, (*place, key)) if form == "own" else None
                entry = replace(entry, **{key: read_day(text, refuse)})
        yield Written(entry, document, node)


def _fold_sub_tasks(written: list[Written]) -> list[Written]:
    """A foreign plan lists `T3/t1` beside its parent `T3`."""
    parents = [each.document.convert(each.node, _Child).parent for each in written]
    tasks: dict[str, list[PlanTask]] = {each.entry.id: [] for each, up in zip(written, parents, strict=True) if not up}
    owners, tickets = {}, []
    for each, parent in zip(written, parents, strict=True):
        entry = each.entry
        if parent in tasks and entry.id.startswith(f"{parent}/"):
            tasks[parent].append(PlanTask(entry.id[len(parent) + 1 :], entry.title, entry.status))
            owners[entry.id] = parent
        else:
            tickets.append(each)

    def folded(entry: Entry) -> Entry:
        # Only whole tickets land, so what comes after a sub-task comes after its ticket.
        after = tuple(owners.get(name, name) for name in entry.after if owners.get(name) != entry.id)
        return replace(entry, after=after, tasks=(*entry.tasks, *tasks.get(entry.id, ())))

    return [each._replace(entry=folded(each.entry)) for each in tickets]
