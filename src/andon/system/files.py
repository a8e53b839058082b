"""Files that an agent may have had its hands on, and files that must survive a crash.

Every step comes here many times, so a path may be a plain string: making a Path costs more than most of these calls.
"""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

_HAS_PROC = os.path.isdir("/proc/self/fd")


def read_untrusted(folder: Path, name: str, limit: int) -> bytes | None:
    """None unless `name` is a regular file within `folder` and `limit`: a link could lead to a secret, a pipe hang."""
    with suppress(OSError):
        path = real_path(os.path.join(folder, name))
        status = os.lstat(path)
        if path.startswith(os.path.join(real_path(folder), "")) and stat.S_ISREG(status.st_mode):
            return read(path) if status.st_size <= limit else None
    return None


def real_path(path: Path | str) -> str:
    """Asked of the kernel, which is far quicker than os.path.realpath. Raises OSError if nothing is there."""
    if sys.platform != "linux" or not _HAS_PROC:
        return os.path.realpath(path, strict=True)
    descriptor = os.open(path, os.O_PATH)
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def make_folder(path: Path | str) -> None:
    if not os.path.isdir(path):
        os.makedirs(path, exist_ok=True)


def read(path: Path | str) -> bytes:
    with open(path, "rb", 0) as file:
        return file.read()


def write(path: Path | str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)


def tail(path: Path, size: int) -> bytes:
    """Nothing, if it cannot be read."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - size))
            return file.read(size)
    except OSError:
        return b""


def write_atomically(path: Path | str, content: bytes) -> None:
    folder, slash, name = str(path).rpartition("/")
    write(draft := f"{folder}{slash}.{name}.{os.urandom(4).hex()}", content)
    os.replace(draft, path)


def write_anew(path: Path | str, content: bytes) -> None:
    """For a file that a crash may lose. Writing over the old one would make ext4 go to the disk at once."""
    remove(path)
    write(path, content)


def remove(path: Path | str) -> None:
    """Removes whatever is there, read-only folders included, and follows no link."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
    except FileNotFoundError:
        return
    os.chmod(path, 0o700)
    for parent, folders, _ in os.walk(path):
        for folder in folders:
            if not Path(parent, folder).is_symlink():
                Path(parent, folder).chmod(0o700)
    shutil.rmtree(path)
