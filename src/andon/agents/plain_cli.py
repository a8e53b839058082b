"""For a CLI that checks no report and names no failure: the last message holds the one, the proxy tells the other."""

import io
import json
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

import msgspec

from andon.agents.agent import Call, Reply, Watcher
from andon.agents.calls import LARGEST_REPORT, describe_tool, read_report
from andon.agents.cli import Cli
from andon.agents.logins import Credential
from andon.agents.parsing import Document
from andon.agents.providers.api import ModelApi
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings
from andon.core.text import one_line
from andon.core.units import Budget, Usage
from andon.sandbox.job import Exit
from andon.system.files import write_atomically

CUT_OFF = "(cut off at the model's limit of output)"
"""In place of such a message, which may happen to end with a report that it quotes."""
_OPENS, _CLOSES = "<report>", "</report>"
_GAP = "\0"
"""Stands for what could not be read. No report holds it, or comes before it."""
_HOW_TO_REPORT = (
    f"Code reads your last message. End it with your report: one JSON object between {_OPENS} and {_CLOSES}, "
    "with nothing after it. Its schema:"
)


class PlainCli(Cli):
    usual_tools: ClassVar[Sequence[str]] = ()
    writing_tools: ClassVar[Sequence[str]] = ()

    def __init__(self, settings: AgentSettings) -> None:
        if settings.permission_mode:
            remedy = "Remove it from andon.yaml: only Claude Code has one, and the sandbox holds every agent."
            raise UsageError(f"{self.title} has no `permission_mode`", remedy)
        super().__init__(settings)

    @abstractmethod
    def read(self, event: Document, talk: "Talk") -> None:
        """One line of its output. An event of an unexpected shape may raise, and then spoils the message."""

    def provider(self, login: Credential, watcher: Watcher) -> ModelApi:
        # An address in a variable goes with a key in a variable, never with one that the CLI has stored.
        url = self.settings.url or (login.api.default_url if login.file else None)
        provider = login.api(login, watcher, self.settings.tools or (), url)
        provider.cap = Budget(usd=self.settings.max_usd)
        return provider

    def transcript(self, call: Call, activity: Callable[[str], None]) -> "Talk":
        # These CLIs tie a conversation to the workspace's path, which stays the same only where paths are moved.
        return Talk(self.read, activity, _note(call.folder) if call.folder_inside != call.folder else None)

    def can_continue(self, folder: Path) -> bool:
        return _note(folder).exists()

    def session(self, call: Call) -> str | None:
        return _note(call.folder).read_text() if call.continues else None

    def tools(self, call: Call) -> list[str]:
        chosen = self.usual_tools if self.settings.tools is None else self.settings.tools
        return [tool for tool in chosen if call.writes or tool not in self.writing_tools]

    def instructions(self, call: Call) -> str:
        return f"{call.instructions}\n\n{_HOW_TO_REPORT}\n{msgspec.json.encode(call.schema).decode()}\n".lstrip()


class Talk:
    """What a CLI has told of its call so far."""

    def __init__(self, read: Callable[[Document, "Talk"], None], tell: Callable[[str], None], note: Path | None):
        self.session = ""
        self.is_over = False
        self.has_last_event = True
        """If the CLI prints none, its exit tells that it is over."""
        self._message, self._error = io.StringIO(), ""
        self._read, self._tell, self._note = read, tell, note

    def says(self, text: str, *, goes_on: bool = False) -> None:
        if not goes_on:
            self._message = io.StringIO()
        self._add(text)
        self._error = ""
        # Only now is there a conversation that holds the brief.
        if self._note and isinstance(self.session, str) and re.fullmatch(r"\w[\w-]{0,99}", self.session):
            write_atomically(self._note, self.session.encode())
            self._note = None

    def uses(self, tool: str, arguments: Document) -> None:
        self.says("")
        self._tell(describe_tool(tool, arguments))

    def fails(self, why: object) -> None:
        """The last reason that was given stands."""
        self._error = one_line(str(why or ""), 400) or self._error or "the agent failed, and does not say why"

    def see(self, line: bytes) -> bool:
        if line.startswith(b"{") and not self.is_over:
            try:
                # A CLI that shortens a tool's output may leave half of a surrogate pair, which msgspec would refuse.
                self._read(json.loads(line.decode(errors="replace")), self)
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                self._add(_GAP)
        return self.is_over

    def reply(self, ended: Exit) -> Reply | None:
        if self._error:
            return Reply("crashed", detail=self._error)
        is_whole = self.is_over if self.has_last_event else ended == Exit(0)
        return report_in(self._message.getvalue()) if is_whole else None

    def _add(self, text: str) -> None:
        if (room := LARGEST_REPORT - self._message.tell()) >= 0:
            self._message.write(text if len(text) <= room else text[:room] + _GAP)

    def cost(self, metered: Usage) -> None:
        """The proxy's count stands."""


def report_in(message: str) -> Reply:
    """The message must be JSON alone or end with its one report: what it only quotes must never count."""
    text = _unfenced(message)
    if text.endswith(_CLOSES):
        text = _unfenced(text.removesuffix(_CLOSES).partition(_OPENS)[2])
    if text.startswith("{"):
        return read_report(text.encode(errors="replace"))
    fault = f"the last message does not end with one JSON object between {_OPENS} and {_CLOSES}"
    return Reply("no-report", detail=f"{fault}: {one_line(message, 400)}")


def _unfenced(text: str) -> str:
    return text.strip().removeprefix("```json").strip("`").strip()


def _note(folder: Path) -> Path:
    """Holds the conversation's id, beside the agent's folder and so out of its reach."""
    return folder.with_name("conversation")
