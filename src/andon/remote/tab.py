"""Watches a call on a worker: hands in what it spends, and holds it to what the coordinator has left."""

import time
from collections import deque
from collections.abc import Callable

from andon.core.budgets import Allowance
from andon.core.events import Spent
from andon.core.results import Address
from andon.core.text import one_line
from andon.core.units import Usage

_LONGEST_LINE, _MOST_LINES = 300, 1000


class Tab:
    def __init__(
        self, address: Address, turn: str, allowance: Allowance, patience: float, hand_in: Callable[[Spent], None]
    ) -> None:
        self._address, self._turn, self._allowance, self._patience = address, turn, allowance, patience
        self._hand_in = hand_in
        self._spent_at: list[float] = []
        self.receipts: list[Spent] = []
        self.lines, self.lines_told = deque[str](maxlen=_MOST_LINES), 0
        self.was_cut_unheard = False
        """It was stopped only because the coordinator did not answer."""

    def activity(self, text: str) -> None:
        self.lines.append(one_line(text, _LONGEST_LINE))
        self.lines_told += 1

    def spent(self, usage: Usage) -> None:
        self.receipts.append(Spent(self._address, usage, self._turn, len(self.receipts) + 1))
        self._spent_at.append(time.monotonic())
        self._hand_in(self.receipts[-1])

    def renew(self, allowance: Allowance) -> None:
        """Answers may overtake each other."""
        if allowance.counted >= self._allowance.counted:
            self._allowance = allowance

    def may_spend(self) -> bool:
        uncounted = [each for each in self.receipts if each.receipt not in self._allowance.counted]
        usage = sum((each.usage for each in uncounted), Usage())
        if self._allowance.is_overrun(usage):
            return False
        is_unheard = bool(uncounted) and time.monotonic() - self._spent_at[uncounted[0].receipt - 1] > self._patience
        self.was_cut_unheard = is_unheard and self._allowance.is_overrun(usage, by_every_call=True)
        return not self.was_cut_unheard
