"""The action `survey`: finds, without a model, the components that a ticket's words reach."""

import posixpath
import re
from collections.abc import Iterator

from andon.checks.flags.paths import role
from andon.core.change import HOME
from andon.core.components import HOW_TO_LIST, WHOLE, Layout
from andon.core.results import Result
from andon.core.text import listed
from andon.git.store import Store
from andon.steps.action import Context
from andon.steps.confinement import layout_of
from andon.system.tasks import blocking

_MOST_NAMES = 200
_DEFINES = "def|class|fn|func|function|const|struct|enum|trait|interface|type"


async def survey(context: Context) -> Result:
    request, layout, ticket = context.request, layout_of(context.request), context.ticket
    text = "\n".join([ticket.title, ticket.body, *(task.title for task in ticket.tasks), *ticket.notes])
    store = context.shop.store(request.sites)
    reached = await blocking(lambda: dict(_reached(layout, text, store, request.change[HOME].start.tree)))
    missing = [
        f"- {folder}: {why}"
        for folder, why in sorted(reached.items())
        if not layout.answerable_for(folder) and folder not in layout.excused
    ]
    if missing:
        lines = ["The ticket reaches components that it does not list:", *missing]
    elif not layout.listed:
        known = ", ".join(listed(sorted(layout.components.keys() - {WHOLE}), 30)) or "none declared"
        lines = [f"The ticket lists no component. The project has {known}, and {WHOLE} is the whole of it."]
    else:
        return Result("done", ", ".join(layout.listed), outputs={"components": layout.listed})
    return Result("missing-components", "\n".join([*lines, HOW_TO_LIST]))


def _reached(layout: Layout, text: str, store: Store, tree: str) -> Iterator[tuple[str, str]]:
    """Only words that look like code count: `core` may be plain English, unless it is in backticks."""
    words = {word.rstrip("./-").removeprefix("./"): word for word in re.findall(r"[\w@./-]+", text)}
    marked = {word.rstrip("/") for span in re.findall(r"`([^`\n]+)`", text) for word in re.findall(r"[\w@./-]+", span)}
    code = [
        word for word, written in words.items() if word in marked or re.search(r"[_/]|[\w][.-]\w|[a-z][A-Z]", written)
    ]
    homes: dict[str, set[str]] = {word: set() for word in code[:_MOST_NAMES]}
    for path in store.entries(tree):
        homes.get(posixpath.basename(path), set()).add(layout.owner(path))
    if names := [name for name in {word.rpartition(".")[2] for word in homes} if name.isidentifier()]:
        pattern = f"({_DEFINES})[[:space:]]+({'|'.join(names)})"
        found: dict[str, set[str]] = {}
        for line in store.git.run("grep", "-IEowz", "-e", pattern, tree).stdout.decode(errors="replace").split("\n"):
            path, _, definition = line.removeprefix(f"{tree}:").partition("\0")
            if definition and not role(path):
                found.setdefault(definition.split()[-1], set()).add(layout.owner(path))
        homes = {word: owners or found.get(word.rpartition(".")[2], set()) for word, owners in homes.items()}
    for word, owners in homes.items():
        # A name that several components have says nothing of any.
        if len(owners) == 1 and owners != {WHOLE}:
            yield min(owners), f"it holds {word}"
    for word in code:
        if (folder := layout.owner(layout.find(word))) != WHOLE:
            yield folder, f"the ticket names {word}"
