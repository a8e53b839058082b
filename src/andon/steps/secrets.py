"""The secrets that a project lets into its sandbox, which must not come out again in a commit or a report.

This stops a slip. An agent that encodes a secret gets it past.
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from andon.core.events import Site
from andon.core.settings import Openings
from andon.core.text import listed, one_line
from andon.environment.openings import passed_variables, paths
from andon.git.store import Store

STAND_IN = b"SECRET-REMOVED"
_REMOVED = "Secrets were removed from: "
"""Begins a line of a commit's message, where a worker has removed what only it could know."""
_LARGEST_FILE, _MOST_FILES = 64 << 10, 200
_NAME = rb"(?i:secret|token|passw(?:or)?d|passphrase|pass|pwd|key|key_base|credentials?|auth)"
_PLACES = (
    re.compile(_NAME + rb"""["']?[ \t]*[=:][ \t]*["']?([^\s"',]{8,})"""),
    re.compile(rb"://[^\s/:@]*:([^\s/@]{8,})@"),
    re.compile(rb"\A\s*([\w+/=.-]{16,})\s*\Z"),
)
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY-----(.*?)-----END", re.DOTALL)


def carried_by(site: Site) -> dict[bytes, str]:
    """Each with where it is from, the longest first. Those of the checks count too, since fixers read their output."""
    return let_in_by(site.settings.openings.for_checks(), Path(site.root))


def let_in_by(opened: Openings, root: Path) -> dict[bytes, str]:
    texts = {f"${name}": f"{name}={value}".encode(errors="replace") for name, value in passed_variables(opened).items()}
    for name, path in zip(opened.carry, paths(opened.carry, root), strict=True):
        for file in itertools.islice(path.rglob("*"), _MOST_FILES) if path.is_dir() else [path]:
            if file.is_file() and file.stat().st_size <= _LARGEST_FILE:
                texts[str(name / file.relative_to(path))] = file.read_bytes()
    found = {secret: source for source, text in texts.items() for secret in _within(text)}
    return dict(sorted(found.items(), key=lambda each: -len(each[0])))


def _within(text: bytes) -> Iterator[bytes]:
    for value in (value for place in _PLACES for value in place.findall(text)):
        # A word such as `postgres` is no secret, and turns up in honest work.
        if len(value) >= 20 or (re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)):
            yield value
    for key in _PRIVATE_KEY.findall(text):
        yield from re.findall(rb"[A-Za-z0-9+/]{40,}", key.replace(rb"\n", b"\n"))


def leaked_in(content: bytes, secrets: dict[bytes, str], store: Store, start: str) -> list[bytes]:
    """What the tree `start` holds already, as in a .env.example, is known to all."""
    found = (secret for secret in secrets if secret in content)
    return [each for each in found if store.git.run("grep", "-qFf", "-", start, stdin=each).returncode]


def without(content: bytes, secrets: list[bytes]) -> bytes:
    for secret in secrets:
        content = content.replace(secret, STAND_IN)
    return content


def note_of_removal(leaks: list[str]) -> str:
    return _REMOVED + one_line(", ".join(listed(leaks, 10)), 1000) if leaks else ""


def removed_by(message: str) -> list[str]:
    return [line.removeprefix(_REMOVED) for line in message.split("\n") if line.startswith(_REMOVED)]


def kept_from(report: Any, secrets: list[bytes]) -> Any:
    """A report's words go into commit messages and pull requests."""
    if isinstance(report, dict):
        return {key: kept_from(value, secrets) for key, value in report.items()}
    if isinstance(report, list):
        return [kept_from(value, secrets) for value in report]
    if isinstance(report, str):
        return without(report.encode(errors="replace"), secrets).decode(errors="replace")
    return report
