"""What `run` and `wave` would do."""

import shlex
from collections.abc import Iterator

from andon.api.dry_runs import PlannedCall, rehearse_run, rehearse_wave
from andon.api.session import Session
from andon.api.starting import Prepared, WaveOptions
from andon.cli.flow.drawing import draw
from andon.cli.terminal import Line, bold, clock, dim, paragraph, say, show, table
from andon.cli.wave_end import grant_lines
from andon.core import budgets
from andon.core.units import count


def show_run(session: Session, ready: Prepared) -> int:
    planned = rehearse_run(session, ready)
    run = planned.run
    basis = "as --budget says" if ready.overrides.ticket_budget else budgets.basis(run.ticket)
    ceiling = f"{run.budget} for writing calls ({basis}); {ready.ceiling} in all"
    facts = [("ticket", f"{run.ticket.id}, on the branch {run.branch}"), ("flow", run.flow.name), *planned.facts]
    show(table([[dim(label), text] for label, text in (*facts, ("budget", ceiling))]))
    show([[], *draw(run.flow, with_models=False)])
    for call in planned.calls:
        show([[], *_call(call)])
    show([[], ["Nothing was started."]])
    return 0


def _call(call: PlannedCall) -> Iterator[Line]:
    yield [bold(call.step), f"  {call.role}: {call.model}, {call.effort} effort, {call.time_limit} at most"]
    yield from paragraph(shlex.join(call.command_line), "    ", "dim", first="  $ ")
    yield from paragraph(call.brief, "  │ ", "dim")


def show_wave(session: Session, options: WaveOptions) -> int:
    planned = rehearse_wave(session, options)
    played, grants = planned.played, planned.grants
    rows: list[Line] = [
        [
            str(number),
            bold(session.name_of(pick)),
            str(budget),
            " ".join(each.path for each in ticket.repos),
            ticket.title,
        ]
        for number, (pick, ticket, budget) in enumerate(played.drawn, 1)
    ]
    if grants or not options.grant_until:
        show(grant_lines(session, grants))
    if options.grant_until:
        say(f"A grant would be given for this wave, up to {played.wave.budget} and until {clock(options.grant_until)}.")
    if planned.server:
        say(f"Workers on Temporal at {planned.server} would make the agent calls and run the checks.")
    if played.wave.until:
        say(f"No ticket would start after {clock(played.wave.until)}.")
    say(f"With {played.wave.budget} and {count(played.wave.jobs, 'job')}, if each ticket spent its whole budget:")
    show([[], *table(rows, ("", "ticket", "budget", "", "title"), (0, 2))] if rows else [["no ticket would start."]])
    if played.left:
        left: list[Line] = [[bold(session.name_of(pick)), why] for pick, why in played.left]
        show([[], *table(left, ("not drawn", "why"))])
    show([[], *([[played.end.detail]] if played.end.detail else []), ["Nothing was started."]])
    return 0
