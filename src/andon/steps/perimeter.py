"""What a writer may not change, and undoing it."""

from collections.abc import Sequence

from msgspec import Struct

from andon.core.change import HOME, Change, Edit, Span, is_a_rule, is_within, shown_path
from andon.core.requests import Request
from andon.core.seal import SHEET, SPECS, Seal
from andon.git.store import Store
from andon.git.workspace import advance
from andon.steps.workshop import Workshop


class Policed(Struct):
    change: Change
    seal: Seal | None
    trespasses: list[str] = []
    breaches: list[str] = []
    """Of the seal."""


def undo_trespasses(shop: Workshop, request: Request, change: Change) -> Policed:
    """In a commit of its own, so that the branch's history still has what was written."""
    found = Policed(dict(change), request.seal)
    for name, span in change.items():
        checkout = shop.checkouts[request.sites[name].root]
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
            from andon.steps.sealing import breaches

            inside = [edit for edit in edits if edit.path in allowed]
            broken, found.seal = breaches(checkout.store, request, request.seal, inside)
            found.breaches, outside = [shown_path(name, edit.path) for edit in broken], outside + broken
        if outside:
            tree = checkout.store.without(span.tip.tree, outside)
            tip = checkout.store.commit(tree, [span.tip.commit], "Undo what was written outside the perimeter")
            found.change[name] = Span(span.start, advance(checkout.store, request.branch, span.tip, tip))
    return found


def _allowed(store: Store, request: Request, edits: Sequence[Edit]) -> set[str]:
    patterns = [f"{SPECS}/*" if pattern == SHEET else pattern for pattern in request.step.writes]
    allowed = {edit.path for edit in edits if is_within(patterns, edit.path)}
    if request.step.is_tester:
        from andon.checks.sides import Sides

        code = {edit.path for edit in Sides(edits, store.read, request.settings).code}
        allowed |= {edit.path for edit in edits if edit.path not in code and not is_a_rule(edit.path)}
    return allowed
