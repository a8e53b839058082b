"""What an assistant can do. A method's docstring is what the model reads."""

import asyncio
import time
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from andon.api import planning, reading, status, steering
from andon.api.errands import Errand
from andon.api.session import Session
from andon.core.errors import Refusal, UsageError
from andon.core.events import Answered
from andon.core.stops import ENDED

Data = dict[str, Any]
_PATIENCE = 45
"""Clients commonly give up on a call after a minute."""
_LONGEST_DIFF = 40_000
_MOST_ENDED, _MOST_TICKETS = 10, 200


class Tools:
    """Each call has a session of its own: the journal's connection belongs to a thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._slow_starts: list[asyncio.Task[str]] = []

    async def status(self, wait_seconds: Annotated[int, Field(ge=0, le=_PATIENCE)] = 0) -> Data:
        """Each ticket's latest run, and the live waves. With wait_seconds, first waits that long for all work to rest.

        A run in state `waiting` needs your user: their answer to `detail` if `stop` is set, and else their signature.
        """
        deadline = time.monotonic() + wait_seconds
        with Session(self._folder) as session:
            while time.monotonic() < deadline and self._is_busy(session):
                await asyncio.sleep(0.2)
            standings = sorted(session.standings(), key=lambda each: each.updated_at)
            old = {each.run for each in [each for each in standings if each.state in ENDED][:-_MOST_ENDED]}
            over = [task for task in self._slow_starts if task.done()]
            self._slow_starts = [task for task in self._slow_starts if task not in over]
            return {
                "runs": [status.summarise(session, each) for each in standings if each.run not in old],
                "live_waves": self._live(session),
                "waves_starting": len(self._slow_starts),
                "waves_refused": [task.result() for task in over if task.result()],
            }

    def _live(self, session: Session) -> list[str]:
        return [wave.id for wave in status.live_waves(session) if any(map(session.has_in_view, wave.started.bases))]

    def _is_busy(self, session: Session) -> bool:
        is_starting = not all(task.done() for task in self._slow_starts)
        return is_starting or bool(self._live(session)) or any(each.is_active for each in session.unsettled())

    def plan(self) -> Data:
        """The plan's open tickets, in the order in which a wave draws them, with what holds each back."""
        with Session(self._folder) as session:
            rows = (row for planned in planning.plans(session) for row in planning.rows(session, planned))
            tickets = [
                {"ticket": row.name, "title": row.ticket.title, "state": row.state, "why": row.why}
                for row in rows
                if row.state not in ("done", "dropped")
            ]
        return {"open": len(tickets), "tickets": tickets[:_MOST_TICKETS]}

    def show(self, ticket: str) -> Data:
        """One run's request, flags, checks, review, cost and diff. Your user must still read it before they sign."""
        with Session(self._folder) as session:
            data = reading.as_data(session, reading.read(session, ticket))
        return data | {"diff": data["diff"][:_LONGEST_DIFF], "diff_is_whole": len(data["diff"]) <= _LONGEST_DIFF}

    def add_ticket(
        self,
        title: str,
        body: Annotated[str, Field(description="All that an agent with no other context needs to know")] = "",
        after: Annotated[tuple[str, ...], Field(description="Ids of the tickets that must come first")] = (),
    ) -> Data:
        """Adds a ticket to the plan, and gives its id. Nothing starts. Keep each to one small change."""
        if not title.strip():
            raise UsageError("The title is empty.", "Say what to do.")
        fields = {"title": title.strip(), "body": body.replace("\r\n", "\n").strip(), "after": list(after)}
        with Session(self._folder) as session:
            return {"ticket": planning.add(session, {key: value for key, value in fields.items() if value})}

    async def start_wave(
        self,
        tickets: Annotated[tuple[str, ...], Field(description="Ids; with none, all that are ready")] = (),
        budget: Annotated[str, Field(description="Tokens or dollars for the whole wave: 2M, 5usd")] = "",
    ) -> Data:
        """Starts agents on the plan's tickets, which spends your user's tokens. The wave outlives this server."""
        with Session(self._folder) as session:
            before = status.last_wave(session)
            words = ["wave", "--detach", *[f"--budget={budget}"] * bool(budget), "--", *tickets]
            start = asyncio.create_task(Errand(session, words).complaint())
            await asyncio.wait([start], timeout=_PATIENCE)
            if not start.done():
                self._slow_starts.append(start)
                return {"wave": None, "detail": "The project's checks are still being tried. Follow it with status."}
            if start.result() or not (wave := status.last_wave(session)) or wave is before:
                raise Refusal(start.result() or "No ticket is ready. The plan says why.")
            return {"wave": wave.id, "detail": f"It runs in the background, with a budget of {wave.budget}."}

    def stop_wave(self, wave: str = "") -> Data:
        """Asks the live wave to stop. Calls under way finish, and no work is lost."""
        with Session(self._folder) as session:
            stopped = steering.stop(session, wave or None)
        return {"wave": stopped.id, "next": f"andon resume {stopped.id}"}

    async def answer(self, ticket: str, text: str) -> Data:
        """Relays your user's answer to a run's question, and the run goes on. It cannot approve a checkpoint."""
        deadline = time.monotonic() + _PATIENCE
        with Session(self._folder) as session:
            run = session.find(ticket)
            errand = Errand(session, ["answer", "--", run.id, text])
            await errand.recorded(Answered, run.id, unless=lambda: time.monotonic() > deadline)
        return {"ticket": run.ticket.id, "detail": "It goes on in the background. Follow it with status."}
