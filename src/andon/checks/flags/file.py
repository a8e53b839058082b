"""A changed file with its content."""

from collections.abc import Iterable

from andon.core.settings import Frozen

_MOST_LISTED = 12


class File(Frozen, frozen=True):
    path: str
    old: bytes | None
    new: bytes | None


def listing(names: Iterable[str]) -> str:
    ordered = sorted(names)
    rest = f" and {len(ordered) - _MOST_LISTED} more" if len(ordered) > _MOST_LISTED else ""
    return ", ".join(name[:120] for name in ordered[:_MOST_LISTED]) + rest
