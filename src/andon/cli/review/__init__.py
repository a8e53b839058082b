"""review: read all that waits, and sign, revise, reject or answer each with one key."""

import asyncio
import os
import sys
from argparse import Namespace

from andon.api import signing
from andon.api.session import Session, in_agent_shell, refuse_inside_call
from andon.cli.progress import Progress
from andon.cli.review.sitting import Sitting
from andon.cli.summary import conclude
from andon.cli.terminal import Styled, bold, command, say, show, table
from andon.core.errors import ForAHuman, UsageError
from andon.core.units import count


def review(args: Namespace) -> int:
    _require_a_human()
    sitting = Sitting(Session(), args.author)
    if not sitting.entries:
        _say_that_nothing_waits(sitting.session)
        return 0
    from andon.cli.review.screen import Screen

    is_finished = asyncio.run(Screen(sitting).run())
    _account_for(sitting)
    if not (signed := sitting.signed):
        return 0 if is_finished else 4
    # A change that the reader signed and then failed to send back is not one that they want landed.
    if not is_finished or any(entry.complaint for entry in signed):
        is_in_view = all(sitting.session.has_in_view(entry.standing.project) for entry in signed)
        way = command("andon merge" if is_in_view else "andon review")
        say(f"\n{count(len(signed), 'signature')} kept, and nothing landed. To land: ", way)
        return 4
    say()
    with Progress().following() as session:
        outcome = signing.land(session, [entry.standing.project for entry in signed])
    return conclude(session, outcome)


def _require_a_human() -> None:
    refuse_inside_call()
    if in_agent_shell():
        raise ForAHuman("A coding agent cannot review.", "Ask your user to type, in their own terminal: andon review")
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        raise UsageError(
            "review needs a terminal that can draw a full screen.",
            "Without one, read with `andon show --waiting` and sign with `andon approve ID`.",
        )


def _say_that_nothing_waits(session: Session) -> None:
    say(Styled("✓ ", "green"), "Nothing waits for you, in any project.")
    if active := [each for each in session.records.unsettled() if each.is_active]:
        say(f"{count(len(active), 'run')} still at work: ", command("andon status --all --watch"))
    else:
        say("Start some work with ", command('andon run "…"'), " or ", command("andon wave"), ".")


def _account_for(sitting: Sitting) -> None:
    """The screen is gone, so this is what stays in the terminal."""
    entries = sitting.entries.values()
    show(table([[bold(each.name), each.condition, each.standing.title] for each in entries]))
    for each in (each for each in entries if each.complaint or each.draft.strip()):
        said = Styled(f": {each.complaint}", "red") if each.complaint else ": not sent."
        say("\n", bold(each.name), said, f"\nYou wrote: {each.draft}" * bool(each.draft))
    if busy := [each.name for each in entries if each.is_away]:
        say(f"\nThe work on {', '.join(busy)} goes on in the background: ", command("andon status --all --watch"))
