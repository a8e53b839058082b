"""Sends one notice through one channel. Nothing that is said of a failure holds the address."""

import asyncio
import html
import os
import re
from pathlib import Path
from typing import Any

import httpx
import msgspec

from andon.core.errors import AndonError, LaunchError
from andon.core.text import one_line
from andon.core.user_settings import Channel
from andon.notices.outbox import Notice
from andon.sandbox.proxy.outbound import open_client
from andon.system.commands import run_users_command

_TIMEOUT = 30
_NTFY_STYLES = {"waits": ("default", "bell"), "stops": ("high", "warning"), "ends": ("low", "checkered_flag")}
_EVERYBODY = re.compile(r"(?i)@(?=(?:channel|here|everyone|all)\b)")


class Undelivered(AndonError):
    def __init__(self, cause: str, *, retry_after: float | None = None) -> None:
        """Without `retry_after`, another try would fare no better."""
        super().__init__(cause)
        self.retry_after = retry_after


def name_of(channel: Channel) -> str:
    """Not even the host: that of some webhooks is their secret."""
    return "the command" if channel.command else f"the {channel.kind} address"


def send(channel: Channel, notice: Notice) -> None:
    if channel.command:
        return _run(channel.command, notice)
    headers = {"Authorization": f"Bearer {channel.token}"} if channel.token else {}
    try:
        request = _request(channel, notice)
        with open_client(headers=headers, timeout=_TIMEOUT).stream("POST", **request) as response:
            status, wait = response.status_code, response.headers.get("Retry-After", "")
    except (httpx.InvalidURL, UnicodeError):
        raise Undelivered("is not a valid address") from None
    except LaunchError as error:
        raise Undelivered(f"could not be reached: {error.cause}") from None
    except httpx.HTTPError as error:
        raise Undelivered(f"could not be reached ({type(error).__name__})", retry_after=0) from None
    if not response.is_success:
        is_passing = status in (408, 429) or status >= 500
        retry_after = (int(wait) if wait.isdecimal() else 0) if is_passing else None
        raise Undelivered(f"answered {status} {httpx.codes.get_reason_phrase(status)}", retry_after=retry_after)
    return None


def _request(channel: Channel, notice: Notice) -> dict[str, Any]:
    url = httpx.URL(channel.target)
    if channel.ntfy:
        priority, tag = _NTFY_STYLES[notice.event]
        # In the query, since a header can hold neither every character nor a line's end.
        terms = {"title": notice.title, "priority": priority, "tags": tag}
        return {"url": url.copy_merge_params(terms), "content": notice.text.encode()}
    if channel.slack:
        # Slack needs brackets to mention anyone, but the servers that copy its webhooks do not.
        text = _EVERYBODY.sub("@ ", html.escape(f"{notice.title}\n{notice.text}", quote=False))
        return {"url": url, "json": {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}}
    return {"url": url, "json": msgspec.to_builtins(notice)}


def _run(command: str, notice: Notice) -> None:
    env = {f"ANDON_NOTICE_{name.upper()}": str(value) for name, value in msgspec.structs.asdict(notice).items()}
    home = Path.home() if os.path.isdir(Path.home()) else Path("/")
    code, output = asyncio.run(run_users_command(command, home, env, _TIMEOUT))
    if code != 0:
        ending = f"was ended after {_TIMEOUT}s" if code is None else f"exited {code}"
        said = one_line(re.sub(r"\w+://\S+", "…", output)[-200:])
        raise Undelivered(f"{ending}: {said}" if said else ending)
