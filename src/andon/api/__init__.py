"""The Python API, over which every front is thin. docs/python.md describes it.

A name is imported when it is first used, so that a command pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from andon.agents.agent import Agent, Call, Launch, Launcher, Reply, Watcher
    from andon.api.driving import Outcome
    from andon.api.flows.running import hand_in
    from andon.api.reading import Reading, read
    from andon.api.resuming import ResumeOptions, resume
    from andon.api.session import Session
    from andon.api.signing import answer, approve, merge, reject, revise
    from andon.api.starting import WaveOptions, run, wave
    from andon.api.status import pending
    from andon.core.errors import AndonError, Refusal, UsageError
    from andon.core.settings import AgentSettings
    from andon.core.standing import Standing
    from andon.core.units import Budget, Usage
    from andon.core.wave import Overrides
    from andon.engine.observer import Observer
    from andon.steps.action import ActionFailed, Context

__all__ = [
    "ActionFailed", "Agent", "AgentSettings", "AndonError", "Budget", "Call", "Context", "Launch", "Launcher",
    "Observer", "Outcome", "Overrides", "Reading", "Refusal", "Reply", "ResumeOptions", "Session", "Standing",
    "Usage", "UsageError", "Watcher", "WaveOptions", "answer", "approve", "hand_in", "merge", "pending",
    "read", "reject", "resume", "revise", "run", "wave",
]  # fmt: skip
_HOMES = {
    "agents.agent": "Agent Call Launch Launcher Reply Watcher",
    "api.driving": "Outcome",
    "api.flows.running": "hand_in",
    "api.reading": "Reading read",
    "api.resuming": "ResumeOptions resume",
    "api.session": "Session",
    "api.signing": "answer approve merge reject revise",
    "api.starting": "WaveOptions run wave",
    "api.status": "pending",
    "core.errors": "AndonError Refusal UsageError",
    "core.settings": "AgentSettings",
    "core.standing": "Standing",
    "core.units": "Budget Usage",
    "core.wave": "Overrides",
    "engine.observer": "Observer",
    "steps.action": "ActionFailed Context",
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"andon.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
