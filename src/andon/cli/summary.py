"""How a command that drove runs ends: what became of each, and what to type next."""

import contextlib
import shlex
import sys
from collections.abc import Iterator

from andon.api.driving import Outcome
from andon.api.session import Session
from andon.api.status import detail, next_step
from andon.cli.progress import add_to_log
from andon.cli.status import condition
from andon.cli.terminal import Line, Styled, bold, clock, command, dim, explain, paragraph, show, state, table
from andon.cli.wave_end import wave_end
from andon.core.evidence import cautions, current_checks, current_review, write_up
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.units import cost, count, format_tokens


def conclude(session: Session, outcome: Outcome) -> int:
    wave = outcome.wave if outcome.wave and outcome.wave.has_plan else None
    is_alone = not wave and len(outcome.runs) == 1
    lines: list[Line] = [[], *_table(session, outcome)] if outcome.runs and not is_alone else []
    # One push carries them all, so it is told of once.
    pushes = {(each.project, each.base): each for each in outcome.runs if each.unpushed}.values()
    for standing in [*(each for each in outcome.runs if not each.unpushed), *pushes]:
        if not (wave and standing.wave == wave.id and standing.is_halted) and standing.run not in outcome.held_back:
            lines += _what_next(session, standing, alone=is_alone)
    to_sign = [session.name_of(each) for each in outcome.runs if each.awaits_signature]
    if to_sign and not wave and not is_alone:
        lines += [[], ["To sign: ", command(f"andon show {shlex.join(to_sign)}")]]
    refusals: list[Line] = []
    for error in dict.fromkeys(outcome.held_back.values()):
        held = (each for each in outcome.runs if outcome.held_back.get(each.run) is error)
        names = ", ".join(session.name_of(each) for each in held)
        refusals += [[], *explain(error, f"Signed and not landed: {names}. ")]
    end: list[Line] = [[], *wave_end(session, wave, session.records.in_wave(wave.id))] if wave else []
    if wave:
        add_to_log(session, wave.id, [*lines, *refusals, *end])
    # The terminal may be gone, which is one of the ways in which a wave is paused.
    with contextlib.suppress(OSError):
        show(lines)
        show(refusals, sys.stderr)
        show(end)
    return outcome.exit_code


def _table(session: Session, outcome: Outcome) -> Iterator[Line]:
    rows: list[Line] = []
    for standing in outcome.runs:
        run = session.records.runs[standing.run]
        fixes = sum(call.is_repair for call in run.calls)
        rows.append(
            [
                bold(session.name_of(standing)),
                condition(standing),
                str(fixes),
                format_tokens(standing.usage.tokens),
                standing.usage.in_money(),
                standing.title,
            ]
        )
    yield from table(rows, ("ticket", "outcome", "fixes", "tokens", "cost", "title"), (2, 3, 4))
    remarked: list[Line] = [
        [bold(session.name_of(standing)), Styled(remarks, "yellow")]
        for standing in outcome.runs
        if (remarks := ", ".join(_remarks(session.records.runs[standing.run])))
    ]
    if remarked:
        yield from [[], *table(remarked, ("ticket", "worth reading"))]


def _remarks(run: Run) -> Iterator[str]:
    """What `show` has more to say about."""
    report, review = write_up(run), current_review(run)
    findings = review.result.report.findings if review and review.result and review.result.report else ()
    numbers = {
        "choice": len(report.choices) if report else 0,
        "doubt": len(report.unverified) if report else 0,
        "finding": len(findings),
        "old red": sum(len(check.already_red) for check in current_checks(run)),
    }
    yield from (caution.kind for caution in cautions(run))
    yield from (count(number, noun) for noun, number in numbers.items() if number)


def _what_next(session: Session, standing: Standing, *, alone: bool) -> Iterator[Line]:
    name, stop = session.name_of(standing), standing.stop
    if stop:
        yield []
        yield [bold(name), " is ", state(standing.state, stop.name), dim(f"  {cost(standing.usage)}" * alone)]
        yield from paragraph(stop.detail, "  ")
        if stop.resets_at:
            yield [f"  The limit resets at {clock(stop.resets_at)}."]
        if stop.name in ("checks", "review", "unrunnable", "integration"):
            yield ["  Read: ", command(f"andon show {shlex.quote(name)}")]
        yield ["  Next: ", command(next_step(session, standing) or "")]
    elif standing.reopened or standing.unpushed or (standing.state == "signed" and detail(session, standing)):
        yield []
        yield [bold(name), " is ", condition(standing)]
        yield from paragraph(why, "  ") if (why := detail(session, standing)) else ()
        yield ["  Next: ", command(next_step(session, standing) or "andon status --watch")]
    elif alone and standing.state in ("waiting", "signed"):
        said = "waits for your signature" if standing.state == "waiting" else "is signed"
        yield []
        yield [bold(name), f" {said}.", dim(f"  {cost(standing.usage)}")]
        yield ["  Next: ", command(next_step(session, standing) or "")]
    elif alone and standing.state in ("rejected", "dropped"):
        yield [f"Its work stays on the branch {session.records.runs[standing.run].branch}."]
