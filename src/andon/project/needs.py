"""A need is a kind of command that a flow asks for, and that each project answers in its own way."""

import shlex
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct, field

from andon.core.settings import Check, Command, Settings
from andon.project.config import NAME, read_settings
from andon.project.documents import Document, did_you_mean
from andon.project.files import Refuse, as_saved

NEEDS = {
    "test-runner": "test",
    "lint": "lint",
    "typecheck": "types",
    "build": "build",
    "format": "format",
    "migration-tool": "migrations",
}
"""Each with the name that a check of its kind goes by."""

CONTEXT = "project-context.yaml"
_LONGEST_COMMAND = 20_000
_OF_THE_TOOLCHAIN = {
    "rust": {"build": "cargo build", "types": "cargo check"},
    "go": {"build": "go build ./...", "types": "go build ./..."},
}
"""Every such project has these. They make no check of their own, since its tests compile it."""


class Need(NamedTuple):
    check: Check
    source: Literal["declared", "detected"]
    origin: str


class _Declared(Struct):
    commands: dict[str, Command] = {}


class _Context(Struct):
    needs: _Declared = field(default_factory=_Declared)


class Needs:
    """Reads nothing until a flow asks."""

    def __init__(self, root: Path, settings: Settings | None = None) -> None:
        self.root, self._settings = root, settings

    @cached_property
    def settings(self) -> Settings:
        return self._settings or read_settings(self.root)[0]

    @cached_property
    def resolved(self) -> dict[str, Need]:
        checks = self.settings.all_checks
        named = {need: checks[name] for need, usual in NEEDS.items() for name in (usual, need) if name in checks}
        return (
            self._detected()
            | {need: Need(check, "declared", NAME) for need, check in named.items()}
            | self._in_context()
            | {need: Need(Check(command), "declared", NAME) for need, command in self.settings.needs.items()}
        )

    def require(self, name: str, refuse: Refuse) -> Check:
        if need := self.resolved.get(name):
            return need.check
        if name not in NEEDS:
            raise refuse(f"'{name}' is no need.", did_you_mean(name, NEEDS | self.resolved))
        raise refuse(
            f"the need '{name}' has no command in this project.", f"Add to andon.yaml: needs: {{{name}: COMMAND}}"
        )

    def named_by(self, check: Check) -> str | None:
        """The need that is this very command."""
        same = (name for name, need in self.resolved.items() if need.check.cwd == check.cwd)
        return next((name for name in same if self.resolved[name].check.run == check.run), None)

    def written_in(self, checks: tuple[str | Check, ...], refuse: Refuse) -> tuple[str | Check, ...]:
        """Each need becomes its command. A name that is also one of the project's checks stays that check."""
        from andon.ecosystems.projects import detect_checks

        own = self.settings.all_checks if self.settings.checks else detect_checks(self.root)
        return tuple(
            self.require(each, refuse) if isinstance(each, str) and each in NEEDS and each not in own else each
            for each in checks
        )

    def _in_context(self) -> dict[str, Need]:
        if not (path := as_saved(self.root / CONTEXT)):
            return {}
        document = Document.read(path, CONTEXT, tolerant=True)

        def need(name: str, command: str) -> Need:
            words = without_shell(command, lambda *why: document.fault(("needs", "commands", name), *why))
            return Need(Check(words), "declared", CONTEXT)

        return {name: need(name, command) for name, command in document.parse(_Context).needs.commands.items()}

    def _detected(self) -> dict[str, Need]:
        from andon.ecosystems.files import DiskFiles
        from andon.ecosystems.languages import marker_of
        from andon.ecosystems.projects import find_projects

        found: dict[str, Need] = {}
        for project in find_projects(DiskFiles(self.root), self.root):
            commands = _OF_THE_TOOLCHAIN.get(project.name, {}) | project.optional_checks() | project.checks()
            marker = str(Path(project.folder, marker_of(project.name, project.files.listing())))
            for need, usual in NEEDS.items():
                if usual in commands:
                    found.setdefault(need, Need(Check(commands[usual], cwd=project.folder), "detected", marker))
        return found


def without_shell(command: str, refuse: Refuse) -> str:
    """Its words, quoted so that a shell reads nothing into them."""
    # The time that shlex takes grows with the square of a word's length.
    if len(command) > _LONGEST_COMMAND:
        raise refuse(f"the command has over {_LONGEST_COMMAND:,} characters.", "Put it in a script.")
    try:
        return shlex.join(shlex.split(command))
    except ValueError as error:
        raise refuse(f"the command cannot be split into words: {str(error).lower()}.", "Mend its quotes.") from None
