"""The little that the board remembers between requests. All the rest is in the journal."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from andon.api import watching
from andon.api.errands import Errand
from andon.api.session import Session
from andon.core.standing import Standing

_PATIENCE = 0.04
_BATCHING = 60
"""Seconds for which a signature waits for the next, so that they share one run of the checks."""


class Desk:
    def __init__(self, folder: Path, state: Path) -> None:
        self.folder, self.state = folder, state
        self.errands: list[Errand] = []
        self.notices: list[str] = []
        """What errands complained of after their page had had its answer."""
        self.is_closing: Callable[[], bool] = lambda: False
        self._followers: set[asyncio.Task[None]] = set()
        self._landings: dict[str, tuple[Errand, asyncio.TimerHandle]] = {}
        self._glances: dict[str, tuple[float, watching.Glance]] = {}

    def session(self, folder: str | Path | None = None) -> Session:
        """One for each request, since the journal's connection belongs to a thread. Use it in a `with`."""
        return Session(Path(folder or self.folder), self.state)

    def send(self, session: Session, words: Sequence[str], *, is_held: bool = False) -> Errand:
        self.errands = [*(each for each in self.errands if not each.is_over), Errand(session, words, is_held=is_held)]
        return self.errands[-1]

    def follow(self, errand: Errand) -> None:
        async def listen() -> None:
            if complaint := await errand.complaint():
                self.notices.append(complaint)

        self._followers.add(task := asyncio.create_task(listen()))
        task.add_done_callback(self._followers.discard)

    def land_soon(self, session: Session, project: str) -> None:
        """When no signature has followed for a while, or the board has ended."""
        if project in self._landings:
            errand, timer = self._landings[project]
            timer.cancel()
        else:
            self.follow(errand := self.send(session, ["merge"], is_held=True))
        self._landings[project] = errand, asyncio.get_running_loop().call_later(_BATCHING, self.land, project)

    def land(self, project: str) -> None:
        """Ends the wait of `land_soon`, if there is one."""
        if project in self._landings:
            errand, timer = self._landings.pop(project)
            timer.cancel()
            errand.release()

    def glances(self, session: Session, standings: Iterable[Standing]) -> dict[str, watching.Glance | None]:
        """Of those to sign, by run. Each asks git, so a list waits only for some: its page asks again."""
        found, deadline = dict[str, watching.Glance | None](), time.monotonic() + _PATIENCE
        for standing in (each for each in standings if each.awaits_signature):
            made_at, glance = self._glances.get(standing.run, (None, None))
            if made_at != standing.updated_at:
                glance = watching.glance(session, standing.run) if time.monotonic() < deadline else None
            if glance:
                self._glances[standing.run] = standing.updated_at, glance
            found[standing.run] = glance
        return found
