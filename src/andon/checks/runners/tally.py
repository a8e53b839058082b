"""What one runner said, and the few things that all readers share."""

import re
from collections.abc import Iterator

from msgspec import Struct

_SOURCE_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")


class Tally(Struct):
    failed: list[str] = []
    """One entry per failing test, so a name that two of them share comes twice."""
    passed: list[str] = []
    """Filled only where a failing test can have a passing namesake and the runner shows it."""
    counted: int = 0
    """How many failing tests the runner itself counted."""
    ran: int = 0
    """Zero only if the runner found no test at all."""
    unloaded: bool = False
    """A file or package could not be imported or compiled."""
    stray: bool = False
    """Something else failed outside any test, or the run was cut short."""
    end: int = 0
    """Where the runner's last words end in the output."""
    exit_code: int = 1
    """What the runner exits with when these tests fail."""

    @property
    def is_empty(self) -> bool:
        return not (self.ran or self.failed or self.unloaded or self.stray)


def lines(pattern: str, text: str) -> list[re.Match[str]]:
    """The whole lines that match."""
    return list(_at_line_starts(f"(?:{pattern})$", text))


def has_line(start: str, text: str) -> bool:
    return any(_at_line_starts(start, text))


def _at_line_starts(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """As a search for `^pattern`, which would try every character. One for a newline leaps from line to line."""
    here, later = re.compile(f"(?m){pattern}"), re.compile(f"(?m)\n(?={pattern})")
    start = 0
    while True:
        if found := here.match(text, start):
            yield found
            start = max(start, found.end() - 1)
        if not (newline := later.search(text, start)):
            return
        start = newline.end()


def counts(summary: str) -> dict[str, int]:
    """`2 failed, 1 passed` by word."""
    return {word: int(number) for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)}


def within(group: str, title: str) -> str:
    # Bounded, because the group is repeated in the name of each of its tests.
    return f"{group[-500:]} > {title}" if group else title


def is_source_file(title: str) -> bool:
    """JavaScript runners report a file that fails to load as a test named after it."""
    return bool(_SOURCE_FILE.fullmatch(title))
