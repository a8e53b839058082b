"""Anthropic's API, as the proxy sees it."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from andon.agents import anthropic_requests
from andon.agents.agent import Reply
from andon.agents.metering import Document, Tally
from andon.agents.prices import Counts
from andon.agents.provider import ModelApi, Wish, no_credit
from andon.sandbox.job import Forward, Headers

_SPEND_LIMIT = re.compile(r"your specified (?:\w+ )?API usage limits(?:.* on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC)?")


class _CacheWrites(msgspec.Struct):
    ephemeral_1h_input_tokens: int = 0


class _Usage(msgspec.Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation: _CacheWrites = msgspec.field(default_factory=_CacheWrites)


class _Tally(Tally):
    def __init__(self) -> None:
        super().__init__()
        self._figures: Document = {}

    def see(self, document: Document) -> None:
        message = document.get("message") or document
        self.model = str(message.get("model") or self.model)
        self.is_whole |= document.get("type") in ("message", "message_stop")
        if usage := message.get("usage"):
            self._figures |= {name: figure for name, figure in usage.items() if figure}
            used = msgspec.convert(self._figures, _Usage)
            long = used.cache_creation.ephemeral_1h_input_tokens
            short = used.cache_creation_input_tokens - long
            self.counts = Counts(used.input_tokens, used.output_tokens, used.cache_read_input_tokens, short, long)
            self.uncounted = 0
        elif document.get("type") == "content_block_delta":
            delta = document.get("delta", {})
            self.uncounted += sum(len(delta.get(key, "")) for key in ("text", "thinking", "partial_json"))


class Anthropic(ModelApi):
    name, default_url, address_variable = "Anthropic", "https://api.anthropic.com", "ANTHROPIC_BASE_URL"
    key_header = "x-api-key"
    billed_paths, free_paths = r"/v1/messages(\?[\w=&-]*)?", r"/v1/messages/count_tokens(\?[\w=&-]*)?"
    tally = _Tally

    def wishes(self, body: bytes) -> Iterator[Wish]:
        return anthropic_requests.wishes(body)

    def dead_end(self, error: Document, said: str) -> Reply | None:
        """A subscription's limit is left to Claude Code, which knows whether it may go on past it."""
        if limit := _SPEND_LIMIT.search(said):
            ends = limit[1] and datetime.fromisoformat(f"{limit[1]}T{limit[2]}").replace(tzinfo=UTC).timestamp()
            return Reply("usage-limit", detail=said, resets_at=ends or None)
        return no_credit(said) if "credit balance is too low" in said else None

    def forward(self, target: str, headers: Headers) -> Forward:
        """Adds Claude Code's own setting for gateways. It often holds a key, so it is for that address alone."""
        lines = (line.partition(":") for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
        custom = {name.strip().lower(): value.strip() for name, colon, value in lines if colon and not self._url}
        return super().forward(target, {**headers, **custom})
