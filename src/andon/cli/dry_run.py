"""What `run` and `wave` would do."""

import shlex
from collections.abc import Iterator, Sequence

from andon.api.rehearsing import PlannedCall, rehearse_run, rehearse_wave
from andon.api.session import Session
from andon.api.starting import WaveOptions
from andon.cli.flow_drawing import draw
from andon.cli.terminal import Line, bold, clock, dim, paragraph, say, show, table
from andon.cli.wave_end import grant_lines
from andon.core import budgets
from andon.core.units import Budget, count
from andon.core.wave import Overrides


def show_run(
    session: Session,
    request: str,
    name: str | None,
    overrides: Overrides,
    budget: Budget | None,
    components: Sequence[str] = (),
) -> int:
    planned = rehearse_run(session, request, name, overrides, components)
    run = planned.run
    ceiling = f"{run.budget} for writing calls ({budgets.basis(run.ticket)}); {budget or budgets.WAVE} in all"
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
    played, grants = rehearse_wave(session, options)
    rows: list[Line] = [
        [
            str(number),
            bold(session.name(pick.project, pick.ticket)),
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
    if played.wave.until:
        say(f"No ticket would start after {clock(played.wave.until)}.")
    say(f"With {played.wave.budget} and {count(played.wave.jobs, 'job')}, if each ticket spent its whole budget:")
    show([[], *table(rows, ("", "ticket", "budget", "", "title"), (0, 2))] if rows else [["no ticket would start."]])
    if played.left:
        show(
            [
                [],
                *table(
                    [[bold(session.name(pick.project, pick.ticket)), why] for pick, why in played.left],
                    ("not drawn", "why"),
                ),
            ]
        )
    show([[], *([[played.end.detail]] if played.end.detail else []), ["Nothing was started."]])
    return 0
