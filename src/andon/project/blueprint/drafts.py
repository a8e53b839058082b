"""Drafts a flow from what a run did, in the format that the run's flow was written in."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from andon.core.flow import HOST, Flow, Step
from andon.core.frames import Attempt
from andon.core.run import Run
from andon.core.settings import Check
from andon.project.blueprint.shape import WITH_SUB_FLOW
from andon.project.files import shown
from andon.project.flows.paths import is_blueprint
from andon.project.needs import Needs

_NOTES = {
    "dispatched": "Agents did it. Its commands are those that ran.",
    "host": "The host did it. Its acceptance is as it was written.",
    "other": "It is as it was written.",
    "not_reached": "The run did not reach it. It is as it was written.",
}


def _statuses(run: Run) -> dict[str, dict[str, str]]:
    """What became of each of the flow's own steps."""
    attempts: dict[str, list[Attempt]] = {name: [] for name in run.flow.every_step()}
    for attempt in run.attempts:
        attempts[list(attempt.visit.lineage())[-1].name].append(attempt)

    def status(name: str, step: Step) -> dict[str, str]:
        is_open = name in run.root.visits or (name in run.flow.steps and name not in run.root.passed)
        if not attempts[name] and name not in run.root.visits:
            return {"status": "not_reached", "note": _NOTES["not_reached"]}
        is_humans = step.agent == HOST or bool(step.human)
        has_failed = "failure" in run.root.outputs.get(name, {})
        state = "host_pending" if is_open and is_humans else "blocked" if is_open or has_failed else "completed"
        case = "host" if step.agent == HOST else "dispatched" if any(each.role for each in attempts[name]) else "other"
        return {"status": state, "note": _NOTES[case]} | ({"child_run_id": f"{run.id}/{name}"} if step.flow else {})

    return {name: status(name, step) for name, step in run.flow.every_step().items()}


def as_yaml(run: Run, written: Flow) -> str:
    """`written` is the run's flow, less what loading added."""
    statuses = _statuses(run)
    steps, repairs = (
        {
            name: replace(step, about=step.about | {"extraction": statuses[name]["status"]})
            for name, step in each.items()
        }
        for each in (written.steps, written.repairs)
    )
    draft = replace(written, name=f"{written.name}-extract", steps=steps, repairs=repairs)
    plain = json.loads(msgspec.json.encode(draft))
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, width=120)


def as_blueprint(run: Run, needs: Needs) -> str:
    draft, statuses = json.loads(run.flow.blueprint), _statuses(run)
    folder = (needs.root / run.flow.about["file"]).parent
    # A node's gate stands before its work, which has the last word unless it was not reached.
    by_node: dict[str, str] = {}
    for name, step in run.flow.steps.items():
        if (owner := step.about.get("node", name)) not in by_node or statuses[name]["status"] != "not_reached":
            by_node[owner] = name
    for node in draft["nodes"]:
        name = by_node[node["id"]]
        node["extraction"], step = statuses[name], run.flow.steps[name]
        if node["extraction"]["note"] == _NOTES["dispatched"] and "acceptance" in node:
            checks = iter(step.flows[0].steps[name].accept if node["kind"] == "fanout" else step.accept)
            entries = node["acceptance"]
            node["acceptance"] = [
                each if isinstance(each, str) else _as_run(each, next(checks), needs) for each in entries
            ]
        if node["kind"] in WITH_SUB_FLOW:
            node["ref"] = _from_the_root(node["ref"], folder, needs.root)
        elif node["kind"] == "budget":
            budget = node["config"]["budget"]
            budget["passes"] = [_from_the_root(ref, folder, needs.root) for ref in budget["passes"]]
    origin = {"run_id": run.id, "blueprint_id": draft["id"], "run_status": run.state}
    draft |= {"id": f"{draft['id']}-extract", "extractedFrom": origin}
    draft.pop("compiled", None)
    return json.dumps(draft, indent=2, ensure_ascii=False) + "\n"


def _as_run(entry: dict[str, Any], check: str | Check, needs: Needs) -> dict[str, Any]:
    """The command that the run froze, or the need that is exactly that today."""
    if isinstance(check, str) or not (entry.get("run") or entry.get("run_need")):
        return entry
    options = {key: value for key, value in entry.items() if key not in ("run", "run_need", "args")}
    if need := needs.named_by(check):
        return {"run_need": need} | options
    words = check.run if _is_plain_words(check.run) else shlex.join(["sh", "-c", check.run])
    return {"run": words} | options | ({"cwd": check.cwd} if check.cwd != "." else {})


def _is_plain_words(command: str) -> bool:
    """A need may stand for a line of shell, which `run` would not read as one."""
    try:
        return shlex.join(shlex.split(command)) == command
    except ValueError:
        return False


def _from_the_root(ref: str, folder: Path, root: Path) -> str:
    """The draft may be saved anywhere."""
    return shown((folder / ref).resolve(), root) if is_blueprint(Path(ref)) and os.path.isfile(folder / ref) else ref
