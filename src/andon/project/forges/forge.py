"""What andon asks of GitHub, GitLab and Gitea. Whom to trust, and what to do about it, is decided elsewhere."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

Verdict = Literal["pending", "green", "red"]


class Person(NamedTuple):
    """With no name, an account that was deleted."""

    name: str = ""
    id: int = 0


class Issue(NamedTuple):
    number: int
    url: str
    title: str
    body: str
    author: Person
    labels: tuple[str, ...]
    status: Literal["todo", "done", "dropped"]
    updated_at: float
    is_request: bool = False
    may_have_blockers: bool = True


class Act(NamedTuple):
    by: Person
    at: float
    label: str | None = None
    """The label that was put on. None for what may have changed the title or the text."""


class Request(NamedTuple):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str
    """Once it is merged, Gitea still gives the branch's present tip."""
    base: str
    merged_as: str = ""


class Job(NamedTuple):
    """One part of CI, on one commit."""

    id: str
    name: str
    verdict: Verdict
    said: str = ""
    log: str = ""
    """The path of its log in the API."""


class Remark(NamedTuple):
    id: str
    by: Person
    text: str
    place: str = ""
    is_review: bool = True
    """False for talk beside the review."""


class Forge(Protocol):
    def probe(self) -> None:
        """Refuses unless the token can read the repository."""

    def issues(self, label: str) -> Iterable[Issue]:
        """The open ones. A forge may give more than have the label."""

    def issue(self, number: int) -> Issue | None: ...

    def history(self, issue: Issue) -> Iterable[Act]: ...

    def blockers(self, issue: Issue) -> Iterable[Issue]: ...

    def can_write(self, person: Person) -> bool: ...

    def comments(self, issue: int) -> Iterable[str]: ...

    def comment(self, issue: int, text: str) -> None: ...

    def requests(self, branch: str, base: str) -> Iterable[Request]:
        """In any state. Never one from a fork, where anyone can give a branch that name."""

    def request(self, number: int) -> Request: ...

    def open(self, branch: str, base: str, title: str, text: str) -> Request: ...

    def describe(self, request: int, text: str) -> None: ...

    def close(self, request: int) -> None: ...

    def jobs(self, request: int, commit: str) -> Iterable[Job]: ...

    def log(self, job: Job) -> str:
        """Its end, or nothing if it cannot be had."""

    def remarks(self, request: int) -> Iterable[Remark]:
        """Without those that the forge shows as resolved, dismissed, not yet sent or overtaken by an approval."""


def moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def place(path: str, line: int | None) -> str:
    return f"{path}:{line}" if line else path
