"""The user's login to Anthropic. It is read anew for each request, and never refreshed or written."""

import getpass
import hashlib
import os
import subprocess
import sys
import time
import unicodedata
from contextlib import suppress
from pathlib import Path

import msgspec

from andon.agents.provider import LoginLapsed
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings

TOKEN, BEARER, KEY = "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"
_NEW_TOKEN = f"set {TOKEN} to a token from `claude setup-token`"
_RENEW = f"Start `claude` once to renew it, or {_NEW_TOKEN}."


class _Subscription(msgspec.Struct, rename="camel"):
    access_token: str
    expires_at: float | None = None


class _Credentials(msgspec.Struct, rename="camel"):
    claude_ai_oauth: _Subscription


class Login(msgspec.Struct, frozen=True):
    variable: str
    """Holds the secret unless `file` does. The agent gets a stand-in under this name, and so knows the kind."""
    file: Path | None = None
    keychain_item: str | None = None
    """On macOS it comes before `file`, which Claude Code writes only when the Keychain is out of reach."""

    def describe(self) -> str:
        if self.file:
            return "subscription"
        return f"subscription ({TOKEN})" if self.variable == TOKEN else f"billed per token ({self.variable})"

    def headers(self) -> dict[str, str]:
        secret = _read_subscription(self) if self.file else os.environ.get(self.variable, "").strip()
        return {"x-api-key": secret} if self.variable == KEY else {"authorization": f"Bearer {secret}"}

    def refused(self) -> str:
        if self.file:
            return f"Anthropic refused the subscription login. {_RENEW}"
        remedy = _NEW_TOKEN if self.variable == TOKEN else "set it to a valid key"
        return f"Anthropic refused {self.variable}; {remedy}."


def find_login(settings: AgentSettings) -> Login:
    chosen = os.path.expanduser(settings.profile or os.environ.get("CLAUDE_CONFIG_DIR") or "")
    file = Path(chosen or os.path.expanduser("~/.claude"), ".credentials.json")
    variables = {"subscription": (TOKEN,), "api-key": (BEARER, KEY), None: (TOKEN, BEARER, KEY)}[settings.login]
    for variable in variables:
        if os.environ.get(variable, "").strip():
            return Login(variable)
    if settings.login == "api-key":
        raise UsageError(f"`login: api-key` is chosen, and {KEY} is not set", f"Set {KEY}, or remove `login`.")
    stored = Login(TOKEN, file, _keychain_item(chosen) if sys.platform == "darwin" else None)
    if _stored_subscription(stored):
        return stored
    or_key = "" if settings.login else f", or set {KEY}"
    raise UsageError(
        f"Claude Code has no login (no subscription in {_places(stored)})",
        f"Run `claude auth login`, or {_NEW_TOKEN}{or_key}.",
    )


def _keychain_item(chosen_folder: str) -> str:
    digest = hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", chosen_folder))).hexdigest()
    return "Claude Code-credentials" + f"-{digest[:8]}" * bool(chosen_folder)


def _places(login: Login) -> str:
    return f"the Keychain, which may be locked, or {login.file}" if login.keychain_item else str(login.file)


def _read_subscription(login: Login) -> str:
    subscription = _stored_subscription(login)
    if not subscription:
        raise LoginLapsed(f"the subscription login is gone from {_places(login)}. Run `claude auth login`.")
    if subscription.expires_at and subscription.expires_at / 1000 <= time.time():
        raise LoginLapsed(f"the subscription login has expired. {_RENEW}")
    return subscription.access_token


def _stored_subscription(login: Login) -> _Subscription | None:
    decode = msgspec.json.Decoder(_Credentials).decode
    if login.keychain_item:
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            return decode(_ask_keychain(login.keychain_item)).claude_ai_oauth
    if login.file:
        with suppress(OSError, ValueError):
            return decode(login.file.read_bytes()).claude_ai_oauth
    return None


def _ask_keychain(item: str) -> bytes:
    # Claude Code stores the item through this program, which may therefore read it without a dialogue.
    command = ["security", "find-generic-password", "-w", "-s", item, "-a", getpass.getuser()]
    shown = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout.strip()
    # A secret that holds anything but printable ASCII is shown in hexadecimal.
    return shown if shown.startswith(b"{") else bytes.fromhex(shown.decode())
