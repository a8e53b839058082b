"""Prints. All text goes through here, so none from a user or an agent can steer the terminal."""

import json
import os
import shutil
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TextIO

from andon.core.errors import AndonError
from andon.core.text import escaped, one_line

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "blue": "34", "cyan": "36"}
_STATE_STYLES = {"merged": "green", "done": "green", "waiting": "yellow", "signed": "cyan", "running": "blue"}
_STATE_STYLES |= {"stopped": "red", "interrupted": "red", "paused": "yellow"}


class Styled(NamedTuple):
    text: str
    style: str


Part = str | Styled
Line = Sequence[Part]


def bold(text: str) -> Styled:
    return Styled(text, "bold")


def dim(text: str) -> Styled:
    return Styled(text, "dim")


def command(text: str) -> Styled:
    return Styled(text, "bold cyan")


def state(name: str, stop: str | None = None) -> Styled:
    return Styled(f"{name}: {stop}" if stop else name, _STATE_STYLES.get(name, "dim"))


def clock(moment: float, *, seconds: bool = False) -> str:
    is_today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime(f"{'' if is_today else '%b %d '}%H:%M{':%S' * seconds}", time.localtime(moment))


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def width() -> int:
    """Piped text is never cut or wrapped."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 100_000


def render(line: Line, colour: bool) -> str:
    parts = []
    for part in line:
        text, style = (part, "") if isinstance(part, str) else part
        codes = ";".join(_CODES[name] for name in style.split()) if colour and text else ""
        parts.append(f"\x1b[{codes}m{escaped(text)}\x1b[0m" if codes else escaped(text))
    return "".join(parts)


def text_of(lines: Iterable[Line], stream: TextIO) -> str:
    colour = has_colour(stream)
    return "".join(f"{render(line, colour)}\n" for line in lines)


def show(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    print(text_of(lines, stream or sys.stdout), end="", file=stream, flush=True)


def say(*parts: Part) -> None:
    show([parts])


def print_json(data: object) -> None:
    print(json.dumps(data))


def fail(error: AndonError) -> int:
    show(explain(error, "andon: "), sys.stderr)
    return error.exit_code


def explain(error: AndonError, prefix: str = "") -> Iterator[Line]:
    yield [Styled(prefix, "bold red"), error.cause]
    yield from quoted(error.output.strip().splitlines())
    for line in error.remedy.splitlines():
        yield [bold(line)]


def quoted(lines: Iterable[str], indent: str = "  ") -> Iterator[Line]:
    for line in lines:
        yield [dim(f"{indent}│ "), line]


def paragraph(text: str, indent: str = "", style: str = "", first: Part | None = None) -> Iterator[Line]:
    """`first` takes the place of the indent on the first line."""
    room = max(20, min(width(), 110 if sys.stdout.isatty() else width()) - len(indent))
    for source in escaped(text.replace("\r\n", "\n")).strip().split("\n"):
        for line in (
            [source]
            if len(source) <= room
            else textwrap.wrap(source, room, break_long_words=False, break_on_hyphens=False)
        ):
            yield [indent if first is None else first, Styled(line, style)]
            first = None


def table(rows: Sequence[Sequence[Part]], header: Sequence[str] = (), right: Sequence[int] = ()) -> Iterator[Line]:
    """The last column gives way when the terminal is narrow. Columns in `right` are aligned there."""
    cells = [[cell if isinstance(cell, Styled) else Styled(cell, "") for cell in row] for row in rows]
    cells = [
        [Styled(one_line(text), style) for text, style in row] for row in ([[*map(dim, header)]] * bool(header) + cells)
    ]
    widths = [max(_cells(cell.text) for cell in column) for column in zip(*cells, strict=True)]
    room = max(6, width() - sum(widths[:-1]) - 2 * (len(widths) - 1) - 1)
    for *row, last in cells:
        line: list[Part] = []
        for number, cell in enumerate(row):
            padding = " " * (widths[number] - _cells(cell.text))
            line += [padding, cell, "  "] if number in right else [cell, f"{padding}  "]
        yield [*line, Styled(one_line(last.text, room), last.style)]


def clipped(line: Line) -> Line:
    """To one row of the terminal."""
    room, parts = width() - 1, list[Part]()
    for part in line:
        text, style = Styled(part, "") if isinstance(part, str) else part
        if (size := _cells(text := escaped(text))) > room:
            return [*parts, Styled(f"{text[: max(0, room - size + len(text))]}…", style)]
        parts.append(Styled(text, style))
        room -= size
    return parts


def _cells(text: str) -> int:
    if text.replace("…", "").isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
