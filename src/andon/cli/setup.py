"""init and doctor."""

from argparse import Namespace

from andon.api import setup as api
from andon.api.session import Session
from andon.cli.progress import Progress
from andon.cli.terminal import Line, Styled, command, explain, quoted, say, show


def init(args: Namespace) -> int:
    path = api.init(Session(), force=args.force)
    say(f"Wrote {path.name}:\n")
    show(quoted(path.read_text(encoding="utf-8").splitlines()))
    say()
    say("Try it with ", command("andon doctor"), ", and commit it to share it with your team.")
    return 0


def doctor(args: Namespace) -> int:
    progress, faults = Progress(), 0
    with progress.following() as session:
        for finding in api.try_notices(session) if args.notices else api.diagnose(session):
            lines: list[Line] = list(explain(finding.fault)) if finding.fault else [[finding.said]]
            mark = Styled("✗ ", "bold red") if finding.fault else Styled("✓ ", "green")
            progress.print([mark, f"{finding.subject:<9}", *lines[0]], *([" " * 11, *line] for line in lines[1:]))
            faults += bool(finding.fault)
    if not faults and not args.notices:
        show([[], ["All is ready: ", command('andon run "…"')]])
    return 2 if faults else 0
