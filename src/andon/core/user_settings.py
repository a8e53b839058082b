"""The shape of a user's own settings. They hold secrets, so unlike andon.yaml no run freezes them into the journal."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from andon.core.settings import Command
from andon.core.units import Duration

Occasion = Literal["waits", "stops", "ends"]
Address = Annotated[
    str, Meta(pattern=r"^(?i:https?)://[^\s/]\S*\Z", description="an address that starts with https://")
]
Token = Annotated[str, Meta(pattern=r"^[!-~]+\Z", description="the token alone, as one word")]
SERVER = r"^((?i:none)|(\[[0-9a-fA-F:]+\]|[\w.-]+):\d{1,5})\Z"
Server = Annotated[str, Meta(pattern=SERVER, description="a server as HOST:PORT, such as temporal.example.com:7233")]
KINDS = ("ntfy", "slack", "webhook", "command")


class Channel(Struct, frozen=True):
    """One way in which a notice reaches the user."""

    ntfy: Address | None = None
    slack: Address | None = None
    webhook: Address | None = None
    command: Command | None = None
    token: Token | None = None
    when: tuple[Occasion, ...] = ("waits", "stops", "ends")

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind))

    @property
    def target(self) -> str:
        return str(getattr(self, self.kind))


class Temporal(Struct, frozen=True):
    """docs/machines.md says what each key means."""

    address: Server | None = None
    patience: Duration = "10s"
    wait: Duration = "1h"
    allow: tuple[str, ...] = ()


class UserSettings(Struct, frozen=True):
    notices: tuple[Channel, ...] = ()
    signing_key: str | None = None
    """A path, or `none`. Unset, it is the SSH key that git signs with."""
    temporal: Server | Temporal = Temporal()

    @property
    def machines(self) -> Temporal:
        return Temporal(self.temporal) if isinstance(self.temporal, str) else self.temporal
