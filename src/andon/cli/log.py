"""log: a run's story, a wave's, or the register of verdicts."""

from argparse import Namespace
from collections.abc import Iterator

import msgspec

from andon.api.session import Session
from andon.cli import story
from andon.cli.terminal import Line, dim, print_json, say, show
from andon.core import events as e
from andon.core import wave as w
from andon.core.run import Run
from andon.core.text import one_line
from andon.core.units import cost, count, format_seconds

_VERDICTS = (e.Signed, e.Rejected, e.Revised)
Told = tuple[float, Run, e.RunEvent, Line | None]


def log(args: Namespace) -> int:
    session = Session()
    records, run = session.records, None
    if not args.ticket:
        runs = {
            run.id for kind in _VERDICTS for run in records.runs.with_event(kind) if session.has_in_view(run.project)
        }
    elif args.ticket in records.waves:
        runs = {standing.run for standing in records.in_wave(args.ticket)}
    else:
        runs = {(run := session.find(args.ticket)).id}
    told = (
        each for run_id in runs for each in _story(session, run_id) if args.ticket or isinstance(each[2], _VERDICTS)
    )
    entries = sorted(told, key=lambda each: each[0])
    own = records.waves.replay(args.ticket) if args.ticket and not run else ()
    steering = [(at, event) for _, event, at in own]
    if args.json:
        data = [
            {"at": at, "run": each.id, "ticket": each.ticket.id, "branch": each.branch, **msgspec.to_builtins(event)}
            for at, each, event, _ in entries
        ]
        data += [{"at": at, "wave": args.ticket, **msgspec.to_builtins(event)} for at, event in steering]
        for datum in sorted(data, key=lambda datum: datum["at"]):
            print_json(datum)
        return 0
    lines = [(at, "" if run else session.name(each.project, each.ticket.id), line) for at, each, _, line in entries]
    lines += [(at, args.ticket, [_tell_wave(session, event)]) for at, event in steering]
    show(story.entry(name, at, line) for at, name, line in sorted(lines, key=lambda each: each[0]) if line)
    if run:
        show([[], [f"In all: {cost(run.usage)}."]])
        if (folder := session.state / "runs" / run.id).exists():
            say(dim(f"Briefs and raw output: {folder}"))
    elif not lines:
        say("Nothing yet.")
    return 0


def _story(session: Session, run_id: str) -> Iterator[Told]:
    return ((at, run, event, story.tell(run, event)) for run, event, at in session.records.runs.replay(run_id))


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
