"""log: a run's story, a wave's, or the register of verdicts."""

from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from andon.api.session import Session
from andon.cli import story
from andon.cli.terminal import Line, dim, print_json, say, show
from andon.core import events as e
from andon.core import wave as w
from andon.core.text import one_line
from andon.core.units import cost, count, format_seconds
from andon.git.repository import ticket_branch


class _Entry(NamedTuple):
    at: float
    name: str
    whose: dict[str, str]
    event: e.Event
    line: Line | None


def log(args: Namespace) -> int:
    session, run = Session(), None
    if not args.ticket:
        told = _verdicts(session)
    elif args.ticket in session.records.waves:
        told = _of_wave(session, args.ticket)
    else:
        told = _of_run(session, (run := session.find(args.ticket)).id)
    entries = sorted(told, key=lambda each: each.at)
    if args.json:
        for each in entries:
            print_json({"at": each.at, **each.whose, **msgspec.to_builtins(each.event)})
        return 0
    show(story.entry(each.name, each.at, each.line) for each in entries if each.line)
    if run:
        show([[], [f"In all: {cost(run.usage)}."]])
        if (folder := session.folder_of(run)).exists():
            say(dim(f"Briefs and raw output: {folder}"))
    elif not entries:
        say("Nothing yet.")
    return 0


def _verdicts(session: Session) -> Iterator[_Entry]:
    """With no run folded, since it lists them all."""
    runs = {each.run: each for each in session.records.since(0) if session.has_in_view(each.project)}
    for kind in (e.Signed, e.Rejected, e.Revised):
        for run_id, event, at in session.records.runs.of_kind(kind):
            if run := runs.get(run_id):
                whose = {"run": run_id, "ticket": run.ticket, "branch": ticket_branch(run.ticket)}
                yield _Entry(at, session.name(run.project, run.ticket), whose, event, story.verdict(event))


def _of_run(session: Session, run_id: str, name: str = "") -> Iterator[_Entry]:
    for run, event, at in session.records.runs.replay(run_id):
        whose = {"run": run_id, "ticket": run.ticket.id, "branch": run.branch}
        yield _Entry(at, name, whose, event, story.tell(run, event))


def _of_wave(session: Session, wave: str) -> Iterator[_Entry]:
    for standing in session.records.in_wave(wave):
        yield from _of_run(session, standing.run, session.name(standing.project, standing.ticket))
    for _, event, at in session.records.waves.replay(wave):
        yield _Entry(at, wave, {"wave": wave}, event, [_tell_wave(session, event)])


def _tell_wave(session: Session, event: w.WaveEvent) -> str:
    match event:
        case w.WaveStarted():
            return f"starts with {event.budget} and {count(event.jobs, 'job')}"
        case w.StopRequested(by):
            return f"is asked to stop by {by}"
        case w.WaveResumed(budget):
            return f"is resumed with a budget of {budget}" if budget else "is resumed"
        case w.WaveEnded(reason, detail):
            return one_line(f"ends: {reason}. {detail}")
    name = session.name(event.pick.project, event.pick.ticket)
    match event:
        case w.PassedOver(_, cause):
            return one_line(f"passes over {name}: {cause}")
        case w.Waited(_, cause, seconds):
            return f"held {name} for {format_seconds(seconds)}, waiting for a {cause.replace('-', ' ')}"
    return f"drops {name}"
