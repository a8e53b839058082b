"""Styled text for prompt_toolkit, in the terminal's own colours so that it suits a light theme and a dark one."""

import re
from functools import cache

from prompt_toolkit.styles import Style

from andon.api.reading.diff import Hunk
from andon.api.reading.syntax import coloured
from andon.cli.terminal import Line, Styled
from andon.core.text import SPELT_OUT, escaped

Fragments = list[tuple[str, str]]
"""Style and text."""

STYLE = Style.from_dict({name: f"ansi{name}" for name in ("red", "green", "yellow", "blue", "cyan")})
# Neither red nor green, which mean removed and added.
_SYNTAX = {"comment": "cyan italic", "string": "yellow", "number": "cyan", "keyword": "blue", "defined": "bold"}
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
    new = coloured(path, [text for text, line in zip(texts, hunk.lines, strict=True) if line.new])
    lexed = ([(_SYNTAX.get(kind, ""), piece) for kind, piece in pieces] for pieces in new)
    return [
        [
            (_style("red reverse" if number % 2 else f"{style} dim" if line.sign in " \\" else style), piece)
            for style, token in (next(lexed) if line.new else [("red" * (line.sign == "-"), text)])
            for number, piece in enumerate(re.split(f"({SPELT_OUT})", token))
        ]
        for text, line in zip(texts, hunk.lines, strict=True)
    ]
