"""Runs the engine for one command, and says how things stand afterwards."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from andon.api.session import Session, refuse_inside_call
from andon.core.draw import wave_exit_code
from andon.core.errors import AndonError, UsageError
from andon.core.standing import Standing
from andon.core.stops import exit_code
from andon.core.wave import Wave
from andon.engine.crew import Crew
from andon.engine.plan_hooks import telling
from andon.system.awake import staying_awake
from andon.system.files import remove

if TYPE_CHECKING:
    from andon.remote.coordinator import Coordinator


class Outcome(Struct):
    runs: list[Standing]
    exit_code: int
    wave: Wave | None = None
    """Set when a whole wave was driven."""
    held_back: dict[str, AndonError] = {}
    """By run: why it is signed and has not landed."""


def drive(session: Session, work: Callable[[Crew], Awaitable[None]], about: Collection[str] = ()) -> Outcome:
    """`work` sets the crew going. Ctrl-C, SIGTERM or a closed terminal pauses every run cleanly.

    If `about` names runs, the exit code is theirs alone, whatever became of others that the queue took along.
    """
    refuse_inside_call()
    crew = Crew(session.engine())
    was_interrupted, records = asyncio.run(_equipped(session, crew, work)), session.records
    wave = records.waves[crew.wave] if crew.wave else None
    # A grant's key must not outlast it, even if no run asks for the grant again.
    for grant in [key.name for key in records.grant_keys.glob("*") if key.name in records.grants]:
        from andon.engine.granting import reassess

        reassess(records, records.grants[grant])
    runs = {standing.run: standing for standing in records.in_wave(wave.id)} if wave else {}
    runs |= {run: Standing.of(records.runs[run]) for run in crew.concerned if run not in runs}
    judged = {run: standing for run, standing in runs.items() if run in about or not about}
    codes = {4 if error.exit_code == 4 else 1 for run, error in crew.held_back.items() if run in judged}
    codes.add(
        wave_exit_code(wave, list(runs.values())) if wave else exit_code(*(each.state for each in judged.values()))
    )
    codes.add(4 * was_interrupted)
    codes |= {1 for run in judged if (sent := records.runs[run].published) and sent.result in ("red", "not-pushed")}
    code = next((code for code in (1, 4, 3, 2) if code in codes), 0)
    return Outcome(list(runs.values()), code, wave, crew.held_back)


async def _equipped(session: Session, crew: Crew, work: Callable[[Crew], Awaitable[None]]) -> bool:
    """With workers and notices, neither of which is imported until it turns out to be needed."""

    @cache
    def reach(address: str) -> "Coordinator":
        from andon.remote.coordinator import Coordinator

        coordinator = Coordinator(crew.engine, address, session.user_settings.machines)
        coordinators.push_async_callback(coordinator.close)
        return coordinator

    crew.engine.shop.workers = lambda site: reach(address) if (address := crew.engine.temporal(site)) else None
    async with AsyncExitStack() as coordinators, AsyncExitStack() as notices:
        if session.user_settings.notices:
            from andon.api.notifying import notifying

            await notices.enter_async_context(notifying(session, crew))
        return await _until_done(crew, work)


async def _until_done(crew: Crew, work: Callable[[Crew], Awaitable[None]]) -> bool:
    """Whether it was interrupted."""

    async def main() -> None:
        async with telling(crew.engine.records, crew.engine.observer):
            await work(crew)
            await crew.finish()
            await crew.tell_forges()

    task = asyncio.create_task(main())
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        await asyncio.wait([task])
    finally:
        await crew.dismiss()
    if not task.cancelled():
        task.result()
    return task.cancelled()


@contextmanager
def leading(crew: Crew, wave: Wave) -> Iterator[None]:
    """Only one process draws a wave's tickets."""
    lock = crew.engine.records.wave_lock(wave.id)
    if not lock.acquire(patience=0.2):
        raise UsageError(f"The wave {wave.id} is running already.", "Follow it with: andon status --watch")
    try:
        crew.wave = wave.id
        crew.engine.observer.began(wave)
        with staying_awake():
            yield
    finally:
        remove(lock.path)
        lock.release()
