"""approve, reject, revise, answer and merge."""

from argparse import Namespace

from andon.api import signing
from andon.cli.progress import Progress
from andon.cli.summary import conclude
from andon.cli.terminal import command, say


def approve(args: Namespace) -> int:
    with Progress().following() as session:
        outcome = signing.approve(
            session,
            args.tickets,
            fingerprint=args.fingerprint,
            merge=not args.no_merge,
            waits=args.wait,
            note=args.note,
            overrule=args.overrule,
            author=args.author,
        )
    return conclude(session, outcome)


def merge(args: Namespace) -> int:
    with Progress().following() as session:
        outcome = signing.merge(session, args.tickets, waits=args.wait)
    if not outcome.runs:
        say("Nothing is signed. See what waits for you with ", command("andon pending"), ".")
    return conclude(session, outcome)


def reject(args: Namespace) -> int:
    with Progress().following() as session:
        outcome = signing.reject(session, args.ticket, args.note, author=args.author)
    return conclude(session, outcome)


def revise(args: Namespace) -> int:
    with Progress().following() as session:
        outcome = signing.revise(session, args.ticket, args.note, author=args.author)
    return conclude(session, outcome)


def answer(args: Namespace) -> int:
    with Progress().following() as session:
        outcome = signing.answer(session, args.ticket, args.text, author=args.author)
    return conclude(session, outcome)
