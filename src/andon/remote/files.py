"""Logs, conversations and captures, as they cross between machines."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from andon.core.errors import LaunchError
from andon.remote.messages import Files
from andon.steps.agent import BRIEF
from andon.system.files import read_untrusted

CONVERSATION = ("call", "call-root")
"""In a call's folder: what the agent keeps, and the path at which it saw the project."""
LOGS = (BRIEF, "output.log", "build.log")
_LARGEST = 64 << 20


def inside(folder: Path, name: str | Path) -> Path:
    """For a name that another machine chose."""
    path = Path(os.path.normpath(folder / name))
    if folder not in path.parents:
        raise LaunchError(f"Another machine named the path {name}, which leads out of its folder.")
    return path


def top_of(folder: Path, name: str) -> str:
    return inside(folder, name).relative_to(folder).parts[0]


def gather(folder: Path, *places: Path) -> Files:
    """The plain files at or under `places`, by their path from `folder`. An agent may have left links there."""
    names = (str(path.relative_to(folder)) for path in _plain_files(places))
    found = ((name, read_untrusted(folder, name, _LARGEST)) for name in names if name.isprintable())
    return {name: (content, (folder / name).stat().st_mtime) for name, content in found if content is not None}


def gather_if_small(folder: Path, *places: Path) -> Files:
    """All or nothing. What an agent has heaped up must not cost the answer that brings its work."""
    is_small = sum(path.stat().st_size + len(str(path)) for path in _plain_files(places)) <= _LARGEST
    return gather(folder, *places) if is_small else {}


def _plain_files(places: Sequence[Path]) -> Iterator[Path]:
    below = (Path(at, name) for place in places for at, _, names in os.walk(place) for name in names)
    return (path for path in (*places, *below) if not os.path.islink(path) and os.path.isfile(path))


def lay(folder: Path, files: Files) -> None:
    for name, (content, moment) in files.items():
        (path := inside(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (moment, moment))
