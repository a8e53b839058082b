"""Tickets that start on the unsigned work of those they come after."""

from collections.abc import Iterable, Mapping

from andon.core.graph import dependencies_first
from andon.core.standing import Standing
from andon.core.stops import HandedBack, Stop

Latest = Mapping[str, Standing]
"""Each ticket's latest run."""


def beneath(tickets: Iterable[str], latest: Latest) -> list[Standing]:
    """Those tickets, and all that they are built on, that have not landed. Each comes after its own dependencies."""

    def unlanded(names: Iterable[str]) -> list[str]:
        return [name for name in names if name in latest and not latest[name].has_landed]

    order = dependencies_first(unlanded(tickets), lambda name: unlanded(latest[name].stacked_on))
    return [latest[name] for name in order]


def is_sound(tickets: Iterable[str], latest: Latest) -> bool:
    """Whether their work can be built on: all of it is finished, and none of it is about to move."""
    return all(run.can_carry and not has_shifted(run, latest) for run in beneath(tickets, latest))


def has_shifted(run: Standing, latest: Latest) -> bool:
    """Whether a dependency has other content than this ticket started from."""
    return any(latest[name].fingerprint != seen for name, seen in run.stacked_on.items())


def must_move(run: Standing, latest: Latest) -> bool:
    return has_shifted(run, latest) and is_sound(run.stacked_on, latest)


def fallen(run: Standing, latest: Latest) -> Stop | None:
    """The stop for a ticket that is built on work which will not land as things stand. It names the root cause."""
    for below in beneath(run.stacked_on, latest):
        if below.state in ("rejected", "dropped", "stopped") and not below.goes_on_by_itself:
            detail = (
                f"It is built on {below.ticket}, which is {below.state}, and goes on by itself once that is mended."
            )
            way_out = HandedBack(run.ticket, "wave" if below.state == "rejected" else "resume", below.ticket)
            return Stop("blocked", detail, handed_back=way_out)
    return None
