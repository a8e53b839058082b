"""A ticket as a plan spells it. andon's own plan and raf.yaml share these keys."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from andon.core.flow import Count
from andon.core.settings import Frozen
from andon.core.ticket import PRIORITIES, Gate, Neighbour, Status, Task, Ticket, read_priority
from andon.core.units import Amount, count
from andon.project.documents import Text
from andon.project.files import Refuse

Days = (
    Annotated[float, Meta(gt=0, le=10_000, description="a number of days above 0, such as 0.5")]
    | Annotated[str, Meta(pattern=r"(?i)^(?=.*[1-9])\d{1,4}(\.\d+)? ?d(ays?)?$", description="2d")]
)
Priority = Annotated[
    str,
    Meta(
        pattern=rf"(?i)^(p?\d{{1,6}}|{'|'.join(PRIORITIES)})$",
        description="urgent, high, medium or low, or P0, P1, P2… where P0 goes first",
    ),
]

BY_COMPONENT = "circuit"
"""The flow of a ticket that lists components and names none."""
_UNDECIDED = re.compile(r"à\sdécider|to\sbe\sdecided|non\stirable")
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def read_day(text: str, refuse: Refuse | None) -> str:
    """As 2030-01-31. One that cannot be read, or has two meanings, is refused or else left empty."""
    with suppress(ValueError):
        return text and str(datetime.fromisoformat(text[:10]).date())
    meanings = set()
    for form in _DAYS:
        with suppress(ValueError):
            meanings.add(str(datetime.strptime(re.sub(r"\W+", " ", text), form).date()))
    if len(meanings) == 1:
        return meanings.pop()
    if refuse:
        raise refuse(f"'{text}' is no date, or could mean two.", "Write the year first: 2030-01-31.")
    return ""


class PlanNote(Frozen, frozen=True):
    text: str = ""
    date: str = ""


class PlanTask(Frozen, frozen=True):
    id: Text
    title: str = ""
    status: Status = "todo"


class PlanVerdict(Frozen, frozen=True):
    verdict: str = ""
    date: str = ""
    commit: str = ""
    repos: dict[str, str] = {}


class PlanGate(Frozen, frozen=True):
    count: Count | None = None
    spec: bool = False
    screen: Literal["page"] | None = None

    @property
    def is_sound(self) -> bool:
        return bool(self.count) and self.spec != bool(self.screen)

    def gate(self) -> Gate:
        return Gate(self.count or 0, "spec" if self.spec else "page") if self.is_sound else Gate()


class Entry(Frozen, frozen=True):
    id: str
    title: str = ""
    goal: str = ""
    body: str = ""
    status: Status = "todo"
    after: tuple[str, ...] = ()
    estimate: Days | None = None
    priority: Priority | None = None
    flow: Text | None = None
    budget: Amount | None = None
    quickwin: bool = False
    visible: bool = False
    spec: bool = False
    screen: Literal["page", "component", "journey"] | None = None
    hold: bool | str = False
    local: bool = False
    every: Count | None = None
    gate: PlanGate | None = None
    components: tuple[Text, ...] = ()
    uses: tuple[str, ...] = ()
    repos: tuple[Text | Neighbour, ...] = ()
    notes: tuple[str | PlanNote, ...] = ()
    tasks: tuple[PlanTask, ...] = ()
    review: PlanVerdict | None = None
    ux: PlanVerdict | None = None
    last: str = ""
    created: str = ""
    started: str = ""
    finished: str = ""

    def ticket(self) -> Ticket:
        title = self.goal.strip() or self.title.strip() or self.id
        notes = tuple(text for note in self.notes if (text := note if isinstance(note, str) else note.text).strip())
        days = float(self.estimate.lower().rstrip("days ")) if isinstance(self.estimate, str) else self.estimate
        wants_sheet = self.spec or self.screen == "page"
        return Ticket(
            id=self.id,
            title=title,
            body=self.body.strip(),
            status=self.status,
            after=tuple(dict.fromkeys(self.after)),
            flow=self.flow or (BY_COMPONENT if self.components else "spec" if wants_sheet else None),
            estimate=days,
            priority=read_priority(self.priority) if self.priority else 0,
            budget=self.budget,
            notes=notes,
            tasks=tuple(Task(t.id, t.title, t.status == "done") for t in self.tasks if t.status != "dropped"),
            repos=tuple(dict.fromkeys(Neighbour(repo) if isinstance(repo, str) else repo for repo in self.repos)),
            components=self.components,
            uses=self.uses,
            gate=self.gate.gate() if self.gate else None,
            held=self._held(notes),
            quickwin=self.quickwin,
            visible=self.visible,
            spec=self.spec,
            screen=self.screen,
        )

    def _held(self, notes: tuple[str, ...]) -> str | None:
        if self.hold:
            return "on hold" if self.hold is True else f"on hold: {self.hold}"
        if self.every:
            return f"recurs every {count(self.every, 'day')}"
        if self.local:
            return "local: done by hand"
        for where, text in (("its title", self.title), ("a note", "\n".join(notes))):
            if text and (mark := _UNDECIDED.search(unicodedata.normalize("NFC", text).lower())):
                return f"awaits a decision: {where} says '{mark[0]}'"
        return None
