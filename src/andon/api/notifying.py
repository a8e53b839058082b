"""Tells the user's channels when a run or a wave that this process drives waits, stops or ends."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from andon.api import status
from andon.api.session import Session
from andon.core import events as e
from andon.core.draw import way_on
from andon.core.errors import AndonError
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stops import ENDED
from andon.core.text import one_line
from andon.core.user_settings import Occasion
from andon.engine.crew import Crew
from andon.notices.outbox import Notice, Outbox

_LOOK_EVERY = 0.25
_MISHAPS = ("red", "not-pushed", "unreadable")
_LONGEST_LINE = 300
"""Three such lines stay within the 4,096 bytes past which ntfy makes a file of a message."""


@asynccontextmanager
async def notifying(session: Session, crew: Crew) -> AsyncIterator[None]:
    herald, records = _Herald(session, crew), session.records
    listener = records.listener

    def listen(run: Run, event: e.RunEvent) -> None:
        listener(run, event)
        # A run's end was told, perhaps by another process. Of what follows it, only a push gone wrong is news.
        is_end = isinstance(event, e.Merged | e.Rejected | e.Delivered)
        if run.state not in ENDED or is_end or (isinstance(event, e.Published) and event.result in _MISHAPS):
            records.journal.afterwards(lambda: herald.moved.setdefault(run.id))

    async def watch() -> None:
        while await asyncio.sleep(_LOOK_EVERY, True):
            herald.tell_runs()

    herald.catch_up()
    records.listener, watcher, fault = listen, asyncio.create_task(watch()), None
    try:
        yield
    except AndonError as error:
        fault = error
        raise
    finally:
        records.listener = listener
        watcher.cancel()
        herald.tell_runs(is_last=True)
        herald.tell_wave(fault)


class _Herald:
    def __init__(self, session: Session, crew: Crew) -> None:
        self._session, self._crew, self._records = session, crew, session.records
        self._outboxes = [Outbox(session.state, channel) for channel in session.user_settings.notices]
        self.moved: dict[str, None] = {}
        self._told: dict[str, tuple[str, str, float]] = {}

    def catch_up(self) -> None:
        for outbox in self._outboxes:
            if failure := outbox.take_failure():
                self._session.observer.notice(f"A notice was not sent: {failure}. Try: andon doctor --notices")
        self._post([])

    def tell_runs(self, *, is_last: bool = False) -> None:
        """Only those that have come to rest: while a run is held, a grant may yet sign it or a limit reset."""
        notices = []
        for run in [self._records.runs[name] for name in self.moved | dict.fromkeys(self._crew.held_back)]:
            if is_last or not self._records.lock(run.project, run.ticket.id).is_held():
                self.moved.pop(run.id, None)
                notice = self._of_run(run)
                if notice and self._told.get(run.id) != (news := (notice.title, notice.text, len(run.attempts))):
                    self._told[run.id] = news
                    notices.append(notice)
        if notices:
            self._post(notices)

    def _of_run(self, run: Run) -> Notice | None:
        standing, stop = Standing.of(run), run.stop.name if run.stop else ""
        detail = status.detail(self._session, standing)
        event: Occasion
        if run.state == "signed" and run.id in self._crew.held_back:
            event, what, detail = "stops", "could not land", self._crew.held_back[run.id].cause
        elif run.published and run.published.result in _MISHAPS:
            what = "was not pushed" if standing.unpushed else f"landed, and CI is {run.published.result}"
            event, detail = "stops", run.published.detail
        elif standing.is_proposed:
            event, what = "waits", "waits to be merged"
        elif run.state == "waiting":
            event, what = "waits", f"waits for your {'answer' if stop else 'signature'}"
        elif run.state in ("merged", "done", "rejected"):
            event, what = "ends", f"is {run.state}"
        elif run.state in ("stopped", "paused") and stop != "requested":
            if standing.is_halted and self._crew.wave and self._records.waves[self._crew.wave].has_plan:
                return None  # The wave's own notice says it once for all.
            event, what = "stops", f"{run.state}: {stop}"
        else:
            return None
        step = status.next_step(self._session, standing) or ""
        title = f"{Path(run.project).name}: {run.ticket.id} {what}"
        where = {"project": run.project, "ticket": run.ticket.id, "wave": standing.wave, "state": run.state}
        return _notice(event, title, [run.ticket.title, detail or ""], step, stop=stop, **where)

    def tell_wave(self, fault: AndonError | None) -> None:
        wave = self._records.waves[self._crew.wave] if self._crew.wave else None
        if not wave or not wave.has_plan or not (wave.ended or fault):
            return
        runs = self._records.in_wave(wave.id)
        tally = ", ".join(f"{number} {state}" for state, number in Counter(run.state for run in runs).items())
        reason, detail = (
            (wave.ended.reason, wave.ended.detail) if wave.ended else ("error", fault.cause if fault else "")
        )
        is_over = reason in ("finished", "until", "requested")
        title = f"{Path(wave.started.folder).name}: {wave.id} {'has ended' if is_over else f'stopped: {reason}'}"
        step = way_on(wave, runs) or "andon pending" * any(not run.has_landed for run in runs)
        where = {"project": wave.started.folder, "wave": wave.id, "state": reason}
        self._post([_notice("ends" if is_over else "stops", title, [tally or "No ticket ran.", detail], step, **where)])

    def _post(self, notices: Sequence[Notice]) -> None:
        for outbox in self._outboxes:
            try:
                for notice in notices:
                    if notice.event in outbox.channel.when:
                        outbox.put(notice)
                outbox.dispatch()
            except OSError as error:
                self._session.observer.notice(f"A notice could not be sent off: {error.strerror}.")


def _notice(event: Occasion, title: str, lines: list[str], step: str, **where: str) -> Notice:
    text = "\n".join(one_line(line, _LONGEST_LINE) for line in (*lines, step and f"Next: {step}") if line.strip())
    fields = {name: one_line(value) for name, value in where.items()}
    # A command that is handed text with a dash in front would take it for an option.
    text = f"· {text}" if text.startswith("-") else text
    return Notice(
        event, one_line(title, _LONGEST_LINE).lstrip("-"), text, next=one_line(step), at=time.time(), **fields
    )
