"""The shape of sheet.yaml, which docs/built-in-flows.md describes."""

from typing import Annotated

from msgspec import Meta, Struct

from andon.core.seal import Rule
from andon.core.settings import Frozen
from andon.project.documents import Text

MOST_STATES = 20
PENDING = "pending"
Route = Annotated[str, Meta(pattern=r"^/", description="a path that starts with /")]
Width = Annotated[int, Meta(ge=200, le=4000, description="a width in pixels, from 200 to 4000")]
Answer = Annotated[str, Meta(description="JSON in quotes, such as '[]', a status such as 500, or pending")]


class SheetRule(Frozen, frozen=True):
    id: Text
    statement: Text
    tests: tuple[Text, ...] = ()
    source: str = ""
    if_wrong: str = ""
    costly: bool = False


class Contract(Frozen, frozen=True):
    call: Text
    gives: Text
    takes: str = ""
    errors: tuple[Text, ...] = ()


class Gesture(Frozen, frozen=True):
    click: Text | None = None
    fill: dict[str, str] = {}


class State(Frozen, frozen=True):
    """What a state of the screen looks like, and how the running app is brought to it."""

    shows: tuple[Text, ...] = ()
    says: tuple[Text, ...] = ()
    hides: tuple[Text, ...] = ()
    route: Route | None = None
    api: dict[str, Answer] = {}
    steps: tuple[Gesture, ...] = ()


class Screen(Frozen, frozen=True):
    route: Route
    states: dict[str, State]
    widths: tuple[Width, ...] = (1440, 390)


class Sheet(Frozen, frozen=True):
    ticket: Text
    rules: tuple[SheetRule, ...]
    contracts: tuple[Contract, ...] = ()
    out_of_scope: tuple[Text, ...] = ()
    screen: Screen | None = None


class Filed(Struct):
    """A sheet as it was found. Paths are from the repository's root."""

    path: str
    sheet: Sheet
    mockup: str
    anchor: str = "state-"
    """With a state's name, the id of its section in the mockup."""
    fields: tuple[str, ...] = ()
    """Those that the screen has, although no state need name them."""
    faults: list[str] = []
    undecided: list[str] = []
    """What is costly to undo, and rests on a guess."""

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(
            Rule(r.id, r.statement.strip(), r.tests, r.source, r.if_wrong, self.path) for r in self.sheet.rules
        )

    def capture(self, state: str, width: int) -> str:
        return f"{self.mockup.rpartition('.')[0]}-{state}-{width}.png"
