"""What the proxy does for every model provider: it guards each request, adds the login and reads each answer."""

import asyncio
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import ClassVar, Protocol

import msgspec

from andon.agents.agent import Reply, Watcher
from andon.agents.parsing import Document, is_portable, parse_strictly
from andon.agents.providers.metering import DocumentMeter, Tally
from andon.core.text import one_line
from andon.core.units import Budget, Usage
from andon.sandbox.job import UNREACHED, Answer, Forward, Headers, Meter

MOST_FAILURES_IN_A_ROW = 12
STAND_IN = "added-by-andon-outside-the-sandbox"
_CREDENTIALS = ("authorization", "x-api-key", "x-goog-api-key", "chatgpt-account-id")
_LASTING = re.compile(r"invalid_|context_length|_policy")
"""An error within a stream has no status to tell that another try would fare no better."""

Wish = tuple[str, str | None]
"""Work for the provider's own servers, which is a way around the sandbox's network, and the tool that allows it."""


class LoginLapsed(Exception):
    """A pause rather than a mistake: the login was there, and can be renewed."""


class Login(Protocol):
    def describe(self) -> str: ...

    def headers(self) -> dict[str, str]:
        """Read anew each time. May raise LoginLapsed."""

    def refused(self) -> str:
        """What to tell the user when the provider does not accept it."""


class ModelApi(ABC):
    """One call's way to a provider."""

    name: ClassVar[str]
    default_url: ClassVar[str]
    address_variable: ClassVar[str] = ""
    """The user's own, for another address."""
    key_header: ClassVar[str] = "authorization"
    billed_paths: ClassVar[str]
    free_paths: ClassVar[str] = "(?!)"
    tally: ClassVar[type[Tally]]

    def __init__(self, login: Login, watcher: Watcher, tools: Collection[str] = (), url: str | None = None) -> None:
        self.url_variable = "ANDON_PROVIDER_URL"
        self.cap, self.patience = Budget(), float(MOST_FAILURES_IN_A_ROW)
        self.restated: dict[int, int] = {}
        self.refusal: Reply | None = None
        """Why the call may ask nothing more, which the program's own account of its end cannot tell."""
        self.on_refusal: Callable[[], None] = lambda: None
        self.trouble: Reply | None = None
        """What went wrong with the last request, for a program that then gives up."""
        self.metered = Usage()
        self._login, self._watcher, self._tools, self._url = login, watcher, tools, url
        self._failures = 0

    @abstractmethod
    def wishes(self, request: Document) -> Iterator[Wish]:
        """Kinds that are not known are allowed by no tool. Raises ValueError for a request that cannot be read."""

    @abstractmethod
    def dead_end(self, error: Document, said: str) -> Reply | None:
        """For an error that no retry will mend soon: a usage limit, no credit, a key that is none."""

    async def route(self, method: str, target: str, headers: Headers, body: bytes) -> Forward | Answer:
        is_billed = bool(re.fullmatch(self.billed_paths, target))
        if method != "POST" or not (is_billed or re.fullmatch(self.free_paths, target)):
            return _error(404, "not_found_error", "andon's proxy does not serve this")
        if reason := self._objection(body):
            return _error(400, "invalid_request_error", f"andon: {one_line(reason, 400)}")
        self._refuse(self._overspent())
        if not self.refusal:
            try:
                # The Keychain is asked through a program.
                signed = await asyncio.to_thread(self._login.headers)
            except LoginLapsed as lapse:
                self._refuse(Reply("login", detail=str(lapse)))
            else:
                own = {name: value for name, value in headers.items() if name not in _CREDENTIALS}
                self.trouble = self._silence
                meter = self.meter(target, body if is_billed else b"")
                return Forward(*self.forward(target, own | signed), meter, self.restated)
        # The one status that clients do not retry.
        return _error(400, "invalid_request_error", f"andon: {self.refusal and self.refusal.detail}")

    def forward(self, target: str, headers: Headers) -> tuple[str, Headers]:
        url = self._url or os.environ.get(self.address_variable) or self.default_url
        return url.rstrip("/") + target, headers

    def meter(self, target: str, body: bytes) -> Meter:
        """An answer that names no usage or model, or that the call does not live to see, is charged by its request."""
        tally, errors = self.tally(), list[Document]()

        def see(document: Document) -> None:
            # A gateway in between may send shapes of its own.
            with suppress(msgspec.ValidationError, AttributeError, TypeError, RecursionError):
                inner = document.get("response") or document
                if error := inner.get("error") or (document.get("type") == "error" and document):
                    error = error if isinstance(error, dict) else {"message": error}
                    errors[:] = [error if is_portable(error) else {}]
                tally.see(document)

        def done(status: int | None) -> None:
            has_failed = bool(errors) or (status is not None and not 200 <= status < 300)
            usage = tally.usage(target, b"" if has_failed else body)
            if usage.tokens or usage.cache_reads:
                self.metered += usage
                self._watcher.spent(usage)
            self._failures = (self._failures + 1) * has_failed
            if has_failed:
                self._judge(status or UNREACHED, errors[0] if errors else {})
            elif tally.is_whole:
                self.trouble = None

        return DocumentMeter(see, done)

    @property
    def _place(self) -> str:
        return self._url if self._url and self._url != self.default_url else self.name

    @property
    def _silence(self) -> Reply:
        return Reply("retry-later", detail=f"{self._place} cannot be reached, or hung up")

    def _refuse(self, refusal: Reply | None) -> None:
        if refusal and not self.refusal:
            self.refusal = refusal
            self.on_refusal()

    def _objection(self, body: bytes) -> str | None:
        try:
            wishes = list(self.wishes(parse_strictly(body)))
        except (ValueError, RecursionError) as error:
            return f"the request cannot be read: {error}"
        for wish, tool in wishes:
            if tool is None:
                return f"no role may ask the provider for {wish}"
            if tool not in self._tools:
                return f"this role may not ask the provider for {wish}; add {tool} to its `tools` in andon.yaml"
        return None

    def _overspent(self) -> Reply | None:
        if not self._watcher.may_spend():
            return Reply("budget", detail="the budget is spent")
        if self.cap.is_reached(self.metered):
            how = "cannot be kept, since the model has no known price" if self.metered.unknowns else "is spent"
            return Reply("budget", detail=f"this role's `max_usd` in andon.yaml {how}")
        return None

    def _judge(self, status: int, error: Document) -> None:
        message = one_line(str(error.get("message") or "no reason given"), 400).rstrip(".")
        said = f"{self._place} answered {status if status >= 300 else 'with an error'}: {message}"
        if status == UNREACHED:
            self.trouble = self._silence
        elif status == 403:
            self.trouble = Reply("login", detail=f"{said}. Log in again, or use another key.")
        else:
            is_lasting = _LASTING.search(f"{error.get('type')} {error.get('code')}")
            is_passing = not is_lasting if status < 300 else status in (408, 409, 429) or status >= 499
            self.trouble = Reply("retry-later" if is_passing else "crashed", detail=said)
        by_status = {401: Reply("login", detail=self._login.refused()), 402: no_credit(said)}.get(status)
        gives_up = self.trouble if self._failures >= self.patience else None
        self._refuse(self.dead_end(error, said) or by_status or gives_up)


def no_credit(said: str) -> Reply:
    return Reply("login", detail=f"{said}. Add credit to the account, or use another login.")


def _error(status: int, kind: str, message: str) -> Answer:
    """In a shape that every provider's clients can read."""
    body = msgspec.json.encode({"type": "error", "error": {"type": kind, "message": message}})
    return Answer(status, body, {"content-type": "application/json", "x-should-retry": "false"})
