"""What a writer may not change, and undoing it."""

from collections.abc import Sequence

from msgspec import Struct

from andon.core.change import HOME, Change, Edit, Span, is_a_rule, is_within, shown_path
from andon.core.requests import Request
from andon.core.seal import SHEET, SPECS, Seal
from andon.git.floods import left_out_of
from andon.git.store import Store
from andon.git.trees import GITLINK
from andon.git.workspace import advance
from andon.steps import secrets
from andon.steps.workshop import Workshop


class Policed(Struct):
    change: Change
    seal: Seal | None
    trespasses: list[str] = []
    breaches: list[str] = []
    """Of the seal."""
    flood: str = ""
    """What was too large to commit."""


def undo_trespasses(shop: Workshop, request: Request, change: Change) -> Policed:
    """In a commit of its own, so that the branch's history still has what was written."""
    found = Policed(dict(change), request.seal)
    for name, span in change.items():
        checkout = shop.checkouts[request.sites[name].root]
        if span.tip != request.change[name].tip:
            message = checkout.repository.message(span.tip.commit)
            found.flood += left_out_of(message)
            found.trespasses += secrets.removed_by(message)
        span, leaks = cleansed(checkout.store, request, name, span)
        found.change[name], found.trespasses = span, found.trespasses + leaks
        edits = checkout.store.edits(request.change[name].tip.tree, span.tip.tree)
        # Workspaces hold raw blobs. Stored without its filter, a secret would be in the clear and a large file inline.
        filtered = checkout.repository.filtered([edit.path for edit in edits if edit.new])
        allowed = _allowed(checkout.store, request, edits).difference(filtered)
        if request.is_confined:
            from andon.steps.confinement import Confinement

            confinement = Confinement(request)
            allowed &= {edit.path for edit in edits if name == HOME and confinement.allows(edit, checkout.store)}
        outside = [edit for edit in edits if edit.path not in allowed]
        found.trespasses += [
            shown_path(name, edit.path) + " (under a git filter)" * (edit.path in filtered) for edit in outside
        ]
        if request.seal and name == HOME:
            from andon.steps.tdd.sealing import breaches

            inside = [edit for edit in edits if edit.path in allowed]
            broken, found.seal = breaches(checkout.store, request, request.seal, inside)
            found.breaches, outside = [shown_path(name, edit.path) for edit in broken], outside + broken
        if outside:
            tree = checkout.store.without(span.tip.tree, outside)
            tip = checkout.store.commit(tree, [span.tip.commit], "Undo what was written outside the perimeter")
            found.change[name] = Span(span.start, advance(checkout.store, request.branch, span.tip, tip))
    return found


def cleansed(store: Store, request: Request, name: str, span: Span) -> tuple[Span, list[str]]:
    """Without carried secrets, and with the line endings that git would store. It replaces the call's commit."""
    before, carried = request.change[name].tip, secrets.carried_by(request.sites[name])
    rewritten, leaks = [], []
    for edit in store.edits(before.tree, span.tip.tree):
        if edit.new and edit.new_mode != GITLINK:
            written = store.read([edit.new])[edit.new]
            leaked = secrets.leaked_in(written, carried, store, span.start.tree)
            content = secrets.without(written, leaked)
            if b"\r\n" in content and store.repository.is_stored_with_lf(edit.path):
                content = content.replace(b"\r\n", b"\n")
            if content != written:
                rewritten.append(Edit(edit.path, store.write(content), edit.new, edit.new_mode, edit.new_mode))
            leaks += [f"{shown_path(name, edit.path)} (a secret of {carried[each]})" for each in leaked[:1]]
    if not rewritten:
        return span, []
    tree = store.without(span.tip.tree, rewritten)
    tip = store.commit(tree, [before.commit], store.repository.message(span.tip.commit).strip())
    return Span(span.start, advance(store, request.branch, span.tip, tip)), leaks


def _allowed(store: Store, request: Request, edits: Sequence[Edit]) -> set[str]:
    patterns = [f"{SPECS}/*" if pattern == SHEET else pattern for pattern in request.step.writes]
    allowed = {edit.path for edit in edits if is_within(patterns, edit.path)}
    if request.step.is_tester:
        from andon.checks.sides import Sides

        code = {edit.path for edit in Sides(edits, store.read, request.settings).code}
        allowed |= {edit.path for edit in edits if edit.path not in code and not is_a_rule(edit.path)}
    return allowed
