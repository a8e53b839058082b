"""A diff's lines as HTML: coloured, with the changed words marked, in one column or two."""

import itertools
import re
import time
from collections.abc import Iterator, Sequence
from html import escape

from markupsafe import Markup

from andon.api.reading.diff import DiffLine, FileDiff, Hunk
from andon.api.reading.sections import Remark
from andon.api.reading.syntax import Pieces, coloured
from andon.core.text import SPELT_OUT

_FIRST_COLOURED, _MOST_COLOURED = 80, 30_000
"""Lines. Lexing is most of what a long diff costs, so its page is read before the rest of the colours come."""
SHORT = 400
"""Lines. Up to here, a diff is coloured and laid out at once."""
_MOST_SECONDS = 4
"""Of one page's colours. A lexer holds up every other request meanwhile."""
_BLOCK = 100
"""Rows that the browser lays out together, and only when they come near the screen."""
_SIGNS = {"+": "add", "-": "del", " ": "same", "\\": "remark"}
_UNSEEN = re.compile(SPELT_OUT)


class Painter:
    def __init__(self, *, is_split: bool, in_full: bool) -> None:
        self.is_split = is_split
        self._lines, self._coloured = 0, _MOST_COLOURED if in_full else _FIRST_COLOURED
        self._until = time.thread_time() + _MOST_SECONDS

    @property
    def is_sketchy(self) -> bool:
        """Whether asking again, in full, would colour more."""
        return self._lines > self._coloured == _FIRST_COLOURED

    def rows(self, file: FileDiff, findings: Sequence[Remark]) -> Markup:
        said = {line: [each for each in findings if each.line == line] for line in {each.line for each in findings}}
        rows = []
        for hunk in file.hunks:
            rows.append(f'<div class="hunk">{escape(hunk.header)}</div>')
            for row, number in self._rows(file, hunk):
                rows.append(row + "".join(map(_finding, said.get(number, ()) if number else ())))
        blocks = ("".join(rows[start : start + _BLOCK]) for start in range(0, len(rows), _BLOCK))
        kind = "block" if self._lines <= SHORT else "block far long" if len(rows) > _BLOCK else "block far"
        return Markup("".join(f'<div class="{kind}">{block}</div>' for block in blocks))

    def _rows(self, file: FileDiff, hunk: Hunk) -> Iterator[tuple[str, int | None]]:
        lines, pairs = hunk.lines, list(_pairs(hunk.lines))
        left, self._lines = max(0, self._coloured - self._lines), self._lines + len(lines)
        pieces = _coloured(file.path, lines[:left], self._until) + [[("", line.text)] for line in lines[left:]]
        for old, new in pairs:
            if old is not None and new is not None and old != new:
                pieces[old], pieces[new] = _emphasised(lines[old].text, lines[new].text, pieces[old], pieces[new])
        cells = list(map(_cell, lines, pieces))
        if not self.is_split or file.status in ("added", "deleted"):
            yield from zip(cells, (line.new for line in lines), strict=True)
            return
        for old, new in pairs:
            sides = "".join('<div class="void"></div>' if each is None else cells[each] for each in (old, new))
            yield f'<div class="pair">{sides}</div>', None if new is None else lines[new].new


def _pairs(lines: Sequence[DiffLine]) -> Iterator[tuple[int | None, int | None]]:
    """The lines that stand side by side, by their index."""
    for is_same, group in itertools.groupby(range(len(lines)), lambda index: lines[index].sign == " "):
        indices = list(group)
        if is_same:
            yield from zip(indices, indices, strict=True)
        else:
            first_new = next((at for at, index in enumerate(indices) if lines[index].sign == "+"), len(indices))
            yield from itertools.zip_longest(indices[:first_new], indices[first_new:])


def _coloured(path: str, lines: Sequence[DiffLine], until: float) -> list[Pieces]:
    """The old text and the new are lexed apart, since together they are not a program."""
    pieces: list[Pieces] = [[("", line.text)] for line in lines]
    for sign in "-+" if any(line.sign == "-" for line in lines) else "+":
        side = [at for at, line in enumerate(lines) if line.sign in (sign, " ")]
        for at, lexed in zip(side, coloured(path, [lines[at].text for at in side], until), strict=True):
            pieces[at] = lexed
    return pieces


def _emphasised(old: str, new: str, *sides: Pieces) -> tuple[Pieces, ...]:
    """Marks what lies between the words with which both lines start and end, unless that is most of them."""
    start = _in_common(old, new)
    end = _in_common(old[start:][::-1], new[start:][::-1])
    while start and old[start - 1].isalnum():
        start -= 1
    while end and old[-end].isalnum():
        end -= 1
    if 3 * len(old[:start].lstrip()) + 3 * end < len(old.strip()) or _UNSEEN.search(old + new):
        return sides
    return tuple(_marked(side, start, len(text) - end) for side, text in zip(sides, (old, new), strict=True))


def _in_common(one: str, other: str) -> int:
    return sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, one, other)))


def _marked(pieces: Pieces, start: int, end: int) -> Pieces:
    marked, at = Pieces(), 0
    for colour, text in pieces:
        first, last = max(0, start - at), max(0, end - at)
        marked += [(colour, text[:first]), (f"{colour} em", text[first:last]), (colour, text[last:])]
        at += len(text)
    return marked


def _cell(line: DiffLine, pieces: Pieces) -> str:
    code = ""
    for colour, text in pieces:
        text = escape(text, quote=False)
        code += f'<b class="{colour}">{text}</b>' if colour and text else text
    code = code if code.isascii() else _UNSEEN.sub(r"<mark>\g<0></mark>", code)
    return f'<div class="l {_SIGNS[line.sign]}"><i>{line.old or ""}</i><i>{line.new or ""}</i><code>{code}</code></div>'


def _finding(remark: Remark) -> str:
    chip = f'<span class="chip {remark.tone}">{escape(remark.mark)}</span>'
    return f'<p class="finding">{chip} {escape(remark.without_place)}</p>'
