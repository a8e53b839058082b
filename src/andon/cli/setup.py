"""init and doctor."""

import sys
from argparse import Namespace
from collections.abc import Mapping

from andon.api import setup as api
from andon.api.session import Session
from andon.cli.progress import Progress
from andon.cli.terminal import Line, Styled, bold, command, dim, explain, quoted, say, show, table


def init(args: Namespace) -> int:
    has_human = sys.stdin.isatty() and sys.stdout.isatty()
    path = api.init(Session(), force=args.force, ask=_choose if has_human else None)
    say(f"Wrote {path.name}:\n")
    show(quoted(path.read_text(encoding="utf-8").splitlines()))
    say()
    say("Try it with ", command("andon doctor"), ", and commit it to share it with your team.")
    return 0


def _choose(question: str, answers: Mapping[str, str]) -> str:
    numbered = {str(number): answer for number, answer in enumerate(answers, 1)}
    say(bold(question))
    show(table([[f"  {number}", answer, dim(answers[answer])] for number, answer in numbered.items()]))
    while True:
        try:
            typed = input(f"Choose {', '.join(numbered)} [1]: ").strip().lower() or "1"
        except EOFError:
            typed = "1"
        if (chosen := numbered.get(typed, typed)) in answers:
            say()
            return chosen


def doctor(args: Namespace) -> int:
    progress, faults = Progress(), 0
    with progress.following() as session:
        for finding in api.try_notices(session) if args.notices else api.diagnose(session):
            said: list[Line] = [[line] for line in finding.said.split("\n")]
            lines = list(explain(finding.fault)) if finding.fault else said
            mark = Styled("✗ ", "bold red") if finding.fault else Styled("✓ ", "green")
            progress.print([mark, f"{finding.subject:<9}", *lines[0]], *([" " * 11, *line] for line in lines[1:]))
            faults += bool(finding.fault)
    if not faults and not args.notices:
        show([[], ["All is ready: ", command('andon run "…"')]])
    return 2 if faults else 0
