"""What `sandbox:` in andon.yaml lets in."""

import os
from pathlib import Path

from andon.core.errors import UsageError
from andon.core.settings import Openings
from andon.environment.outfit import Outfit
from andon.git.repository import Repository
from andon.sandbox.job import Mount
from andon.system.places import user_settings_file


def paths(names: tuple[str, ...], root: Path) -> list[Path]:
    return [Path(os.path.normpath(root / os.path.expanduser(name))) for name in names]


def passed_variables(openings: Openings) -> dict[str, str]:
    return {name: os.environ[name] for name in openings.env if name in os.environ}


def open_up(outfit: Outfit, openings: Openings) -> None:
    for path in paths(openings.read + openings.carry, outfit.root):
        outfit.lay(Mount(path, path))
    outfit.env |= passed_variables(openings)


def probe_openings(openings: Openings, repository: Repository) -> None:
    for key, names in (("read", openings.read), ("carry", openings.carry)):
        for name, path in zip(names, paths(names, repository.root), strict=True):
            if fault := _fault(key, path, repository):
                raise UsageError(f"`sandbox.{key}` in andon.yaml names {name}, which {fault[0]}.", fault[1])


def _fault(key: str, path: Path, repository: Repository) -> tuple[str, str] | None:
    if not path.exists():
        return f"does not exist at {path}", "Create it, or take it off the list."
    if (secrets := user_settings_file()).is_file() and secrets.resolve().is_relative_to(path.resolve()):
        return f"would show agents your settings in {secrets}", "List only the folders within it that they need."
    if not path.is_relative_to(repository.root):
        return ("is outside the project", "List it under `sandbox.read`.") if key == "carry" else None
    if repository.git("ls-files", "--", str(path)):
        return "git tracks", "Take it off the list: every workspace has its own version of tracked files."
    if repository.git.with_env(GIT_LITERAL_PATHSPECS="0").run("check-ignore", "-q", "--", str(path)).returncode == 1:
        return "git does not ignore, so it could be committed", "Add it to .gitignore."
    return None
