"""`andon worker`: listens for what it offers, until it is told to stop."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable, Collection, Coroutine, Mapping
from pathlib import Path
from typing import Any

from temporalio.client import Client

from andon.core.errors import UsageError
from andon.core.events import Observed
from andon.git.checkout import Checkouts
from andon.remote import connection
from andon.remote.clones import Clones
from andon.remote.files import inside
from andon.remote.messages import CHECKS, KNOCK, Answer, Summons, cut, decode, encode, queue_of
from andon.remote.turn import Turn
from andon.steps.workshop import Workshop
from andon.system.files import remove

_LEAVING = 20
"""Seconds for handing back, if the server is silent."""

Tell = Callable[[str, str], None]


class _NoMemory:
    """Results are the coordinator's to remember."""

    def observations(self, key: str) -> list[Observed]:
        return []

    def observe(self, key: str, observed: Observed) -> None:
        pass


class Station:
    def __init__(self, client: Client, state: Path, name: str, allowed: Collection[str], tell: Tell) -> None:
        self.client, self.name, self.allowed, self.tell = client, name, allowed, tell
        self.id = os.urandom(6).hex()
        """Started again with more allowed, it is another."""
        self.shop = Workshop(state, Checkouts(state), _NoMemory(), self._busy)
        self._clones: dict[str, tuple[Clones, asyncio.Lock]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        remove(state / "runs")

    def clones(self, desk: str) -> tuple[Clones, asyncio.Lock]:
        """Each coordinator has its own, so none reads another's code."""
        if desk not in self._clones:
            folder = inside(self.shop.state / "clones", desk.rpartition("-")[2])
            self._clones[desk] = Clones(folder, self.shop.checkouts), asyncio.Lock()
        return self._clones[desk]

    def see_through(self, work: Coroutine[Any, Any, None]) -> None:
        """It outlasts the errand: what a lost worker has spent still counts."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._forget)

    def _forget(self, task: "asyncio.Task[None]") -> None:
        self._tasks.remove(task)
        if not task.cancelled() and (error := task.exception()):
            self.tell("A receipt", f"was refused: {error}")

    async def serve(self, offers: Mapping[str, int]) -> None:
        self.shop.cores = offers.get(CHECKS, 1)
        handlers: dict[str, connection.Handler] = {"errand": self._errand, KNOCK: _echo}
        # A poll that a partition has cut off still takes an errand, and so costs it a try.
        listeners = [
            connection.listener(self.client, queue_of(offer), handlers, at_once, pollers=1)
            for offer, at_once in offers.items()
        ]
        running, asked = [asyncio.create_task(each.run()) for each in listeners], asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:
                asyncio.get_running_loop().add_signal_handler(number, asked.set)
        await asyncio.wait([asyncio.create_task(asked.wait()), *running], return_when=asyncio.FIRST_COMPLETED)
        errors = [task.exception() for task in running if task.done()]
        self.tell(self.name, "stops, and hands back its work")
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LEAVING):
                await asyncio.gather(*(each.shutdown() for each in listeners))
                await asyncio.gather(*self._tasks, return_exceptions=True)
        if errors and errors[0]:
            raise UsageError("Temporal has turned this worker away.", output=str(errors[0].__cause__ or errors[0]))

    async def _errand(self, message: bytes) -> bytes:
        if self.id in (summons := decode(message, Summons)).declined_by:
            return encode(cut(summons.errand, "", Answer("", self.name, declined_by=self.id))[0])
        turn = Turn(self, summons)
        try:
            async with connection.beating(turn.pulse):
                return encode(await turn.take())
        finally:
            self.tell(turn.doing or "An errand", turn.ending())

    def _busy(self, text: str) -> contextlib.nullcontext[None]:
        self.tell(self.name, text)
        return contextlib.nullcontext()


async def _echo(message: bytes) -> bytes:
    return message


async def work(
    address: str, state: Path, name: str, offers: Mapping[str, int], allowed: Collection[str], tell: Tell
) -> None:
    client = await connection.connect(address, name)
    tell(name, f"listens at {address}")
    await Station(client, state, name, allowed, tell).serve(offers)
