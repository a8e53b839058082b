"""A change as reviewer and signer read it: its files, its flags and its diff, all from git."""

import posixpath
from collections.abc import Iterator, Mapping

from andon.core.change import HOME, Change, Flag, Span, is_a_rule, shown_path
from andon.core.events import Site
from andon.core.settings import Frozen
from andon.git.checkout import Checkouts
from andon.git.store import Store

_BLUEPRINT_RULES = ("registry/blueprints/", "project-context.yaml", "_grimoire/standard/")


class Outline(Frozen, frozen=True):
    files: tuple[str, ...]
    flags: tuple[Flag, ...]
    diff: str


def _steers(site: Site, path: str) -> bool:
    """Whether andon, or an agent program, takes its orders from that file."""
    words = (word for agent in site.settings.agents.values() for word in agent.command or ())
    named = {posixpath.normpath(word).removeprefix(f"{site.root}/") for word in words}
    return is_a_rule(path) or path in named or path in site.flow_files or path.startswith(_BLUEPRINT_RULES)


def _unreadable(store: Store, span: Span, diff: str) -> Iterator[str]:
    """A script with a NUL in a comment still runs, and its diff has no lines. Nor has that of a picture named anew."""
    if "\nBinary files " in diff or "\nrename to " in diff:
        from andon.checks.flags.paths import is_media

        binary = store.binary_paths(span.start.tree, span.tip.tree)
        for edit in store.edits(span.start.tree, span.tip.tree):
            if edit.new and edit.path in binary and (edit.new_mode == "100755" or not is_media(edit.path)):
                yield edit.path


def outline(checkouts: Checkouts, sites: Mapping[str, Site], change: Change) -> Outline:
    # Its patterns are slow to compile, and the first agent need not wait for that.
    from andon.checks.flags import find_flags

    files, flags, diffs = list[str](), list[Flag](), list[str]()
    for name, span in change.items():
        if span.is_empty:
            continue
        store = checkouts[sites[name].root].store
        edits = store.edits(span.start.tree, span.tip.tree)
        commands = [check.run for check in sites[name].settings.all_checks.values()]
        files += [shown_path(name, edit.path) for edit in edits]
        flags += [Flag(f.kind, shown_path(name, f.path), f.detail) for f in find_flags(edits, store.read, commands)]
        flags += [Flag("andon-rules", shown_path(name, edit.path)) for edit in edits if _steers(sites[name], edit.path)]
        patch = store.patch(span.start.tree, span.tip.tree, "" if name == HOME else f"{name}/")
        diffs.append(patch.text)
        whole = f"read it with git diff {span.start.commit[:12]} {span.tip.commit[:12]}"
        flags += [Flag("too-long", shown_path(name, path), whole) for path in patch.left_out]
        unreadable = _unreadable(store, span, patch.text)
        flags += [Flag("binary", shown_path(name, path), "no line of it can be shown") for path in unreadable]
    return Outline(tuple(files), tuple(flags), "".join(diffs))
