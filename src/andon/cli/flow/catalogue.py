"""flow new, schema, list, search, install, diff, sync, doctor and prune."""

import difflib
import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import msgspec

from andon.api.flows import loading
from andon.api.flows.catalogue import Entry, entries
from andon.api.session import Session
from andon.cli.terminal import Line, Styled, bold, command, dim, explain, paragraph, print_json, say, show
from andon.core.errors import Refusal, UsageError
from andon.core.units import Usage, cost, count
from andon.core.wave import Overrides
from andon.project.documents import did_you_mean
from andon.project.flows import catalogue

_DRIFT = {
    "current": "is as andon ships it",
    "edited": "has your edits",
    "behind": "is behind the built-in one: andon flow sync",
    "behind, edited": "has your edits, and is behind the built-in one: andon flow sync",
    "retired": "is no longer shipped: andon flow prune",
    "retired, edited": "has your edits, and is no longer shipped: andon flow prune keeps it as yours",
    "removed": "was installed and then removed: andon flow prune",
}
_SHIPPED = ("current", "edited", "behind", "behind, edited")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def _root() -> Path:
    return loading.root_of(Session())


def new(args: Namespace) -> int:
    path = os.path.relpath(catalogue.create(_root(), args.name, is_blueprint=args.blueprint))
    say("Wrote ", bold(path), ".")
    say("  Draw it:           ", command(f"andon flow show {args.name}"))
    say("  Try it at no cost: ", command(f"andon flow run {args.name} --rehearse"))
    return 0


def schema(args: Namespace) -> int:
    print(catalogue.schema_text(), end="")
    return 0


def list_(args: Namespace) -> int:
    everything = entries(Session(), " ".join(getattr(args, "words", ())))
    found = [
        each
        for each in everything
        if args.kind in (None, each.kind) and args.origin in (None, each.origin) and args.role in (None, *each.roles)
    ]
    by_name = {each.name: each for each in everything}
    for name in args.require_measure:
        if name not in by_name:
            raise UsageError(f"There is no flow '{name}'.", did_you_mean(name, by_name))
        if not by_name[name].measures:
            raise Refusal(f"{name} has never run here, so it has no measure.", f"Run it: andon flow run {name}")
    if args.json:
        print_json({"flows": msgspec.to_builtins(found)})
    else:
        show([line for each in found for line in ([], *_entry(each))][1:] or [["No flow matches."]])
    return 0


def _entry(entry: Entry) -> Iterator[Line]:
    low, high = entry.compatible.get("min"), entry.compatible.get("max")
    span = f", for grimoire-kit {low or 'any'} to {high or 'any'}" * bool(low or high)
    yield [bold(entry.name), dim(f"  {entry.origin} {entry.kind}, {entry.version}{span}")]
    uses = (
        f"{label}: {', '.join(names)}" for label, names in (("roles", entry.roles), ("needs", entry.needs)) if names
    )
    lines = [(entry.fault, "red"), (entry.description, ""), ("; ".join(uses), "dim")]
    if seen := entry.measures:
        each = Usage(seen.tokens // seen.runs, usd=seen.usd and seen.usd / seen.runs)
        runs = f"{count(seen.runs, 'run')}, {seen.finished} finished, {count(seen.escalations, 'escalation')}"
        lines.append((f"{runs}; each {seen.calls / seen.runs:.3g} calls, {cost(each)}", "dim"))
    yield from (line for text, style in lines if text for line in paragraph(text, "  ", style))


def install(args: Namespace) -> int:
    copy = catalogue.copy_of(_root(), args.name, is_installed=False)
    copy.install()
    say("Wrote ", bold(os.path.relpath(copy.path)), f", which now takes the place of the built-in {copy.name}.")
    return 0


def _chosen(args: Namespace) -> list[catalogue.Copy]:
    if args.name:
        return [catalogue.copy_of(_root(), args.name, is_installed=True)]
    if not (found := [copy for copy in catalogue.copies(_root()) if copy.state in _SHIPPED]):
        say("This project has no copy of a built-in flow.")
    return found


def diff(args: Namespace) -> int:
    for copy in _chosen(args):
        sides = {"built-in": copy.shipped_path, "yours": copy.path}
        if args.shipped:
            sides = {"installed": copy.original_path, "built-in": copy.shipped_path}
        old, new = ((catalogue.read(path) or "").splitlines() for path in sides.values())
        one, other = (f"{side}/{copy.path.name}" for side in sides)
        lines = difflib.unified_diff(old, new, one, other, lineterm="")
        show([[Styled(line, _DIFF_STYLES.get(line[0], ""))] for line in lines] or [[bold(copy.name), " is the same."]])
    return 0


def sync(args: Namespace) -> int:
    if args.keep and not args.name:
        raise UsageError("--keep is for one flow.", "Name it: andon flow sync NAME --keep")
    code = 0
    for copy in _chosen(args):
        was_behind = copy.state.startswith("behind")
        if args.keep:
            copy.mark_in_step()
        if copy.sync():
            say(
                bold(copy.name), " is refreshed, and " if was_behind and not args.keep else " ", _DRIFT[copy.state], "."
            )
            continue
        code = 1
        say(bold(copy.name), " is left as it is: you and andon changed the same lines.")
        say("  See andon's changes: ", command(f"andon flow diff {copy.name} --shipped"))
        say("  Take what you want, then: ", command(f"andon flow sync {copy.name} --keep"))
    if (schema_file := _root() / catalogue.SCHEMA).exists():
        schema_file.write_text(catalogue.schema_text(), encoding="utf-8")
    return code


def doctor(args: Namespace) -> int:
    session, faults = Session(), 0
    own = [entry for entry in entries(session) if entry.origin != "built-in"]
    for entry in own:
        try:
            loading.load(session, Overrides(flow=entry.file))
        except UsageError as error:
            faults += 1
            show(explain(error, f"{entry.name}: "))
    for copy in catalogue.copies(loading.root_of(session)):
        faults += copy.state not in ("current", "edited")
        say(bold(copy.name), f" {_DRIFT[copy.state]}")
    say(f"This project has {count(len(own), 'flow')}, and {count(faults, 'thing') if faults else 'nothing'} to mend.")
    return int(bool(faults))


def prune(args: Namespace) -> int:
    stale = [copy for copy in catalogue.copies(_root()) if copy.state not in _SHIPPED]
    for copy in stale:
        is_kept = copy.state == "retired, edited"
        copy.prune()
        say(bold(copy.name), " has your edits, so it stays as a flow of your own." if is_kept else " is removed.")
    if not stale:
        say("There is nothing to prune.")
    return 0
