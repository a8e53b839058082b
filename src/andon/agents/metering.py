"""What providers' answers have in common: JSON documents, alone or as server-sent events, that count tokens."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from andon.agents.prices import Counts, priced
from andon.core.units import Usage
from andon.sandbox.output import LONGEST_LINE, Lines

Document = dict[str, Any]
_CHARACTERS_PER_TOKEN = 4


def parse(text: bytes) -> Document:
    """Empty unless `text` is a JSON object."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text, type=Document)
    return {}


def parse_request(body: bytes) -> Document:
    """Raises ValueError, also for a key that stands twice: a provider may read the value that was not looked at."""

    def unique(pairs: list[tuple[str, Any]]) -> Document:
        if len(document := dict(pairs)) < len(pairs):
            raise ValueError("a key stands twice")
        return document

    return msgspec.convert(json.loads(body.decode(), object_pairs_hook=unique), Document)


def fields(document: object, opaque: Collection[str] = ()) -> Iterator[tuple[str, Any]]:
    """Every key with its value, at any depth, but for what lies within an `opaque` one."""
    pending = [document]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            yield from part.items()
            pending += (value for key, value in part.items() if key not in opaque)


class Tally(ABC):
    """The usage of one answer. Each figure in a stream is a total so far, so the latest replaces the others."""

    def __init__(self) -> None:
        self.model, self.counts = "", Counts()
        self.uncounted = 0
        """Characters of output since the last figures."""
        self.is_whole = False

    @abstractmethod
    def see(self, document: Document) -> None: ...

    def usage(self, target: str, request: bytes) -> Usage:
        """A cut stream never reaches its last figures, and some servers give none: the request stands in for them."""
        counts = self.counts if any(self.counts) else Counts(len(request) // _CHARACTERS_PER_TOKEN)
        # Google's models are named in the path.
        model = self.model or str(parse(request).get("model") or target)
        return priced(model, counts._replace(output=counts.output + self.uncounted // _CHARACTERS_PER_TOKEN))


class DocumentMeter:
    """Shows `see` each document of one answer, and calls `done` at its end."""

    def __init__(self, see: Callable[[Document], None], done: Callable[[], None]) -> None:
        self._see, self._done = see, done
        self._lines = Lines(self._see_line)
        self._body = bytearray()
        self._is_stream = False

    def feed(self, chunk: bytes) -> None:
        self._lines.feed(chunk)
        if not self._is_stream and len(self._body) < LONGEST_LINE:
            self._body += chunk

    def close(self) -> None:
        self._lines.close()
        if not self._is_stream:
            # Google sends an error as a list of one.
            self._see(parse(bytes(self._body).strip().removeprefix(b"[").removesuffix(b"]")))
        self._done()

    def _see_line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            self._is_stream = True
            self._see(parse(line[5:]))
