"""OpenAI's two APIs, as the proxy sees them: its own, a ChatGPT plan's, or any server's that speaks them."""

import re
import time
from collections.abc import Iterator

import msgspec

from andon.agents.agent import Reply
from andon.agents.metering import Document, Tally, fields, parse_request
from andon.agents.prices import Counts
from andon.agents.provider import ModelApi, Wish, no_credit
from andon.core.values import dig
from andon.sandbox.job import Forward, Headers

_CLIENTS_TOOLS = ("function", "custom", "namespace", "tool_search", "local_shell", "apply_patch")
_UNSEEN_WORK = ("background", "conversation", "previous_response_id", "prompt", "plugins")
_SEARCHING_MODEL = re.compile(r"-search|-research|:online")


class _Tally(Tally):
    def see(self, document: Document) -> None:
        answer = document.get("response") or document
        self.model = str(answer.get("model") or self.model)
        if usage := answer.get("usage"):
            asked, given = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
            details = f"{asked}_tokens_details"
            names = (f"{asked}_tokens", f"{given}_tokens", f"{details}.cached_tokens", f"{details}.cache_write_tokens")
            inputs, output, reads, writes = (msgspec.convert(dig(usage, name) or 0, int) for name in names)
            self.counts = Counts(max(0, inputs - reads - writes), output, reads, writes)
            self.uncounted, self.is_whole = 0, True
        elif "type" in document:
            self.uncounted += len(document.get("delta") or "")
        else:
            said = (text for key, text in fields(document.get("choices")) if key.endswith(("content", "arguments")))
            self.uncounted += sum(len(text) for text in said if isinstance(text, str))


class OpenAi(ModelApi):
    name, default_url, address_variable = "OpenAI", "https://api.openai.com/v1", "OPENAI_BASE_URL"
    billed_paths = r"/responses(/compact)?|/chat/completions"
    tally = _Tally

    def wishes(self, body: bytes) -> Iterator[Wish]:
        request = parse_request(body)
        yield from ((f"`{key}`", None) for key in _UNSEEN_WORK if request.get(key))
        if "web_search_options" in request or _SEARCHING_MODEL.search(str(request.get("model"))):
            yield "a web search", "web_search"
        # Tools are also declared among the messages, and within namespaces.
        for key, value in fields(request, opaque=("parameters", "schema", "metadata")):
            if key == "tools" and isinstance(value, list):
                kinds = (str(dig(tool, "type")) for tool in value)
                for kind in (kind for kind in kinds if kind not in _CLIENTS_TOOLS):
                    yield f"the tool {kind}", "web_search" if kind.startswith("web_search") else None
            elif key == "file_id" and value:
                yield "a stored file", None
            elif key in ("url", "image_url", "file_url") and isinstance(value, str) and not value.startswith("data:"):
                yield "content from a URL", "web_search"

    def dead_end(self, error: Document, said: str) -> Reply | None:
        kind = f"{error.get('type')} {error.get('code')}"
        if "usage_limit" in kind:
            at, within = error.get("resets_at"), error.get("resets_in_seconds")
            at = time.time() + within if isinstance(within, int | float) and not at else at
            return Reply("usage-limit", detail=said, resets_at=at if isinstance(at, int | float) else None)
        return no_credit(said) if re.search("insufficient_quota|usage_not_included|billing_", kind) else None


class ChatGpt(OpenAi):
    name, default_url, address_variable = "ChatGPT", "https://chatgpt.com/backend-api/codex", ""
    billed_paths = r"(/codex)?/responses(/compact)?"

    def forward(self, target: str, headers: Headers) -> Forward:
        return super().forward(target.removeprefix("/codex"), headers)


class Compatible(OpenAi):
    """A server that andon.yaml names, spoken to in the older of the two APIs."""
