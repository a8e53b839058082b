"""A piece of work, from a plan or typed on the command line."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, get_args

from andon.core.settings import Frozen
from andon.core.text import free_name, one_line

_LONGEST_ID, _USUAL_TITLE, _LONGEST_TITLE = 80, 72, 100
_FILLERS = frozenset({"a", "an", "and", "for", "in", "of", "on", "please", "that", "the", "to", "with"})
_WORD_STARTS, _WORD_ENDS = r"(?<![\w/])(?<!\w[.-])", r"(?![.-]?\w)"

Status = Literal["todo", "doing", "done", "dropped"]
STATUSES: tuple[Status, ...] = get_args(Status)
PRIORITIES = {"urgent": 0, "critical": 0, "highest": 0, "high": 1, "medium": 2, "normal": 2, "low": 3, "lowest": 4}


class Neighbour(Frozen, frozen=True):
    path: str
    cite: str | None = None


class Task(Frozen, frozen=True):
    id: str
    title: str = ""
    done: bool = False


class Gate(Frozen, frozen=True):
    """Keeps a ticket from being drawn until `count` tickets of a kind are done. With no kind, for ever."""

    count: int = 0
    kind: Literal["spec", "page"] | None = None


class Ticket(Frozen, frozen=True):
    id: str
    title: str
    body: str = ""
    status: Status = "todo"
    after: tuple[str, ...] = ()
    flow: str | None = None
    estimate: float | None = None
    """In days."""
    priority: int = 0
    """Steps above the usual: higher is drawn first. People count the other way, see `read_priority`."""
    budget: str | None = None
    notes: tuple[str, ...] = ()
    tasks: tuple[Task, ...] = ()
    repos: tuple[Neighbour, ...] = ()
    components: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    gate: Gate | None = None
    held: str | None = None
    """Why no wave draws it: it recurs, is done by hand or awaits a decision."""
    quickwin: bool = False
    visible: bool = False
    spec: bool = False
    screen: Literal["page", "component", "journey"] | None = None
    planned: bool = True
    """False for a request typed on the command line, which no plan or tracker knows."""
    issue: str = ""
    """The page of the issue that it is."""
    vetted: bool = True
    """False for an issue whose text nobody with write access stands behind. Naming it does not start it either."""


def read_priority(text: str) -> int:
    """One scale, as in most trackers: `1`, `P1` and `high` are the same, and go before `2`, which is the usual."""
    word = text.lower()
    return PRIORITIES["medium"] - (PRIORITIES[word] if word in PRIORITIES else int(word.removeprefix("p")))


def format_priority(priority: int) -> str:
    return f"P{PRIORITIES['medium'] - priority}"


def fault_in_id(name: str) -> str | None:
    """An id has to survive a command line, a branch name and a commit's trailer."""
    if not name or name != " ".join(name.split()) or not name.isprintable():
        return "an id is printable text on one line, with no space at either end"
    if len(name.encode()) > _LONGEST_ID:
        return f"an id has at most {_LONGEST_ID} bytes"
    return None


def issue_number(name: str) -> int | None:
    return int(name[1:]) if re.fullmatch(r"#[1-9][0-9]{0,8}", name) else None


def from_request(request: str, taken: Callable[[str], bool], name: str | None = None) -> Ticket:
    """The first line is the title or, if it is long, its first sentence. Its first words make an id."""
    first, _, rest = request.strip().partition("\n")
    title = one_line(first)
    if len(title) > _USUAL_TITLE:
        sentence = re.split(r"(?<=\w\w)[.!?] (?=[A-Z])", title, maxsplit=1)[0]
        is_short = len(sentence) <= _LONGEST_TITLE
        title = sentence if is_short else f"{sentence[: _USUAL_TITLE - 1].rsplit(' ', 1)[0].rstrip(',;:')}…"
    if name is None:
        words = [word for word in re.findall(r"[^\W_]+", title.lower()) if word not in _FILLERS]
        stem = "-".join(words[:3]).encode()[:40].decode(errors="ignore").rstrip("-") or "ticket"
        name = free_name(stem, taken)
    return Ticket(name, title, rest.strip() if title == one_line(first) else request.strip(), planned=False)


def cites(text: str, name: str) -> bool:
    """As a whole word: neither `T10`, `T1.4` nor `docs/T1` cites `T1`. `T1/t2` does."""
    return name in text and bool(re.search(rf"{_WORD_STARTS}{re.escape(name)}{_WORD_ENDS}", text))


def cited_tasks(text: str, name: str) -> set[str]:
    """`T3/t1,t2` cites two of T3's sub-tasks."""
    lists = re.findall(rf"{_WORD_STARTS}{re.escape(name)}/(?=(\w+(?:[.,-]\w+)*))", text)
    return {task for cited in lists for task in cited.split(",")}


def is_about(message: str, name: str, known: Iterable[str]) -> bool:
    """Whether a commit belongs to a ticket. If its scope cites tickets, as `fix(T1):` does, only they count."""
    scope = re.match(r"[\w-]+\(([^)\n]*)\)!?\s*:", message)
    if scope and any(cites(scope[1], other) for other in known):
        return cites(scope[1], name)
    return cites(message, name)
