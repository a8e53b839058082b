"""What a sandbox is asked to run, whatever its backend."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct


class Mount(Struct, frozen=True):
    """`copy` is writable, and what is written there never reaches `source`."""

    source: Path
    target: Path
    mode: Literal["read", "write", "copy"] = "read"


Headers = Mapping[str, str]
"""By lower-case name."""


UNREACHED = 0


class Meter(Protocol):
    """Reads the answer to one request as it passes."""

    def begin(self, status: int) -> None:
        """With UNREACHED if none will come. Not called if the job ends while the provider is at work."""

    def feed(self, chunk: bytes) -> None: ...

    def close(self) -> None:
        """Called once, also when the answer is cut short."""


class Forward(Struct, frozen=True):
    url: str
    headers: Headers
    meter: Meter
    restated: Mapping[int, int] = {}
    """Statuses of the answer that the job is told as others."""

    def __repr__(self) -> str:
        """Without the headers, which hold the credential."""
        return f"Forward({self.url!r})"


class Answer(Struct, frozen=True):
    """Given by the proxy itself, without asking the provider."""

    status: int
    body: bytes
    headers: Headers = {}


class Provider(Protocol):
    """A model provider, as the proxy sees it. It lives outside the sandbox, with the credential."""

    url_variable: str
    """The variable through which the job learns the proxy's address."""

    async def route(self, method: str, target: str, headers: Headers, body: bytes) -> Forward | Answer: ...


class Network(Struct, frozen=True):
    """What a job reaches besides its own loopback."""

    hosts: tuple[str, ...] = ()
    """`host`, `*.domain` or `host:port`, whatever address they resolve to."""
    ports: tuple[int, ...] = ()
    """Ports of this machine's loopback, which appear on the job's."""
    public: bool = False
    provider: Provider | None = None
    serves: tuple[int, ...] = ()
    """Ports on which the job's own services listen, for a sandbox that must be told."""

    def __bool__(self) -> bool:
        return bool(self.hosts or self.ports or self.public or self.provider)


class Job(Struct, frozen=True):
    argv: tuple[str, ...]
    workspace: Mount
    """The files to work on, at the path of the user's checkout."""
    log: Path
    """Receives standard output and error, bounded: its head and its tail. What it held is replaced."""
    timeout: float
    cwd: str = "."
    mounts: tuple[Mount, ...] = ()
    env: Mapping[str, str] = {}
    path: tuple[Path, ...] = ()
    """Folders put before the user's PATH."""
    tools: tuple[Path, ...] = ()
    """Programs that must work inside, with what they are installed with, although they are not on PATH."""
    network: Network = Network()
    stdin: Path | None = None
    idle_timeout: float | None = None
    on_line: Callable[[bytes], bool] | None = None
    """Sees each line of standard output. True means that the job has said all that matters, and may be ended."""


class Exit(Struct, frozen=True):
    code: int
    ending: Literal["exited", "finished", "timeout", "idle"] = "exited"


class Sandbox(Protocol):
    @property
    def kind(self) -> Literal["bubblewrap", "runtime", "none"]:
        """Only bubblewrap can show a folder at another path."""

    @property
    def has_overlays(self) -> bool:
        """Whether a `copy` mount costs nothing. Otherwise it is read-only, or with no bubblewrap a real copy."""

    def probe(self) -> str:
        """Tries the sandbox and describes it. Raises UsageError, with the remedy, if it cannot start."""

    def inside(self, mount: Mount) -> Path:
        """Where a job finds this mount."""

    async def run(self, job: Job) -> Exit:
        """However it ends, cancellation included, nothing that the job started is left. May raise LaunchError."""
