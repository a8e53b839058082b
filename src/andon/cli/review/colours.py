"""Styled text for prompt_toolkit, in the terminal's own colours so that it suits a light theme and a dark one."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath

from prompt_toolkit.styles import Style
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype
from pygments.util import ClassNotFound

from andon.api.diff import Hunk
from andon.cli.terminal import Line, Styled
from andon.core.text import SPELT_OUT, escaped

Fragments = list[tuple[str, str]]
"""Style and text."""

STYLE = Style.from_dict({name: f"ansi{name}" for name in ("red", "green", "yellow", "blue", "cyan")})
# Neither red nor green, which mean removed and added.
_SYNTAX = {
    Comment: "cyan italic",
    String: "yellow",
    Number: "cyan",
    Keyword: "blue",
    Operator.Word: "blue",
    Name.Function: "bold",
    Name.Class: "bold",
    Name.Tag: "blue",
}
_LARGEST_LEXED, _LONGEST_LEXED = 300_000, 1000
TAB = 4


def styled(line: Line) -> Fragments:
    parts = (Styled(part, "") if isinstance(part, str) else part for part in line)
    return [(_style(style), escaped(text).replace("\t", " " * TAB).replace("\n", " ")) for text, style in parts]


@cache
def _style(words: str) -> str:
    return " ".join(f"class:{word}" if (word, f"ansi{word}") in STYLE.style_rules else word for word in words.split())


def highlighted(path: str, hunk: Hunk) -> list[Fragments]:
    """One for each line. What is removed is plain red, so only the new side needs a lexer."""
    texts = [line.text.expandtabs(TAB) for line in hunk.lines]
    lexed = _lexed(path, [text for text, line in zip(texts, hunk.lines, strict=True) if line.new])
    return [
        [
            (_style("red reverse" if number % 2 else f"{style} dim" if line.sign in " \\" else style), piece)
            for style, token in (next(lexed) if line.new else [("red" * (line.sign == "-"), text)])
            for number, piece in enumerate(re.split(f"({SPELT_OUT})", token))
        ]
        for text, line in zip(texts, hunk.lines, strict=True)
    ]


def _lexed(path: str, texts: list[str]) -> Iterator[Fragments]:
    """A line that the lexer does not give back whole, or that has a character spelt out, is left plain."""
    source, lines = "\n".join(texts) + "\n", [Fragments()]
    is_modest = len(source) <= _LARGEST_LEXED and all(len(text) <= _LONGEST_LEXED for text in texts)
    if is_modest and (lexer := _lexer(PurePosixPath(path).name)):
        for kind, token in lexer.get_tokens(source):
            style = next((style for family, style in _SYNTAX.items() if is_token_subtype(kind, family)), "")
            first, *rest = token.split("\n")
            lines[-1].append((style, first))
            lines += [[(style, piece)] for piece in rest]
    for number, text in enumerate(texts):
        found = lines[number] if number < len(lines) and not re.search(SPELT_OUT, text) else []
        yield found if "".join(token for _, token in found) == text else [("", text)]


@cache
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return None
