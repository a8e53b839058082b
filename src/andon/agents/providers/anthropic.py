"""Anthropic's API, as the proxy sees it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from andon.agents.agent import Reply
from andon.agents.parsing import Document, fields
from andon.agents.providers.api import ModelApi, Wish, no_credit
from andon.agents.providers.metering import Tally, figures
from andon.agents.providers.prices import Counts
from andon.core.values import dig
from andon.sandbox.job import Headers

_SPEND_LIMIT = re.compile(r"reached your (?:\w+ ){0,2}API usage limits(?:.* on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC)?")
_FIGURES = (
    *("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
    "cache_creation.ephemeral_1h_input_tokens",
)
_TOOLS = {"web_search": "WebSearch", "web_fetch": "WebFetch"}
_PLAIN_SOURCES = ("base64", "text", "content")


class _Tally(Tally):
    def __init__(self) -> None:
        super().__init__()
        self._usage: Document = {}

    def see(self, document: Document) -> None:
        message = document.get("message") or document
        self.model = str(message.get("model") or self.model)
        self.is_whole |= document.get("type") in ("message", "message_stop")
        if usage := message.get("usage"):
            usage = self._usage | {name: figure for name, figure in usage.items() if figure}
            # The totals leave out what it took to compact the conversation.
            parts = [usage, *(each for each in usage.get("iterations", ()) if each.get("type") == "compaction")]
            columns = zip(*(figures(part, *_FIGURES) for part in parts), strict=True)
            fresh, output, reads, writes, long = map(sum, columns)
            self._usage, self.counts = usage, Counts(fresh, output, reads, max(0, writes - long), long)
            self.rate = None if usage.get("speed") == "fast" else 1
            self.uncounted = 0
        elif document.get("type") == "content_block_delta":
            delta = document.get("delta", {})
            self.uncounted += sum(len(delta.get(key, "")) for key in ("text", "thinking", "partial_json"))


class Anthropic(ModelApi):
    name, default_url, address_variable = "Anthropic", "https://api.anthropic.com", "ANTHROPIC_BASE_URL"
    key_header = "x-api-key"
    billed_paths, free_paths = r"/v1/messages(\?[\w=&-]*)?", r"/v1/messages/count_tokens(\?[\w=&-]*)?"
    tally = _Tally

    def wishes(self, request: Document) -> Iterator[Wish]:
        yield from ((f"`{key}`", None) for key in ("mcp_servers", "container") if request.get(key))
        for key, value in fields(request, opaque=("input", "input_schema", "input_examples", "schema", "metadata")):
            # A tool can also be defined among the messages.
            if key in ("tools", "definition"):
                kinds = (dig(tool, "type") for tool in (value if isinstance(value, list) else [value]))
                for kind in (str(kind) for kind in kinds if kind not in (None, "custom")):
                    yield f"the tool {kind}", _TOOLS.get(kind.rpartition("_")[0])
            elif key == "source" and isinstance(value, dict) and (origin := value.get("type")) not in _PLAIN_SOURCES:
                yield f"content from a {origin} source", "WebFetch" if origin == "url" else None
            elif key == "file_id" and value:
                yield "a stored file", None

    def dead_end(self, error: Document, said: str) -> Reply | None:
        """A subscription's limit is left to Claude Code, which knows whether it may go on past it."""
        if limit := _SPEND_LIMIT.search(said):
            with suppress(ValueError):
                ends = datetime.fromisoformat(f"{limit[1]}T{limit[2]}Z").timestamp()
                return Reply("usage-limit", detail=said, resets_at=ends)
            return Reply("usage-limit", detail=said)
        return no_credit(said) if "credit balance is too low" in said else None

    def forward(self, target: str, headers: Headers) -> tuple[str, Headers]:
        """Adds Claude Code's own setting for gateways. It often holds a key, so it is for that address alone."""
        lines = (line.partition(":") for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
        custom = {name.strip().lower(): value.strip() for name, colon, value in lines if colon and not self._url}
        return super().forward(target, {**headers, **custom})
