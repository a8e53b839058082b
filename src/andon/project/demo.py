"""Lays out the throw-away project of `andon demo`."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from andon.core.errors import UsageError
from andon.git.command import Git
from andon.project.documents import did_you_mean
from andon.project.flows import BUILTIN, flow_files

_FILES = BUILTIN / "demo"


def lay_out(root: Path, pace: float, flow: str = "change") -> tuple[str, str, list[str]]:
    """Gives the ticket's id, its request and its components. `pace` is how long the agent pretends to think."""
    shown = sorted({"change"} | flow_files(BUILTIN).keys() & {path.stem for path in _FILES.iterdir()})
    if flow not in shown:
        raise UsageError(f"The demo has no flow '{flow}'.", did_you_mean(flow, shown))
    demo = _load("project.yaml") | ({} if flow == "change" else _load(f"{flow}.yaml"))
    own = {"flow": flow, **demo.get("settings", {})}
    _commit(root, demo["files"], demo["script"], "scripted_agent.py", str(pace), own=own)
    return demo.get("id", "word-count"), str(demo["request"]), demo.get("components", [])


def lay_out_wave(root: Path) -> None:
    """The same project, with a plan whose tickets each come to a different pass."""
    demo = _load("wave.yaml")
    plan = {".andon/plan.yaml": yaml.safe_dump({"tickets": demo["tickets"]}, sort_keys=False)}
    _commit(root, _load("project.yaml")["files"] | demo["files"] | plan, demo["script"], "wave_agent.py")


def _load(name: str) -> Any:
    return yaml.safe_load((_FILES / name).read_bytes())


def _commit(
    root: Path, files: dict[str, str], script: object, agent: str, *options: str, own: Mapping[str, object] = {}
) -> None:
    python = Path(sys.executable).resolve()
    # On PATH, andon's own interpreter is one of the tools that the sandbox lends.
    os.environ["PATH"] = f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    settings = {
        "agents": {"default": {"command": [python.name, agent, "script.json", *options]}},
        "checks": {"test": f"{python.name} -m unittest"},
        **own,
    }
    files = {
        **files,
        "script.json": json.dumps(script, indent=2),
        "andon.yaml": yaml.safe_dump(settings).replace("$PYTHON", python.name),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    shutil.copy(_FILES / agent, root)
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
