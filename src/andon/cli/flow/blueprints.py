"""flow compile, flow evals, flow extract and needs."""

import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

import msgspec

from andon.api.flows import blueprints
from andon.api.session import Session
from andon.cli.terminal import Line, Styled, bold, command, dim, print_json, say, show, table
from andon.core.errors import UsageError

_STYLES = {"passed": "green", "failed": "red", "not-run": "dim"}


def compile_flow(args: Namespace) -> int:
    return _write(blueprints.compiled(Session(), args.file), args.out)


def extract(args: Namespace) -> int:
    return _write(blueprints.extracted(Session(), args.run, Path(args.out) if args.out else None), args.out)


def evals(args: Namespace) -> int:
    scores = blueprints.scores(Session(), args.file, Path(args.record))
    counts = Counter(each.result for each in scores)
    if args.json:
        print_json({"cases": msgspec.to_builtins(scores)})
    else:
        for each in scores:
            say(Styled(f"{each.result.replace('-', ' '):9}", _STYLES[each.result]), f"{each.scope}/{each.case}")
            show([" " * 9, dim(reason)] for reason in each.reasons)
        tally = f"{counts['passed']} passed, {counts['failed']} failed, {counts['not-run']} not run."
        say(tally if scores else "It declares no case.")
    return 1 if counts["failed"] else 0


def needs(args: Namespace) -> int:
    found = blueprints.needs(Session())
    rows = [
        {
            "need": name,
            "command": need and need.check.run,
            "cwd": need and need.check.cwd,
            "source": need.source if need else "unresolved",
            "origin": need and need.origin,
        }
        for name, need in found.items()
    ]
    if args.json:
        print_json({"needs": rows})
        return 0
    lines: list[Line] = [
        [bold(name), need.source, dim(need.origin), need.check.run] if need else [bold(name), dim("unresolved"), "", ""]
        for name, need in found.items()
    ]
    show(table(lines, ("need", "source", "from", "command")))
    if not all(found.values()):
        say("To declare one, add to andon.yaml: ", command("needs: {NEED: COMMAND}"))
    return 0


def _write(text: str, out: str | None) -> int:
    if not out and sys.stdout.isatty():
        show([line] for line in text.splitlines())
    elif not out:
        sys.stdout.buffer.write(text.encode())
    else:
        try:
            Path(out).write_text(text, encoding="utf-8")
        except OSError as error:
            raise UsageError(f"{out}: {error.strerror}.", "Check its path and its permissions.") from None
        say("Wrote ", bold(out), ".")
    return 0
