"""add and edit."""

import sys
from argparse import Namespace

from andon.api import planning as api
from andon.api.session import Session
from andon.cli.terminal import say
from andon.cli.values import names
from andon.core.errors import UsageError
from andon.project.files import decoded, read_stream

_TEXTS = ("id", "title", "body", "status", "hold")
_VALUES = ("estimate", "priority", "flow", "budget", "screen", "every")
_LISTS = ("after", "uses", "repos", "components")
_FLAGS = ("quickwin", "visible", "spec", "local")


def add(args: Namespace) -> int:
    session, fields = Session(), _fields(args)
    if args.source:
        from andon.api.reading.shown import proposal

        fields = proposal(session.find(args.source), str(fields.pop("title"))) | fields
    say(api.add(session, {key: value for key, value in fields.items() if value is not None}, to=args.to))
    return 0


def edit(args: Namespace) -> int:
    session, fields = Session(), _fields(args)
    if not fields and not (args.note or "").strip():
        raise UsageError("Nothing to change was given.", "See: andon edit --help")
    if fields:
        say(f"{api.edit(session, args.ticket, fields)}: changed {', '.join(fields)}.")
    if (args.note or "").strip():
        api.note(session, args.ticket, args.note, author=args.author)
        say(f"{args.ticket}: noted, for the runs that start from now on.")
    return 0


def _fields(args: Namespace) -> dict[str, object]:
    """By their keys in the plan. An empty value, `none` or a flag turned off takes the key out."""
    given = {
        key: value for key in (*_TEXTS, *_VALUES, *_LISTS, *_FLAGS) if (value := getattr(args, key, None)) is not None
    }
    if given.get("body") == "-":
        given["body"] = decoded(read_stream(sys.stdin.buffer, "The body"), "The body")
    if "title" in given and not given["title"].strip():
        raise UsageError("The title is empty.", 'Say what to do: "Count words in the status bar"')
    fields: dict[str, object] = {}
    for key, value in given.items():
        if key in _LISTS:
            value = [name for words in value if words.lower() != "none" for name in names(words)]
        elif key in (*_VALUES, "hold") and value.lower() == "none":
            value = None
        elif key in ("estimate", "priority", "every") and value.replace(".", "", 1).isdecimal():
            value = float(value) if "." in value else int(value)
        elif key not in _FLAGS:
            value = value.replace("\r\n", "\n").strip()
        fields[key] = None if value is False or value in ("", []) else value
    return fields
