"""Lines of code as coloured pieces, for whichever front shows a diff."""

import contextlib
import itertools
import math
import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

from andon.core.text import SPELT_OUT

Pieces = list[tuple[str, str]]
"""One line's text, each part with its kind, which may be empty."""

_KINDS = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Name.Tag: "keyword",
    Token.String: "string",
    Token.Number: "number",
    Token.Name.Builtin: "builtin",
    Token.Name.Attribute: "builtin",
    Token.Name.Function: "defined",
    Token.Name.Class: "defined",
    Token.Name.Decorator: "defined",
    Token.Generic.Heading: "defined",
}
_LONGEST_LINE, _MOST_SECONDS = 500, 2
"""On odd text, a lexer's time can grow steeply. What lies beyond these is left plain."""


def coloured(path: str, texts: Sequence[str], until: float = math.inf) -> list[Pieces]:
    """Invariant: whatever a lexer makes of a line, its pieces are that line. What is spelt out stays in one.

    `until` is a `thread_time`, for a caller with many hunks to bound them together.
    """
    lines: list[Pieces] = [[("", text)] for text in texts]
    if texts and (lexer := _lexer(PurePosixPath(path).name)):
        source = "".join(f"{text}\n" if len(text) <= _LONGEST_LINE else "\n" for text in texts)
        with contextlib.suppress(TimeoutError):
            for number, (text, pieces) in enumerate(zip(texts, _lexed(lexer, source, until), strict=False)):
                if "".join(piece for _, piece in pieces) == text and not re.search(SPELT_OUT, text):
                    lines[number] = pieces
    return lines


def _lexed(lexer: Lexer, source: str, until: float) -> Iterator[Pieces]:
    line, deadline = Pieces(), min(until, time.thread_time() + _MOST_SECONDS)

    def tokens() -> Iterator[tuple[str, str]]:
        for number, (_, kind, text) in enumerate(lexer.get_tokens_unprocessed(source)):
            if not number % 64 and time.thread_time() > deadline:
                raise TimeoutError
            yield _kind(kind), text

    for kind, alike in itertools.groupby(tokens(), lambda token: token[0]):
        *ended, rest = "".join(text for _, text in alike).split("\n")
        for text in ended:
            yield [*line, (kind, text)]
            line = []
        line.append((kind, rest))


@lru_cache(1000)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None


@lru_cache(1000)
def _kind(token: _TokenType) -> str:
    return next((_KINDS[each] for each in reversed(token.split()) if each in _KINDS), "")
