"""grant."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from andon.api import granting
from andon.api.session import Session
from andon.cli.terminal import Line, Styled, bold, clock, command, dim, paragraph, print_json, say, show, table
from andon.core.errors import UsageError
from andon.core.grants import Grant
from andon.core.units import Budget, Usage, cost
from andon.engine.observer import Observer


class _AtTerminal(Observer):
    @contextmanager
    def lending_terminal(self) -> Iterator[bool]:
        yield os.isatty(0)


def grant(args: Namespace) -> int:
    session = Session(observer=_AtTerminal())
    if args.action and (args.scope or args.until or args.max_usd or args.max_tokens):
        raise UsageError(f"`grant {args.action}` takes no terms.", f"To give a grant, leave out `{args.action}`.")
    if args.action == "status":
        return _report(granting.listing(session), args.json)
    if args.action and not args.grant:
        raise UsageError(f"Say which grant to {args.action}.", "andon grant status lists them.")
    if args.action == "revoke":
        given = granting.revoke(session, args.grant)
    elif args.action == "confirm":
        given = granting.confirm(session, args.grant, author=args.author)
    elif args.scope and args.until and (args.max_usd or args.max_tokens):
        given = granting.give(
            session, args.scope, Budget(args.max_tokens, args.max_usd), args.until, author=args.author
        )
        for kind, _, name in (scope.partition(":") for scope in granting.not_yet_known(session, given)):
            lack = "is not in the plan" if kind == "ticket" else "is no flow of this project"
            show([[f"{name} {lack}. The grant covers it only if a later run has that name."]], sys.stderr)
    else:
        raise UsageError(
            "A grant needs a scope, a cap and an end.", "andon grant --scope wave --max-usd 20 --until +8h"
        )
    if args.json:
        print_json(_as_data(given, Usage()))
    elif given.ended:
        say(bold(given.id), f" is over: {given.ended}.")
    elif given.confirmed:
        show(paragraph(f"{given.id} lets {_terms(given)}."))
        say("  To take it back: ", command(f"andon grant revoke {given.id}"))
    else:
        show(paragraph(f"A coding agent cannot grant. {given.id} asks to let {_terms(given)}."))
        say("  Your user can confirm it, in their own terminal: ", command(f"andon grant confirm {given.id}"))
    return 0 if given.confirmed or given.ended else 3


def _terms(grant: Grant) -> str:
    terms = grant.granted
    decided = [scope for scope in terms.scopes if scope.startswith(("flow:", "run:"))]
    signed = [scope for scope in terms.scopes if scope not in decided or "/" not in scope]
    scopes = ", ".join("the next wave" if scope == "wave" else scope for scope in signed)
    where = Path(terms.project).name
    leaves = [f"checkpoints of {', '.join(decided)} in {where} pass"] * bool(decided)
    leaves += [f"green, reviewed, unflagged changes of {scopes} in {where} land"] * bool(signed)
    return f"{' and '.join(leaves)} unattended, up to {terms.cap} and until {clock(terms.until)}"


def _state(grant: Grant) -> str:
    return "ended" if grant.ended else "active" if grant.confirmed else "requested"


def _as_data(grant: Grant, spent: Usage) -> dict[str, object]:
    terms = grant.granted
    return {
        "id": grant.id,
        "state": _state(grant),
        "reason": grant.ended,
        "scopes": terms.scopes,
        "wave": grant.wave,
        "max_usd": terms.cap.usd,
        "max_tokens": terms.cap.tokens,
        "until": terms.until,
        "by": grant.by,
        "tokens": spent.tokens,
        "usd": spent.usd,
    }


def _report(grants: list[tuple[Grant, Usage]], as_json: bool) -> int:
    rows: list[Line] = [
        [
            bold(grant.id),
            Styled(_state(grant), "dim" if grant.ended else "green"),
            " ".join(grant.wave or scope if scope == "wave" else scope for scope in grant.granted.scopes),
            f"{cost(spent)} of {grant.granted.cap}",
            clock(grant.granted.until),
            dim(grant.ended or ""),
        ]
        for grant, spent in grants
    ]
    if as_json:
        print_json({"grants": [_as_data(grant, spent) for grant, spent in grants]})
    else:
        show(table(rows, ("grant", "state", "scope", "spent", "until", "")) if rows else [["No grant has been given."]])
    return 0
