"""Bounds what a flow comes to with its sub-flows written in: a few small files can stand for millions of steps."""

from collections.abc import Callable, Hashable

from andon.core.flow import Flow
from andon.project.files import Fault

MOST_STEPS_IN_ALL = 20_000
_MOST_CHARACTERS = 64 * 2**20


class Expansion:
    def __init__(self) -> None:
        self._steps = self._characters = 0
        self._made: dict[Hashable, tuple[Flow, int, int]] = {}

    def add(self, steps: int, characters: int, fault: Fault) -> None:
        self._steps, self._characters = self._steps + steps, self._characters + characters
        if self._steps > MOST_STEPS_IN_ALL or self._characters > _MOST_CHARACTERS:
            is_long = self._steps > MOST_STEPS_IN_ALL
            excess = f"{MOST_STEPS_IN_ALL:,} steps" if is_long else f"{_MOST_CHARACTERS >> 20} MB of text"
            raise fault((), f"with its sub-flows, it has over {excess}.", "Split it into tickets.")

    def once(self, key: Hashable, make: Callable[[], Flow], fault: Fault) -> Flow:
        """A sub-flow is made once, and counts each time that it is used."""
        if key in self._made:
            self.add(*self._made[key][1:], fault)
        else:
            steps, characters = self._steps, self._characters
            self._made[key] = make(), self._steps - steps, self._characters - characters
        return self._made[key][0]
