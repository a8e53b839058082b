"""A folder that holds several projects."""

import os
from collections.abc import Sequence
from pathlib import Path

from andon.core.errors import UsageError
from andon.core.settings import Settings
from andon.project.config import read_settings
from andon.project.documents import Document, is_null
from andon.project.files import as_saved
from andon.project.plan import plan_path

PRIORITY_FILE = ".andon/priority.yaml"


def covers(name: str, project: str) -> bool:
    return f"{project}-".startswith(f"{name}-")


def _has_plan(root: Path, settings: Settings) -> bool:
    return bool(settings.tracker) or os.path.lexists(plan_path(root, settings))


def find_projects(folder: Path, priority: Sequence[str] = ()) -> list[str]:
    """Its repositories that have a plan: those named first, where `a` also stands for `a-…`, then by name."""
    repositories = [child.resolve() for child in sorted(folder.iterdir()) if os.path.exists(child / ".git")]
    projects = [root for root in repositories if _has_plan(root, read_settings(root)[0])]
    if not projects:
        raise UsageError(
            f"{folder} is not in a git repository, and holds none that has a plan.",
            "Go to your project, or to the folder above your projects.",
        )
    if not priority and (path := as_saved(folder / PRIORITY_FILE)):
        document = Document.read(path, PRIORITY_FILE)
        priority = () if is_null(document.root) else document.convert(document.root, tuple[str, ...])

    def rank(root: Path) -> int:
        return next((n for n, name in enumerate(priority) if covers(name, root.name)), len(priority))

    return [str(root) for root in sorted(projects, key=rank)]
