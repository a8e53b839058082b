"""A scripted stand-in for Anthropic's, OpenAI's and Google's APIs, so that tests drive real agent CLIs offline.

    with MockModel([{"match": "task-1", "steps": [
        {"status": 529, "times": 2},
        {"text": "Looking.", "tools": [{"name": "Bash", "input": {"command": "ls"}}]},
        {"text": "Done.", "usage": {"input": 900, "output": 40}},
    ]}]) as model:
        ...  # point the CLI at model.url, then read model.requests

A request goes to the script whose `match` comes latest in the user's own messages; "" is the fallback. It plays one
step, and the last step repeats for ever. A request that offers no tools gets the text "ok" and plays no step, unless
its script has `"toolless": True`.

A step's keys, all optional:
    text, tools    the reply; a tool whose input is text is a free-form call, as Codex makes them
    usage          input, output, cache_read, cache_write; by default 100, 20, 0, 0
    delay          seconds to wait before answering
    times          how often the step is played
    status, error  an HTTP error instead, and fields for its error object
    headers        more response headers
    cut            hang up after this many events of the stream

`requests` has a record for each: n, path, bytes, model, tools (names), script, step, status, headers, body.
"""

from __future__ import annotations

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from support import dialects

Json = dict[str, Any]

ENDPOINTS = ("/v1/messages", "/responses", "/chat/completions", "enerateContent", ":loadCodeAssist")
DEFAULT_USAGE = {"input": 100, "output": 20, "cache_read": 0, "cache_write": 0}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Step:
    text: str = ""
    tools: list[Json] = field(default_factory=list)
    usage: dict[str, int] = field(default_factory=dict)
    delay: float = 0.0
    times: int = 1
    status: int = 200
    error: Json = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    cut: int | None = None

    def tokens(self, kind: str) -> int:
        return self.usage.get(kind, DEFAULT_USAGE[kind])


class Script:
    def __init__(self, match: str, steps: list[Json], toolless: bool = False) -> None:
        self.match, self.toolless, self.played = match, toolless, 0
        self.steps = [step for step in (Step(**s) for s in steps) for _ in range(step.times)]
        if not self.steps:
            raise ValueError(f"script {match!r} has no steps")

    def rank(self, prompt: str) -> tuple[int, int]:
        """The latest match wins, then the longest ("task-10" beats "task-1"); "" comes last."""
        return (prompt.rfind(self.match) if self.match else -1, len(self.match))

    def advance(self) -> tuple[int, Step]:
        index = min(self.played, len(self.steps) - 1)
        self.played += 1
        return index, self.steps[index]


def model_of(path: str, body: Json) -> str:
    return body.get("model") or path.rpartition("/")[2].partition(":")[0]


def render(step: Step, body: Json, uid: str, path: str = "/v1/messages") -> tuple[str, list[bytes]]:
    """The content type and the pieces of the answer."""
    if step.status != 200:
        error = {"type": ERROR_TYPES.get(step.status, "api_error"), "message": f"mock error {step.status}"}
        return "application/json", [json.dumps({"type": "error", "error": error | step.error}).encode()]
    answer = dialects.answer(step, path, body, model_of(path, body), uid)
    if isinstance(answer, list):
        return "text/event-stream", list(map(dialects.as_event, answer))
    return "application/json", [json.dumps(answer).encode()]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: MockModel

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        step, body, number = self.server.play(path, {k.lower(): v for k, v in self.headers.items()}, raw)
        time.sleep(step.delay)
        content_type, pieces = render(step, body, f"mock{number:04}", path)
        headers = {"content-type": content_type, "content-length": str(sum(map(len, pieces)))}
        self.send_response(step.status)
        for name, value in (headers | step.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(b"".join(pieces[: step.cut]))
        self.close_connection |= step.cut is not None

    do_GET = do_HEAD = do_POST

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # Tests kill agents in mid-request.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay off stderr; MockModel keeps the log."""


class MockModel(ThreadingHTTPServer):
    """The server. As a context manager it serves from a background thread."""

    request_queue_size = 128

    def __init__(self, scripts: list[Json], port: int = 0):
        self.scripts = [Script(**script) for script in scripts]
        self.requests: list[Json] = []
        self._lock = threading.Lock()
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> MockModel:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.shutdown()
        self.server_close()

    def play(self, path: str, headers: dict[str, str], raw: bytes) -> tuple[Step, Json, int]:
        """Choose and record the answer to one request: its step, parsed body and number."""
        try:
            body = json.loads(raw)
            asked = body.get("request", body)
            prompt, tools = dialects.user_text(asked), dialects.tool_names(asked)
        except (ValueError, AttributeError, TypeError):
            body, prompt, tools = {}, "", []
        matching = (s for s in self.scripts if s.match in prompt)
        script = max(matching, key=lambda s: s.rank(prompt), default=None)
        with self._lock:
            index = None
            if not path.endswith(ENDPOINTS):
                step = Step(status=404)
            elif not body:
                step = Step(status=400, error={"message": "mock: not a model request"})
            elif not tools and not (script and script.toolless):
                step = Step(text="ok")
            elif script is None:
                step = Step(status=400, error={"message": "mock: no script matches the prompt"})
            else:
                index, step = script.advance()
            number = len(self.requests) + 1
            record = {"n": number, "path": path, "bytes": len(raw), "headers": headers, "body": body}
            record |= {"model": model_of(path, body), "tools": tools, "status": step.status}
            record |= {"script": script.match if script else None, "step": index}
            self.requests.append(record)
        return step, body, number


def standing_part(request):
    """The system prompt and the tools, which a provider's cache holds only while they stay the same."""
    return json.dumps([request["body"].get(key) for key in ("system", "systemInstruction", "instructions", "tools")])
