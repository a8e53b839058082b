"""Follows one errand to its answer. Temporal chooses the worker, and another if that one is lost."""

import asyncio
import contextlib
import math
import os
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from temporalio.client import (
    ActivityExecutionDescription,
    ActivityFailureError,
    ActivityHandle,
    Client,
    PendingActivityState,
)
from temporalio.exceptions import TimeoutError as TemporalTimeout
from temporalio.service import RPCError, RPCStatusCode

from andon.core.change import HOME
from andon.core.errors import LaunchError
from andon.core.text import one_line
from andon.core.units import format_seconds
from andon.engine.postings import POSTING, Posting, read_posting, write_posting
from andon.remote import connection
from andon.remote.desk import ERRAND
from andon.remote.messages import (
    CHECKS,
    DETECTED,
    Answer,
    CallErrand,
    Errand,
    Piece,
    Pulse,
    Summons,
    decode,
    encode,
    queue_of,
)
from andon.steps.workshop import under_way
from andon.system.faults import fault_point
from andon.system.files import write_atomically
from andon.system.tasks import to_the_end

if TYPE_CHECKING:
    from andon.remote.dispatch import Dispatcher

TakeIn = Callable[[Answer], Awaitable[None]]


class Unserved(Exception):
    """There will be no answer. It has a text if trying again at once would not help."""


class Unusable(LaunchError):
    """An answer that would be no better if it were collected again."""


