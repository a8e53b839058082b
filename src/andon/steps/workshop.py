"""What steps work with on this machine."""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec

from andon.agents.agent import Agent
from andon.core.change import HOME, Change
from andon.core.events import Observed, Site
from andon.core.requests import Request
from andon.core.results import Address
from andon.core.settings import AgentSettings
from andon.environment.room import Busy, Environment, Purpose, Room
from andon.git.checkout import Checkouts
from andon.sandbox import open_sandbox
from andon.sandbox.job import Sandbox
from andon.system.slots import Slots

if TYPE_CHECKING:
    from andon.git.store import Store
    from andon.steps.observe import Subject


class Observations(Protocol):
    """Runs of checks, by the content that they ran on."""

    def observations(self, key: str) -> list[Observed]: ...

    def observe(self, key: str, observed: Observed) -> None: ...


class Workers(Protocol):
    """Other machines, which make agent calls and run checks."""

    async def connect(self) -> None: ...

    def tools(self) -> str:
        """Stands for what they run checks with. It changes when one of them is found to have other tools."""

    def has_call(self, request: Request) -> bool:
        """Whether it was sent, by this process or a killed one, and its answer is yet to be taken in."""

    async def call(self, request: Request, *, recalls: bool = False) -> None:
        """Leaves what a call on this machine would: the work on its branch, and the reply if it came to one."""

    async def check(self, subject: "Subject", key: str, second: bool, log: Path) -> Observed: ...


class UnderWay(NamedTuple):
    request: Request
    announce: Callable[[str], None]


under_way = ContextVar[UnderWay | None]("under_way", default=None)
"""The step for which the current task works."""


class Workshop:
    def __init__(self, state: Path, checkouts: Checkouts, observations: Observations, busy: Busy) -> None:
        self.state, self.checkouts, self.observations = state, checkouts, observations
        self.check_slots, self.cores = Slots(state / "slots/checks"), os.cpu_count() or 1
        self.turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        """By check and content, so that tickets which need the same baseline run it once."""
        self.workers: Callable[[Site], Workers | None] = lambda site: None
        self._busy = busy
        self._sandboxes: dict[object, Sandbox] = {}
        self._environments: dict[bytes, Environment] = {}
        self._agents: dict[bytes, Agent] = {}

    def folder(self, run: str, address: Address | str) -> Path:
        return self.state / "runs" / run / str(address)

    def store(self, sites: Mapping[str, Site], name: str = HOME) -> "Store":
        return self.checkouts[sites[name].root].store

    def agent(self, settings: AgentSettings) -> Agent:
        if (key := msgspec.json.encode(settings)) not in self._agents:
            # Landing a signed change needs no agent, nor the YAML reader that plug-ins bring.
            from andon.agents import open_agent
            from andon.project.plugins import Plugins

            self._agents[key] = open_agent(settings, Plugins("agents"))
        return self._agents[key]

    def sandbox(self, site: Site) -> Sandbox:
        if (key := site.settings.sandbox) not in self._sandboxes:
            self._sandboxes[key] = open_sandbox(key, self.state)
        return self._sandboxes[key]

    def environment(self, site: Site) -> Environment:
        settings = msgspec.structs.replace(site.settings, base=site.base)
        if (key := msgspec.json.encode((site.root, settings))) not in self._environments:
            self._environments[key] = Environment(self.checkouts[site.root], settings, self.sandbox(site), self._busy)
        return self._environments[key]

    @asynccontextmanager
    async def rooms(
        self, sites: Mapping[str, Site], change: Change, purpose: Purpose, within: str = HOME
    ) -> AsyncIterator[dict[str, Room]]:
        """A room for each repository. From the one named `within`, the others are in sight."""
        async with AsyncExitStack() as stack:
            rooms = {
                name: await stack.enter_async_context(self.environment(site).enter(change[name], purpose))
                for name, site in sites.items()
            }
            beside = tuple(
                mount
                for name, room in rooms.items()
                for mount in (room.files, *room.mounts)
                if name != within and mount.target.is_relative_to(room.files.target)
            )
            yield rooms | {within: msgspec.structs.replace(rooms[within], mounts=rooms[within].mounts + beside)}
