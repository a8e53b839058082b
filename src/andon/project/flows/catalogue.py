"""A project's own flow files: new ones, and copies of built-in ones that are kept up with what andon ships.

Beside each copy lies the text that it was made from, so that the team's edits can be told from andon's.
"""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from andon.core.errors import UsageError
from andon.git.command import Git
from andon.project.documents import did_you_mean
from andon.project.flows.paths import BUILTIN, OWN, built_in_flows
from andon.project.flows.schema import flow_schema
from andon.system.files import write_atomically

FOLDER, SCHEMA = Path(OWN), Path(".andon/flow.schema.json")
_ORIGINALS = FOLDER / ".originals"


def create(root: Path, name: str, *, is_blueprint: bool = False) -> Path:
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) or len(name) > 80:
        raise UsageError(f"'{name}' cannot name a flow.", "Use small letters, digits and hyphens: tidy-docs.")
    suffix = ".blueprint.json" if is_blueprint else ".yaml"
    if (BUILTIN / f"flows/{name}.yaml").exists():
        raise UsageError(f"{name} is a built-in flow.", f"Choose another name, or edit it: andon flow install {name}")
    for taken in (root / FOLDER).glob(f"{name}.*"):
        raise UsageError(f"{taken.relative_to(root)} exists already.", "Choose another name.")
    path = root / FOLDER / f"{name}{suffix}"
    _write(path, (BUILTIN / f"starters/flow{suffix}").read_text(encoding="utf-8").replace("NAME", name))
    if not is_blueprint:
        _write(root / SCHEMA, schema_text())
    return path


def schema_text() -> str:
    return json.dumps(flow_schema(), indent=1) + "\n"


@dataclass(frozen=True)
class Copy:
    """A built-in flow as the project has it. Each text is None if its file is not there."""

    root: Path
    name: str

    @property
    def path(self) -> Path:
        return self.root / FOLDER / f"{self.name}.yaml"

    @property
    def original_path(self) -> Path:
        return self.root / _ORIGINALS / f"{self.name}.yaml"

    @property
    def shipped_path(self) -> Path:
        return BUILTIN / f"flows/{self.name}.yaml"

    @property
    def state(self) -> str:
        own, original, shipped = map(read, (self.path, self.original_path, self.shipped_path))
        if own is None:
            return "removed"
        if shipped is None:
            return "retired" if own == original else "retired, edited"
        if own == shipped:
            return "current"
        if original in (None, shipped):
            return "edited"
        return "behind" if own == original else "behind, edited"

    def install(self) -> None:
        if self.path.exists():
            raise UsageError(f"{FOLDER / self.path.name} exists already.", f"Compare: andon flow diff {self.name}")
        _write(self.path, read(self.shipped_path) or "")
        self.mark_in_step()

    def mark_in_step(self) -> None:
        _write(self.original_path, read(self.shipped_path) or "")

    def sync(self) -> bool:
        """False if the team and andon changed the same lines. Nothing is written then."""
        if self.state == "behind":
            _write(self.path, read(self.shipped_path) or "")
        elif self.state == "behind, edited":
            # As text: a checkout with other line ends than andon's would differ in every line.
            with tempfile.TemporaryDirectory() as folder:
                sides = {"own": self.path, "original": self.original_path, "shipped": self.shipped_path}
                for side, path in sides.items():
                    Path(folder, side).write_text(read(path) or "", encoding="utf-8")
                merged = Git(self.root).run("merge-file", "--stdout", *(f"{folder}/{side}" for side in sides))
            if merged.returncode:
                return False
            write_atomically(self.path, merged.stdout)
        self.mark_in_step()
        return True

    def prune(self) -> None:
        """An edited copy stays, as the project's own flow."""
        if self.state == "retired":
            self.path.unlink()
        self.original_path.unlink(missing_ok=True)


def copies(root: Path) -> list[Copy]:
    """With any flow that hides a built-in one, however it came there."""
    installed = {path.stem for path in (root / _ORIGINALS).glob("*.yaml")}
    hiding = {name for name in built_in_flows() if Copy(root, name).path.exists()}
    return [Copy(root, name) for name in sorted(installed | hiding)]


def copy_of(root: Path, name: str, *, is_installed: bool) -> Copy:
    if name not in built_in_flows():
        raise UsageError(f"There is no built-in flow '{name}'.", did_you_mean(name, built_in_flows()))
    if is_installed and not Copy(root, name).path.exists():
        raise UsageError(f"This project has no copy of {name}.", f"Make one: andon flow install {name}")
    return Copy(root, name)


def read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else None


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode())
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.", "Check the folder's permissions.") from None
