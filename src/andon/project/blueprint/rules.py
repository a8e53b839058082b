"""What a node's kind asks of its ref and settings, and which of its settings andon does not enforce."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import fields

from andon.project.blueprint.shape import MANUAL, Node, Suite
from andon.project.files import Fault, leaves_the_project, within

_REFS = {
    "pattern": (r"[A-Z]{3}-[0-9]{2}", "a code such as DEV-01"),
    "extension-node": (r"[a-z0-9-]+/[\w-]+", "extension/node"),
}
_SETTINGS = {
    "verify-panel": "verifyPanel",
    "loop-until-dry": "loopUntilDry",
    "judge": "judge",
    "budget": "budget",
    "checkpoint": "checkpoint",
}
_OWN_PLANS = ("upgrade-removals",)
"""Lists that grimoire-kit computes in its own code."""
_COMPARED = {
    "contract": ("contract",),
    "cost": ("maxTokens", "maxUsd"),
    "verdict": ("expected",),
    "path-taken": ("path",),
}


def check_node(node: Node, root: Path, fault: Fault) -> None:
    """`fault` takes a place within the node."""
    config, key = node.config, _SETTINGS.get(node.kind)
    if (form := _REFS.get(node.kind)) and not re.fullmatch(form[0], node.ref):
        raise fault(("ref",), f"'{node.ref}' is no ref for a {node.kind}.", f"Write {form[1]}.")
    if node.kind == "artifact" and (
        not node.ref or leaves_the_project(node.ref) or not os.path.exists(root / node.ref)
    ):
        raise fault(("ref",), f"the artifact '{node.ref}' is not in the project.", "Give its path from the root.")
    if key and node.kind != "checkpoint" and not _by_key(config)[key]:
        raise fault(("config",), f"a {node.kind} needs `config.{key}`.", MANUAL)
    counted = {
        "verifyPanel": config.verify_panel and (config.verify_panel.k, config.verify_panel.angles),
        "judge": config.judge and (config.judge.n, config.judge.angles),
    }
    if key and (pair := counted.get(key)) and pair[0] != len(pair[1]):
        raise fault(("config", key, "angles"), f"there are {len(pair[1])}, for {pair[0]} runs.", "Give one to each.")
    if config.checkpoint and config.checkpoint.plan in _OWN_PLANS:
        cause = f"only grimoire-kit can compute '{config.checkpoint.plan}', so nobody could approve it."
        raise fault(("config", "checkpoint", "plan"), cause, "Write a command that prints what it authorises.")
    check_suite(config.evals, within(fault, "config", "evals"))


def check_suite(suite: Suite, fault: Fault) -> None:
    seen = set()
    for number, case in enumerate(suite.cases):
        if case.id in seen:
            raise fault(("cases", number), f"duplicate id '{case.id}'.", "Give each case its own.")
        seen.add(case.id)
        for index, assertion in enumerate(case.assertions):
            keys = _COMPARED.get(assertion.kind)
            if keys and all(_by_key(assertion)[key] is None for key in keys):
                raise fault(("cases", number, "assert", index), "it asserts nothing.", f"Add `{'` or `'.join(keys)}`.")


def unenforced(node: Node, written: dict[str, Any]) -> Iterator[str]:
    """The paths of those settings, in the node as it was written."""
    own = _SETTINGS.get("checkpoint" if node.has_human_gate and node.is_decision else node.kind)
    for key, value in written.get("config", {}).items():
        if key == "gate" and node.config.gate and not node.has_human_gate:
            yield f"config.gate (mode {node.config.gate.mode})"
        elif key in (own, "gate") or (key == "resilience" and not node.is_decision):
            yield from _unread(value, _by_key(node.config)[key], f"config.{key}")
        elif key != "evals":
            yield f"config.{key}"


def _unread(written: Any, read: object, path: str) -> Iterator[str]:
    if isinstance(read, Struct):
        known = _by_key(read)
        for key, value in written.items():
            yield from _unread(value, known[key], f"{path}.{key}") if key in known else [f"{path}.{key}"]


def _by_key(struct: Struct) -> dict[str, Any]:
    return {field.encode_name: getattr(struct, field.name) for field in fields(struct)}
