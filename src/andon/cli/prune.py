"""gc."""

from argparse import Namespace

from msgspec import to_builtins

from andon.api import pruning
from andon.api.session import Session
from andon.cli.terminal import bold, dim, print_json, say, show, table
from andon.core.errors import UsageError
from andon.core.units import format_size, seconds


def gc(args: Namespace) -> int:
    try:
        # A bare 30 would be seconds, and means days to most.
        age = seconds(args.older_than if not args.older_than.strip("0. ").isdecimal() else "")
    except ValueError:
        raise UsageError(f"--older-than: '{args.older_than}' is not an age.", "Write 30d, 12h or 0.") from None
    pruned = pruning.gc(Session(), age, dry_run=args.dry_run)
    if args.json:
        print_json({"dry_run": args.dry_run, **to_builtins(pruned)})
        return 0
    rows = []
    for kind in dict.fromkeys(each.kind for each in pruned.freed):
        own = [each for each in pruned.freed if each.kind == kind]
        size = sum(each.bytes for each in own)
        names = ", ".join(each.name for each in own) if kind == "archived branches" else format_size(size)
        rows.append([kind, str(len(own)), names])
    show(table(rows, right=[1]) if rows else [])
    show([dim(f"Kept: {why}")] for why in pruned.kept)
    total = format_size(sum(each.bytes for each in pruned.freed))
    if rows:
        say(bold(f"{total} would be freed. Nothing was removed." if args.dry_run else f"{total} freed."))
    else:
        say(f"Nothing to free that is older than {args.older_than}.")
    return 0
