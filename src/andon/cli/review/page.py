"""A page that scrolls. Long lines wrap, since code that ran off the edge would be signed unseen."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from prompt_toolkit.utils import get_cwidth

from andon.api.inbox import Dossier, Revision
from andon.api.reading.diff import FileDiff
from andon.cli.review.colours import TAB, Fragments, highlighted, styled
from andon.cli.sections import SIGN_STYLES, TONE_STYLES, heading, size, told
from andon.cli.terminal import Line, Styled, bold, clock, command, dim, paragraph
from andon.core.units import count


class Passage(NamedTuple):
    """One line, before it is wrapped."""

    text: str
    paint: Callable[[], Fragments]
    """Called only for what comes into view, so that a long diff opens at once."""
    gutter: Fragments
    overflow: Fragments
    """The gutter of its later rows."""
    file: FileDiff | None = None
    """The file that begins here."""
    is_enough: bool = False
    """Whoever has got this far has been shown all that is new to them."""


def plain(line: Line, file: FileDiff | None = None) -> Passage:
    fragments = styled(line)
    return Passage("".join(text for _, text in fragments), lambda: fragments, [("", " ")], [("", "   ")], file)


class Page:
    def __init__(self, write: Callable[[int], Iterable[Passage]]) -> None:
        """`write` is given the width, anew whenever that changes."""
        self._write, self._width, self.height, self.top = write, 0, 1, 0
        self._passages: list[Passage] = []
        self._rows: list[tuple[int, int, int]] = []
        """A passage's number, and the part of its text that the row holds."""
        self._enough = 0
        self.files: dict[int, FileDiff] = {}
        """By the row at which each begins."""
        self.was_read = False

    def view(self, width: int, height: int) -> list[Fragments]:
        if width != self._width:
            self._lay_out(width)
        self.height = height
        self.was_read |= self.top + height > self._enough
        return [self._paint(*row) for row in self._rows[self.top : self.top + height]]

    @property
    def progress(self) -> str:
        return (
            "end" if self.top + self.height >= len(self._rows) else f"{(self.top + self.height) / len(self._rows):.0%}"
        )

    @property
    def file_start(self) -> int | None:
        """Of the file at the top of the view."""
        return max((row for row in self.files if row <= self.top), default=None)

    def rewrite(self) -> None:
        self._width = 0

    def scroll(self, rows: int) -> None:
        self.top = max(0, min(self.top + rows, max(self.top, len(self._rows) - self.height)))

    def scroll_to_end(self) -> None:
        self.scroll(len(self._rows))

    def next_file(self) -> None:
        self.top = min((row for row in self.files if row > self.top), default=self.top)

    def previous_file(self) -> None:
        self.top = max((row for row in self.files if row < self.top), default=0)

    def _lay_out(self, width: int) -> None:
        # Prose wraps anew and the diff does not, so the place is kept by counting from the end.
        from_end = len(self._passages) - self._rows[self.top][0] if self.top else None
        self._width, self._passages = width, list(self._write(width))
        self._rows = [
            (number, *part)
            for number, each in enumerate(self._passages)
            for part in _parts(each.text, width - _cells(each.gutter), width - _cells(each.overflow))
        ]
        owners = [number for number, _, _ in self._rows]
        self.files = {bisect_left(owners, n): each.file for n, each in enumerate(self._passages) if each.file}
        enough = next((n for n, each in enumerate(self._passages) if each.is_enough), len(self._passages))
        self._enough = bisect_right(owners, enough) - 1
        self.top = bisect_left(owners, len(self._passages) - from_end) if from_end else 0

    def _paint(self, number: int, start: int, stop: int) -> Fragments:
        passage, at = self._passages[number], 0
        row = list(passage.overflow if start else passage.gutter)
        for style, text in passage.paint():
            row.append((style, text[max(0, start - at) : max(0, stop - at)]))
            at += len(text)
        return row


def _cells(fragments: Fragments) -> int:
    return sum(len(text) for _, text in fragments)


