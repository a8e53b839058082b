"""The shape of a user's own settings. They hold secrets, so unlike andon.yaml no run freezes them into the journal."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from andon.core.settings import Command

Occasion = Literal["waits", "stops", "ends"]
Address = Annotated[
    str, Meta(pattern=r"^(?i:https?)://[^\s/]\S*\Z", description="an address that starts with https://")
]
Token = Annotated[str, Meta(pattern=r"^[!-~]+\Z", description="the token alone, as one word")]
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


class UserSettings(Struct, frozen=True):
    notices: tuple[Channel, ...] = ()
    signing_key: str | None = None
    """A path, or `none`. Unset, it is the SSH key that git signs with."""
