"""A patch of a size that can be read, however much an agent wrote."""

import heapq
import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

LEFT_OUT = "Too long to show"
"""Begins the line that stands for a file's hunks. The numbers of its added and removed lines follow."""
_LEAST_WEIGHT = 100
_MOST_WEIGHT = 50_000 * _LEAST_WEIGHT
"""A line weighs its bytes, so this is 50,000 lines, or 5 MB of long ones."""
_ESCAPE = re.compile(r'\\([abtnvfr"\\]|[0-7]{3})')


class Patch(NamedTuple):
    text: str
    left_out: list[str]
    """The paths whose lines it lacks."""


class _File:
    def __init__(self) -> None:
        self.head: list[bytes] = []
        self.hunks: list[bytes] = []
        self.weight, self.signs, self.is_left_out = 0, Counter[int](), False

    def text(self) -> bytes:
        stand_in = f"{LEFT_OUT} +{self.signs[ord('+')]} -{self.signs[ord('-')]}\n".encode()
        return b"".join([*self.head, stand_in] if self.is_left_out else [*self.head, *self.hunks])

    def path(self, prefix: str) -> str:
        old, new = (unquoted(os.fsdecode(line[4:]).rstrip("\t\n")) for line in self.head[-2:])
        return (old if new == "/dev/null" else new)[2:].removeprefix(prefix)


def abridged(lines: Iterable[bytes], prefix: str) -> Patch:
    """The longest files lose their lines first, so that a generated one cannot crowd out those that were written."""
    files, heaviest, room = list[_File](), list[tuple[int, int]](), _MOST_WEIGHT
    for line in lines:
        if line.startswith(b"diff --git "):
            if files and files[-1].hunks:
                heapq.heappush(heaviest, (-files[-1].weight, len(files) - 1))
            files.append(file := _File())
        if not (file.weight or line.startswith(b"@@")):
            file.head.append(line)
            continue
        file.signs[line[0]] += 1
        if not file.is_left_out:
            file.hunks.append(line)
            file.weight += (weight := max(len(line), _LEAST_WEIGHT))
            room -= weight
            while room < 0:
                longest = files[heapq.heappop(heaviest)[1]] if heaviest and -heaviest[0][0] > file.weight else file
                longest.hunks, longest.is_left_out, room = [], True, room + longest.weight
    text = b"".join(file.text() for file in files).decode(errors="backslashreplace")
    return Patch(text, [file.path(prefix) for file in files if file.is_left_out])


def unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), name[1:-1])
