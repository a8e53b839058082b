"""What is before the reader, and what each key does to it."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial

from andon.api import inbox
from andon.api.reading import mark_shown
from andon.api.ways import Way
from andon.cli.review import frame
from andon.cli.review.page import Page, passages, plain
from andon.cli.review.sitting import Entry, Sitting
from andon.cli.terminal import Line, Styled, bold, explain
from andon.core.errors import AndonError

_SETTLING = 0.75
"""Seconds. Longer than a held key waits before it repeats."""
_DONE = {"revise": "Sent back {}.", "reject": "Rejected {}.", "answer": "Answered {}."}
_DONE |= {"resume": "{} goes on.", "top-up": "{} goes on."}


def page_of(lines: Callable[[], Iterable[Line]]) -> Page:
    return Page(lambda _: map(plain, lines()))


class Desk:
    """Invariant: a decision is about what has been on the screen, for a moment in which no stray key came."""

    def __init__(self, sitting: Sitting, redraw: Callable[[], None]) -> None:
        self.sitting, self._redraw = sitting, redraw
        self.message: Styled | None = None
        self.is_settled = False
        self._timer: asyncio.TimerHandle | None = None
        self._complaints: dict[str, str] = {}
        self.open(sitting.next_unread(None))

    @property
    def actions(self) -> tuple[inbox.Action, ...]:
        return self.dossier.actions if self.dossier and self.entry and not self.entry.is_sent else ()

    @property
    def way(self) -> Way | None:
        return Way.of(self.dossier.next_step) if self.dossier else None

    @property
    def can_sign(self) -> bool:
        return self.is_settled and self.page.was_read

    def open(self, entry: Entry | None) -> None:
        """None is the overview."""
        self.unsettle()
        self.entry, self._is_marked = entry, False
        self.dossier: inbox.Dossier | None = None
        self.page = page_of(partial(frame.overview, self.sitting))
        if not entry:
            return
        self._opened_at = entry.standing.updated_at
        try:
            self.dossier = inbox.dossier(self.sitting.session, entry.id)
            self.page = Page(partial(passages, self.dossier))
        except AndonError as error:
            lines = [[bold(f"{entry.name}  {entry.standing.title}")], [], *explain(error, "It cannot be read: ")]
            self.page = page_of(lambda: lines)
        if entry.complaint:
            self.message = Styled(entry.complaint, "red")

    def unsettle(self) -> None:
        self.is_settled = False
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def drawn(self) -> None:
        """The loop reads keys before it runs timers, so however late this one is, what was typed ahead comes first."""
        if self.dossier and self.can_sign and not self._is_marked:
            self._is_marked = True
            mark_shown(self.sitting.session, self.dossier.reading)
        self._timer = self._timer or asyncio.get_running_loop().call_later(_SETTLING, self._settle)

    def _settle(self) -> None:
        self.is_settled = True
        self._redraw()

    def skip(self) -> None:
        if self.entry:
            self.entry.left_at = self._opened_at
        self.open(self.sitting.next_unread(self.entry))

    def step(self, way: int) -> None:
        """To its neighbour in the list, read or not. The overview lies between the last and the first."""
        ring = [*self.sitting.entries.values(), None]
        if self.entry and way > 0:
            self.entry.left_at = self._opened_at
        self.open(ring[(ring.index(self.entry) + way) % len(ring)])

    def refresh(self) -> None:
        """Takes in what other processes have done."""
        entries = self.sitting.entries
        known = {key for key, each in entries.items() if each.is_unread}
        self.sitting.refresh()
        for key, each in entries.items():
            if each.complaint and self._complaints.get(key) is not each.complaint:
                self._complaints[key], self.message = each.complaint, Styled(f"{each.name}: {each.complaint}", "red")
            elif each.is_unread and key not in known and not (self.message and self.message.style == "red"):
                self.message = Styled(f"{each.name} waits for you.", "yellow")
        if not self.entry:
            self.page.rewrite()
        elif self.entry.standing.updated_at != self._opened_at:
            self.open(self.entry)
            self.message = Styled(f"{self.entry.name} has changed. This is how it is now.", "yellow")

    def offers(self, action: inbox.Action) -> bool:
        if action not in self.actions:
            self.refuse(f"There is nothing to {action} here." if self.entry else "No item is open.")
        return action in self.actions

    def refuse(self, why: str) -> None:
        self.message = Styled(why, "yellow")
        self.unsettle()

    def decide(self, action: inbox.Action, text: str = "") -> None:
        read, is_signature = self.dossier, action in ("sign", "overrule")
        self.refresh()
        if not (self.dossier is read and self.offers(action) and self.entry and self.dossier):
            return
        if is_signature and not self.page.was_read:
            self.refuse("There is more to read: Space goes on, G to the end.")
            return
        if not self.is_settled:
            self.refuse("That came too soon. Try again in a moment.")
            return
        try:
            if is_signature:
                self.sitting.sign(self.entry, self.dossier.reading.fingerprint, text or None)
            elif action in ("resume", "top-up") and self.way:
                self.sitting.go_on(self.entry, self.way, text)
            else:
                self.sitting.send(self.entry, action, text)
        except AndonError as error:
            self.open(self.entry)
            self.message = Styled(error.in_full(), "red")
            return
        self.message = Styled(_DONE.get(action, "Signed {}.").format(self.entry.name), "green")
        self.open(self.sitting.next_unread(self.entry))
