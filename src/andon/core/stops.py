"""Why a run is not moving: each stop's state, exit code and way forward."""

import shlex
from typing import Literal

from andon.core.settings import Frozen

State = Literal[
    "queued",
    "running",
    "interrupted",
    "waiting",
    "signed",
    "paused",
    "stopped",
    "merged",
    "done",
    "rejected",
    "dropped",
]
ENDED: tuple[State, ...] = ("merged", "done", "rejected", "dropped")

_STATES: dict[State, str] = {
    "stopped": "launch stalled no-report blocked no-change checks unrunnable review perimeter proof seal references "
    "integration resources",
    "waiting": "question missing-components questioning",
    "paused": "budget usage-limit login retry-later requested",
}
STOP_STATES = {name: state for state, names in _STATES.items() for name in names.split()}
_EXIT_CODES = {"stopped": 1, "paused": 4, "interrupted": 4, "waiting": 3, "signed": 3, "running": 3, "queued": 3}


class HandedBack(Frozen, frozen=True):
    """`ticket` cannot go on for a dependency's sake, until `command` is run on `culprit`."""

    ticket: str
    command: str
    culprit: str


class Stop(Frozen, frozen=True):
    name: str
    detail: str = ""
    step: str = ""
    resets_at: float | None = None
    own_budget: bool = False
    """For `budget`: the ticket's, rather than the wave's."""
    top_up: str = ""
    """For `budget`: an amount that would let it go on."""
    handed_back: HandedBack | None = None
    wants_result: bool = False
    """A step that the host does waits for its result."""
    is_mended: bool = False
    """For `integration`: it goes to a fix by itself, since no human was there to sign it either."""


def exit_code(*states: State) -> int:
    codes = {_EXIT_CODES.get(state, 0) for state in states}
    return next((code for code in (1, 4, 3) if code in codes), 0)


def next_command(ticket: str, state: State, stop: Stop | None) -> str | None:
    name = shlex.quote(ticket)
    if state in ENDED or state in ("running", "queued"):
        return None
    if state == "signed":
        return "andon merge"
    if not stop:
        return f"andon show {name}" if state == "waiting" else f"andon resume {name}"
    if stop.wants_result:
        return f"andon flow resume {name} --result FILE"
    if state == "waiting":
        return f'andon answer {name} "…"'
    if way_out := stop.handed_back:
        project = ticket.removesuffix(way_out.ticket)
        return f"andon {way_out.command} {shlex.quote(project + way_out.culprit)}"
    if stop.top_up:
        return f"andon resume {name} --budget {shlex.quote(f'{ticket}=' * stop.own_budget + stop.top_up)}"
    if stop.name in ("blocked", "no-change", "checks", "review") and stop.step != "gate":
        return f'andon revise {name} --note "…"'
    return f"andon resume {name}"
