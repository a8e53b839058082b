"""plan: what is ready and what blocks what, or one ticket's story."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

import msgspec

from andon.api import plan_story
from andon.api import planning as api
from andon.api.session import Session
from andon.cli.terminal import (
    Line,
    Part,
    Styled,
    bold,
    clock,
    command,
    dim,
    paragraph,
    print_json,
    say,
    show,
    table,
)
from andon.core import budgets
from andon.core.text import listed
from andon.core.ticket import format_priority

_MOST_ROWS = 30
_GROUPS = {"ready": "Ready, in the order of draws", "doing": "Under way", "blocked": "Not ready"}
_ENDED = {"done": "Done", "dropped": "Dropped"}


def plan(args: Namespace) -> int:
    session = Session()
    if args.ticket:
        story = plan_story.story(session, args.ticket)
        if args.json:
            print_json(_story_data(story))
        else:
            show(_story(story))
        return 0
    plans = api.plans(session)
    rows = [row for planned in plans for row in api.rows(session, planned)]
    if args.json:
        files = [{"project": each.project, "path": str(each.plan.path), "form": each.plan.form} for each in plans]
        print_json({"plans": files, "tickets": [_data(row) for row in rows if args.all or row.state in _GROUPS]})
    elif rows:
        show(_overview(session, plans, rows, everything=args.all))
    elif plans[0].plan.form == "issues":
        say(f"There are no open {plans[0].plan.source}. Label one, or correct `tracker` in andon.yaml.")
    elif source := plans[0].plan.source:
        say(f"The tracker has no ticket ({source}).")
    else:
        say("The plan is empty. Put a ticket in it with ", command('andon add "title"'), ".")
    return 0


def _data(row: api.Row) -> dict[str, object]:
    ticket = row.ticket
    return {
        "ticket": ticket.id,
        "project": row.project,
        "title": ticket.title,
        "state": row.state,
        "why": row.why,
        "after": ticket.after,
        "blocks": row.blocks,
        "priority": format_priority(ticket.priority),
        "estimate": ticket.estimate,
        "flow": ticket.flow,
        "budget": {unit: getattr(budgets.for_ticket(ticket), unit) for unit in ("tokens", "usd")},
    }


def _overview(session: Session, plans: list[api.Planned], rows: list[api.Row], *, everything: bool) -> Iterator[Line]:
    for planned in plans:
        groups = Counter(row.state for row in rows if row.project == planned.project)
        counts = ", ".join(f"{groups[group]} {group}" for group in (*_GROUPS, *_ENDED) if groups[group])
        place = os.path.relpath(planned.plan.path, session.folder)
        if source := planned.plan.source:
            place = f"{os.path.basename(planned.project)}: {source}"
        yield [bold(place), f"  {counts or 'empty'}"]
    for group, heading in (_GROUPS | _ENDED if everything else _GROUPS).items():
        members = [row for row in rows if row.state == group]
        shown = members if everything else members[:_MOST_ROWS]
        if members:
            yield from ([], [bold(f"{heading} in each project" if len(plans) > 1 and group == "ready" else heading)])
            yield from _table(shown)
        if len(shown) < len(members):
            yield [dim(f"  and {len(members) - len(shown)} more: --all")]
    if any(row.state == "ready" for row in rows):
        yield []
        yield ["Next: ", command("andon wave")]


def _table(rows: list[api.Row]) -> Iterator[Line]:
    """A long title is cut. A reason never is, so it has a line of its own."""
    cells: list[Line] = [[bold(row.name), row.ticket.title] for row in rows]
    indent = " " * (4 + max(len(row.name) for row in rows))
    for row, line in zip(rows, table(cells), strict=True):
        yield ["  ", *line]
        facts: list[Part] = [Styled(row.why, "yellow")] if row.why else []
        facts += [dim(text) for text in _facts(row) if row.state in _GROUPS]
        if facts:
            yield [indent, facts[0], *(part for fact in facts[1:] for part in (dim("; "), fact))]


def _facts(row: api.Row) -> Iterator[str]:
    ticket, budget = row.ticket, budgets.for_ticket(row.ticket)
    if ticket.priority:
        yield format_priority(ticket.priority)
    if ticket.quickwin:
        yield "quick win"
    if row.state == "ready" and (budget.tokens or 0) > (budgets.WAVE.tokens or 0):
        yield f"needs a wave with a --budget of {budget} or more"
    if row.blocks:
        yield f"blocks {', '.join(listed(row.blocks, 5))}"


def _story_data(story: plan_story.Story) -> dict[str, object]:
    ticket = story.row.ticket
    keys = ("body", "issue", "quickwin", "visible", "spec", "screen", "uses", "components")
    return (
        _data(story.row)
        | {key: getattr(ticket, key) for key in keys}
        | {
            "repos": [neighbour.path for neighbour in ticket.repos],
            "notes": [{"by": note.by or None, "text": note.text} for note in story.notes],
            "verdicts": msgspec.to_builtins(story.verdicts),
            "tasks": [msgspec.structs.asdict(task) for task in story.tasks],
            "commits": [
                {"repository": str(each.repository), "commit": each.id, "at": each.at, "subject": each.subject}
                for each in story.commits
            ],
        }
    )


def _story(story: plan_story.Story) -> Iterator[Line]:
    row, ticket = story.row, story.row.ticket
    yield from paragraph(ticket.title, " " * (len(row.name) + 2), "bold", first=bold(f"{row.name}  "))
    flags = [flag for flag in ("quickwin", "visible", "spec") if getattr(ticket, flag)]
    facts = {
        "state": f"{row.state}, {row.why}" if row.why else row.state,
        "issue": ticket.issue,
        "after": ", ".join(ticket.after),
        "blocks": ", ".join(row.blocks),
        "priority": format_priority(ticket.priority),
        "budget": f"{budgets.for_ticket(ticket)} ({budgets.basis(ticket)})",
        "flow": ticket.flow,
        "flags": ", ".join(flags + [f"screen: {ticket.screen}"] * bool(ticket.screen)),
        "components": ", ".join(ticket.components),
        "uses": ", ".join(ticket.uses),
        "repos": ", ".join(neighbour.path for neighbour in ticket.repos),
    }
    for label, text in facts.items():
        yield from paragraph(text, " " * 12, first=dim(f"  {label:<10}")) if text else ()
    sections: dict[str, list[Line]] = {
        "Request": list(paragraph(ticket.body, "  ")) if ticket.body else [],
        "Sub-tasks": [[f"  [{'x' if task.done else ' '}] ", bold(task.id), f"  {task.title}"] for task in story.tasks],
        "Notes": [
            line
            for note in story.notes
            for line in paragraph(f"{note.by}: {note.text}" if note.by else note.text, "    ", first="  - ")
        ],
        "Verdicts": [line for verdict in story.verdicts for line in _verdict(verdict)],
        "Commits": [
            [f"  {each.id[:10]}  ", dim(f"{clock(each.at)}  {place}"), each.subject]
            for each in story.commits
            for place in [f"{each.repository.name}  " * (str(each.repository) != row.project)]
        ],
    }
    for heading, lines in sections.items():
        yield from ([], [bold(heading)], *lines) if lines else ()


def _verdict(verdict: plan_story.Verdict) -> Iterator[Line]:
    yield [dim(f"  {verdict.day}  "), f"{verdict.by}: ", bold(verdict.verdict)]
    yield from paragraph(verdict.text, "    ") if verdict.text else ()
