"""Lays out the throw-away project of `andon demo`."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import yaml

from andon.git.command import Git
from andon.project.flows import BUILTIN


def lay_out(root: Path, pace: float) -> str:
    """Gives the request to run. `pace` is how long the agent pretends to think."""
    demo = _load("project.yaml")
    _commit(root, demo["files"], demo["script"], "scripted_agent.py", str(pace))
    return str(demo["request"])


def lay_out_wave(root: Path) -> None:
    """The same project, with a plan whose tickets each come to a different pass."""
    demo = _load("wave.yaml")
    plan = {".andon/plan.yaml": yaml.safe_dump({"tickets": demo["tickets"]}, sort_keys=False)}
    _commit(root, _load("project.yaml")["files"] | demo["files"] | plan, demo["script"], "wave_agent.py")


def _load(name: str) -> Any:
    return yaml.safe_load((BUILTIN / "demo" / name).read_bytes())


def _commit(root: Path, files: dict[str, str], script: object, agent: str, *options: str) -> None:
    python = Path(sys.executable).resolve()
    # On PATH, andon's own interpreter is one of the tools that the sandbox lends.
    os.environ["PATH"] = f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    settings = {
        "agents": {"default": {"command": [python.name, agent, "script.json", *options]}},
        "checks": {"test": f"{python.name} -m unittest"},
    }
    files = {
        **files,
        "script.json": json.dumps(script, indent=2),
        "andon.yaml": yaml.safe_dump(settings),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    shutil.copy(BUILTIN / "demo" / agent, root)
    git = Git(root, configured=False)
    git("init", "--initial-branch=main")
    for key, value in (
        ("user.name", "andon demo"),
        ("user.email", "demo@example.invalid"),
        ("commit.gpgSign", "false"),
    ):
        git("config", key, value)
    git("add", "--all")
    git("commit", "--message=Start a small editor")
