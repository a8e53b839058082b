"""A coordinator's connection to one server, and the errands that it has out."""

import asyncio
import contextlib
import math
import socket
import time
from collections.abc import AsyncIterator
from pathlib import Path

from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import Worker

from andon.core.errors import LaunchError
from andon.core.units import seconds
from andon.core.user_settings import Temporal
from andon.engine.engine import Engine
from andon.engine.postings import posting_folder, posting_lock, read_posting
from andon.remote import connection
from andon.remote.desk import Desk
from andon.remote.messages import KNOCK, Errand, queue_of
from andon.remote.trip import TakeIn, Trip, Unserved
from andon.system.files import remove
from andon.system.tasks import to_the_end

_AT_THE_DESK = 32


class Dispatcher:
    def __init__(self, engine: Engine, address: str, settings: Temporal) -> None:
        self.engine, self.address, self.desk = engine, address, Desk(engine)
        self.patience, self.longest_wait = seconds(settings.patience), seconds(settings.wait)
        self.remedy = f"Start one: andon worker --temporal {address}\nOr run them here, with ANDON_TEMPORAL=none set."
        self.served_until: dict[str, float] = {}
        self.unheard_since: dict[str, float] = {}
        self._knocked_at: dict[str, float] = {}
        """These three are by offer."""
        self.accepted_at: dict[tuple[str, str], float] = {}
        """When a worker was last seen at work, by offer and project."""
        self._told = set[str]()
        self._connecting = asyncio.Lock()
        self._open: tuple[Client, Worker, asyncio.Task[None]] | None = None

    async def connect(self) -> Client:
        async with self._connecting:
            if not self._open:
                client = await connection.connect(self.address, f"coordinator on {socket.gethostname()}")
                desk = connection.listener(client, self.desk.queue, self.desk.handlers(), _AT_THE_DESK, pollers=8)
                self._open = client, desk, asyncio.create_task(desk.run())
        if self._open[2].done():
            raise LaunchError(f"Temporal at {self.address} has turned andon away: {self._open[2].exception()}")
        return self._open[0]

    async def close(self) -> None:
        if self._open:
            await asyncio.wait([asyncio.create_task(self._open[1].shutdown())], timeout=self.patience)

    def note_served(self, offer: str) -> None:
        self.served_until[offer] = time.monotonic() + self.patience / 2
        self.unheard_since.pop(offer, None)

    async def knock(self, client: Client, offer: str) -> None:
        """Has a free worker, if this reaches one, poll anew.

        Temporal splits a queue into partitions, and a poll that it fails to forward sits at an empty one for a minute.
        More pollers are no cure: each needs a free slot.
        """
        if time.monotonic() < self._knocked_at.get(offer, -math.inf) + self.patience / 5:
            return
        self._knocked_at[offer] = time.monotonic()
        with contextlib.suppress(TimeoutError, RPCError):
            async with asyncio.timeout(self.patience / 4):
                await connection.post(client, queue_of(offer), KNOCK, None, self.patience, tries=1, lapses_after=2)

    def tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.engine.observer.notice(text)

    def is_out(self, run: str, key: str) -> bool:
        return read_posting(posting_folder(self.engine.records.state, run, key)) is not None

    async def send(self, run: str, key: str, errand: Errand, take_in: TakeIn, *, recalls: bool = False) -> None:
        """An errand that a killed andon sent under the same key is followed, and not sent again.

        Cancelling this recalls the errand, and takes in what the worker has so far.
        """
        client = await self.connect()
        async with self._held(posting_folder(self.engine.records.state, run, key)) as folder:
            trip = Trip(self, client, folder, errand, take_in)
            try:
                await (trip.recall() if recalls else trip.follow())
            except asyncio.CancelledError:
                with contextlib.suppress(Unserved, LaunchError):
                    await to_the_end(trip.recall())
                raise

    @contextlib.asynccontextmanager
    async def _held(self, folder: Path) -> AsyncIterator[Path]:
        lock = posting_lock(folder)
        while True:
            async with lock:
                # Whoever had it before may have removed the folder.
                if lock.is_held():
                    try:
                        yield folder
                    finally:
                        if not read_posting(folder):
                            remove(folder)
                    return
