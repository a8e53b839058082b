"""Ends a job that takes too much of the machine.

It is measured from outside at intervals, since no way to have the kernel refuse works for every user on every system.
"""

import asyncio
import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from andon.core.errors import OverLimit
from andon.core.settings import SandboxSettings
from andon.core.units import format_size, size_in_bytes

INTERVAL = 2.0
_MOST_DISK = 50 << 30


class Limits:
    """`folders` are those that the job can write."""

    def __init__(self, settings: SandboxSettings, folders: Iterable[Path]) -> None:
        self._folders, self._started = list(folders), time.time()
        self._free, self._maybe_written = self._free_space(), 0
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self._processes = settings.processes
        self._memory = size_in_bytes(settings.memory) if settings.memory else machine * 3 // 4
        # What a writer leaves is committed, which takes as much again.
        self._disk = size_in_bytes(settings.disk) if settings.disk else min(_MOST_DISK, self._free // 3)

    async def watch(self, pid: int, fail: Callable[[Exception], None]) -> None:
        try:
            while True:
                await asyncio.sleep(INTERVAL)
                await asyncio.to_thread(self._check, pid)
        except OverLimit as error:
            fail(error)

    def _check(self, pid: int) -> None:
        with suppress(OSError):  # The job is ending.
            if not self._is_whole_machine_within():
                self._check_processes(pid)
            self._check_disk()

    def _is_whole_machine_within(self) -> bool:
        """Then so is the job, whose own processes can only be found by reading about all the others."""
        with suppress(OSError, KeyError):
            memory, processes = _machine_in_use(time.monotonic() // (INTERVAL / 4))
            return memory < self._memory and processes < self._processes
        return False

    def _check_processes(self, pid: int) -> None:
        import psutil

        with suppress(psutil.Error):
            family = psutil.Process(pid).children(recursive=True)
            if len(family) > self._processes:
                raise _over("processes", f"{self._processes} processes")
            # While bubblewrap sets up, it still has the machine's mounts.
            in_files = next((_held_in_memory(each.pid) for each in family if each.name() != "bwrap"), 0)

            def held(measure: Callable[[psutil.Process], int]) -> int:
                total = in_files
                for process in family:
                    with suppress(psutil.Error):
                        total += measure(process)
                return total

            # The quick measure counts shared pages once for each process, and only Linux has the exact one.
            if held(lambda each: each.memory_info().rss) > self._memory and (
                not psutil.LINUX or held(lambda each: getattr(each.memory_full_info(), "pss", 0)) > self._memory
            ):
                raise _over("memory", f"{format_size(self._memory)} of memory")

    def _check_disk(self) -> None:
        """The folders are walked only when the disk has lost enough, which may be others' doing."""
        before, self._free = self._free, self._free_space()
        self._maybe_written += max(0, before - self._free)
        if self._maybe_written > self._disk:
            self._maybe_written = sum(map(self._written, self._folders))
        if self._maybe_written > self._disk:
            raise _over("disk", f"{format_size(self._disk)} of disk")

    def _free_space(self) -> int:
        disks = {folder.stat().st_dev: folder for folder in self._folders if folder.exists()}
        return sum(shutil.disk_usage(folder).free for folder in disks.values())

    def _written(self, folder: Path) -> int:
        sizes = {}
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):
                    if (status := os.lstat(f"{parent}/{name}")).st_ctime >= self._started:
                        sizes[status.st_ino] = status.st_blocks * 512
        return sum(sizes.values())


@lru_cache(1)
def _machine_in_use(_period: float) -> tuple[int, int]:
    """Bytes of memory, and processes. The jobs of one period share one look."""
    with open("/proc/meminfo") as lines:
        kilobytes = {name[:-1]: int(amount) for name, amount, *_ in map(str.split, lines)}
    used = kilobytes["MemTotal"] - kilobytes["MemAvailable"] + kilobytes["SwapTotal"] - kilobytes["SwapFree"]
    return used << 10, len(os.listdir("/proc"))


def _held_in_memory(pid: int) -> int:
    """In bubblewrap, a job's home, its /tmp and its changes to dependencies are files in memory."""
    with suppress(OSError):
        if not os.path.samefile(f"/proc/{pid}/ns/mnt", "/proc/self/ns/mnt"):
            rows = (line.split() for line in Path(f"/proc/{pid}/mountinfo").read_text(errors="replace").splitlines())
            own = {
                device: place
                for _, _, device, root, place, options, *rest in rows
                if rest[-3] == "tmpfs" and (root == "/newroot" or (root == "/" and options.startswith("rw")))
            }
            places = filter(os.path.exists, (f"/proc/{pid}/root{place}" for place in own.values()))
            return sum(shutil.disk_usage(place).used for place in places)
    return 0


def _over(setting: str, amount: str) -> OverLimit:
    return OverLimit(
        f"A job was ended for taking more than {amount}.",
        f"If it needs that much, raise `sandbox.{setting}` in andon.yaml. A stopped run takes that when resumed.",
    )
