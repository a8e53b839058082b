"""Reads andon.yaml from the user's checkout."""

import os
from pathlib import Path

from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.settings import TIERS, AgentSettings, Settings
from andon.project.documents import Document, did_you_mean
from andon.project.files import as_saved, leaves_the_project

NAME = "andon.yaml"


def read_settings(root: Path, config: str | None = None) -> tuple[Settings, Document | None]:
    """`config` is another file to use in its place."""
    if not (path := Path(config) if config else as_saved(root / NAME)):
        return Settings(), None
    if not config and path.name != NAME:
        # Only this name is out of an agent's reach.
        raise UsageError(f"{path.name} would be ignored: andon reads {NAME}.", f"mv {path.name} {NAME}")
    document = Document.read(path, config or NAME)
    settings = document.parse(Settings)
    _check(settings, document)
    return replace(settings, agents={role: _expanded(agent) for role, agent in settings.agents.items()}), document


def _expanded(agent: AgentSettings) -> AgentSettings:
    """No shell reads a `command`, so nothing later would know `~/`. Tiers are known in lower case."""
    command = agent.command and tuple(os.path.expanduser(word) if word[:2] == "~/" else word for word in agent.command)
    models = agent.models and {tier.lower(): model for tier, model in agent.models.items()}
    return replace(agent, command=command, models=models, fallback=agent.fallback and _expanded(agent.fallback))


def _check(settings: Settings, document: Document) -> None:
    if settings.by_request and settings.push:
        raise document.fault(("push",), "with `land: pull-request`, the base is never pushed.", "Keep one of them.")
    if settings.tracker and settings.plan:
        raise document.fault(("plan",), "the `tracker` takes its place, so it would not be read.", "Keep one of them.")
    if settings.tracker and "," in settings.tracker.label:
        raise document.fault(("tracker", "label"), "a forge would take this for several.", "Name one, with no comma.")
    for role, agent in settings.agents.items():
        _check_agent(agent, ("agents", role), document)
    for name, check in settings.all_checks.items():
        for key, value in (("cwd", check.cwd), ("junit", check.junit or "")):
            if leaves_the_project(value):
                raise document.fault(("checks", name, key), "leaves the repository.", "Give a path within it.")


def _check_agent(agent: AgentSettings, place: tuple[str, ...], document: Document) -> None:
    if agent.cli and agent.command is not None:
        raise document.fault(place, "has both `cli` and `command`.", "Keep one.")
    if agent.command == () or (agent.command and len(agent.command[0].split()) != 1 and "/" not in agent.command[0]):
        raise document.fault((*place, "command"), "is not split into words.", "Write a list: [program, argument].")
    for tier in agent.models or {}:
        if tier.lower() not in TIERS:
            raise document.fault((*place, "models", tier), "unknown tier.", did_you_mean(tier, TIERS))
    if agent.fallback == AgentSettings():
        raise document.fault((*place, "fallback"), "names no agent.", "Write: fallback: {cli: codex}")
    if agent.fallback:
        _check_agent(agent.fallback, (*place, "fallback"), document)
