"""The secrets that a project lets into its sandbox, which must not come out again in a commit or a report.

This stops a slip, and the usual encodings. An agent that means to hide a secret gets it past.
"""

import base64
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from andon.core.events import Site
from andon.core.settings import Openings
from andon.core.text import listed, one_line
from andon.environment.openings import passed_variables, paths
from andon.git.store import Store

STAND_IN = b"SECRET-REMOVED"
_REMOVED = "Secrets were removed from: "
"""Begins a line of a commit's message, where a worker has removed what only it could know."""
_MOST_BYTES, _MOST_FILES = 64 << 10, 200
_NAME = rb"(?i:secret|token|passw(?:or)?d|passphrase|pass|pwd|key|key_base|credentials?|auth)"
_IN_URL = re.compile(rb"://[^\s/:@]*:([^\s/]{8,})@")
_PLACES = (
    re.compile(_NAME + rb"""["']?[ \t]*[=:][ \t]*["']?([^\s"',]{8,})"""),
    _IN_URL,
    re.compile(rb"\A\s*([\w+/=.-]{16,})\s*\Z"),
)
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY-----(.*?)-----END", re.DOTALL)
_ANY_NAME = re.compile(rb"(?i)key|token|secret|pass|credential|auth")
_ANY_SETTING = re.compile(rb"""(?m)^([^\n=:]*)[=:][ \t]*["']?([^\s"']+)""")
_CUT = "…".encode()
_SHORTEST, _SHORTEST_START = 8, 3

T = TypeVar("T")


def carried_by(site: Site) -> dict[bytes, str]:
    """Each with where it is from, the longest first. Those of the checks count too, since fixers read their output."""
    texts = _texts(site.settings.openings.for_checks(), Path(site.root))
    # A large file is data or code, and what looks like a secret there turns up in honest work.
    found = {each: source for source, text in texts.items() if len(text) < _MOST_BYTES for each in _within(text)}
    return dict(sorted(found.items(), key=lambda each: -len(each[0])))


def carried_into(sites: Mapping[str, Site]) -> list[bytes]:
    return [secret for site in sites.values() for secret in carried_by(site)]


def suspected_in(opened: Openings, root: Path) -> set[bytes]:
    """Hiding stops no run, so a worker hides more than is kept out of commits."""
    # A plain word, such as `production`, would be hidden in every test's name too.
    found = {value.encode(errors="replace") for value in passed_variables(opened).values() if not value.isalpha()}
    for text in _texts(opened, root).values():
        found.update(_within(text), _IN_URL.findall(text))
        found.update(value for name, value in _ANY_SETTING.findall(text) if _ANY_NAME.search(name))
    return {each for each in found if len(each) >= _SHORTEST}


def _texts(opened: Openings, root: Path) -> dict[str, bytes]:
    texts = {f"${name}": f"{name}={value}".encode(errors="replace") for name, value in passed_variables(opened).items()}
    for name, path in zip(opened.carry, paths(opened.carry, root), strict=True):
        for file in filter(Path.is_file, itertools.islice(path.rglob("*"), _MOST_FILES) if path.is_dir() else [path]):
            with file.open("rb") as stream:
                texts[str(name / file.relative_to(path))] = stream.read(_MOST_BYTES)
    return texts


def _within(text: bytes) -> Iterator[bytes]:
    for value in (value for place in _PLACES for value in place.findall(text)):
        # A word such as `postgres` is no secret, and turns up in honest work.
        if len(value) >= 20 or (re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)):
            yield value
    for key in _PRIVATE_KEY.findall(text):
        yield from re.findall(rb"[A-Za-z0-9+/]{40,}", key.replace(rb"\n", b"\n"))


def leaked_in(content: bytes, secrets: dict[bytes, str], store: Store, start: str) -> list[bytes]:
    """What the tree `start` holds already, as in a .env.example, is known to all."""
    found = {secret: b"\n".join([secret, *forms]) for secret, forms in _found_in(content, secrets)}
    return [each for each in found if store.git.run("grep", "-qFf", "-", start, stdin=found[each]).returncode]


