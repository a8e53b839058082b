"""JSON from agents, their CLIs and their providers, none of which is trusted to have its usual shape."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from andon.core.values import without_repeats

Document = dict[str, Any]
_DEEPEST, _LARGEST_INTEGER = 64, 2**63


def parse(text: bytes) -> Document:
    """Empty unless `text` is a JSON object."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(text, type=Document)
    return {}


def parse_strictly(text: bytes) -> Document:
    """Raises ValueError, also for a key that stands twice."""
    try:
        return msgspec.convert(json.loads(text.decode(), object_pairs_hook=without_repeats), Document)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def is_portable(value: object) -> bool:
    """Whether it can be printed, stored and sent to another machine."""
    level = [value]
    for _ in range(_DEEPEST):
        if any(isinstance(part, int) and abs(part) >= _LARGEST_INTEGER for part in level):
            return False
        nests = (part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list))
        if not (level := [inner for nest in nests for inner in nest]):
            return True
    return False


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
