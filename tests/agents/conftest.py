import asyncio
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.model_server import MockModel
from support.tools import need

from andon.agents import open_agent
from andon.agents.agent import Call
from andon.core.settings import AgentSettings, SandboxSettings
from andon.sandbox import open_sandbox
from andon.sandbox.job import Job, Mount, Network

SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {"status": {"enum": ["done", "blocked"]}},
    "required": ["status"],
}


class Desk:
    """Calls agents as a step does, and is their watcher."""

    def __init__(self, root):
        self.root, self.log = root, root / "log"
        self.home, self.files, self.folder = root / "home", root / "workspace", root / "state/call"
        for folder in (self.home, self.files, self.folder):
            folder.mkdir(parents=True)
        self.backend, self.timeout, self.budget = SandboxSettings(), 120, float("inf")
        self.settings, self.activities, self.charges = AgentSettings(cli="claude"), [], []

    def activity(self, text):
        self.activities.append(text)

    def spent(self, usage):
        self.charges.append(usage)

    def may_spend(self):
        return sum(usage.tokens for usage in self.charges) < self.budget

    def call(self, settings=None, brief="Do it.", **fields):
        sandbox = open_sandbox(self.backend, self.root / "state")
        mount = Mount(self.folder, Path("/run/andon/call"), "write")
        (self.root / "brief").write_text(brief)

        async def launch(part):
            workspace = Mount(self.files, self.home / "project", "write")
            options = {"env": part.env, "tools": part.tools, "on_line": part.on_line, "stdin": self.root / "brief"}
            network = Network(provider=part.provider)
            return await sandbox.run(
                Job(part.argv, workspace, self.log, self.timeout, mounts=(mount,), network=network, **options)
            )

        usual = {"role": "builder", "ticket": "T1", "step": "build", "number": 1, "model": "mid", "effort": "medium"}
        usual |= {"writes": True, "schema": SCHEMA, "instructions": ""}
        call = Call(**usual | fields, folder=self.folder, folder_inside=sandbox.inside(mount))
        return asyncio.run(open_agent(settings or self.settings).call(call, launch, self))

    def install(self, name, script):
        program = self.root / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """With none of the user's variables, so that no real login or program is ever found."""
    bubblewrap = need("bwrap")
    for name in list(os.environ):
        if not name.startswith(("PYTEST", "CI")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{bubblewrap.parent}:/usr/bin:/bin")
    return Desk(tmp_path)


@pytest.fixture
def serve():
    """Starts a model that plays these steps."""
    with ExitStack() as stack:
        yield lambda *steps: stack.enter_context(MockModel([{"match": "", "steps": steps}]))
