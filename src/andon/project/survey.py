"""Settles the rules that a run will freeze: what andon.yaml says, completed by what the project shows."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.flow import Flow
from andon.core.settings import Settings
from andon.core.wave import Overrides
from andon.ecosystems.projects import detect_checks
from andon.git.repository import Repository
from andon.git.store import Store
from andon.project.config import read_settings
from andon.project.documents import Document, did_you_mean
from andon.project.files import Place, shown
from andon.project.flows import flow_files, hosted, read_brief, read_flow, read_flow_and_files
from andon.project.flows.paths import is_blueprint

_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "GEMINI.md")
_IMPORT = re.compile(r"(?m)^@(?:\./)?(\w[\w/-]*\.\w+)[ \t\r]*$")
_LONGEST_INSTRUCTIONS = 64_000
_OTHER_ROLES = ("default", "fixer", "tester", "worker")
_BLUEPRINT_PARAMS = ("max_tier", "timeout")


class Rules(Struct, frozen=True):
    settings: Settings
    flow: Flow
    resolver: str
    files: tuple[str, ...]


def read_rules(root: Path, overrides: Overrides, flow_name: str | None = None) -> Rules:
    settings, document = read_settings(root, overrides.config)
    name, params = overrides.flow or flow_name or settings.flow, settings.params | overrides.params
    flow, files = read_flow_and_files(
        root, name, params | {"hosted": True} if overrides.is_hosted else params, settings
    )
    if document:
        _check_names(root, settings, flow, document)
    settings = with_checks(root, settings)
    if any(step.component for _, step in flow.walk()):
        from andon.project.components import with_components

        settings = with_components(root, settings, document)
    for place, check in _named_checks(flow):
        if check != "all" and check not in settings.all_checks:
            raise _unknown_check(root, name, place, check, settings)
    return Rules(settings, hosted(flow) if overrides.is_hosted else flow, read_brief(root, "fixer"), files)


def _named_checks(flow: Flow, within: Place = ()) -> Iterator[tuple[Place, str]]:
    for name, step in flow.every_step().items():
        place = (*within, "steps" if name in flow.steps else "repairs", name)
        for key in ("check", "accept"):
            yield from (((*place, key), check) for check in getattr(step, key) if isinstance(check, str))
        for child in step.flows:
            yield from _named_checks(child, (*place, "flow"))


def _unknown_check(root: Path, flow_name: str, place: Place, check: str, settings: Settings) -> UsageError:
    """In a sub-flow of another file, the line is that of the step which names the file."""
    path = flow_files(root).get(flow_name, Path(flow_name)).resolve()
    nearest = "" if " " in check else did_you_mean(check, ["all", *settings.all_checks]) + " "
    remedy = f"{nearest}For a command, write {{run: {check}}}. A new check goes under `checks:` in andon.yaml."
    return Document.read(path, shown(path, root)).fault(place, f"this project lacks the check '{check}'.", remedy)


def with_checks(root: Path, settings: Settings) -> Settings:
    if settings.checks:
        return settings
    if detected := detect_checks(root):
        return replace(settings, checks=dict(detected))
    raise UsageError(
        f"No check is declared or found in {root.name}, so nothing could tell good work from bad.",
        "Name one in andon.yaml, such as `checks: {test: make test}`, or say outright `checks: none`.",
    )


def base_branch(repository: Repository, settings: Settings) -> str:
    name = settings.base or repository.current_branch()
    if not name:
        raise UsageError(
            "No branch is checked out, so there is none to land on.", "Switch to one, or set `base:` in andon.yaml."
        )
    if name.startswith(("andon/", "andon-archive/")):
        raise UsageError(
            f"{name} is a ticket's branch, not one to land on.", "Switch to your base branch: git switch -"
        )
    # Pull requests start from the remote's branch, which this clone need not have.
    if not (settings.by_request and settings.base) and not repository.branch(name):
        if not settings.base:
            raise UsageError(f"The branch {name} has no commit yet.", 'Make one: git add -A && git commit -m "Start"')
        others = repository.git("branch", "--format=%(refname:short)").split()
        raise UsageError(f"andon.yaml: base: there is no branch '{name}'.", did_you_mean(name, others[:20]))
    return name


def read_instructions(store: Store, tree: str) -> str:
    """The first of the files that agents read, with the files that it takes in by `@path`."""
    files = store.read([f"{tree}:{name}" for name in _INSTRUCTION_FILES])
    text = next(iter(files.values()), b"").decode("utf-8-sig", "replace")[:_LONGEST_INSTRUCTIONS]
    if names := _IMPORT.findall(text)[:20]:
        imported = dict(store.read([f"{tree}:{name}" for name in names]))
        text = _IMPORT.sub(lambda line: imported.pop(f"{tree}:{line[1]}", b"").decode("utf-8-sig", "replace"), text)
    return text[:_LONGEST_INSTRUCTIONS].strip()


def _check_names(root: Path, settings: Settings, flow: Flow, document: Document) -> None:
    """A misspelt role or parameter would be ignored in silence. Other flows are read only if there is a doubt."""

    def names(flows: list[Flow]) -> dict[str, set[str]]:
        nested = [child for each in flows for _, step in each.walk() for child in step.flows]
        roles = {role for each in flows for role in each.roles()}
        return {
            "agents": roles.union(_OTHER_ROLES),
            "params": {name for each in (*flows, *nested) for name in each.params}.union(_BLUEPRINT_PARAMS),
        }

    for key, given in (("agents", settings.agents), ("params", settings.params)):
        for name in given.keys() - names([flow])[key]:
            others = (read_flow(root, other) for other, path in flow_files(root).items() if not is_blueprint(path))
            known = names([flow, *others])[key]
            if name not in known:
                what = "role" if key == "agents" else "parameter"
                raise document.fault((key, name), f"no flow has this {what}.", did_you_mean(name, sorted(known)))
