"""verify and audit."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from andon.api import verifying as api
from andon.api.session import Session
from andon.cli.terminal import Line, Styled, bold, command, dim, paragraph, print_json, say, show, table
from andon.core.errors import UsageError
from andon.core.evidence import cautions, current_checks, current_review
from andon.core.text import one_line
from andon.core.units import count

_GOOD, _BAD, _UNSURE = Styled("✓ ", "green"), Styled("✗ ", "bold red"), Styled("? ", "yellow")
_MARKS = {"signed": _GOOD, "consistent": _GOOD, "partial": _UNSURE, "failed": _BAD}
_NO_KEYS = "This shows consistency, not who signed: no allowed signers were given."


def verify(args: Namespace) -> int:
    signers = Path(args.signers) if args.signers is not None else None
    if args.commits == "":
        raise UsageError("The range is empty text.", "Write START..END, as in origin/main..HEAD.")
    if args.audit:
        if args.commits or args.remote or args.only_andon:
            raise UsageError("An audit file is checked by itself.", "Beside --audit, give only --signers or --json.")
        return _verify_audit(Path(args.audit), signers, args.json)
    session = Session()
    found = api.verify(session, args.commits, signers=signers, remote=args.remote, only_andon=args.only_andon)
    if args.json:
        print_json({"holds": found.holds, "shows": _shows(found.signers), **msgspec.to_builtins(found)})
    else:
        show(_report(found, session.is_in_project))
    return 0 if found.holds else 1


def _shows(signers: object) -> str:
    return "signers" if signers else "consistency"


def _report(found: api.Verification, is_in_project: bool) -> Iterator[Line]:
    for each in found.commits:
        if mark := _MARKS.get(each.result):
            who = dim(f"  {', '.join(each.signers)}" * bool(each.signers))
            name = bold(f"{', '.join(each.tickets)}  " * bool(each.tickets))
            yield [mark, dim(f"{each.commit[:12]}  "), name, one_line(each.subject, 60), who]
            yield from paragraph(each.detail, " " * 16, "red" if mark is _BAD else "yellow") if each.detail else ()
    results = Counter(each.result for each in found.commits)
    good, others = results["signed"] + results["consistent"] + results["partial"], results["other"]
    if good or results["failed"]:
        yield []
    if chain := found.journal:
        whole = f"The journal's chain is whole: {count(chain.events, 'event')}, up to {chain.last[:16]}."
        yield [_BAD, chain.fault] if chain.fault else [_GOOD, whole if chain.events else "The journal is empty."]
    if results["failed"]:
        yield [_BAD, f"{count(results['failed'], 'commit')} failed."]
    if good:
        by = f" by a key in {found.signers}" * bool(found.signers)
        yield [_GOOD, f"{count(good, 'commit matches', 'commits match')} what was signed{by}."]
        if not found.signers:
            yield [_UNSURE, _NO_KEYS]
    elif is_in_project and not results["failed"]:
        yield ["  No commit of andon's was found."]
    if others:
        yield [
            "  ",
            dim(f"Not andon's, and not checked: {count(others, 'commit')}. --only-andon makes that a failure."),
        ]
    for note in found.notes:
        yield [_UNSURE, note]


def _verify_audit(path: Path, signers: Path | None, as_json: bool) -> int:
    run, evidence, diff = api.verify_audit(path, signers=signers)
    review, signature = current_review(evidence), run.signature
    facts = {
        "ticket": run.ticket.id,
        "title": run.ticket.title,
        "state": run.state,
        "fingerprint": run.fingerprint,
        "checks": ", ".join(f"{check.name} {check.result}" for check in current_checks(evidence)) or "none",
        "review": review.outcome if review else "none",
        "cautions": ", ".join(each.kind for each in cautions(evidence)),
        "signer": signature.signer if signature else "nobody",
        "overruled": signature.overrule if signature else "",
    }
    if as_json:
        print_json({"holds": True, "shows": _shows(signers), **facts, "diff": diff})
        return 0
    show([[line] for line in diff.removesuffix("\n").split("\n")] + [[]])
    show(table([[dim(name), value] for name, value in facts.items() if value]))
    show([[], [_GOOD, "The events are as they were exported, and this diff is the change that they tell of."]])
    vouched = f"A key in {signers} signed it, and every event before the signature."
    show([[_GOOD, vouched] if signers else [_UNSURE, _NO_KEYS]])
    return 0


def audit(args: Namespace) -> int:
    content = api.export_audit(Session(), args.ticket)
    if not args.output and sys.stdout.isatty():
        raise UsageError("An audit file is long.", "Say where to write it: --output FILE")
    if not args.output:
        sys.stdout.buffer.write(content)
        return 0
    try:
        with open(args.output, "xb") as file:
            file.write(content)
    except OSError as error:
        raise UsageError(f"{args.output}: {error.strerror}.", "Name a new file, in a folder that exists.") from None
    say(f"Wrote {args.output}. Anyone can check it with ", command("andon verify --audit FILE"), ".")
    return 0
