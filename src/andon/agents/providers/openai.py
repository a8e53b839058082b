"""OpenAI's two APIs, as the proxy sees them: its own, a ChatGPT plan's, or any server's that speaks them."""

import re
import time
from collections.abc import Iterator

from andon.agents.agent import Reply
from andon.agents.parsing import Document, fields
from andon.agents.providers.api import ModelApi, Wish, no_credit
from andon.agents.providers.metering import Tally, figures
from andon.agents.providers.prices import Counts
from andon.core.values import dig
from andon.sandbox.job import Headers

_CLIENTS_TOOLS = ("function", "custom", "namespace", "tool_search", "local_shell", "apply_patch")
_UNSEEN_WORK = ("background", "conversation", "previous_response_id", "prompt", "plugins")
_SEARCHING_MODEL = re.compile(r"-search|-research|:online")
_NO_CREDIT = re.compile(r"insufficient_quota|credit_balance|usage_not_included|billing_")
_RATES = {"flex": 0.5, "priority": 2, "fast": 2, "ultrafast": None}


class _Tally(Tally):
    def see(self, document: Document) -> None:
        answer = document.get("response") or document
        self.model = str(answer.get("model") or self.model)
        if usage := answer.get("usage"):
            asked, given = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
            details = f"{asked}_tokens_details"
            names = (f"{asked}_tokens", f"{given}_tokens", f"{details}.cached_tokens", f"{details}.cache_write_tokens")
            inputs, output, reads, writes = figures(usage, *names)
            self.counts = Counts(max(0, inputs - reads - writes), output, reads, writes)
            self.rate = _RATES.get(str(answer.get("service_tier")), 1)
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

    def wishes(self, request: Document) -> Iterator[Wish]:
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
        if "usage_limit" in kind or "spend_limit" in kind:
            at, within = error.get("resets_at"), error.get("resets_in_seconds")
            at = time.time() + within if isinstance(within, int | float) and not at else at
            return Reply("usage-limit", detail=said, resets_at=at if isinstance(at, int | float) else None)
        return no_credit(said) if _NO_CREDIT.search(kind) else None


class ChatGpt(OpenAi):
    name, default_url, address_variable = "ChatGPT", "https://chatgpt.com/backend-api/codex", ""
    billed_paths = r"(/codex)?/responses(/compact)?"

    def forward(self, target: str, headers: Headers) -> tuple[str, Headers]:
        return super().forward(target.removeprefix("/codex"), headers)
