"""Drives one run: asks the core what comes next, records it, and carries out the steps."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec import Struct

from andon.core import budgets
from andon.core import events as e
from andon.core.change import HOME
from andon.core.decide import decide
from andon.core.errors import AndonError
from andon.core.requests import Request, request_for
from andon.core.results import Result
from andon.core.run import Run
from andon.core.stops import Stop
from andon.core.text import one_line
from andon.core.units import Usage
from andon.engine import branches, waiting
from andon.engine.engine import Engine
from andon.engine.records import ACTIVITY
from andon.steps.perform import abandon, interrupt, perform, recover
from andon.steps.workshop import Workshop
from andon.system.faults import fault_point
from andon.system.locks import Lock


async def close_steps(engine: Engine, run: Run, how: Callable[[Workshop, Request], Awaitable[Result | None]]) -> None:
    """Ends the steps that were cut off, by a crash or by a cancellation alike. The caller holds the ticket's lock."""
    for attempt in list(run.live.values()):
        if result := await how(engine.shop, request_for(run, attempt)):
            engine.records.record(run.id, e.StepFinished(attempt.address, result))


async def keep_all_work(engine: Engine, run: Run) -> None:
    """Before a run is ended for good, with nobody driving it."""
    # With its checkout deleted or replaced there is no branch for the work, which stays in its workspace.
    is_there = os.path.exists(f"{run.project}/.git")
    if not (is_there and engine.checkouts[run.project].repository.tip(run.change[HOME].tip.commit)):
        return
    await close_steps(engine, run, abandon)
    if run.stop and run.stop.wants_result:
        from andon.steps import host

        await host.keep(engine.shop, request_for(run, run.latest[run.stop.step]))


class Runner:
    """Its caller holds the ticket's lock."""

    def __init__(self, engine: Engine, run_id: str) -> None:
        self._engine, self._records, self._id = engine, engine.records, run_id
        self._steps: set[asyncio.Task[None]] = set()

    @property
    def run(self) -> Run:
        return self._records.runs[self._id]

    async def drive(self) -> None:
        """Until the run needs a human or is over. Cancelling it is a clean pause."""
        try:
            await close_steps(self._engine, self.run, self._recover)
            await branches.catch_up(self._engine, self.run)
            async with waiting.for_resources(self._engine, self.run):
                await self._advance()
        except BaseException as error:
            for step in self._steps:
                step.cancel()
            await asyncio.gather(*self._steps, return_exceptions=True)
            # What cannot be saved now keeps its claim, and its step stays open for the next resume.
            with contextlib.suppress(AndonError, OSError):
                await close_steps(self._engine, self.run, interrupt)
            if self.run.state in ("queued", "running") and isinstance(error, asyncio.CancelledError):
                self._records.record(self._id, e.Stopped(Stop("requested", "It was interrupted; its work is kept.")))
            raise

    async def _recover(self, shop: Workshop, request: Request) -> Result:
        return await recover(shop, request, _Watcher(self._engine, self.run, request).activity)

    async def _advance(self) -> None:
        slot: Lock | None = None
        while True:
            started = self._settle(may_call=slot is not None)
            is_call = started is not None and started.is_call
            if is_call and not slot:
                slot = await waiting.for_slot(self._engine, self.run)
                continue
            if slot and not is_call:
                self._engine.agent_slots.give_back(slot)
                slot = None
            if started:
                step = asyncio.create_task(self._perform(request_for(self.run, self.run.live[started.address.key])))
                if slot:
                    step.add_done_callback(partial(self._give_back, slot))
                self._steps.add(step)
                slot = None
            elif self._steps:
                done, _ = await asyncio.wait(self._steps, return_when=asyncio.FIRST_COMPLETED)
                self._steps -= done
                for step in done:
                    step.result()
            else:
                return

    def _settle(self, *, may_call: bool) -> e.StepStarted | None:
        """Records decisions up to the next step. One that calls an agent is only recorded with a slot in hand."""
        with self._records.transaction(can_be_redone=not may_call):
            halt = self._records.halt(self.run.started.wave)
            while event := decide(self.run, halt):
                if not isinstance(event, e.StepStarted):
                    self._records.record(self._id, event)
                    continue
                if may_call or not event.is_call:
                    self._records.record(self._id, event)
                return event
        return None

    async def _perform(self, request: Request) -> None:
        result = await perform(self._engine.shop, request, _Watcher(self._engine, self.run, request))
        fault_point("step.performed")
        with self._records.transaction(can_be_redone=result.outcome == "green" and bool(request.step.check)):
            self._records.record(self._id, e.StepFinished(request.address, result))

    def _give_back(self, slot: Lock, _: object) -> None:
        self._engine.agent_slots.give_back(slot)


class _Watcher(Struct):
    engine: Engine
    run: Run
    request: Request

    def activity(self, text: str) -> None:
        self.engine.observer.activity(self.run, text)
        # For those who watch from another process. A full disk must not end the call.
        with contextlib.suppress(OSError):
            folder = self.engine.shop.folder(self.run.id, self.request.address)
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / ACTIVITY).open("a", encoding="utf-8") as log:
                log.write(f"{one_line(text)}\n")

    def spent(self, usage: Usage) -> None:
        self.engine.records.record(self.run.id, e.Spent(self.request.address, usage))

    def may_spend(self) -> bool:
        records = self.engine.records
        run, wave = records.runs[self.run.id], records.waves[self.run.started.wave]
        return not budgets.is_overrun(run, self.request.step.is_writer, wave.budget, records.spent(wave.id))
