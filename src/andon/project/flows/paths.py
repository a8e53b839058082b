"""Where blueprints are kept, and how a flow's file is named to the user."""

from pathlib import Path

BLUEPRINT, REGISTRY = ".blueprint.json", "registry/blueprints"


def blueprint_files(root: Path) -> dict[str, Path]:
    paths = (path for folder in (REGISTRY, ".andon/flows") for path in sorted(root.glob(f"{folder}/*{BLUEPRINT}")))
    return {path.name.removesuffix(BLUEPRINT): path for path in paths}


def is_blueprint(path: Path) -> bool:
    return path.name.lower().endswith(BLUEPRINT)


def shown(path: Path, root: Path) -> str:
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
