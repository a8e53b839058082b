"""Checks sheets by hand, as the `spec` flow does."""

from collections.abc import Sequence
from pathlib import Path

from andon.api.session import Session
from andon.core.errors import UsageError
from andon.core.seal import SPECS
from andon.project.sheet.reading import NAME, find_sheet, folder_for, read_sheet, sheets_in
from andon.project.sheet.shape import Filed, Sheet


def check(session: Session, names: Sequence[str] = ()) -> list[Filed]:
    """Each name is a sheet's file, its folder or its ticket. With none, all of the checkout's."""
    root = Path(session.project)
    known = sheets_in(root)
    if not (known or names):
        raise UsageError(f"There is no sheet under {SPECS}/.", f"Write {SPECS}/TICKET/{NAME}, or run with --flow spec.")
    paths = [path for name in names for path in _named(session, name, known)] or known
    return [_read(root, path) for path in dict.fromkeys(paths)]


def _named(session: Session, name: str, known: list[str]) -> list[str]:
    root, given = Path(session.project), (session.folder / name).resolve()
    if found := [path for path in known if (root / path).is_relative_to(given)]:
        return found
    if path := find_sheet(root, name):
        return [path]
    if given.exists():
        raise UsageError(f"{name} is not where a sheet is kept.", f"Move it to {SPECS}/TICKET/{NAME}.")
    raise UsageError(f"There is no sheet '{name}'.", f"That ticket's would be {folder_for(name)}/{NAME}.")


def _read(root: Path, path: str) -> Filed:
    try:
        return read_sheet(root, path)
    except UsageError as error:
        return Filed(path, Sheet("", ()), "", faults=[f"{error.cause} {error.remedy}".strip()])
