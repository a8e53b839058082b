"""Rules belong to content: they are read from the tree that is proved, whoever wrote their sheet last."""

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

from andon.checks.cases.declared import declared, edited
from andon.core.change import Span
from andon.core.errors import UsageError
from andon.core.seal import Rule, bears
from andon.git.store import Store
from andon.project.sheet.reading import is_sheet, parse_sheet


def reread(store: Store, tree: str, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Raises UsageError if their sheet is gone, or no longer sound."""
    now = [rule for rule in rules if not is_sheet(rule.file)]
    for path in dict.fromkeys(rule.file for rule in rules if is_sheet(rule.file)):
        filed = parse_sheet(path, store.read([f"{tree}:{path}"]).get(f"{tree}:{path}"))
        if filed.faults:
            raise UsageError(filed.faults[0])
        now += filed.rules
    return tuple(now)


def unamended(store: Store, span: Span, sealed: Container[str], own: Iterable[Rule]) -> Iterator[tuple[str, Rule]]:
    """The tests that the ticket has changed or removed, each with the rule that plans it in a sheet left as it was."""
    edits = store.edits(span.start.tree, span.tip.tree)
    changed = list[str]()
    for edit in (edit for edit in edits if edit.old and edit.path in sealed):
        blobs = store.read([blob for blob in (edit.old, edit.new) if blob])
        old, new = blobs.get(edit.old or "", b""), blobs.get(edit.new or "", b"")
        titles = declared(edit.path, old)
        changed += sorted(edited(titles, new, old).intersection(titles))
    entries = store.entries(span.start.tree) if changed else {}
    amended = {*(edit.path for edit in edits), *(rule.file for rule in own)}
    sheets = {path: blob for path, (_, blob) in entries.items() if is_sheet(path) and path not in amended}
    contents = store.read(list(sheets.values()))
    for path, blob in sheets.items():
        # A sheet that cannot be read plans nothing, and is not this ticket's to mend.
        with suppress(UsageError):
            for rule in parse_sheet(path, contents.get(blob)).rules:
                yield from ((test, rule) for test in changed if any(bears(test, name) for name in rule.tests))
