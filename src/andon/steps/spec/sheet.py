"""Finds and checks a ticket's sheet. No model is asked."""

from andon.core.change import is_empty
from andon.core.errors import UsageError
from andon.core.results import Result
from andon.core.seal import SPECS
from andon.core.text import listed
from andon.core.units import count
from andon.project.sheet.reading import NAME, find_sheet, folder_for, read_sheet
from andon.project.sheet.shape import Filed
from andon.steps.action import ActionFailed, Context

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
    outputs = {"path": filed.path, "mockup": filed.mockup if filed.sheet.screen else ""}
    return Result("done", count(len(filed.sheet.rules), "rule"), outputs=outputs, rules=filed.rules)


async def sheet_of(context: Context) -> Filed | None:
    root, ticket = (await context.room()).workspace.files, context.ticket.id
    try:
        return read_sheet(root, path, ticket) if (path := find_sheet(root, ticket)) else None
    except UsageError as error:
        raise failure([f"{error.cause} {error.remedy}"]) from None


def failure(faults: list[str]) -> ActionFailed:
    return ActionFailed("\n".join(listed(faults, _MOST_FAULTS)))
