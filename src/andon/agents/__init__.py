"""One adapter per agent program."""

import importlib
import shutil
from collections.abc import Callable, Mapping
from typing import NamedTuple

from andon.agents.agent import Agent
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings


class Known(NamedTuple):
    module: str
    adapter: str
    install: str


CLIS = {
    "claude": Known("andon.agents.claude", "ClaudeCode", "npm install -g @anthropic-ai/claude-code"),
    "codex": Known("andon.agents.codex", "Codex", "npm install -g @openai/codex"),
    "gemini": Known("andon.agents.gemini", "GeminiCli", "npm install -g @google/gemini-cli"),
    "opencode": Known("andon.agents.opencode", "Opencode", "npm install -g opencode-ai"),
    "pi": Known("andon.agents.pi", "Pi", "npm install -g @earendil-works/pi-coding-agent"),
}
"""By the program's name, in order of preference."""
SCRIPTED = "(scripted)"
"""Stands for the program in a rehearsal, whose `profile` is the script."""

_ANY_PROGRAM = "name any program in andon.yaml: `agents: {default: {command: [program, argument]}}`"


def open_agent(settings: AgentSettings, plugins: Mapping[str, Callable[[AgentSettings], Agent]] = {}) -> Agent:
    """`plugins` is looked at only for a name that andon does not know."""
    if settings.command and settings.cli:
        raise UsageError("an agent has both `cli` and `command`", "Keep one of them in andon.yaml.")
    if settings.command:
        from andon.agents.command import CommandAgent

        return CommandAgent(settings)
    name = settings.cli or detect_agent().cli or ""
    if name == SCRIPTED:
        from andon.agents.rehearsal import ScriptedAgent

        return ScriptedAgent(settings)
    if name not in CLIS and name in plugins:
        return plugins[name](settings)
    if name not in CLIS:
        from difflib import get_close_matches

        guess = "".join(
            f"Did you mean '{near}'? " for near in get_close_matches(name.lower(), [*CLIS, *plugins], 1, 0.5)
        )
        raise UsageError(f"'{name}' is not an agent CLI that andon knows", f"{guess}Use {_known()}, or {_ANY_PROGRAM}.")
    agent: Agent = getattr(importlib.import_module(CLIS[name].module), CLIS[name].adapter)(settings)
    return agent


def detect_agent() -> AgentSettings:
    for name in CLIS:
        if shutil.which(name):
            return AgentSettings(cli=name)
    install = next(iter(CLIS.values())).install
    raise UsageError(
        f"no coding agent is on PATH (looked for {_known()})", f"Install one (`{install}`), or {_ANY_PROGRAM}."
    )


def _known() -> str:
    return ", ".join(CLIS)
