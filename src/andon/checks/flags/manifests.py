"""The keys of a manifest that say how the checks run."""

import posixpath
import re
from typing import Any

from andon.checks.flags import paths
from andon.checks.flags.file import File
from andon.core.values import dig
from andon.ecosystems.manifests import as_text, parse, table

_PYTHON_TOOLS = (
    "pytest coverage ruff mypy pyright basedpyright ty black isort pylint flake8 importlinter tox poe taskipy"
)
_CARGO_SWITCHES = "lib.test lib.doctest lib.harness package.autotests profile.test lints workspace.lints"
_CHECK_KEYS = {
    "package.json": "scripts.* jest vitest mocha ava tap nyc c8 eslintConfig eslintIgnore prettier workspaces",
    "pyproject.toml": " ".join(f"tool.{tool}" for tool in _PYTHON_TOOLS.split())
    + " tool.hatch.envs tool.pdm.scripts project.entry-points.pytest11",
    "Cargo.toml": f"test {_CARGO_SWITCHES} workspace.exclude workspace.default-members",
    "Pipfile": "scripts.*",
    "setup.cfg": "",
}
_SETUP_CFG_SECTIONS = re.compile("DEFAULT|tool:pytest|flake8|mypy|coverage:|isort|pylint|tox:|testenv|aliases")
# vitest's settings, up to the line that is indented no deeper.
_VITEST = re.compile(r"(?m)^([ \t]*+).*?\btest['\"]?[ \t]*+:.*+(?:\n(?:\1[ \t].*+|$))*+")


def is_manifest(path: str) -> bool:
    return (posixpath.basename(path) in _CHECK_KEYS or configures_vite(path)) and not paths.is_sample(path)


def configures_vite(path: str) -> bool:
    return posixpath.basename(path).startswith("vite.config.")


def changed_check_keys(file: File) -> list[str]:
    if not is_manifest(file.path):
        return []
    if configures_vite(file.path):
        was, now = ([each[0].split() for each in _VITEST.finditer(as_text(blob))] for blob in (file.old, file.new))
        return ["test"] * (was != now)
    name = posixpath.basename(file.path)
    new = parse(name, as_text(file.new))
    if new is None:
        return ["it can no longer be read"]
    before, after = _check_keys(name, parse(name, as_text(file.old)) or {}), _check_keys(name, new)
    return [key for key in before.keys() | after.keys() if before.get(key) != after.get(key)]


def _check_keys(name: str, manifest: dict[str, Any]) -> dict[str, Any]:
    if name == "setup.cfg":
        return {section: keys for section, keys in manifest.items() if _SETUP_CFG_SECTIONS.match(section)}
    found: dict[str, Any] = {}
    for key in _CHECK_KEYS[name].split():
        if key.endswith(".*"):
            found |= {key[:-1] + inner: value for inner, value in table(manifest, key[:-2]).items()}
        else:
            found[key] = dig(manifest, key)
    return found
