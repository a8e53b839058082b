"""All that is known of one ticket: its notes, verdicts, sub-tasks and commits."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from msgspec import Struct

from andon.api.planning import Planned, Row, base_of, find, missing_repos, rows
from andon.api.session import Session
from andon.core.change import HOME
from andon.core.events import Note
from andon.core.evidence import writers_reports
from andon.core.run import Run
from andon.core.ticket import Task, Ticket, cited_tasks
from andon.git.repository import Repository
from andon.project.config import read_settings
from andon.project.plan.commits import Commit, commits_of
from andon.project.plan.entry import Entry


class Verdict(Struct, frozen=True):
    day: str
    by: str
    verdict: str
    text: str = ""


class Story(Struct, frozen=True):
    row: Row
    notes: list[Note]
    """The plan's, which have no author, then the journal's."""
    verdicts: list[Verdict]
    tasks: list[Task]
    commits: list[Commit]


def story(session: Session, name: str) -> Story:
    planned, ticket = find(session, name)
    records, entry = session.records, planned.plan.entries.get(ticket.id) or Entry(ticket.id)
    runs = [records.runs[each.run] for each in records.since(0, planned.project) if each.ticket == ticket.id]
    written = (("review", entry.review), ("ux", entry.ux))
    verdicts = [Verdict(said.date, by, said.verdict) for by, said in written if said and said.verdict.strip()]
    verdicts += [verdict for run in runs for verdict in _verdicts(run)]
    closed = {task for run in runs for task in _closed_tasks(run)}
    tasks = [Task(task.id, task.title, task.done or task.id in closed) for task in ticket.tasks]
    commits = list(_commits(session, planned, ticket, runs))
    notes = [*(Note(text, "") for text in ticket.notes), *records.notes(planned.project, ticket.id)]
    row = next(row for row in rows(session, planned) if row.ticket is ticket)
    return Story(row, notes, verdicts, tasks, commits)


def _day(moment: float) -> str:
    return datetime.fromtimestamp(moment).date().isoformat()


def _verdicts(run: Run) -> Iterator[Verdict]:
    for review in run.verdicts():
        report = review.result.report if review.result else None
        text = "\n".join([report.summary, *(f"{each.severity}: {each}" for each in report.findings)]) if report else ""
        verdict = "refused" if review.outcome == "refused" else "approved"
        yield Verdict(_day(review.finished_at or review.started_at), review.role or "", verdict, text.strip())
    if run.signature:
        yield Verdict(_day(run.signed_at), run.signature.signer, "signed", run.signature.overrule or run.signature.note)
    if run.rejection:
        yield Verdict(_day(run.updated_at), run.rejection.note.by, "rejected", run.rejection.note.text)


def _closed_tasks(run: Run) -> Iterator[str]:
    """Those that writers cited before a review passed their work. Rejected work closes none."""
    passed = [review.started_at for review in run.verdicts() if review.outcome != "refused" and not run.rejection]
    for call, report in writers_reports(run):
        if passed and call.started_at <= passed[-1]:
            yield from cited_tasks(report.summary, run.ticket.id)


def _commits(session: Session, planned: Planned, ticket: Ticket, runs: list[Run]) -> Iterator[Commit]:
    plan, entry = planned.plan, planned.plan.entries.get(ticket.id) or Entry(ticket.id)
    repository, since = session.checkouts[planned.project].repository, _midnight(plan.since) or 0
    yield from (commit for commit in commits_of(repository, planned.base, ticket.id, plan) if commit.at >= since)
    # Projects may share ids, so a neighbour's commit counts only from the ticket's own time.
    start = min(filter(None, (_midnight(entry.started), *(run.started_at for run in runs))), default=math.inf)
    ends = (_midnight(entry.finished, days_later=1), *(run.updated_at for run in runs if run.merged))
    end = max(filter(None, ends), default=math.inf)
    landed = {commit for run in runs if run.landing for name, commit in run.landing.commits.items() if name != HOME}
    seen = {repository.root}
    for neighbour in ticket.repos:
        folder = Path(planned.project, neighbour.path)
        if not missing_repos(planned, [neighbour]) and (other := Repository.find(folder)).root not in seen:
            seen.add(other.root)
            for commit in commits_of(other, base_of(read_settings(other.root)[0]), ticket.id, plan):
                has_cite = (neighbour.cite or "").casefold() in commit.message.casefold()
                if commit.id in landed or (has_cite and start - 1 < commit.at <= end):
                    yield commit


def _midnight(day: str, days_later: int = 0) -> float | None:
    try:
        return (datetime.fromisoformat(day) + timedelta(days_later)).timestamp() if day else None
    except (ValueError, OverflowError):
        # The first and last days of the calendar are past what a clock can hold.
        return None
