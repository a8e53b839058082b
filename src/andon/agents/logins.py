"""The user's logins, in variables and where the CLIs keep them. Each is read anew, and never refreshed or written."""

import getpass
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from andon.agents.parsing import Document, parse
from andon.agents.providers.api import LoginLapsed, ModelApi
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings
from andon.core.values import dig


class Credential(Struct, frozen=True):
    api: type[ModelApi]
    name: str = ""
    """A variable, or a dotted path in `file`. A server that asks for no key has none."""
    file: Path | None = None
    renew: str = ""
    """How a subscription is renewed. A key has none."""
    expiry: str = ""
    account: str = ""
    """These two are paths in `file`: to milliseconds since 1970, and to a ChatGPT account."""
    header: str = ""
    """In place of the provider's usual one."""
    keychain_item: str = ""
    """On macOS. It comes before `file`, and holds the same."""

    @property
    def place(self) -> str:
        return "the Keychain (which may be locked), " * bool(self.keychain_item) + str(self.file or self.name)

    def exists(self) -> bool:
        return bool(self._secret(self._stored()))

    def is_allowed(self, settings: AgentSettings) -> bool:
        return settings.login in (None, "subscription" if self.renew else "api-key")

    def describe(self) -> str:
        if self.renew:
            return f"{self.api.name} subscription" + f" ({self.name})" * (not self.file)
        return f"billed per token ({self.place})" if self.name else "no key"

    def headers(self) -> dict[str, str]:
        if not self.name:
            return {}
        stored = self._stored()
        if not (secret := self._secret(stored)):
            raise LoginLapsed(f"the login is gone from {self.place}. {self.renew}".strip())
        expiry, account = dig(stored, self.expiry), dig(stored, self.account)
        if isinstance(expiry, int | float) and expiry / 1000 <= time.time():
            raise LoginLapsed(f"the subscription login has expired. {self.renew}")
        header = self.header or self.api.key_header
        signed = {header: "Bearer " * (header == "authorization") + secret}
        return signed | ({"chatgpt-account-id": str(account)} if account else {})

    def refused(self) -> str:
        if self.renew:
            return f"{self.api.name} refused the subscription login. {self.renew}"
        if not self.name:
            return "the server asks for a key; name the variable that holds it as `key_variable` in andon.yaml."
        return f"the provider refused the key in {self.place}; put a valid one there."

    def _stored(self) -> Document:
        return next(filter(self._secret, map(parse, self._copies())), {})

    def _copies(self) -> Iterator[bytes]:
        if self.keychain_item:
            with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                yield _ask_keychain(self.keychain_item)
        if self.file:
            with suppress(OSError):
                yield self.file.read_bytes()

    def _secret(self, stored: Document) -> str:
        secret = dig(stored, self.name) if self.file else os.environ.get(self.name)
        # pi can store a command or a variable in a key's place.
        return secret.strip() if isinstance(secret, str) and not secret.startswith(("!", "$")) else ""


def _ask_keychain(item: str) -> bytes:
    # Claude Code stores the item through this program, which may therefore read it without a dialogue.
    command = ["security", "find-generic-password", "-w", "-s", item, "-a", getpass.getuser()]
    shown = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout.strip()
    # A secret that holds anything but printable ASCII is shown in hexadecimal.
    return shown if shown.startswith(b"{") else bytes.fromhex(shown.decode())


def own_key(settings: AgentSettings, api: type[ModelApi]) -> Credential:
    key = Credential(api, settings.key_variable or "")
    if key.name and not key.exists():
        raise UsageError(f"`key_variable` names {key.name}, which is not set", "Set it, or correct andon.yaml.")
    return key


def first_found(settings: AgentSettings, candidates: Sequence[Credential], who: str, log_in: str) -> Credential:
    # A login that is meant for a vendor goes to another address only if `login` asks for that.
    if settings.key_variable or (settings.url and not settings.login):
        return own_key(settings, next(each.api for each in candidates if not each.renew))
    allowed = [each for each in candidates if each.is_allowed(settings)]
    if found := next(filter(Credential.exists, allowed), None):
        return found
    places = ", ".join(dict.fromkeys(each.place for each in allowed))
    kind = f"`{settings.login}` login" if settings.login else "login"
    raise UsageError(f"{who} has no {kind}" + f" (looked in {places})" * bool(places), log_in)


def login_folder(settings: AgentSettings, variable: str, default: str, within: str = "") -> Path:
    """`within` is the CLI's folder in the one that `variable` names."""
    moved = os.environ.get(variable) and os.path.join(os.environ[variable], within)
    return Path(os.path.expanduser(settings.profile or moved or default))