def _parts(text: str, room: int, later_room: int) -> Iterator[tuple[int, int]]:
    """A row ends after a space, if there is one near its end."""
    start = used = 0
    if not (text.isascii() and len(text) <= room):
        for at, cells in enumerate(map(get_cwidth, text)):
            if used + cells > room and at > start:
                stop = text.rfind(" ", max(start + 1, at - room // 4), at) + 1 or at
                yield start, stop
                start, used, room = stop, get_cwidth(text[stop:at]), later_room
            used += cells
    yield start, len(text)


def passages(dossier: Dossier, width: int) -> Iterator[Passage]:
    """What a revision changed comes straight after the note that asked for it."""
    opening = [section for section in dossier.sections if section.key in ("flags", "stop", "request")]
    yield from map(plain, [*heading(dossier.name, dossier.reading), *told(opening)])
    if dossier.next_step and not {"sign", "answer"} & {*dossier.actions}:
        yield from (plain([]), plain([bold("Next")]), plain(["  ", command(dossier.next_step)]))
    if revision := dossier.revision:
        yield plain([])
        since = "you read it" if revision.was_read else "it was sent back"
        yield from _diff(f"Since {since} at {clock(revision.read_at)}", revision.files, dossier, width)
        yield from map(plain, _about(revision))
    yield from map(plain, told(section for section in dossier.sections if section not in opening))
    if revision:
        yield plain([])._replace(is_enough=revision.is_enough)
    elif dossier.files:
        yield plain([])
    if dossier.files:
        yield from _diff("The whole change" if revision else "Diff", dossier.files, dossier, width)


def _about(revision: Revision) -> Iterator[Line]:
    if revision.was_read and not revision.is_enough:
        yield from paragraph("What you read conflicts with the newer base, so read the whole change.", "  ", "yellow")
    elif not revision.files:
        yield ["  The change itself is the same."]
    if revision.base_moved:
        yield []
        yield from paragraph("The base moved meanwhile. What came with it is left out.", "  ", "dim")


def _diff(title: str, files: tuple[FileDiff, ...], dossier: Dossier, width: int) -> Iterator[Passage]:
    yield plain([bold(title), f"  {count(len(files), 'file')}, ", *size(*files)])
    for file in files:
        own = dossier.remarks.get(file.path, [])
        notes = [Styled(f"  {', '.join(file.notes)}" * bool(file.notes), "yellow")]
        notes += [Styled(f"  ⚑ {remark.mark}", TONE_STYLES[remark.tone]) for remark in own if not remark.line]
        name = [dim("── "), bold(file.path), "  " * bool(file.hunks), *(size(file) if file.hunks else ()), *notes, " "]
        rule = dim("─" * (width - 2 - get_cwidth(plain(name).text)))
        yield from [plain([])] * (file is not files[0])
        yield plain([*name, rule], file)
        digits = len(str(max((max(x.old or 0, x.new or 0) for hunk in file.hunks for x in hunk.lines), default=0)))
        margin = " " * (2 * digits + 2)
        for hunk in file.hunks:
            if hunk is not file.hunks[0] or max(hunk.lines[0].old or 0, hunk.lines[0].new or 0) > 1:
                yield plain([dim(f"{margin}⋮ {hunk.header.partition(' @@')[2].strip()}")])
            colours = cache(partial(highlighted, file.path, hunk))
            for number, line in enumerate(hunk.lines):
                style = SIGN_STYLES.get(line.sign, "dim")
                sign_style = f"{style} reverse" * (line.sign in SIGN_STYLES)
                numbers = Styled(f" {line.old or '':>{digits}} {line.new or '':>{digits}} ", style)
                gutter = styled([numbers, Styled(line.sign, sign_style), " "])
                overflow = styled([f" {margin}", Styled("↪", sign_style or "dim"), " "])
                yield Passage(line.text.expandtabs(TAB), partial(_line, colours, number), gutter, overflow)
                for remark in (remark for remark in own if line.new and remark.line == line.new):
                    text = f"▲ {remark.mark}: {remark.without_place}"
                    yield from map(plain, paragraph(text, f"{margin}  ", f"{TONE_STYLES[remark.tone]} bold"))


def _line(colours: Callable[[], list[Fragments]], number: int) -> Fragments:
    return colours()[number]
