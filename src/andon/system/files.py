"""Files that an agent may have had its hands on, and files that must survive a crash."""

import os
import shutil
import stat
from pathlib import Path


def read_untrusted(folder: Path, name: str, limit: int) -> bytes | None:
    """None unless `name` is a regular file within `folder` and `limit`: a link could lead to a secret, a pipe hang."""
    path = Path(os.path.realpath(folder / name))
    try:
        status = path.lstat()
        if path.is_relative_to(folder.resolve()) and stat.S_ISREG(status.st_mode) and status.st_size <= limit:
            return path.read_bytes()
    except OSError:
        pass
    return None


def tail(path: Path, size: int) -> bytes:
    """Nothing, if it cannot be read."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - size))
            return file.read(size)
    except OSError:
        return b""


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    draft.write_bytes(content)
    draft.replace(path)


def write_anew(path: Path, content: bytes) -> None:
    """For a file that a crash may lose. Writing over the old one would make ext4 go to the disk at once."""
    path.unlink(missing_ok=True)
    path.write_bytes(content)


def remove(path: Path) -> None:
    """Removes whatever is there, read-only folders included, and follows no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in folders:
            if not Path(parent, folder).is_symlink():
                Path(parent, folder).chmod(0o700)
    shutil.rmtree(path)
