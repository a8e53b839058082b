"""The runs that this process drives, and what follows from each: a grant's signature, a landing, a dependant's move."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Collection, Coroutine
from functools import partial
from typing import Any

from andon.core import events as e
from andon.core.errors import AndonError, Refusal, in_words
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stops import Stop
from andon.core.units import seconds
from andon.core.upkeep import follow_up
from andon.engine import waiting
from andon.engine.engine import Engine
from andon.system.faults import fault_point
from andon.system.locks import Lock

_FIRST_LOOK, _SLOWEST_LOOK = 1.0, 30.0
_GATHERING = 60
"""Seconds for which a signed change waits for company: little beside an agent's call, or a run of the checks."""


class Crew:
    def __init__(self, engine: Engine) -> None:
        self.engine, self._records = engine, engine.records
        self.concerned: dict[str, None] = {}
        """The runs that it drove or tried to land, in order."""
        self.wave: str | None = None
        """The wave whose tickets it draws."""
        self.held_back: dict[str, AndonError] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._changed, self._run_ended = asyncio.Event(), asyncio.Event()
        self._driving: set[str] = set()
        self._queues = defaultdict[str, asyncio.Lock](asyncio.Lock)
        """By project. A file lock alone would do, but it can only be polled."""
        self._due: set[tuple[str, bool]] = set()
        """Landings that have not yet looked at what is signed, and so serve for whatever is signed next."""

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    def hold(self, project: str, ticket: str) -> Lock:
        lock = self._records.lock(project, ticket)
        if not lock.acquire(patience=0.2):
            raise Refusal(f"Another andon is working on {ticket}.", "Follow it with: andon status --watch")
        return lock

    def take(self, run: Run, lock: Lock) -> None:
        """Drives the run, and lets go of its lock afterwards."""
        self.concerned[run.id] = None
        self._driving.add(run.id)
        self._spawn(self._drive(run, lock))

    def land(self, project: str, *, may_spend: bool = False) -> None:
        """With `may_spend`, what the queue sends back under a grant goes to a fix at once."""
        if (project, may_spend) not in self._due:
            self._due.add((project, may_spend))
            self._spawn(self._land(project, may_spend))

    def follow(self, project: str) -> None:
        """Looks at the open pull requests, if there are any, and revises those that were sent back."""
        if self._with_requests(project):
            self.land(project, may_spend=True)

    def _with_requests(self, project: str) -> list[str]:
        return [each.run for each in self._records.unsettled() if each.has_request and each.project == project]

    def watch(self, project: str, about: Collection[str] = ()) -> None:
        """Lands, and follows those runs' pull requests, or all, until none is left open or `forge.wait` is over."""
        self._spawn(self._watch(project, about))

    async def _watch(self, project: str, about: Collection[str]) -> None:
        began, pause = time.monotonic(), _FIRST_LOOK
        await self._land(project, True)
        if self._patience(project, about):
            with self.engine.busy("Following the pull requests; Ctrl-C leaves them open"):
                while (left := began + self._patience(project, about) - time.monotonic()) > 0:
                    await asyncio.sleep(min(pause, left))
                    pause = min(pause * 1.5, _SLOWEST_LOOK)
                    await self._land(project, True)

    def _patience(self, project: str, about: Collection[str]) -> float:
        """Seconds for which its requests are followed: none once all of them need the user."""
        runs = self._records.runs
        if about and not any(runs[run].state in ("signed", "running") for run in about):
            return 0
        waits = (
            seconds(runs[each.run].settings.hosting.wait)
            for each in self._records.unsettled()
            if each.project == project and each.has_request and (each.state == "signed" or each.run in self._driving)
            # A forge that is down, or at its rate limit, is waited for.
            if each.run not in self.held_back or self.held_back[each.run].exit_code == 4
        )
        return max(waits, default=0)

    def land_if_granted(self, run: Run) -> None:
        from andon.engine.granting import sign_under_grant

        latest = self._records.latest(run.project) if run.stacked_on else {}
        is_settled = not follow_up(Standing.of(run), latest, may_spend=True)
        try:
            if is_settled and sign_under_grant(self._records, self.engine.checkouts, self.engine.observer, run):
                self.land(run.project, may_spend=True)
        except AndonError as error:
            self.engine.observer.notice(f"{run.ticket.id} waits for you. {error.cause}")

    def tend(self, project: str, *, may_spend: bool = True) -> None:
        """Hands back or takes up the idle runs that a dependency or the queue has affected."""
        latest = self._records.latest(project)
        for standing in [each for each in latest.values() if each.stop or each.stacked_on]:
            # A returned change is left to the wave or the command that it belongs to.
            is_ours = standing.wave == self.wave or standing.run in self.concerned or standing.stacked_on
            if is_ours and standing.run not in self._driving and follow_up(standing, latest, may_spend=may_spend):
                self._follow_up(project, standing.ticket, may_spend)

    def _follow_up(self, project: str, ticket: str, may_spend: bool) -> None:
        lock = self._records.lock(project, ticket)
        if not lock.acquire(patience=0.05):
            return
        with self._records.transaction():
            latest = self._records.latest(project)
            if event := follow_up(latest[ticket], latest, may_spend=may_spend):
                run = self._records.record(latest[ticket].run, event)
                self.concerned[run.id] = None
        if isinstance(event, e.Resumed):
            self.take(run, lock)
        else:
            lock.release()

    async def wait(self) -> None:
        """Until something has changed here, or for a moment, in case it has elsewhere."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(waiting.TICK):
                await self._changed.wait()
        self._changed.clear()
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.remove(task)
            task.result()

    async def finish(self) -> None:
        while self._tasks:
            await self.wait()

    async def tell_forges(self) -> None:
        """In the projects that it has worked in."""
        projects = {*self._queues, *(self._records.runs[run].project for run in self.concerned)}
        projects |= {*self._records.waves[self.wave].started.bases} if self.wave else set()
        for project in {each.project for each in self._records.unsettled() if each.untold}.intersection(projects):
            from andon.engine.landing.outcomes import tell_forge

            await tell_forge(self.engine, project)

    async def dismiss(self) -> None:
        """Ends whatever is left, each run at a clean pause."""
        # A task that is cancelled before its first step never reaches the code that pauses its run.
        await asyncio.sleep(0)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._changed.set())
        self._tasks.add(task)

    async def _drive(self, run: Run, lock: Lock) -> None:
        # Landing a signed change needs none of the steps, which are slow to import.
        from andon.engine.granting import decide_under_grant
        from andon.engine.runner import Runner

        runner = Runner(self.engine, run.id)
        try:
            await runner.drive()
            is_granted = partial(decide_under_grant, self._records, self.engine.observer, run.id)
            while is_granted() or await waiting.for_usage_limit(self.engine, runner.run):
                await runner.drive()
        except (AndonError, OSError) as error:
            self._records.record(run.id, e.Stopped(Stop("launch", in_words(error))))
        finally:
            self._driving.remove(run.id)
            lock.release()
            self._run_ended.set()
        fault_point("run.driven")
        self.land_if_granted(runner.run)
        self.tend(run.project)

    async def _gather(self, project: str) -> None:
        """Tickets that are about to finish make one batch with those that have, and so one run of the checks."""
        deadline = time.monotonic() + _GATHERING
        while self._may_get_company(project) and (left := deadline - time.monotonic()) > 0:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._run_ended.wait()
            self._run_ended.clear()

    def _may_get_company(self, project: str) -> bool:
        """Not from another project, nor from a run that waits out a usage limit. A pull request goes alone."""
        runs = (self._records.runs[run] for run in self._driving)
        is_coming = any(run.project == project and not (run.stop or run.settings.by_request) for run in runs)
        return is_coming and bool(self._records.in_state(project, "signed"))

    async def _land(self, project: str, may_spend: bool) -> None:
        from andon.engine.landing.publish import publish
        from andon.engine.landing.queue import Queue

        async with self._queues[project]:
            await self._gather(project)
            self._due.discard((project, may_spend))
            signed = dict.fromkeys(standing.run for standing in self._records.in_state(project, "signed"))
            self.concerned |= signed | dict.fromkeys(requested := self._with_requests(project))
            queues = [Queue(self.engine, project)]
            if requested or any(self._records.runs[run].settings.by_request for run in signed):
                from andon.engine.landing.pull_requests import PullRequests

                queues.append(PullRequests(self.engine, project))
            for queue in queues:
                await queue.land()
        self.held_back = {
            run: why
            for run, why in self.held_back.items()
            if run not in signed and self._records.runs[run].state == "signed"
        }
        for queue in queues:
            self.held_back |= queue.held_back
        fault_point("land.closed")
        self._changed.set()
        self.tend(project, may_spend=may_spend)
        self.concerned |= dict.fromkeys(await publish(self.engine, project))
