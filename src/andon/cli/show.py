"""show: all that a signer needs, the most alarming first."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator

from andon.api import reading as api
from andon.api.inbox import choices
from andon.api.reading.diff import files_of
from andon.api.reading.sections import sections
from andon.api.session import Session
from andon.api.status import pending
from andon.cli.sections import SIGN_STYLES, heading, size, told
from andon.cli.terminal import Line, Styled, bold, command, dim, has_colour, print_json, table, text_of
from andon.core.errors import UsageError
from andon.core.units import count

_COMMANDS = {
    "sign": ("Sign", "andon approve {}"),
    "overrule": ("Or sign", 'andon approve {} --overrule "reason"'),
    "revise": ("Send back", 'andon revise {} --note "…"'),
    "reject": ("Turn down", 'andon reject {} --note "…"'),
}


def show(args: Namespace) -> int:
    session = Session()
    waiting = [each for each in session.unsettled() if each.awaits_signature] if args.waiting else []
    names = [*args.tickets, *(session.name_of(each) for each in waiting)]
    if not names and not args.waiting:
        names = [_longest_waiting(session)]
    readings = [api.read(session, name) for name in dict.fromkeys(names)]
    if args.json:
        data = [api.as_data(session, reading) for reading in readings]
        print_json({"runs": data} if args.waiting or len(args.tickets) > 1 else data[0])
    else:
        _page(text_of(_describe_all(session, readings), sys.stdout))
    for reading in readings:
        api.mark_shown(session, reading)
    return 0


def _describe_all(session: Session, readings: list[api.Reading]) -> Iterator[Line]:
    for number, reading in enumerate(readings):
        if number:
            yield from ([], [dim("─" * 72)])
        yield from describe(session, reading)
    ready = [each.standing for each in readings if each.standing.awaits_signature and not each.is_edited]
    if len(readings) > 1 and ready:
        names = shlex.join(session.name_of(each) for each in ready)
        yield []
        yield [f"Sign {count(len(ready), 'change')}: ", command(f"andon approve {names}")]
    elif not readings:
        yield ["Nothing waits for your signature."]


def _longest_waiting(session: Session) -> str:
    for standing in sorted(pending(session), key=lambda standing: not standing.awaits_signature):
        return session.name_of(standing)
    raise UsageError("Nothing waits for you.", "Name a ticket; andon status lists them.")


def _page(text: str) -> None:
    pager = os.environ.get("PAGER", "less" if shutil.which("less") else "")
    if pager and has_colour(sys.stdout) and sys.stdin.isatty():
        # The pager has Ctrl-C to itself.
        signal.signal(signal.SIGINT, lambda *_: None)
        # One that fails may have shown nothing, and the change is about to count as shown.
        if not subprocess.run(pager, shell=True, input=text.encode(), env={"LESS": "FRX", **os.environ}).returncode:
            return
    print(text, end="")


def describe(session: Session, reading: api.Reading) -> Iterator[Line]:
    name = session.name_of(reading.run)
    yield from heading(name, reading)
    yield from told(sections(reading))
    if files := files_of(session.checkouts, reading.run.sites, reading.content):
        yield from ([], [bold("Diff"), f"  {count(len(files), 'file')}, ", *size(*files)])
    for file in files:
        yield from ([], [bold(file.path), Styled(f"  {', '.join(file.notes)}" * bool(file.notes), "yellow")])
        for hunk in file.hunks:
            yield [Styled(hunk.header, "cyan")]
            yield from ([Styled(line.sign + line.text, SIGN_STYLES.get(line.sign, ""))] for line in hunk.lines)
    yield from _next(session, reading, shlex.quote(name))


def _next(session: Session, reading: api.Reading, name: str) -> Iterator[Line]:
    actions, step = choices(session, reading)
    labels = {step: "Check it" if reading.is_edited else "Next"} if step and "sign" not in actions else {}
    labels |= {words.format(name): label for action, (label, words) in _COMMANDS.items() if action in actions}
    yield from ([], *table([[label, command(text)] for text, label in labels.items()])) if labels else ()
