"""All that can happen to a run. These are stored: a name or field here is part of the journal's format."""

from typing import Any

from andon.core.attestation import Attestation
from andon.core.change import Change, Conflicts
from andon.core.flow import Flow, Tuning
from andon.core.results import Address, CheckResult, Result
from andon.core.settings import Frozen, SandboxSettings, Settings
from andon.core.stops import Stop
from andon.core.ticket import Ticket
from andon.core.units import Budget, Usage


class Event(Frozen, frozen=True, tag=True, tag_field="event"):
    pass


class Site(Frozen, frozen=True):
    """A repository that a run works in."""

    root: str
    base: str
    settings: Settings
    instructions: str = ""
    """Its CLAUDE.md or AGENTS.md, from the base."""
    flow_files: tuple[str, ...] = ()
    fix_base: bool = False
    """Getting the checks to run is the ticket's job."""
    temporal: str = ""
    """The server through which workers get its agent calls and checks."""


class Note(Frozen, frozen=True):
    """A human's word, or what an earlier run left, which every later call is told."""

    text: str
    by: str
    question: str = ""


class Started(Event, frozen=True):
    """Freezes the rules, so that a ticket which edits them cannot change its own."""

    ticket: Ticket
    wave: str
    flow: Flow
    sites: dict[str, Site]
    branch: str
    change: Change
    budget: Budget
    stacked_on: dict[str, str] = {}
    """Dependencies that had not landed: each one's ticket, and the fingerprint that this run starts from."""
    writer: Tuning = Tuning()
    resolver: str = ""
    """The brief for settling a conflict between steps that ran side by side."""
    notes: tuple[Note, ...] = ()
    conflicts: Conflicts = {}


class StepStarted(Event, frozen=True):
    address: Address
    model: str = ""
    effort: str = ""
    continues: Address | None = None
    """The call that opened the conversation."""
    is_call: bool = False
    fallback: int = 0
    """Which of its role's fallbacks takes the call; 0 for the role's own agent."""


class Spent(Event, frozen=True):
    address: Address
    usage: Usage
    turn: str = ""
    receipt: int = 0
    """These two number what a worker has spent. It may come twice, or after the step has ended elsewhere."""


class Placed(Event, frozen=True):
    """A worker has taken the step's call, or one of its checks."""

    address: Address
    worker: str
    instead_of: str = ""


class StepFinished(Event, frozen=True):
    address: Address
    result: Result


class Reused(Event, frozen=True):
    """A verdict already given on this very content."""

    address: Address


class ChildStarted(Event, frozen=True):
    step: str
    item: Any = None


class Concluded(Event, frozen=True):
    """A result that the core gave itself, such as what a step's children come to."""

    step: str
    result: Result
    kept: tuple[int, ...] = ()


class Skipped(Event, frozen=True):
    step: str


class Routed(Event, frozen=True):
    """With neither `goto` nor `again`, the step has passed."""

    step: str
    rule: str = ""
    goto: str | None = None
    again: bool = False
    tuning: Tuning | None = None


class Consulted(Event, frozen=True):
    """A step's stop is held while the flow's regulator looks at it."""

    step: str
    facts: dict[str, Any]


class Ruled(Event, frozen=True):
    step: str
    restart: str
    note: str


class Stopped(Event, frozen=True):
    stop: Stop


class Resumed(Event, frozen=True):
    by: str | None = None
    """None when a wave goes on by itself."""
    budget: Budget | None = None
    limits: dict[str, SandboxSettings] = {}
    """By repository, after a stop for resources. Only memory, processes and disk are taken from these."""


class Answered(Event, frozen=True):
    note: Note
    outcome: str = "answered"
    is_risk: bool = False
    grant: str | None = None


class Delivered(Event, frozen=True):
    """The flow has nothing left to do."""


class Shown(Event, frozen=True):
    fingerprint: str
    warnings: tuple[str, ...] = ()
    """The flags and cautions that stood above the diff."""


class Signed(Event, frozen=True):
    fingerprint: str
    by: str
    note: str = ""
    overrule: str = ""
    grant: str | None = None
    attestation: Attestation | None = None

    @property
    def signer(self) -> str:
        return f"{self.by} (by grant)" if self.grant else self.by


class Rejected(Event, frozen=True):
    fingerprint: str
    note: Note


class Revised(Event, frozen=True):
    note: Note


class Moved(Event, frozen=True):
    """New content that no step made: a human's commit, or the work carried onto a newer start."""

    change: Change
    outcome: str
    detail: str
    conflicts: Conflicts = {}
    stacked_on: dict[str, str] | None = None


class Landing(Event, frozen=True):
    """Written before the base moves, so that after a crash git can be asked whether it did."""

    commits: dict[str, str]
    checks: tuple[CheckResult, ...] = ()


class Returned(Event, frozen=True):
    """The queue could not land it, and its signature is void."""

    detail: str
    checks: tuple[CheckResult, ...] = ()
    is_mended: bool = False
    """It goes to a fix by itself, since no human was there to sign it either."""


class Unsigned(Event, frozen=True):
    """The queue met a flaky test, which the grant behind this signature does not cover."""

    checks: tuple[CheckResult, ...]


class Revoked(Event, frozen=True):
    """The grant behind this signature was taken back before the change had landed."""

    grant: str


class Requested(Event, frozen=True):
    """Where the run's pull request stands. Written when it is opened or pushed to, and whenever that has changed."""

    number: int
    url: str
    fingerprint: str
    """Of the signed change that was last pushed to it. Empty if it was merged with other content."""
    commit: str
    """Its head, as far as this run knows the content."""
    state: str = "open"
    """Or `merged`, or `closed`."""
    ci: str = ""
    """`pending`, `green` or `red`, once CI has spoken."""
    heard: tuple[str, ...] = ()
    """The comments and failures that have been dealt with."""
    revisions: int = 0


class Told(Event, frozen=True):
    """The forge has the outcome: on the ticket's issue, and by the closing of a rejected change's request."""


class Merged(Event, frozen=True):
    pass


class Published(Event, frozen=True):
    result: str
    """`pushed`, `not-pushed`, or what CI said: `green`, `red` or `unreadable`."""
    detail: str = ""
    is_behind: bool = False
    """The remote has commits that the base lacks."""


class Dropped(Event, frozen=True):
    by: str | None = None
    """None when a new run of the ticket takes its place."""


RunEvent = (
    Started | StepStarted | Spent | StepFinished | Reused | Skipped | Routed | Stopped | Resumed | Answered | Delivered
    | Shown | Signed | Rejected | Revised | Moved | Landing | Returned | Unsigned | Revoked | Merged | Published
    | Consulted | Ruled
    | Placed | Dropped | ChildStarted | Concluded | Requested | Told
)  # fmt: skip


class Observed(Event, frozen=True):
    """One run of one check. It belongs to the content that it ran on, and to no ticket."""

    green: bool
    is_second: bool = False
    failed: tuple[str, ...] = ()
    """Empty unless these names account for the whole failure."""
    timed_out: bool = False
    exit: int | None = None
    output: str = ""
    log: str = ""
    root: str = ""
    command: str = ""
    trees: dict[str, str] = {}


class BaseTried(Event, frozen=True):
    """A project's checks were seen to work in the sandbox, under the settings that its stream is named for."""


class Noted(Event, frozen=True):
    """A note on a ticket, for whichever run takes it up."""

    note: Note
