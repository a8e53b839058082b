"""Where flows, blueprints and briefs are kept."""

import os
from pathlib import Path

from andon.core.errors import UsageError
from andon.core.settings import Settings
from andon.project.files import MOST_BYTES, as_saved, read_text, shown

BUILTIN = Path(__file__).parents[2] / "builtin"
BLUEPRINT, REGISTRY, OWN = ".blueprint.json", "registry/blueprints", ".andon/flows"
DEFAULT_MARK = "{{default}}"


def flow_files(root: Path) -> dict[str, Path]:
    """By name. The project's own take the place of the built-in ones."""
    built_in, default = built_in_flows(), Settings().flow
    # A blueprint may have been installed from anywhere, and never becomes the default flow by its name alone.
    return built_in | blueprint_files(root) | {default: built_in[default]} | _named(root / OWN, ".yml", ".yaml")


def built_in_flows() -> dict[str, Path]:
    return _named(BUILTIN / "flows", ".yaml")


def blueprint_files(root: Path) -> dict[str, Path]:
    return _named(root / REGISTRY, BLUEPRINT) | _named(root / OWN, BLUEPRINT)


def is_blueprint(path: Path) -> bool:
    return path.name.lower().endswith(BLUEPRINT)


def first_there(*places: Path | None) -> Path | None:
    """The file that a sub-flow's name stands for."""
    return next((real(each) for each in places if each and os.path.lexists(each) and not os.path.isdir(each)), None)


def real(path: Path) -> Path:
    """Unlike `resolve`, it leaves a loop of links for whoever reads the file to report."""
    return Path(os.path.realpath(path))


def read_brief(root: Path, name: str) -> str:
    """A project's brief replaces the built-in one, which it can take in by writing {{default}}."""
    paths = (as_saved(folder / f"briefs/{name}.md") for folder in (BUILTIN, root / ".andon"))
    builtin, own = (read_text(path, shown(path, root)).strip() if path else "" for path in paths)
    if own.count(DEFAULT_MARK) * len(builtin) > MOST_BYTES:
        cause = f".andon/briefs/{name}.md is larger than {MOST_BYTES >> 20} MB with each {DEFAULT_MARK} filled in."
        raise UsageError(cause, "Keep one of them.")
    return (own or DEFAULT_MARK).replace(DEFAULT_MARK, builtin)


def _named(folder: Path, *endings: str) -> dict[str, Path]:
    paths = sorted(folder.glob("*"))
    return {path.name[: -len(end)]: path for end in endings for path in paths if path.name.lower().endswith(end)}
