"""Finds a ticket's sheet, and lists all that is wrong with it. An agent may have written any of these files."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from andon.core.errors import UsageError
from andon.core.seal import SPECS
from andon.project.documents import Document
from andon.project.files import MOST_BYTES, Place
from andon.project.sheet import fiche
from andon.project.sheet.guesses import costly_guesses
from andon.project.sheet.mockup import faults_in_mockup
from andon.project.sheet.shape import MOST_STATES, Filed, Sheet
from andon.system.files import read_untrusted

NAME = "sheet.yaml"
_MOST_RULES, _MOST_WIDTHS = 200, 4


def sheets_in(root: Path) -> list[str]:
    paths = (path for name in (NAME, fiche.NAME) for path in root.glob(f"{SPECS}/*/{name}"))
    return sorted(str(path.relative_to(root)) for path in paths)


def is_sheet(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return name in (NAME, fiche.NAME) and folder.rpartition("/")[0] == SPECS


def folder_for(ticket: str) -> str:
    """An id that is no plain name gets a hash, so that `a/b` and `a-b` have a folder each."""
    name = re.sub(r"[^\w.-]+", "-", ticket).strip(".-")
    return f"{SPECS}/{name}" + f"-{hashlib.sha256(ticket.encode()).hexdigest()[:6]}" * (name != ticket)


def find_sheet(root: Path, ticket: str) -> str | None:
    """A fiche's folder is named after its subject, so only its content tells whose it is."""
    paths = sheets_in(root)
    for path in (f"{folder_for(ticket)}/{name}" for name in (NAME, fiche.NAME)):
        if path in paths:
            return path
    for path in (path for path in paths if path.endswith(f"/{fiche.NAME}")):
        with suppress(UsageError):
            if fiche.ticket_of(_document(path, read_untrusted(root, path, MOST_BYTES))) == ticket:
                return path
    return None


def read_sheet(root: Path, path: str, ticket: str | None = None) -> Filed:
    """Raises UsageError if it cannot be read at all. With `ticket`, it must be that ticket's."""
    filed = parse_sheet(path, read_untrusted(root, path, MOST_BYTES))
    sheet, screen, right = filed.sheet, filed.sheet.screen, folder_for(filed.sheet.ticket)
    if path.endswith(f"/{NAME}") and filed.folder != right and ticket in (None, sheet.ticket):
        filed.faults.append(f"{path}: the sheet of {sheet.ticket} belongs in {right}/. Move it there.")
    if ticket not in (None, sheet.ticket):
        filed.faults.append(f"{path}: it names the ticket {sheet.ticket}. This is the sheet of {ticket}.")
    if screen:
        if not (0 < len(screen.states) <= MOST_STATES and 0 < len(screen.widths) <= _MOST_WIDTHS):
            raise UsageError(f"{path}: a screen has 1 to {MOST_STATES} states, and 1 to {_MOST_WIDTHS} widths.")
        odd = [name for name in screen.states if not re.fullmatch(r"[\w-]{1,60}", name)]
        filed.faults += [f"{path}: '{name}' is no name for a state. Use letters, digits and dashes." for name in odd]
        filed.faults += faults_in_mockup(filed, screen, read_untrusted(root, filed.mockup, MOST_BYTES))
    filed.undecided += costly_guesses(sheet.rules)
    return filed


def parse_sheet(path: str, content: bytes | None) -> Filed:
    """With the faults that the file shows by itself."""
    document = _document(path, content)
    if document.tolerant:
        filed = fiche.read(document)
    else:
        filed = Filed(path, document.parse(Sheet), f"{path.rpartition('/')[0]}/mockup.html")
        filed.faults += [document.fault(*each).in_full().replace("\n", " ") for each in _faults(filed.sheet)]
    if len(filed.sheet.rules) > _MOST_RULES:
        raise UsageError(f"{path} has over {_MOST_RULES} rules.", "Split the ticket.")
    return filed


def _document(path: str, content: bytes | None) -> Document:
    if content is None or len(content) > MOST_BYTES:
        raise UsageError(f"{path} is not a plain file of the repository, of {MOST_BYTES >> 20} MB at most.")
    return Document.of(content, path, tolerant=path.endswith(f"/{fiche.NAME}"))


def _faults(sheet: Sheet) -> Iterator[tuple[Place, str, str]]:
    if not sheet.rules:
        yield ("rules",), "there is none.", "Write one for each thing that must hold."
    for index, rule in enumerate(sheet.rules[:_MOST_RULES]):
        if rule.id != f"R{index + 1}":
            yield ("rules", index, "id"), f"found '{rule.id}'.", f"Rules are numbered in order: write R{index + 1}."
        if not (rule.source.strip() or rule.if_wrong.strip()):
            yield ("rules", index), f"{rule.id} has no `source`.", "Cite one or, for a guess, give `if_wrong`."
        if rule.source.strip() and rule.if_wrong.strip():
            yield ("rules", index), f"{rule.id} has both `source` and `if_wrong`.", "Keep `if_wrong` if it is a guess."
        if not rule.tests:
            yield ("rules", index), f"{rule.id} plans no test.", "Name one under `tests`."
    for name, state in sheet.screen.states.items() if sheet.screen else ():
        if not (state.shows or state.says):
            yield ("screen", "states", name), "nothing tells this state.", "Give `shows` or `says`."
        for field in sorted({*state.shows} & {*state.hides}):
            yield ("screen", "states", name), f"it both shows and hides '{field}'.", "Keep one."
