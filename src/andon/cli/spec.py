"""spec check: a sheet's faults, and the guesses that a run would ask about."""

from argparse import Namespace

from andon.api import sheets
from andon.api.session import Session
from andon.cli.terminal import Styled, bold, paragraph, print_json, say, show
from andon.core.units import count
from andon.project.sheet.shape import Filed


def check(args: Namespace) -> int:
    found = sheets.check(Session(), args.sheets)
    if args.json:
        print_json({"sheets": [{"path": x.path, "faults": x.faults, "questions": x.undecided} for x in found]})
    for filed in () if args.json else found:
        if filed.faults:
            say(Styled("✗ ", "red"), bold(filed.path), f" has {count(len(filed.faults), 'fault')}.")
        else:
            say(Styled("✓ ", "green"), bold(filed.path), f" is valid: {_contents(filed)}.")
        for fault in filed.faults:
            show(paragraph(fault, "    ", first="  "))
        for guess in filed.undecided:
            show(paragraph(guess, "    ", first=Styled("  ? a run would ask: ", "yellow")))
    return 2 if any(filed.faults for filed in found) else 0


def _contents(filed: Filed) -> str:
    rules, screen = filed.sheet.rules, filed.sheet.screen
    assumed = sum(bool(rule.if_wrong) for rule in rules)
    parts = [count(len(rules), "rule") + f" ({assumed} assumed)" * bool(assumed)]
    parts.append(count(sum(len(rule.tests) for rule in rules), "planned test"))
    return ", ".join(parts + ([f"a screen in {count(len(screen.states), 'state')}"] if screen else []))
