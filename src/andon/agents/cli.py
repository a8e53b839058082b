"""What running any agent CLI takes. An adapter adds how to launch its own, and how to read it."""

import asyncio
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Protocol

from msgspec.structs import replace

from andon.agents import CLIS, calls
from andon.agents.agent import Call, Launch, Launcher, Reply, Watcher
from andon.agents.logins import Credential
from andon.agents.providers.api import LoginLapsed, ModelApi
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings, tier_or_name
from andon.core.units import Usage
from andon.sandbox.job import Exit

LAST_WORDS = 2.0
"""Seconds that a CLI has to end by itself, once the proxy refuses it."""
_LATEST_RESET = 2**33


class Transcript(Protocol):
    """Reads what a CLI prints."""

    def see(self, line: bytes) -> bool:
        """True once the result is in."""

    def reply(self, ended: Exit) -> Reply | None:
        """The end by its own account. A failure that it cannot name is `crashed`."""

    def cost(self, metered: Usage) -> float | None: ...


class Cli(ABC):
    program: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, settings: AgentSettings) -> None:
        self.settings = settings

    @abstractmethod
    def tiers(self) -> Mapping[str, str]: ...

    @abstractmethod
    def login(self, model: str) -> Credential:
        """Raises UsageError if there is none."""

    @abstractmethod
    def provider(self, login: Credential, watcher: Watcher) -> ModelApi: ...

    @abstractmethod
    def command_line(self, call: Call) -> tuple[str, ...]: ...

    @abstractmethod
    def set_up(self, call: Call, login: Credential) -> dict[str, str]:
        """Hands over its files, and gives its variables."""

    @abstractmethod
    def transcript(self, call: Call, activity: Callable[[str], None]) -> Transcript: ...

    def probe(self) -> str:
        version, login = self.version(), self.login(self.model_name(tier_or_name(self.settings.model or "mid")))
        return f"{self.title} {version}, {login.describe()}" + f", at {self.settings.url}" * bool(self.settings.url)

    def model_name(self, model: str) -> str:
        return (self.settings.models or {}).get(model) or self.tiers().get(model, model)

    async def call(self, call: Call, launch: Launcher, watcher: Watcher) -> Reply:
        try:
            login = await asyncio.to_thread(self.login, self.model_name(call.model))
            await asyncio.to_thread(login.headers)
        except UsageError as error:
            return Reply("login", detail=f"{error.cause}. {error.remedy}")
        except LoginLapsed as lapse:
            return Reply("login", detail=str(lapse))
        if not call.continues:
            calls.clear(call.folder, self.program)
        provider, transcript = self.provider(login, watcher), self.transcript(call, watcher.activity)
        programs, variables = _full_paths(self.program), self.set_up(call, login)
        argv = self.wrapped((*programs, *self.command_line(call)[1:]))
        ended = Exit(1, "finished")
        with suppress(TimeoutError):
            # A CLI that is refused may wait in silence, for as long as the provider has told it to.
            async with asyncio.timeout(None) as patience:
                provider.on_refusal = lambda: _end_soon(patience)
                ended = await launch(Launch(argv, variables, tuple(map(Path, programs)), provider, transcript.see))
        reply = transcript.reply(ended)
        if reply and reply.ending == "crashed":
            reply = calls.stalled(ended) or provider.trouble or reply
        if not reply or reply.ending != "reported":
            reply = provider.refusal or reply or calls.stalled(ended) or calls.crashed(ended)
        resets_at = reply.resets_at if 0 < (reply.resets_at or 0) < _LATEST_RESET else None
        return replace(reply, usd=transcript.cost(provider.metered), resets_at=resets_at)

    def wrapped(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        return argv

    def version(self) -> str:
        install = f"`{CLIS[self.program].install}`."
        if not shutil.which(self.program):
            raise UsageError(f"{self.title} is not on PATH", f"Install it: {install}")
        try:
            argv = [self.program, "--version"]
            shown = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=60)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise UsageError(f"{self.title} does not start: {error}", f"Install it anew: {install}") from error
        if shown.returncode or not (version := re.search(r"\d+\.\d+\.\d+", shown.stdout)):
            remedy = f"Check that your Node.js is new enough for it, or install it anew: {install}"
            raise UsageError(f"`{self.program} --version` names no version", remedy, output=shown.stdout + shown.stderr)
        return version[0]


def options(named: Mapping[str, object]) -> list[str]:
    """Those that have a value, as words."""
    return [word for name, value in named.items() if value is not None for word in (name, str(value))]


def chosen_effort(call: Call) -> str | None:
    return None if call.effort in ("", "default") else call.effort


def _end_soon(patience: asyncio.Timeout) -> None:
    if not patience.expired():
        patience.reschedule(asyncio.get_running_loop().time() + LAST_WORDS)


def _full_paths(program: str) -> tuple[str, ...]:
    """With the user's Node.js for a script. In the sandbox, the project's own programs come first on PATH."""
    if not (found := shutil.which(program)):
        return (program,)
    with open(found, "rb") as file:
        node = shutil.which("node") if file.readline(64).strip() == b"#!/usr/bin/env node" else None
    return tuple(map(os.path.abspath, filter(None, (node, found))))
