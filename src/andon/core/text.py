"""Text from users and agents, made safe to show and to put in a commit."""

import itertools
import re
from collections.abc import Callable

# Left for `re` to compile at first use: every command imports this, and few need them.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f"
_INVISIBLE = "\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f"
_UNSAFE = f"[{_CONTROLS}{_INVISIBLE}\ud800-\udfff]"
_BLANKS = "\xa0\u034f\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f\u2000-\u200d\u202f\u205f-\u206f\u2800\u3164\uffa0"
_SELECTORS = "\ufe00-\ufe0e\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
# The one selector that is let be is that which makes an emoji of a symbol.
_UNSEEN = f"{_UNSAFE[:-1]}\t\n{_BLANKS}{_SELECTORS}]|(?<![\u2190-\u2bff\U0001f300-\U0001faff])\ufe0f"
SPELT_OUT = r"⟨U\+[0-9A-F]{4,6}⟩|␍"
"""Finds what `visible` put in, for a front to make it stand out."""
_FORGED_TRAILER = r"(?i)\b(andon)-(?=[\w-]+\s*:)"
_CLOSES = (
    r"(?i)\b((?:clos|fix|resolv|implement|reopen)[a-z]{0,3}:?\s+(?:issues?\s+)?)([\w./-]{0,200}[#!]\d+|https?://\S+)"
)
_SKIPS = r"(?i)\[(skip[ _-]\w+|\w+[ _-]skip|no ci)\]"
_ENDS_A_MESSAGE = r"(?m)^(?=---|#|Conflicts:)"


def escaped(text: str) -> str:
    """What would steer a terminal, or hide from a reader, is spelt out. Tabs and line ends stay."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: found[0].encode("unicode_escape").decode(), text)


def visible(text: str, keep: str = "\t\n") -> str:
    """For code and file names, where joiners and odd spaces deceive too, and `escaped` would read as an escape."""

    def spelt(found: re.Match[str]) -> str:
        return found[0] if found[0] in keep else "␍" if found[0] == "\r" else f"⟨U+{ord(found[0]):04X}⟩"

    return text if text.isascii() and text.isprintable() else re.sub(_UNSEEN, spelt, text)


def closing_nothing(text: str) -> str:
    """In a commit or a title, `fixes #3` would have the forge close that issue. `fixes (#3)` does not."""
    return re.sub(_CLOSES, r"\1(\2)", text)


def skipping_nothing(text: str) -> str:
    """Anywhere in a commit's message, `[skip ci]` would switch the forge's CI off."""
    return re.sub(_SKIPS, r"(\1)", text)


def one_line(text: str, width: int = 0) -> str:
    line = " ".join(escaped(text.strip()).split())
    return f"{line[: width - 1].rstrip()}…" if width and len(line) > width else line


def commit_message(title: str, body: str, trailers: dict[str, str]) -> str:
    """Neither title nor body can supply a trailer of andon's, or hide the real ones from git."""
    prose = "\n\n".join(filter(None, (one_line(title), escaped(body.replace("\r\n", "\n")).strip())))
    prose = re.sub(_ENDS_A_MESSAGE, " ", re.sub(_FORGED_TRAILER, r"\1 ", prose))
    return f"{prose}\n\n" + "".join(f"{key}: {one_line(value)}\n" for key, value in trailers.items())


def listed(names: list[str] | tuple[str, ...], most: int) -> list[str]:
    return [*names[:most], f"and {len(names) - most} more"] if len(names) > most else list(names)


def fenced(text: str, language: str = "") -> str:
    """The fence is longer than any in the text, so the text cannot close it and speak as what is around it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def free_name(stem: str, is_taken: Callable[[str], bool]) -> str:
    """The stem itself, or else with the first number that is free."""
    names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if not is_taken(name))
