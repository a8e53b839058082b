import asyncio
import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace
from support.files import write_files
from support.registry import Registry
from support.tools import need

from andon.core.change import Span
from andon.core.settings import Settings
from andon.ecosystems import host
from andon.environment.room import Environment
from andon.git.checkout import Checkout
from andon.git.repository import Repository
from andon.sandbox import open_sandbox
from andon.sandbox.job import Job

BRANCH = "andon/T1"
USERS_SETTINGS = ("XDG_", "UV_", "PIP_", "GO", "CARGO_", "NVM_", "VIRTUAL_ENV", "CONDA_", "npm_", "COREPACK_", "NODE_")


@dataclass
class Ran:
    code: int
    output: str


class Site:
    """A repository and a home of its own, driven through `Environment` as the steps drive it."""

    def __init__(self, folder, monkeypatch, backend):
        self.folder, self.root, self.home = folder, folder / "repo", folder / "home"
        self.monkeypatch, self.backend, self.settings = monkeypatch, backend, {}
        self.told = []
        self.root.mkdir()
        self.home.mkdir()
        for variable, name in (("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")):
            monkeypatch.setenv(variable, os.environ.get(variable, str(Path.home() / name)))
        for variable in list(os.environ):
            if variable.startswith(USERS_SETTINGS):
                monkeypatch.delenv(variable)
        monkeypatch.setenv("HOME", str(self.home))
        folders = (folder for folder in os.get_exec_path() if Path(folder).parent != Path(sys.prefix))
        monkeypatch.setenv("PATH", os.pathsep.join([f"{sys.base_prefix}/bin", *folders]))
        host.ask.cache_clear()
        need("bwrap")
        if backend == "runtime":
            self.use("srt")
        self.sh("git init -qb main; git config user.name Test; git config user.email test@example.invalid")
        self.commit({".gitignore": ".venv/\nnode_modules/\ntarget/\n.env\n__pycache__/\n*.egg-info/\n"})
        self.checkout = Checkout(Repository.find(self.root), folder / "state")

    def use(self, *programs):
        folders = [str(need(program).parent) for program in programs]
        self.monkeypatch.setenv("PATH", os.pathsep.join([*os.get_exec_path(), *folders]))

    def sh(self, command):
        done = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def write(self, files, under=None):
        write_files(under or self.root, files)

    def commit(self, files=None):
        self.write(files or {})
        self.sh("git add -A; git commit -qm Edit --allow-empty")

    @property
    def environment(self):
        uncontained = {"sandbox": "none"} if self.backend == "none" else {}
        settings = msgspec.convert({"base": "main", **self.settings, **uncontained}, Settings)
        if self.backend == "runtime":
            settings = replace(settings, sandbox=replace(settings.sandbox, backend="runtime"))
        sandbox = open_sandbox(settings.sandbox, self.folder / "state")
        if self.backend == "no-overlays":
            sandbox.has_overlays = False
        return Environment(self.checkout, settings, sandbox, lambda text: nullcontext(self.told.append(text)))

    @property
    def base(self):
        tip = self.checkout.repository.branch("main").tip
        return Span(tip, tip)

    def change(self, files=None, script="", on=None):
        """A span with those edits, on the ticket's branch."""
        span, workspace = on or self.base, self.checkout.pool.take()
        self.sh(f"git branch -f {BRANCH} {span.tip.commit}")
        workspace.check_out(span.tip)
        workspace.claim(BRANCH, span.tip)
        self.write(files or {}, workspace.files)
        subprocess.run(script, shell=True, cwd=workspace.files, check=True)
        tip = workspace.save("Work")
        workspace.lock.release()
        return Span(span.start, tip)

    async def start(self, command, span=None, purpose="check"):
        log = self.folder / f"{os.urandom(4).hex()}.log"
        async with self.environment.enter(span or self.base, purpose) as room:
            ended = await room.run(Job(("sh", "-c", command), room.files, log, 200))
            self.left = room.workspace.write_tree()
        return Ran(ended.code, log.read_text())

    def run(self, command, span=None, purpose="check"):
        return asyncio.run(self.start(command, span, purpose))

    def says(self, command, span=None, purpose="check"):
        ran = self.run(command, span, purpose)
        assert ran.code == 0, ran.output
        return ran.output.strip()

    def lock(self, span):
        return asyncio.run(self.environment.lock_dependencies(span, BRANCH))

    def land(self, span):
        self.sh(f"git merge -q --ff-only {span.tip.commit}")

    def key(self):
        return asyncio.run(self.environment.key())

    def changed(self, span):
        return {edit.path for edit in self.checkout.store.edits(span.start.tree, span.tip.tree)}

    def layers(self):
        return len(list(self.checkout.folder.glob("layers/*/index.json")))


@pytest.fixture
def site(tmp_path, monkeypatch):
    return Site(tmp_path, monkeypatch, "bubblewrap")


@pytest.fixture(params=["bubblewrap", "no-overlays", "none"])
def any_site(tmp_path, monkeypatch, request):
    return Site(tmp_path, monkeypatch, request.param)


@pytest.fixture(params=[pytest.param("runtime", marks=pytest.mark.slow), "none"])
def unmoved_site(tmp_path, monkeypatch, request):
    """On a backend that cannot move paths."""
    return Site(tmp_path, monkeypatch, request.param)


@pytest.fixture
def registry(tmp_path):
    with Registry(tmp_path / "registry") as registry:
        yield registry
