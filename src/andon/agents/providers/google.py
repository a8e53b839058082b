"""Google's APIs for Gemini, as the proxy sees them: that for a key, and that for a Google login."""

import re
import time
from collections.abc import Iterator

import msgspec

from andon.agents.agent import Reply
from andon.agents.parsing import Document, fields
from andon.agents.providers.api import ModelApi, Wish, no_credit
from andon.agents.providers.metering import Tally, figures
from andon.agents.providers.prices import Counts

_TOOLS = {"googlesearch": "google_web_search", "urlcontext": "web_fetch"}
_OPAQUE = ("args", "response", "functionDeclarations", "responseJsonSchema", "responseSchema")
_FIGURES = ("prompt", "toolUsePrompt", "cachedContent", "candidates", "thoughts")
_DELAY = re.compile(r"(?:'retryDelay': '|Please retry in )(\d{1,9}(?:\.\d+)?)s")
_LONGEST_RETRY = 300
"""Gemini CLI too takes a longer wait for a limit."""


class _Tally(Tally):
    def see(self, document: Document) -> None:
        answer = document.get("response") or document
        self.model = str(answer.get("modelVersion") or self.model)
        said = list(fields(answer.get("candidates")))
        self.is_whole |= any(key == "finishReason" for key, _ in said)
        self.uncounted += sum(len(value) for _, value in said if isinstance(value, str))
        prompt, tools, reads, *outputs = figures(answer, *(f"usageMetadata.{name}TokenCount" for name in _FIGURES))
        if prompt:
            self.counts = Counts(max(0, prompt + tools - reads), sum(outputs), reads)
            self.uncounted *= not any(outputs)


class Google(ModelApi):
    name, default_url = "Google", "https://generativelanguage.googleapis.com"
    address_variable, key_header = "GOOGLE_GEMINI_BASE_URL", "x-goog-api-key"
    billed_paths = r"/v1beta/models/\w[\w.-]*:(generateContent|streamGenerateContent\?alt=sse)"
    free_paths = r"/v1beta/models/\w[\w.-]*:countTokens"
    tally = _Tally

    def wishes(self, request: Document) -> Iterator[Wish]:
        for key, value in fields(request, _OPAQUE):
            if key == "tools":
                # Google takes one value for a list of one.
                tools = msgspec.convert(value if isinstance(value, list) else [value or {}], list[Document])
                for kind in (kind for tool in tools for kind in tool if _plain(kind) != "functiondeclarations"):
                    yield f"the tool {kind}", _TOOLS.get(_plain(kind))
            elif _plain(key) == "fileuri":
                yield "content from a URL", "web_fetch"
            elif _plain(key) == "cachedcontent" and value:
                yield "stored content", None

    def dead_end(self, error: Document, said: str) -> Reply | None:
        signs = f"{said} {error.get('details')}"
        if "API_KEY_INVALID" in signs:
            return Reply("login", detail=self._login.refused())
        if "INSUFFICIENT_G1_CREDITS_BALANCE" in signs:
            return no_credit(said)
        delay = _DELAY.search(signs)
        wait = float(delay[1]) if delay else 0
        if wait > _LONGEST_RETRY:
            return Reply("usage-limit", detail=said, resets_at=time.time() + wait)
        # With a day's quota comes a delay of seconds, which says nothing of when it ends.
        is_limit = re.search(r"PerDay|Daily|QUOTA_EXHAUSTED|limit: 0\b(?!\.\d)|spending cap", signs)
        return Reply("usage-limit", detail=said) if is_limit else None


class CodeAssist(Google):
    default_url, address_variable, key_header = "https://cloudcode-pa.googleapis.com", "", "authorization"
    billed_paths = r"/v1internal:(generateContent|streamGenerateContent\?alt=sse)"
    free_paths = r"/v1internal:(countTokens|loadCodeAssist|listExperiments|retrieveUserQuota|fetchAdminControls)"


def _plain(name: str) -> str:
    """Google reads a field under two spellings."""
    return name.replace("_", "").lower()
