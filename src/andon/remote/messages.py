"""All that coordinators and workers tell each other."""

import zlib
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from andon.agents.agent import Reply
from andon.core.budgets import Allowance
from andon.core.change import Change
from andon.core.errors import LaunchError
from andon.core.events import Observed, Site, Spent
from andon.core.requests import Request
from andon.core.settings import Check

PIECE = 1 << 20
"""Temporal refuses a payload over 2 MB."""
LARGEST = 256 << 20
"""Of a message, unpacked."""
CHECKS, COMMAND, DETECTED = "checks", "command", "detected"
"""What a worker can offer, besides each agent CLI."""
KNOCK = "knock"
"""An activity that does nothing."""

T = TypeVar("T")
Files = dict[str, tuple[bytes, float]]
"""Content and time, by path."""


class CallErrand(Struct, frozen=True, tag=True):
    request: Request

    @property
    def sites(self) -> dict[str, Site]:
        return self.request.sites

    @property
    def change(self) -> Change:
        return self.request.change

    @property
    def title(self) -> str:
        return f"{self.request.ticket.id} {self.request.address}"

    @property
    def offer(self) -> str:
        agent = self.request.agent
        return COMMAND if agent.command else agent.cli or DETECTED


class CheckErrand(Struct, frozen=True, tag=True):
    sites: dict[str, Site]
    change: Change
    within: str
    check: Check
    env: dict[str, str] | None
    names_tests: bool
    second: bool

    @property
    def title(self) -> str:
        return self.check.run

    @property
    def offer(self) -> str:
        return CHECKS


Errand = CallErrand | CheckErrand


class Summons(Struct, frozen=True):
    """What waits in a queue. The errand itself is pulled, so nothing is spent for a coordinator that has gone."""

    errand: str
    desk: str
    version: str
    roots: list[str]
    patience: float
    declined_by: list[str] = []
    """These hand it back unread."""


class Pull(Struct, frozen=True):
    errand: str
    worker: str
    turn: str
    """One worker's go at an errand."""
    given_at: float
    """By the server's clock."""
    has: dict[str, list[str]]
    """Recent commits, by root."""
    tried_remotes: bool = False


class Cargo(Struct, frozen=True):
    """Of one repository."""

    object_format: str
    commits: list[str]
    pack: bytes
    shallow: bytes
    ignores: bytes


class Parcel(Struct, frozen=True, tag=True):
    errand: Errand
    cargo: dict[str, Cargo]
    bases: dict[str, str]
    """These two are by root."""
    files: Files
    allowance: Allowance


class Detour(Struct, frozen=True, tag=True):
    """What the worker lacks is large, so it should first fetch what it can from these remotes."""

    remotes: dict[str, tuple[str, str]]
    """Address and object format, by root."""


class Piece(Struct, frozen=True):
    """Of a message that may be too large for one payload."""

    errand: str
    message: str
    number: int = 0
    among: int = 1
    data: bytes = b""


class Receipt(Struct, frozen=True):
    run: str
    spent: Spent


class Pulse(Struct, frozen=True):
    """A heartbeat's details."""

    turn: str = ""
    lines_told: int = 0
    lines: list[str] = []
    output: bytes = b""
    """The ends of what the agent did, and of what it printed."""


class Failure(Struct, frozen=True):
    kind: Literal["launch", "dependencies", "unrunnable", "retry-later"]
    cause: str
    remedy: str = ""
    output: str = ""


class Answer(Struct):
    turn: str
    worker: str
    has_lapsed: bool = False
    """The desk was closed, so the worker started nothing and took other work."""
    declined_by: str = ""
    """The worker's process, if it could not begin and another worker might. `failure` says why, the first time."""
    tools: str = ""
    """A digest of what a check's result depends on there."""
    reply: Reply | None = None
    observed: Observed | None = None
    failure: Failure | None = None
    work: dict[str, tuple[str, bytes]] = {}
    """A tree and a pack, by the repository's name in the change."""
    left_out: str = ""
    """What was too large to be part of the work."""
    leaks: list[str] = []
    """Where the work held a secret of the worker's, which it has removed."""
    files: Files = {}
    lines_told: int = 0
    lines: list[str] = []
    spent: list[Spent] = []


def queue_of(offer: str) -> str:
    return f"andon-{offer}"


def encode(message: object) -> bytes:
    plain = msgspec.msgpack.encode(message)
    if len(plain) > LARGEST:
        raise LaunchError(f"A step has over {LARGEST >> 20} MB to send.", "Run this ticket with --temporal none.")
    return zlib.compress(plain, 1)


def decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(zlib.decompressobj().decompress(data, LARGEST), type=kind)
    except (ValueError, zlib.error) as error:
        raise LaunchError(f"A message cannot be read: {error}.", "Install the same andon on every machine.") from None


def cut(errand: str, name: str, message: object) -> list[Piece]:
    data = encode(message)
    starts = range(0, len(data), PIECE)
    return [Piece(errand, name, n, len(starts), data[start : start + PIECE]) for n, start in enumerate(starts)]
