"""What steps give back."""

from typing import Any, Literal

from andon.core.change import Change, Conflicts
from andon.core.seal import Rule, Seal
from andon.core.settings import Frozen
from andon.core.units import Usage

MAIN = "main"


class Address(Frozen, frozen=True):
    """One attempt at one step. A child's step has a path such as `panel[2]/verify`, where 2 numbers the item."""

    path: str
    attempt: int
    phase: str = MAIN

    @property
    def key(self) -> str:
        return self.path if self.phase == MAIN else f"{self.path}:{self.phase}"

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def __str__(self) -> str:
        return f"{self.key.replace(':', '.')}-{self.attempt}"


class Finding(Frozen, frozen=True):
    severity: Literal["blocking", "major", "minor"]
    text: str
    file: str | None = None
    line: int | None = None
    role: str | None = None
    component: str | None = None
    """These two say where work restarts, in a flow that asks for them."""

    @property
    def is_serious(self) -> bool:
        return self.severity != "minor"

    def __str__(self) -> str:
        place = f"{self.file}{f':{self.line}' if self.line else ''}: " if self.file else ""
        return f"{place}{self.text}"


class Report(Frozen, frozen=True):
    """An agent's claim. It is never evidence."""

    status: Literal["done", "blocked", "question", "limit"]
    summary: str = ""
    question: str = ""
    choices: tuple[str, ...] = ()
    unverified: tuple[str, ...] = ()
    install: bool = False
    verdict: Literal["approve", "refuse"] | None = None
    findings: tuple[Finding, ...] = ()
    wrong_test: str = ""
    """Why a sealed test has to go back to the tester."""

    @property
    def serious_findings(self) -> int:
        return sum(finding.is_serious for finding in self.findings)

    @property
    def graded_findings(self) -> list[str]:
        return [f"[{finding.severity}] {finding}" for finding in self.findings]

    @property
    def account(self) -> list[str]:
        choices = (f"Chose: {text}" for text in self.choices)
        return [self.summary, *choices, *(f"Not verified: {text}" for text in self.unverified)]


class CheckResult(Frozen, frozen=True):
    name: str
    result: Literal["green", "red", "already-red", "flaky", "unrunnable"]
    cached: bool = False
    failed: tuple[str, ...] = ()
    """Tests that this change turned red."""
    already_red: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    command: str = ""
    output: str = ""
    """What a fixer needs to read of it. Empty when one of the project's checks passed."""
    exit: int | None = None
    log: str = ""

    @property
    def passed(self) -> bool:
        return self.result not in ("red", "unrunnable")


class Capture(Frozen, frozen=True):
    """A picture of a screen, which andon took."""

    source: Literal["mockup", "app"]
    state: str
    width: int
    file: str
    """A PNG, from the run's folder."""
    faults: tuple[str, ...] = ()
    """Where the page was measured to differ from its sheet."""


class Result(Frozen, frozen=True):
    outcome: str
    detail: str = ""
    change: Change | None = None
    """The content after a writing step."""
    report: Report | None = None
    checks: tuple[CheckResult, ...] = ()
    usage: Usage | None = None
    """What no proxy metered while the call ran."""
    usd: float | None = None
    """The call's cost by its program's own count, in place of the proxy's estimate."""
    resets_at: float | None = None
    outputs: dict[str, Any] = {}
    conflicts: Conflicts = {}
    """What a merge left marked."""
    stop: str | None = None
    """The stop of the child that failed, which the run takes on unless a route says otherwise."""
    captures: tuple[Capture, ...] = ()
    rules: tuple[Rule, ...] | None = None
    seal: Seal | None = None
    """These two hold for its line of content from then on."""
