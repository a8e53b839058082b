"""The first andon.yaml: what was detected, written out so that it can be edited."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from andon.core.settings import Check
from andon.ecosystems.projects import detect_checks
from andon.ecosystems.suggest import suggestions
from andon.git.repository import Repository
from andon.project.forges.address import kind_of, remote_page
from andon.project.plan.splice import spell


class Remote(NamedTuple):
    name: str
    page: str
    base: str
    """Its default branch."""
    kind: str | None
    """None if its address does not tell."""


def find_remote(repository: Repository) -> Remote | None:
    """`origin`, or the only one, if it could be on a forge."""
    names = repository.git("remote").split()
    name = names[0] if len(names) == 1 else "origin"
    if not (page := remote_page(repository, name)):
        return None
    head = repository.git.run("symbolic-ref", "--quiet", f"refs/remotes/{name}/HEAD").stdout.decode().strip()
    base = head.removeprefix(f"refs/remotes/{name}/") or repository.current_branch() or "main"
    return Remote(name, page, base, kind_of(page))


def starter_config(root: Path, cli: str, remote: Remote | None = None, *, by_request: bool = False) -> str:
    return "\n".join([*_lines(root, cli), *(_landing(remote, by_request) if remote else ())]) + "\n"


def _landing(remote: Remote, by_request: bool) -> Iterator[str]:
    off, name = "# " * (not by_request), spell(remote.name)
    yield "\n# Signed changes go to the forge as pull requests, and your own branches never move."
    yield f"{off}land: pull-request"
    yield f"{off}base: {spell(remote.base)}"
    if not kind_of(remote.page) or remote.name != "origin":
        others = "  # or github, gitlab" * (not remote.kind)
        yield f"{off}forge: {{kind: {remote.kind or 'gitea'}, remote: {name}}}{others}"
    yield "\n# The issues that have this label are the plan.\n# tracker: {label: andon}"


def _lines(root: Path, cli: str) -> Iterator[str]:
    checks, more = detect_checks(root), suggestions(root)
    yield "# Every key is optional. `andon doctor` tries what is written here.\n"
    yield "agents:"
    yield f"  default: {{cli: {cli}}}  # or {{command: [program, argument]}}; also model, effort, timeout, fallback"
    yield "  # reviewer: {cli: codex, model: strong}  # claude, codex, gemini, opencode or pi\n"
    yield "# These must pass, in the sandbox, on every change."
    yield "checks:"
    yield from (f"  {_check(name, check)}" for name, check in checks.items())
    yield from (f"  # {_check(name, check)}" for name, check in more.checks.items() if name not in checks)
    if not checks:
        yield "  # test: make test  # none was found: name yours, or write `checks: none`"
    if more.services:
        yield f"\n# Started fresh in each sandbox.\nservices: [{', '.join(more.services)}]"
    if more.env:
        yield "\n# From the project's example file. Agents can read these, so keep real secrets out.\nenv:"
        yield from (f"  {name}: {spell(value)}" for name, value in more.env.items())
    yield "\n# The sandbox sees the ticket's files and your tools, and nothing else unless it is listed here."
    yield "# sandbox: {read: [~/datasets], carry: [.env.test], env: [TZ], network: [example.com], ports: [8080]}"


def _check(name: str, check: Check) -> str:
    return f"{spell(name)}: {spell(check.run if check == Check(check.run) else msgspec.to_builtins(check))}"
