"""run, wave and resume."""

import os
import sys
import time
from argparse import Namespace

from andon.api import starting
from andon.api.session import Session
from andon.cli.progress import Progress, add_to_log
from andon.cli.summary import conclude
from andon.cli.terminal import bold, command, paragraph, say, show
from andon.core.errors import UsageError
from andon.core.flow import Tuning
from andon.core.units import count
from andon.core.wave import Overrides, Wave


def _overrides(args: Namespace) -> Overrides:
    """Paths are made absolute, since the wave may be resumed from another folder."""
    return Overrides(
        config=args.config and os.path.abspath(args.config),
        flow=os.path.abspath(args.flow) if args.flow and os.path.isfile(args.flow) else args.flow,
        params={} if args.fix_loops is None else {"fix_loops": args.fix_loops},
        writer=Tuning(args.model, args.effort),
        fix_base=args.fix_base,
        temporal=args.temporal or "",
    )


def run(args: Namespace) -> int:
    request = args.request
    if request == "-":
        request = sys.stdin.buffer.read(starting.LONGEST_REQUEST * 4 + 1).decode("utf-8-sig", "replace")
    if args.dry_run:
        from andon.cli.dry_run import show_run

        ready = starting.prepare(session := Session(), request, args.id, _overrides(args), args.budget, args.components)
        return show_run(session, ready)
    with Progress().following() as session:
        outcome = starting.run(
            session,
            request,
            name=args.id,
            components=args.components,
            overrides=_overrides(args),
            budget=args.budget,
            waits=args.wait,
            grant_until=args.grant_until,
        )
    return conclude(session, outcome)


def wave(args: Namespace) -> int:
    if args.dry_run and args.detach:
        raise UsageError("--dry-run starts nothing, so there is nothing to --detach.", "Keep one of them.")
    options = starting.WaveOptions(
        tickets=args.tickets,
        draws=args.draws,
        name=args.name,
        jobs=args.jobs,
        budget=args.budget,
        until=args.until,
        most_waiting=args.max_waiting,
        grant_until=args.grant_until,
        priority=args.priority,
        overrides=_overrides(args),
    )
    if args.dry_run:
        from andon.cli.dry_run import show_wave

        return show_wave(Session(), options)
    with Progress().following() as session:
        outcome = starting.wave(session, options, only_open=args.detach)
    if not outcome.wave and outcome.runs:
        return conclude(session, outcome)
    if not outcome.wave:
        if not outcome.exit_code:
            say("No ticket is ready. See why with ", command("andon plan"), ".")
        return outcome.exit_code
    return _detach(session, outcome.wave, ["resume", outcome.wave.id]) if args.detach else conclude(session, outcome)


def _detach(session: Session, wave: Wave, words: list[str]) -> int:
    """Has another process type `words`, and waits until it has resumed the wave or refused to."""
    from andon.api.errands import detach

    log, resumes = add_to_log(session, wave.id), wave.resumes
    with log.open("ab") as errors:
        logged = errors.tell()
        driver = detach(session, words, errors)
    while driver.poll() is None and session.records.waves[wave.id].resumes == resumes:
        time.sleep(0.02)
    if session.records.waves[wave.id].resumes == resumes:
        show(paragraph(log.read_bytes()[logged:].decode(errors="replace")), sys.stderr)
        return driver.returncode
    say(bold(wave.id if wave.has_plan else "The run"), f" goes on in the background, as process {driver.pid}.")
    say("  Log:    ", str(log))
    say("  Follow: ", command("andon status --watch"))
    say("  Stop:   ", command("andon stop"))
    return 0


def resume(args: Namespace) -> int:
    from andon.api import resuming

    for_wave = [top_up for top_up in args.budget if not top_up.ticket]
    if len(for_wave) > 1:
        raise UsageError("The wave's budget is given twice.", "Keep one.")
    options = resuming.ResumeOptions(
        names=args.names,
        budget=for_wave[0].amount if for_wave else None,
        is_top_up=bool(for_wave and for_wave[0].is_relative),
        top_ups=[(top_up.ticket, top_up.amount) for top_up in args.budget if top_up.ticket],
        answers=args.answer,
        drops=args.drop,
        draws=args.draws,
        until=args.until,
        jobs=args.jobs,
        waits=args.wait,
    )
    if args.detach:
        session = Session()
        whole, runs = resuming.chosen(session, args.names)
        if its_wave := session.records.waves[runs[0].started.wave] if runs else whole:
            return _detach(session, its_wave, [word for word in sys.argv[1:] if word != "--detach"])
    began = time.time()
    with Progress().following() as session:
        outcome = resuming.resume(session, options)
    earlier = [] if args.names else resuming.ways_on_before_last(session)
    if outcome.wave and session.records.wave_lock(outcome.wave.id).is_held():
        wave = session.records.waves[outcome.wave.id]
        say(bold(wave.id), f" is running in another process, with {wave.budget} and {count(wave.jobs, 'job')}.")
        say("  Follow: ", command("andon status --watch"))
        outcome.wave = None
    elif all(run.updated_at < began for run in outcome.runs):
        say("There is nothing to resume" + " in the last wave" * bool(earlier) + ".")
    for way in earlier:
        say("An earlier wave has work left: ", command(way))
    return conclude(session, outcome)
