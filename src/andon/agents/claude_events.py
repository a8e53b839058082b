"""Reads what Claude Code prints, one JSON event a line."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from andon.agents.agent import Reply
from andon.agents.calls import describe_tool, reported
from andon.agents.providers.api import no_credit
from andon.core.text import one_line
from andon.core.units import Usage
from andon.sandbox.job import Exit

_DEAREST_CALL = 1e6
_LIMIT_NOTICE = re.compile(r"(You.ve (hit|reached) your [\w -]*limit|Claude (AI )?usage limit reached)(\|(\d+))?")


class _Block(Struct):
    type: str = ""
    name: str = ""
    input: dict[str, Any] = {}


class _Message(Struct):
    content: list[_Block] | str = ""


class _Limit(Struct, rename="camel"):
    status: str = ""
    resets_at: float | None = None
    is_using_overage: bool = False


class _ModelUsage(Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    usd: float = msgspec.field(default=0, name="costUSD")


class _Event(Struct):
    type: str
    subtype: str = ""
    message: _Message | str = ""
    error: Any = None
    error_status: int | None = None
    rate_limit_info: _Limit | None = None
    is_error: bool = False
    api_error: Any = None
    api_error_status: int | None = None
    result: str | None = None
    errors: list[str] = []
    structured_output: Any = None
    model_usage_since_last_result: dict[str, _ModelUsage] = {}


class Transcript:
    def __init__(self, activity: Callable[[str], None]) -> None:
        self._activity = activity
        self._result: _Event | None = None
        self._limit: _Limit | None = None
        self._error: Any = None

    def see(self, line: bytes) -> bool:
        """True once the result is in."""
        with suppress(ValueError, RecursionError):
            self._see_event(msgspec.json.decode(line, type=_Event))
        return self._result is not None

    def reply(self, ended: Exit) -> Reply | None:
        result = self._result
        if not result:
            return None
        if result.structured_output is not None and not result.is_error:
            return reported(result.structured_output)
        said = one_line(result.result or "; ".join(result.errors), 400)
        status = result.api_error_status or 0
        notice = _LIMIT_NOTICE.match(said)
        if notice or result.api_error == "usage_limit_reached" or (self._limit and status == 429):
            resets_at = self._limit.resets_at if self._limit else float(notice[5]) if notice and notice[5] else None
            return Reply("usage-limit", detail=said, resets_at=resets_at)
        if result.subtype == "error_max_budget_usd":
            return Reply("budget", detail=f"{said}: this role's `max_usd` in andon.yaml")
        if not result.is_error or result.subtype == "error_max_structured_output_retries":
            return Reply("no-report", detail=f"the agent ended without a valid report: {said}")
        if self._error == "billing_error":
            return no_credit(said)
        if self._error == "authentication_failed" or status in (401, 403):
            return Reply("login", detail=f"{said}. Log in again, or use another key.")
        if self._error in ("rate_limit", "server_error", "overloaded") or status in (408, 429) or status >= 500:
            return Reply("retry-later", detail=said)
        return Reply("crashed", detail=said)

    def cost(self, metered: Usage) -> float | None:
        """The CLI's own count, if it is of the very tokens that the proxy saw in this call."""
        models = self._result.model_usage_since_last_result.values() if self._result else ()
        tokens = sum(used.input_tokens + used.cache_creation_input_tokens + used.output_tokens for used in models)
        usd = sum(used.usd for used in models)
        # For a model that it does not know, the CLI makes a price up.
        is_sound = tokens and tokens == metered.tokens and metered.usd is not None
        return usd if is_sound and 0 < usd < _DEAREST_CALL else None

    def _see_event(self, event: _Event) -> None:
        if event.type == "result":
            self._result = event
        elif limit := event.rate_limit_info:
            self._limit = limit if limit.status == "rejected" and not limit.is_using_overage else None
        elif event.subtype == "api_retry":
            self._activity(f"retrying after {event.error_status or 'a lost connection'}")
        elif event.type == "assistant" and isinstance(event.message, _Message):
            self._error = event.error
            for block in event.message.content:
                if isinstance(block, _Block) and block.type == "tool_use" and block.name != "StructuredOutput":
                    self._activity(describe_tool(block.name, block.input))
