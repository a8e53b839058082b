"""A cap on how many things run at once, across all of the user's processes."""

import asyncio
import contextlib
import itertools
import os
import time
from collections.abc import AsyncIterator
from pathlib import Path

from andon.system.locks import Lock, count_held

_POLL = 0.25
"""Another process's release cannot be waited on, only looked for."""


class Slots:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._turn, self._freed = asyncio.Lock(), asyncio.Event()
        self._last_look = (0.0, 0.0)

    async def take(self, cap: int, while_idle: int = 0) -> Lock:
        """First come, first served. Every slot that is held counts against `cap`, whoever holds it.

        `while_idle` more are given, one after each pause in which the machine had little to do.
        """
        async with self._turn:
            more = 0
            while not (slot := self._try(cap + more)):
                self._freed.clear()
                try:
                    async with asyncio.timeout(_POLL):
                        await self._freed.wait()
                except TimeoutError:
                    more = while_idle if while_idle and self._was_idle() else 0
            return slot

    def _was_idle(self) -> bool:
        """Since it was last asked, if that was just now. A machine that waits for its disk, or swaps, is not."""
        import psutil

        # psutil's own percentages come out too low for less than a second.
        (then, idle_then), (now, idle) = self._last_look, (time.monotonic(), psutil.cpu_times().idle)
        self._last_look = now, idle
        return now - then < 2 * _POLL and (idle - idle_then) / (now - then) > (os.cpu_count() or 1) / 2

    def give_back(self, slot: Lock) -> None:
        slot.release()
        self._freed.set()

    @contextlib.asynccontextmanager
    async def held(self, cap: int, while_idle: int = 0) -> AsyncIterator[None]:
        slot = await self.take(cap, while_idle)
        try:
            yield
        finally:
            self.give_back(slot)

    def _try(self, cap: int) -> Lock | None:
        with Lock(f"{self._folder}.lock"):
            if count_held(self._folder) >= cap:
                return None
            return next(slot for slot in (Lock(f"{self._folder}/{n}") for n in itertools.count()) if slot.acquire())