class Trip:
    def __init__(self, dispatcher: "Dispatcher", client: Client, folder: Path, errand: Errand, take_in: TakeIn) -> None:
        self._dispatcher, self._client, self._folder, self._take_in = dispatcher, client, folder, take_in
        self._engine, self._errand, self._step = dispatcher.engine, errand, under_way.get()
        self._posting = read_posting(folder) or self._write_down()
        self._pulse, self._is_recalled, self._was_queued = Pulse(), False, False
        self._refusals: dict[str, Answer] = {}
        self._kind = self._posting.offer, self._posting.project

    @property
    def _handle(self) -> ActivityHandle[bytes]:
        return connection.posted(self._client, self._posting.errand)

    def _write_down(self) -> Posting:
        errand = self._errand
        doing = (errand.request.step.agent or "") if isinstance(errand, CallErrand) else one_line(errand.check.run, 60)
        name, project = f"{self._folder.name}-{os.urandom(6).hex()}", errand.sites[HOME].root
        posting = Posting(name, self._dispatcher.address, errand.offer, project, doing)
        if self._step:
            request = self._step.request
            posting.run, posting.ticket, posting.address = request.run, request.ticket.id, request.address
        write_atomically(self._folder / ERRAND, encode(errand))
        write_posting(self._folder, posting)
        return posting

    async def follow(self) -> None:
        answering = asyncio.create_task(self._accepted())
        try:
            while not (await asyncio.wait([answering], timeout=self._dispatcher.patience / 4))[0]:
                if why := await self._look():
                    answering.cancel()
                    with contextlib.suppress(Unserved):
                        if await self.recall():
                            return
                    self._forget()
                    raise why
            await to_the_end(self._finish(answering))
        finally:
            answering.cancel()

    async def recall(self) -> bool:
        """Whether an answer was taken in. While the server is silent the errand stays out, for a resume to collect."""
        if not read_posting(self._folder):
            return False
        self._is_recalled, answering = True, asyncio.create_task(self._recalled())
        if (await asyncio.wait([answering], timeout=self._dispatcher.patience * 1.5))[0]:
            await self._finish(answering)
            return True
        answering.cancel()
        return False

    async def _finish(self, answering: "asyncio.Task[Answer]") -> None:
        if answering.exception():
            self._forget()
        answer = answering.result()
        fault_point("answer.received")
        self._dispatcher.note_served(self._posting.offer)
        self._announce(Pulse(answer.turn, answer.lines_told, answer.lines))
        try:
            # After any other fault, such as a branch that is checked out, the answer is still there for a resume.
            await self._take_in(answer)
        except Unusable:
            self._forget()
            raise
        self._forget()

    def _forget(self) -> None:
        (self._folder / POSTING).unlink(missing_ok=True)

    async def _accepted(self) -> Answer:
        """A worker that declines is always free. Its refusal stands only if no other is seen to do such work."""
        dispatcher, pause, since = self._dispatcher, 0.05, 0.0
        while (answer := await self._answer()).declined_by:
            now, patience = time.monotonic(), dispatcher.patience
            unseen_for = now - dispatcher.accepted_at.get(self._kind, -math.inf)
            if why := answer.failure:
                self._refusals[answer.declined_by], since = answer, now
                dispatcher.tell_once(f"{answer.worker} declines, so another worker is tried: {why.cause} {why.remedy}")
            elif answer.declined_by in self._refusals and min(now - since, unseen_for) > patience:
                return self._refusals[answer.declined_by]
            self._posting = self._write_down()
            # Idle workers take turns, so it takes several tries to be sure that none is left.
            await asyncio.sleep(pause := min(2 * pause, patience / (4 if unseen_for < patience / 2 else 20)))
        dispatcher.accepted_at[self._kind] = time.monotonic()
        return answer

    async def _answer(self) -> Answer:
        dispatcher, queue = self._dispatcher, queue_of(self._posting.offer)
        roots, declined = [site.root for site in self._errand.sites.values()], list(self._refusals)
        for _ in range(connection.MOST_TRIES):
            name = self._posting.errand
            summons = Summons(name, dispatcher.desk.queue, connection.VERSION, roots, dispatcher.patience, declined)
            try:
                await connection.post(
                    self._client, queue, "errand", summons, dispatcher.patience, name, tries=connection.MOST_TRIES
                )
                if not (answer := await self._collect()).has_lapsed:
                    return answer
                self._posting = self._write_down()
            except RPCError as error:
                # A server that was restarted with no database has forgotten the errand.
                if error.status != RPCStatusCode.NOT_FOUND or "namespace" in error.message.lower():
                    raise LaunchError(f"Temporal at {dispatcher.address} refuses: {error.message}") from None
        raise Unserved(f"it was sent {connection.MOST_TRIES} times, and no worker could fetch it")

    async def _recalled(self) -> Answer:
        # It refuses to cancel what has ended.
        with contextlib.suppress(RPCError):
            await connection.through_outages(self._handle.cancel)
        try:
            answer = await self._collect()
        except RPCError:
            raise Unserved from None
        if answer.declined_by:
            raise Unserved
        return answer

    async def _collect(self) -> Answer:
        try:
            first = await connection.outcome(self._handle, Piece)
        except ActivityFailureError as error:
            if isinstance(error.cause, TemporalTimeout) and not self._is_recalled:
                raise Unserved(f"{connection.MOST_TRIES} workers in a row were lost") from None
            raise Unserved from None
        data = [first.data]
        for piece in (replace(first, number=number) for number in range(1, first.among)):
            taken = connection.posted(self._client, f"{piece.message}-{piece.number}")
            await connection.outcome(taken, type(None))
            data.append(self._dispatcher.desk.piece_file(piece).read_bytes())
        return decode(b"".join(data), Answer)

    async def _look(self) -> Unserved | None:
        """Gives the reason, if there is one, to wait no longer."""
        dispatcher, offer = self._dispatcher, self._posting.offer
        is_taken = (read_posting(self._folder) or self._posting).worker
        if self._refusals and not is_taken and offer != CHECKS and self._is_halted():
            return Unserved()
        try:
            wait = timedelta(seconds=dispatcher.patience)
            seen = await self._handle.describe(include_heartbeat_details=True, rpc_timeout=wait)
        except RPCError as error:
            is_down = error.status != RPCStatusCode.NOT_FOUND
            return self._wait(f"Temporal at {dispatcher.address} does not answer", is_queued=False) if is_down else None
        was_queued, self._was_queued = self._was_queued, seen.run_state == PendingActivityState.SCHEDULED
        if not self._was_queued:
            dispatcher.note_served(offer)
            if is_taken:
                dispatcher.accepted_at[self._kind] = time.monotonic()
            self._show("")
            await self._pass_on(seen)
            return None
        if was_queued:
            await dispatcher.knock(self._client, offer)
        # Temporal's own list of pollers keeps the dead for minutes, and lacks those with no slot free.
        is_served = not was_queued or time.monotonic() < dispatcher.served_until.get(offer, 0)
        what = {CHECKS: "checks", DETECTED: "agent calls"}.get(offer, f"{offer} agents")
        return self._wait("" if is_served else f"no worker is listening for {what}", is_queued=True)

    def _wait(self, trouble: str, *, is_queued: bool) -> Unserved | None:
        dispatcher, offer = self._dispatcher, self._posting.offer
        self._show(trouble, is_queued)
        if trouble and offer not in dispatcher.unheard_since:
            dispatcher.unheard_since[offer] = time.monotonic()
            remedy = f" Start one: andon worker --temporal {dispatcher.address}" * is_queued
            self._engine.observer.notice(f"Waiting, since {trouble}.{remedy}")
        if trouble and (waited := time.monotonic() - dispatcher.unheard_since[offer]) > dispatcher.longest_wait:
            return Unserved(f"{trouble}, after {format_seconds(waited)}")
        # A stop lets checks finish, so one that only waits its turn stays.
        return Unserved() if is_queued and (trouble or offer != CHECKS) and self._is_halted() else None

    def _is_halted(self) -> bool:
        records = self._engine.records
        run = records.runs[self._step.request.run] if self._step else None
        return bool(run and (run.dropped or records.halt(run.started.wave)))

    def _show(self, trouble: str, is_queued: bool = False) -> None:
        if posting := read_posting(self._folder):
            now = replace(posting, trouble=trouble, worker="" if is_queued else posting.worker)
            if now != posting:
                write_posting(self._folder, now)

    async def _pass_on(self, seen: ActivityExecutionDescription) -> None:
        details = await seen.heartbeat_details([bytes])
        if not (details and self._step and isinstance(self._errand, CallErrand)):
            return
        if (pulse := decode(details[0], Pulse)).output != self._pulse.output:
            folder = self._engine.shop.folder(self._step.request.run, self._step.request.address)
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / "output.log", pulse.output)
        self._announce(pulse)

    def _announce(self, pulse: Pulse) -> None:
        fresh = pulse.lines_told - self._pulse.lines_told * (self._pulse.turn == pulse.turn)
        self._pulse = pulse
        if self._step and fresh > 0:
            for line in pulse.lines[-fresh:]:
                self._step.announce(line)
