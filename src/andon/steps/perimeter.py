"""What a writer may not change, and undoing it."""

import json
from collections.abc import Sequence

from msgspec import Struct

from andon.core.change import HOME, Change, Edit, Snapshot, Span, is_a_rule, is_within, shown_path
from andon.core.requests import Request
from andon.core.seal import SHEET, SPECS, Seal
from andon.git.floods import left_out_of
from andon.git.store import Store
from andon.git.trees import GITLINK
from andon.git.workspace import advance
from andon.steps import secrets
from andon.steps.workshop import Workshop
from andon.system.files import write_atomically


class Policed(Struct):
    change: Change
    seal: Seal | None
    trespasses: list[str]
    breaches: list[str]
    """Of the seal."""
    flood: str
    """What was too large to commit."""


def undo_trespasses(shop: Workshop, request: Request, change: Change) -> Policed:
    """In a commit of its own, so that the branch's history still has what was written."""
    # A branch that is mended shows no fault, so after a crash only this file can tell of one.
    record = shop.folder(request.run, request.address) / "undone.json"
    trespasses, breached, floods = json.loads(record.read_bytes() if record.exists() else "[[], [], []]")
    change, seal = dict(change), request.seal
    for name, span in change.items():
        if span.tip == request.change[name].tip:
            continue
        store = shop.store(request.sites, name)
        message = store.repository.message(span.tip.commit)
        tip, leaks = cleansed(store, request, name, span.tip)
        edits = store.edits(request.change[name].tip.tree, tip.tree)
        # Workspaces hold raw blobs. Stored without its filter, a secret would be in the clear and a large file inline.
        filtered = store.repository.filtered([edit.path for edit in edits if edit.new])
        allowed = _allowed(store, request, name, edits).difference(filtered)
        outside, broken = [edit for edit in edits if edit.path not in allowed], list[Edit]()
        if request.seal and name == HOME:
            from andon.steps.tdd.sealing import breaches

            broken, seal = breaches(store, request, request.seal, [edit for edit in edits if edit.path in allowed])
        strays = (shown_path(name, edit.path) + " (under a git filter)" * (edit.path in filtered) for edit in outside)
        trespasses += [*secrets.removed_by(message), *leaks, *strays]
        breached += [shown_path(name, edit.path) for edit in broken]
        floods.append(left_out_of(message))
        if outside or broken:
            tree = store.without(tip.tree, outside + broken)
            tip = store.commit(tree, [tip.commit], "Undo what was written outside the perimeter")
        if tip != span.tip:
            record.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(record, json.dumps([trespasses, breached, floods]).encode())
            change[name] = Span(span.start, advance(store, request.branch, span.tip, tip))
    trespasses, breached, floods = (list(dict.fromkeys(each)) for each in (trespasses, breached, floods))
    return Policed(change, seal, trespasses, breached, "".join(floods))


def cleansed(store: Store, request: Request, name: str, tip: Snapshot) -> tuple[Snapshot, list[str]]:
    """A commit to replace the call's: without carried secrets, and with the line endings that git would store."""
    before, carried = request.change[name], secrets.carried_by(request.sites[name])
    rewritten, leaks = [], []
    for edit in store.edits(before.tip.tree, tip.tree):
        if edit.new and edit.new_mode != GITLINK:
            written = store.read([edit.new])[edit.new]
            leaked = secrets.leaked_in(written, carried, store, before.start.tree)
            content = secrets.without(written, leaked)
            if b"\r\n" in content and store.repository.is_stored_with_lf(edit.path):
                content = content.replace(b"\r\n", b"\n")
            if content != written:
                rewritten.append(Edit(edit.path, store.write(content), edit.new, edit.new_mode, edit.new_mode))
            leaks += [f"{shown_path(name, edit.path)} (a secret of {carried[each]})" for each in leaked[:1]]
    if not rewritten:
        return tip, []
    message = store.repository.message(tip.commit).strip()
    return store.commit(store.without(tip.tree, rewritten), [before.tip.commit], message), leaks


def _allowed(store: Store, request: Request, name: str, edits: Sequence[Edit]) -> set[str]:
    patterns = [f"{SPECS}/*" if pattern == SHEET else pattern for pattern in request.step.writes]
    allowed = {edit.path for edit in edits if is_within(patterns, edit.path)}
    if request.step.is_tester:
        from andon.checks.sides import Sides

        code = {edit.path for edit in Sides(edits, store.read, request.settings).code}
        allowed |= {edit.path for edit in edits if edit.path not in code and not is_a_rule(edit.path)}
    if request.is_confined:
        from andon.steps.confinement import Confinement

        confinement = Confinement(request)
        allowed &= {edit.path for edit in edits if name == HOME and confinement.allows(edit, store)}
    return allowed
