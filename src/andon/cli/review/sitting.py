"""One pass through the inbox: what has been read, what was decided, and what has come back since."""

import asyncio

from andon.api import inbox, signing, status
from andon.api.errands import Errand, saying
from andon.api.session import Session
from andon.api.ways import Way
from andon.cli.status import condition
from andon.cli.terminal import Styled
from andon.core.standing import Standing


class Entry:
    """It stays in the list once it is dealt with, so that nothing moves under the reader."""

    def __init__(self, item: inbox.Item) -> None:
        self.id, self.name, self.standing = item.id, item.name, item.standing
        self.waits, self.is_held_back = True, False
        self.left_at: float | None = None
        """The run's last event when the reader moved on. A later one brings it back."""
        self.errand: asyncio.Task[None] | None = None
        self.draft = self.complaint = ""

    @property
    def is_sent(self) -> bool:
        """A command is on its way, and the journal does not have it yet."""
        is_unmoved = self.left_at == self.standing.updated_at and not self.standing.is_active
        return bool(self.errand and not self.errand.done()) and is_unmoved

    @property
    def is_away(self) -> bool:
        return self.is_sent or self.standing.is_active

    @property
    def is_unread(self) -> bool:
        return self.waits and self.standing.state != "signed" and self.left_at != self.standing.updated_at

    @property
    def condition(self) -> Styled:
        if self.is_away:
            return Styled("sending" if self.is_sent else "at work", "blue")
        if self.is_held_back:
            return Styled(f"signed, after {', '.join(self.standing.stacked_on)}", "green")
        if self.standing.awaits_signature:
            return Styled("to sign" if self.is_unread else "skipped", "yellow")
        return Styled("question", "yellow") if self.standing.state == "waiting" else condition(self.standing)


class Sitting:
    def __init__(self, session: Session, author: str | None) -> None:
        self.session, self._author = session, author
        self.entries: dict[str, Entry] = {}
        self.refresh()

    @property
    def signed(self) -> list[Entry]:
        """And still to be landed, which one that waits on its pull request or on unsigned work is not."""
        signed = (each for each in self.entries.values() if each.standing.state == "signed")
        return [each for each in signed if not (each.is_sent or each.standing.is_proposed or each.is_held_back)]

    def refresh(self) -> None:
        waiting = {item.id: item for item in inbox.items(self.session)}
        self.entries |= {key: Entry(item) for key, item in waiting.items() if key not in self.entries}
        for key, entry in self.entries.items():
            entry.waits = key in waiting
            entry.standing = waiting[key].standing if entry.waits else Standing.of(self.session.records.runs[key])
            entry.is_held_back = bool(status.holding_back(self.session, entry.standing))

    def next_unread(self, after: Entry | None) -> Entry | None:
        entries = list(self.entries.values())
        start = entries.index(after) + 1 if after else 0
        return next((each for each in entries[start:] + entries[:start] if each.is_unread), None)

    def sign(self, entry: Entry, fingerprint: str, overrule: str | None = None) -> None:
        signing.sign(self.session, entry.id, fingerprint, overrule=overrule, author=self._author)
        entry.draft = entry.complaint = ""
        self.refresh()

    def send(self, entry: Entry, verb: str, text: str) -> None:
        self._hand_over(entry, saying(verb, entry.id, text, self._author), text)

    def go_on(self, entry: Entry, way: Way, amount: str) -> None:
        self._hand_over(entry, way.typed(amount), entry.draft)

    def _hand_over(self, entry: Entry, words: list[str], text: str) -> None:
        """Another process takes it from here, so that the reading goes on and quitting stops no agent."""
        errand = Errand(self.session, words)
        entry.left_at, entry.draft, entry.complaint = entry.standing.updated_at, "", ""

        async def hear_back() -> None:
            if complaint := await errand.complaint():
                entry.left_at, entry.draft, entry.complaint = None, text, complaint

        entry.errand = asyncio.create_task(hear_back())

    async def settle(self) -> None:
        """A change that was signed and then sent back must not land because the journal had yet to hear of it."""
        self.refresh()
        while any(each.is_sent for each in self.entries.values()):
            await asyncio.sleep(0.05)
            self.refresh()
