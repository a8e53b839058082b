"""Drives a wave: starts a ticket whenever the core draws one."""

import re
import time

from andon.core.draw import Backlog, draw, with_leftovers
from andon.core.errors import AndonError, Refusal, UsageError
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.text import free_name
from andon.core.ticket import Ticket
from andon.core.wave import PassedOver, Pick, Wave, WaveStarted
from andon.engine.backlogs import Backlogs
from andon.engine.crew import Crew
from andon.engine.granting import bind_to_wave
from andon.engine.launch import launch
from andon.engine.preflight import Preflight
from andon.engine.records import Records


def open_wave(records: Records, started: WaveStarted, name: str | None = None) -> Wave:
    stem = time.strftime("wave-%m%d-%H%M")
    with records.transaction():
        if name is not None and not re.fullmatch(r"\w[\w.-]{0,60}", name):
            raise UsageError(f"'{name}' cannot name a wave.", "Use letters, digits, dots and dashes.")
        if name and name in records.waves:
            raise UsageError(f"There has been a wave named {name}.", f"Choose another name, or: andon resume {name}")
        wave = records.waves.add(name or free_name(stem, records.waves.__contains__), started)
        if wave.has_plan:
            bind_to_wave(records, wave.id, list(started.bases))
    return wave


async def start_ticket(
    crew: Crew, preflight: Preflight, wave: Wave, project: str, backlog: Backlog, ticket: Ticket, *, keeps_work: bool
) -> Run:
    """`backlog` is as it was when the ticket was chosen."""
    rules, sites = await preflight.clear(project, ticket)
    model = next((named.model for named in wave.started.named if named.pick == Pick(project, ticket.id)), None)
    lock = crew.hold(project, ticket.id)
    try:
        now, before = crew.engine.records.standing(project, ticket.id), backlog.runs.get(ticket.id)
        if now and not (before and before.run == now.run):
            raise Refusal(f"Another andon has taken {ticket.id} meanwhile.", "See: andon status")
        after, overrides = backlog.footing(ticket), wave.started.overrides
        run = await launch(
            crew.engine, ticket, rules, sites, wave.id, overrides, after=after, keeps_work=keeps_work, model=model
        )
    except BaseException:
        lock.release()
        raise
    crew.take(run, lock)
    return run


class WaveDriver:
    """Its caller holds the wave's lock."""

    def __init__(self, crew: Crew, wave: str, preflight: Preflight, backlogs: Backlogs) -> None:
        self._crew, self._id, self._preflight, self._backlogs = crew, wave, preflight, backlogs
        self._records, self._observer = crew.engine.records, crew.engine.observer
        self._unfit: dict[object, AndonError] = {}
        self._steering_told = self._steering()

    async def drive(self) -> None:
        for project in self._records.waves[self._id].started.bases if self._records.waves[self._id].has_plan else ():
            self._crew.follow(project)
        seen = None
        while True:
            runs = self._records.in_wave(self._id)
            news = [(run.run, run.is_active or run.state) for run in runs], self._records.journal.foreign_writes()
            before, seen = seen, (news, self._backlogs.stamps())
            # With nothing new there is nothing to draw, so a wave costs no CPU while agents work.
            if (seen != before or not self._is_going(runs)) and await self._move():
                return
            if seen == before:
                await self._crew.wait()

    async def _move(self) -> bool:
        """True once the wave has ended."""
        self._tell_steering()
        wave = self._records.waves[self._id]
        for project in wave.started.bases:
            self._crew.tend(project)
        while True:
            wave, runs = self._records.waves[self._id], self._records.in_wave(self._id)
            current = self._backlogs.all()
            move = draw(wave, runs, current, time.time())
            if not isinstance(move, Pick):
                break
            await self._start(wave, move, current[move.project])
        if move is None or self._is_going(runs):
            return False
        self._records.waves.add(self._id, with_leftovers(move, wave, runs, current))
        return True

    def _is_going(self, runs: list[Standing]) -> bool:
        """Another process may drive one of its runs, after an answer."""
        return self._crew.is_busy or any(run.is_active for run in runs)

    async def _start(self, wave: Wave, pick: Pick, backlog: Backlog) -> None:
        ticket = backlog.tickets[pick.ticket]
        # Preflight runs the checks, so what it refuses one ticket is not tried again for each of its like.
        like = (pick.project, ticket.flow, ticket.repos)
        is_cleared = False
        try:
            if like in self._unfit:
                raise self._unfit[like]
            await self._preflight.clear(pick.project, ticket)
            is_cleared = True
            await start_ticket(self._crew, self._preflight, wave, pick.project, backlog, ticket, keeps_work=True)
        except AndonError as error:
            said = error.cause if like in self._unfit else error.in_full()
            self._observer.notice(f"{pick.ticket} is passed over. {said}")
            self._records.waves.add(self._id, PassedOver(pick, error.in_full(), backlog.footing(ticket)))
            if not is_cleared:
                self._unfit[like] = error

    def _steering(self) -> set[str]:
        wave = self._records.waves[self._id]
        dropped = {f"{pick.ticket} is dropped from the wave." for pick in wave.dropped}
        return dropped | (
            {"The wave was asked to stop: calls under way finish first."} if wave.stop_requested else set()
        )

    def _tell_steering(self) -> None:
        """It is written by other processes, so no observer here has heard of it."""
        told, self._steering_told = self._steering_told, self._steering()
        for text in sorted(self._steering_told - told):
            self._observer.notice(text)