def without(content: bytes, secrets: Collection[bytes], stand_in: bytes = STAND_IN) -> bytes:
    """With no `stand_in`, stars keep its length."""
    for secret, forms in _found_in(content, secrets):
        for form in forms:
            spread = rb"\s*".join(re.escape(bytes([byte])) for byte in form)
            content = re.sub(spread, lambda found: stand_in or b"*" * len(found[0]), content)
        content = content.replace(secret, stand_in or b"*" * len(secret))
    return content


def _found_in(content: bytes, secrets: Collection[bytes]) -> list[tuple[bytes, list[bytes]]]:
    """Each that is there, with those of its encodings that are. An encoder wraps its lines, or spaces its bytes."""
    joined = content.translate(None, b" \t\r\n") if secrets else b""
    encoded = ((secret, [form for form in _encodings(secret) if form in joined]) for secret in secrets)
    return [(secret, forms) for secret, forms in encoded if forms or secret in content]


@cache
def _encodings(secret: bytes) -> list[bytes]:
    texts = [spell(text) for text in (secret.hex(), f"%{secret.hex('%')}") for spell in (str.lower, str.upper)]
    forms = [text.encode() for text in (*texts, *(quote(secret, safe) for safe in ("", "/", "!*'()")))]
    # In base64 it is spelt in three ways, by where it starts. The letters at its ends depend on its neighbours.
    for shift, encode in itertools.product(range(3), (base64.b64encode, base64.urlsafe_b64encode)):
        forms.append(encode(bytes(shift) + secret)[(shift * 4 + 2) // 3 : (shift + len(secret)) * 4 // 3])
    return [form for form in dict.fromkeys(forms) if form != secret]


def note_of_removal(leaks: list[str]) -> str:
    return _REMOVED + one_line(", ".join(listed(leaks, 10)), 1000) if leaks else ""


def removed_by(message: str) -> list[str]:
    return [line.removeprefix(_REMOVED) for line in message.split("\n") if line.startswith(_REMOVED)]


def hidden_in(message: T, secrets: Collection[bytes]) -> T:
    """For whatever is shown or sent on. Bytes keep their length, so that an agent's database stays whole."""
    longest_first = sorted(secrets, key=len, reverse=True)

    def hide(part: Any) -> Any:
        if isinstance(part, dict):
            return {hide(key): hide(value) for key, value in part.items()}
        if isinstance(part, list | tuple):
            return list(map(hide, part))
        if isinstance(part, str):
            return _hidden(part.encode(errors="replace"), longest_first, STAND_IN).decode(errors="replace")
        return _hidden(part, longest_first) if isinstance(part, bytes) else part

    if not secrets:
        return message
    return msgspec.convert(hide(msgspec.to_builtins(message, builtin_types=[bytes])), type(message))


def _hidden(content: bytes, secrets: list[bytes], stand_in: bytes = b"") -> bytes:
    """With what is left of a secret where a text was shortened: its start before a cut, or its end after one."""
    parts = without(content, secrets, stand_in).split(_CUT)
    for at, secret in itertools.product(range(len(parts)), secrets):
        if size := _overlap(secret, parts[at], _SHORTEST):
            parts[at] = (stand_in or b"*" * size) + parts[at][size:]
        if at + 1 < len(parts) and (size := _overlap(parts[at], secret, _SHORTEST_START)):
            parts[at] = parts[at][:-size] + (stand_in or b"*" * size)
    return _CUT.join(parts)


def _overlap(left: bytes, right: bytes, least: int) -> int:
    """How much of the end of `left` is the start of `right`."""
    most = min(len(left), len(right))
    sizes = range(most, least - 1, -1) if right[:least] in left[-most:] else ()
    return next((size for size in sizes if left.endswith(right[:size])), 0)
