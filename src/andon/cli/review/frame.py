"""What surrounds the page: the bars, the list beside it, and the two pages that are not about one change."""

from collections.abc import Iterator

from andon.cli.review.page import Page
from andon.cli.review.sitting import Entry, Sitting
from andon.cli.sections import size
from andon.cli.terminal import Line, Styled, bold, command, dim, paragraph, table
from andon.core.text import one_line
from andon.core.units import count

_KEYS = {
    "Read": [
        ("↓ ↑  j k", "a line"),
        ("Space b", "a screen"),
        ("g G", "the top, the end"),
        ("] [  Tab", "the next file, the one before"),
        ("n p  → ←", "skip to the next item, or go back"),
        ("i", "the whole inbox"),
    ],
    "Decide": [
        ("s", "sign, once you have been to the end of what is new"),
        ("r", "revise with a note; it comes back while you read on"),
        ("x", "reject for good, with a reason"),
        ("a", "answer a question"),
        ("c", "continue a run that is held up, with more budget if it needs that"),
        ("o", "overrule a reviewer's refusal, and sign"),
    ],
    "Leave": [("q", "land all that is signed, as one batch"), ("Ctrl-C", "land nothing; signatures are kept")],
}


def help_lines() -> Iterator[Line]:
    for title, keys in _KEYS.items():
        yield from [[]] * (title != "Read")
        yield [bold(title)]
        for key, text in keys:
            yield ["  ", command(f"{key:<11}"), text]


def overview(sitting: Sitting) -> Iterator[Line]:
    entries = sitting.entries.values()
    unread, away = sum(each.is_unread for each in entries), sum(each.is_away for each in entries)
    yield from ([], [bold(f"{unread} to read" if unread else "You have been through them all")], [])
    yield from table([[_sign(each), bold(each.name), each.condition, each.standing.title] for each in entries])
    yield []
    if unread:
        yield [command("n"), " reads the next."]
    if away:
        yield from paragraph(f"{away} at work. Stay and it comes back here, or leave and it goes on.", style="dim")
    signed = count(len(sitting.signed), "signed change")
    yield [command("q"), f" lands {signed}." if sitting.signed else " leaves."]


def dots(sitting: Sitting, current: Entry | None) -> Line:
    return [bold("◉") if each is current else _sign(each) for each in sitting.entries.values()]


def sidebar(sitting: Sitting, current: Entry | None, page: Page, width: int, height: int) -> Iterator[Line]:
    entries = list(sitting.entries.values())
    rows = [_listed(each, each is current, width - 4) for each in entries]
    rows = _around(rows, entries.index(current) if current else 0, height // 2 if page.files else height - 1)
    yield from ([dim(" Inbox")], *rows)
    if page.files:
        files, here = list[Line](), page.file_start
        for start, file in page.files.items():
            room = width - 5 - len(f"{file.added} {file.removed}") - 1
            name = file.path if len(file.path) <= room else f"…{file.path[1 - room :]}"
            sizes = size(file) if file.hunks else ()
            files.append([" ", Styled(name, _lit(start == here)), " " * (room - len(name) + 1), *sizes])
        at = 0 if here is None else list(page.files).index(here)
        yield from ([], [dim(" Files")], *_around(files, at, height - len(rows) - 3))


def _listed(entry: Entry, is_current: bool, room: int) -> Line:
    name, _, title = one_line(f"{entry.name} {entry.standing.title}", room).partition(" ")
    return [" ", _sign(entry), " ", Styled(name, _lit(is_current)), dim(f" {title}")]


def _lit(is_current: bool) -> str:
    return "bold reverse" * is_current


def _around(rows: list[Line], at: int, most: int) -> list[Line]:
    start = max(0, min(at - most // 2, len(rows) - most))
    return rows[start : start + most]


def _sign(entry: Entry) -> Styled:
    if entry.is_away:
        return Styled("↻", "blue")
    if entry.is_unread:
        return Styled("●", entry.condition.style)
    signs = {"signed": Styled("✓", "green"), "merged": Styled("✓", "green"), "rejected": Styled("✗", "red")}
    return signs.get(entry.standing.state, dim("○"))
