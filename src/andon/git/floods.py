"""Keeps a flood of files out of the user's repository, where it would stay for good."""

import os
import shutil
from pathlib import Path

from andon.core.text import listed
from andon.core.units import format_size, size_in_bytes
from andon.git.command import Git

_LEFT_OUT = "Left out for their size: "
"""Begins a line of the commit's message, so that the run learns of it even after a crash."""
_LEAST, _MOST = 50 << 20, 1 << 30


def room_for_work(folder: Path, disk: str | None) -> int:
    """The bytes that one call may add. `disk` is the user's limit for a job."""
    return size_in_bytes(disk) if disk else max(_LEAST, min(_MOST, shutil.disk_usage(folder).free // 3))


def weight(status: os.stat_result) -> int:
    """Even an empty file takes a block, and git reads a sparse one whole."""
    return max(status.st_size, 4096)


def drain(git: Git, room: int) -> str:
    """If the new and changed files exceed `room`, takes back all but the smallest, and says which."""
    listing = git("ls-files", "-z", "--others", "--exclude-standard") + git("diff-files", "-z", "--name-only")
    sizes = {name: _size(git.cwd, name) for name in listing.split("\0") if name}
    if (total := sum(sizes.values())) <= room:
        return ""
    largest, left = [], total
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if left > room // 20 and sizes[name]:
            (git.cwd / name).unlink()
            largest.append(name)
            left -= sizes[name]
    git.run("checkout-index", "--quiet", "-z", "--stdin", stdin=os.fsencode("".join(f"{name}\0" for name in largest)))
    return f"{_LEFT_OUT}{', '.join(listed(largest, 5))} ({format_size(total - left)})."


def left_out_of(message: str) -> str:
    """What `drain` said, from a commit's message."""
    return "".join(message.partition(_LEFT_OUT)[1:]).strip().partition("\n")[0][:1000]


def _size(folder: Path, name: str) -> int:
    """Nothing behind a link counts: a tracked folder may have been replaced by one that leads outside."""
    path = folder / name
    is_own = os.path.realpath(path) == os.path.join(os.path.realpath(folder), name) and path.is_file()
    return weight(path.stat()) if is_own else 0
