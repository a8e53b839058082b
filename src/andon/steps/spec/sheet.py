"""Finds and checks a ticket's sheet. No model is asked."""

import hashlib
import posixpath

from andon.core.change import HOME, is_empty
from andon.core.errors import UsageError
from andon.core.results import Result
from andon.core.seal import SPECS
from andon.core.text import listed
from andon.core.units import count
from andon.project.sheet.reading import NAME, find_sheet, folder_for, read_sheet
from andon.project.sheet.shape import Filed
from andon.steps.action import ActionFailed, Context
from andon.system.tasks import blocking

_MOST_FAULTS = 30


async def find(context: Context, screen: bool = False) -> dict[str, object]:
    path = find_sheet((await context.room()).workspace.files, context.ticket.id)
    return {
        "path": path or f"{folder_for(context.ticket.id)}/{NAME}",
        "found": path is not None,
        "begun": path is not None or not is_empty(context.request.change),
        "screen": screen or context.ticket.screen == "page",
    }


async def check(context: Context, screen: bool = False) -> Result:
    """Gives the rules to the steps that follow, unless one of them is a guess for a human to settle."""
    if not (filed := await sheet_of(context)):
        raise ActionFailed(f"There is no sheet. Write {folder_for(context.ticket.id)}/{NAME}.")
    # Once the tests are sealed, the change may hold a builder's amendments to older sheets.
    faults, files = list(filed.faults), () if context.request.seal else context.change().files
    if screen and not filed.sheet.screen:
        faults.append(f"{filed.path}: the ticket is for a page. Describe it under `screen`, and draw its mockup.")
    for path in (path for path in files if path.startswith(f"{SPECS}/") and not path.startswith(f"{filed.folder}/")):
        faults.append(f"{path} is outside this ticket's folder, {filed.folder}/. Put it back as it was.")
    asked = "\n".join(note.question for note in context.request.notes)
    settled = [guess for guess in filed.undecided if guess in asked]
    faults += [f"A human has answered this, in the notes. Write what they decided: {guess}" for guess in settled]
    if faults:
        raise failure(faults)
    if filed.undecided:
        guesses = "\n".join(f"- {guess}" for guess in filed.undecided)
        return Result("question", f"{filed.path} guesses what would be costly to undo. Is it right?\n{guesses}")
    mockup = filed.mockup if filed.sheet.screen else ""
    outputs = {"path": filed.path, "mockup": mockup, "mark": await blocking(_mark, context, filed.path)}
    return Result("done", count(len(filed.sheet.rules), "rule"), outputs=outputs, rules=filed.rules)


async def same(context: Context, path: str, mark: str) -> Result:
    """A commit by hand or a merge may change a sheet that has been checked and reviewed."""
    if await blocking(_mark, context, path) == mark:
        return Result("done", "unchanged")
    return Result("referred", "The sheet was changed, by hand or by a merge.")


def _mark(context: Context, path: str) -> str:
    """Of the sheet's folder, but for the captures, which are committed after the sheet is checked."""
    store, tip = context.shop.store(context.request.sites), context.request.change[HOME].tip
    rows = store.git.raw("ls-tree", "-r", "-z", tip.tree, "--", f"{posixpath.dirname(path)}/").split(b"\0")
    return hashlib.sha256(b"\0".join(row for row in rows if not row.endswith(b".png"))).hexdigest()[:24]


async def sheet_of(context: Context) -> Filed | None:
    root, ticket = (await context.room()).workspace.files, context.ticket.id
    try:
        return read_sheet(root, path, ticket) if (path := find_sheet(root, ticket)) else None
    except UsageError as error:
        raise failure([f"{error.cause} {error.remedy}"]) from None


def failure(faults: list[str]) -> ActionFailed:
    return ActionFailed("\n".join(listed(faults, _MOST_FAULTS)))
