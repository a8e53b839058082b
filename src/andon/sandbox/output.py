"""What a job prints, kept within bounds."""

import os
from collections.abc import Callable
from pathlib import Path

from andon.system.files import make_folder

HEAD = 1 << 20
TAIL = 8 << 20
LONGEST_LINE = 32 << 20


class BoundedLog:
    """Written through as it comes, so that it can be followed and survives a crash."""

    def __init__(self, path: Path, head: int = HEAD, tail: int = TAIL) -> None:
        make_folder(os.path.dirname(path))
        self._file = path.open("w+b")
        self._head, self._tail = head, tail
        self._written = 0

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._file.flush()
        self._written += len(chunk)
        if self._file.tell() > self._head + 2 * self._tail:
            self._cut_middle()

    def last_words(self) -> str:
        return os.pread(self._file.fileno(), 2000, max(0, self._file.tell() - 2000)).decode(errors="replace").strip()

    def close(self) -> None:
        if self._written > self._head + self._tail:
            self._cut_middle()
        self._file.close()

    def _cut_middle(self) -> None:
        self._file.seek(-self._tail, os.SEEK_END)
        tail = self._file.read()
        self._file.seek(self._head)
        self._file.write(b"\n[andon: %d bytes left out]\n" % (self._written - self._head - self._tail))
        self._file.write(tail)
        self._file.truncate()


class Lines:
    """Hands on whole lines, without their newline. One that is longer than the limit is dropped."""

    def __init__(self, on_line: Callable[[bytes], object], limit: int = LONGEST_LINE) -> None:
        self._on_line, self._limit = on_line, limit
        self._line = bytearray()
        self._length = 0

    def feed(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for part in ended:
            self._extend(part)
            self._hand_on()
        self._extend(rest)

    def close(self) -> None:
        if self._length:
            self._hand_on()

    def _extend(self, part: bytes) -> None:
        self._length += len(part)
        if self._length <= self._limit:
            self._line += part

    def _hand_on(self) -> None:
        line, fits = bytes(self._line), self._length <= self._limit
        self._line, self._length = bytearray(), 0
        if fits:
            self._on_line(line)
