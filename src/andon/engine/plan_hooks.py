"""Tells the tool that keeps the plan of each start, verdict and merge, by the commands under `tell:`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from andon.core import events as e
from andon.core.change import HOME
from andon.core.flow import VERDICTS
from andon.core.run import Run
from andon.core.text import one_line
from andon.core.units import seconds
from andon.engine.observer import Observer
from andon.engine.records import Records
from andon.system.commands import run_users_command

_LONGEST_VALUE, _LONGEST_OUTPUT = 2000, 300


class _News(NamedTuple):
    run: Run
    kind: str
    values: dict[str, str]


@asynccontextmanager
async def telling(records: Records, observer: Observer) -> AsyncIterator[None]:
    """Commands run one at a time, in order, beside the work. Only the end of the block waits for them."""
    queue, listener = asyncio.Queue[_News | None](), records.listener

    def listen(run: Run, event: e.RunEvent) -> None:
        listener(run, event)
        if run.settings.tell and run.ticket.planned and (news := _news(run, event)):
            records.journal.afterwards(partial(queue.put_nowait, news))

    async def tell_all() -> None:
        while news := await queue.get():
            if failure := await _tell(news):
                observer.notice(f"{news.run.ticket.id}: the command tell.{news.kind} in andon.yaml {failure}")

    records.listener, teller = listen, asyncio.create_task(tell_all())
    try:
        yield
        queue.put_nowait(None)
        await teller
    finally:
        records.listener = listener
        teller.cancel()
        await asyncio.wait([teller])


def _news(run: Run, event: e.RunEvent) -> _News | None:
    match event:
        case e.Started():
            return _News(run, "start", {})
        case e.StepFinished(at, result) if result.outcome in VERDICTS and not run.latest[at.key].step.subject:
            verdict = "refuse" if result.outcome == "refused" else "approve"
            summary = result.report.summary if result.report else ""
            return _News(run, "verdict", {"ANDON_VERDICT": verdict, "ANDON_SUMMARY": summary})
        case e.Merged():
            return _News(run, "merge", {"ANDON_COMMIT": run.landing.commits.get(HOME, "") if run.landing else ""})
    return None


async def _tell(news: _News) -> str | None:
    """Gives what went wrong, if anything did."""
    run, tell = news.run, news.run.settings.tell
    if not tell or not (command := getattr(tell, news.kind)):
        return None
    values = {"ANDON_TICKET": run.ticket.id, "ANDON_TITLE": run.ticket.title, "ANDON_BRANCH": run.branch, **news.values}
    env = {name: one_line(value, _LONGEST_VALUE) for name, value in values.items()}
    try:
        code, output = await run_users_command(command, Path(run.project), env, seconds(tell.timeout))
    except OSError as error:
        return f"could not start: {error.strerror}. Run it by hand."
    ending = f"was ended after {tell.timeout}" if code is None else f"exited {code}"
    return None if code == 0 else f"{ending}. Run it by hand. {one_line(output[-_LONGEST_OUTPUT:])}".strip()
