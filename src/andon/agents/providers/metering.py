"""What providers' answers have in common: JSON documents, alone or as server-sent events, that count tokens."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated

import msgspec

from andon.agents.parsing import Document, parse
from andon.agents.providers.prices import Counts, priced
from andon.core.units import Usage
from andon.core.values import dig
from andon.sandbox.output import LONGEST_LINE, Lines

_Figure = Annotated[int, msgspec.Meta(ge=0, le=10**9)]
_CHARACTERS_PER_TOKEN = 4


def figures(usage: object, *paths: str) -> list[int]:
    """Raises ValidationError for one that is no number of tokens."""
    return msgspec.convert([dig(usage, path) or 0 for path in paths], list[_Figure])


class Tally(ABC):
    """The usage of one answer. Each figure in a stream is a total so far, so the latest replaces the others."""

    def __init__(self) -> None:
        self.model, self.counts = "", Counts()
        self.uncounted = 0
        """Characters of output since the last figures."""
        self.rate: float | None = 1
        """Times the list price, for a faster or slower service. None if that is not known."""
        self.is_whole = False

    @abstractmethod
    def see(self, document: Document) -> None: ...

    def usage(self, target: str, request: bytes) -> Usage:
        """A cut stream never reaches its last figures, and some servers give none: the request stands in for them."""
        counts = self.counts if any(self.counts) else Counts(len(request) // _CHARACTERS_PER_TOKEN)
        # Google's models are named in the path.
        model = self.model or parse(request).get("model")
        counts = counts._replace(output=counts.output + self.uncounted // _CHARACTERS_PER_TOKEN)
        return priced(model if model and isinstance(model, str) else target, counts, self.rate)


class DocumentMeter:
    """Shows `see` each document of one answer, and tells `done` its status, if one came."""

    def __init__(self, see: Callable[[Document], None], done: Callable[[int | None], None]) -> None:
        self._see, self._done = see, done
        self._lines = Lines(self._see_line)
        self._body = bytearray()
        self._is_stream = False
        self._status: int | None = None

    def begin(self, status: int) -> None:
        self._status = status

    def feed(self, chunk: bytes) -> None:
        self._lines.feed(chunk)
        if not self._is_stream and len(self._body) < LONGEST_LINE:
            self._body += chunk

    def close(self) -> None:
        self._lines.close()
        if not self._is_stream:
            # Google sends an error as a list of one.
            self._see(parse(bytes(self._body).strip().removeprefix(b"[").removesuffix(b"]")))
        self._done(self._status)

    def _see_line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            self._is_stream = True
            self._see(parse(line[5:]))
