"""Locks that die with their process, so a crash never leaves one behind."""

import fcntl
import os
import time
from pathlib import Path
from typing import BinaryIO, Self

from andon.system.files import make_folder

_ours: set[str] = set()
"""Held by this process. A wave asks about each of its own tickets at every turn."""


class Lock:
    def __init__(self, path: Path | str) -> None:
        self.path = str(path)
        self._descriptor: int | None = None

    def acquire(self, patience: float = 0) -> bool:
        """A little patience rides out another process's `is_held`, which takes the lock for an instant."""
        if not patience and self.path in _ours:
            return False
        make_folder(os.path.dirname(self.path))
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + patience
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return False
            time.sleep(0.005)
        self._descriptor = descriptor
        _ours.add(self.path)
        return True

    def share(self) -> BinaryIO:
        """With others who share it, for as long as the file that this gives is open."""
        make_folder(os.path.dirname(self.path))
        file = open(self.path, "ab")  # noqa: SIM115
        fcntl.flock(file, fcntl.LOCK_SH)
        return file

    def fileno(self) -> int:
        """A child that inherits it holds the lock too, even if this process is killed."""
        assert self._descriptor is not None
        return self._descriptor

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            _ours.discard(self.path)
            os.close(descriptor)

    def is_held(self) -> bool:
        if self.path in _ours:
            return True
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            return not _try_lock(descriptor, fcntl.LOCK_SH)
        finally:
            os.close(descriptor)

    def __enter__(self) -> Self:
        self.acquire(patience=float("inf"))
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    async def __aenter__(self) -> Self:
        import asyncio

        delay = 0.005
        while not self.acquire():
            await asyncio.sleep(delay)
            delay = min(delay * 2, 0.25)
        return self

    async def __aexit__(self, *_: object) -> None:
        self.release()


def count_held(folder: Path) -> int:
    return sum(Lock(f"{folder}/{name}").is_held() for name in (os.listdir(folder) if os.path.isdir(folder) else ()))


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
