"""Finds the projects of a repository, and the checks that they declare."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from andon.core.settings import Check
from andon.ecosystems.ecosystem import Ecosystem
from andon.ecosystems.files import DiskFiles, Files
from andon.ecosystems.languages import languages_of, manager_of

_ASIDE = frozenset({"doc", "docs", "example", "examples", "test", "tests", "testdata", "third_party", "website"})
_FIRST = ("test", "build")
_INSTALLED = {"python": ".venv", "node": "node_modules"}


def find_projects(files: Files, checkout: Path) -> list[Ecosystem]:
    """Those at the root, and for the other languages those one folder down, as in `backend/` and `frontend/`."""
    at_root = projects_in(files, ".", checkout)
    taken = {project.name for project in at_root}
    folders = [folder for folder in files.folders() if folder not in _ASIDE and not files.has(f"{folder}/.git")]
    below = [project for folder in folders for project in projects_in(files, folder, checkout)]
    if found := at_root + [each for each in below if each.name not in taken and (each.lock or not at_root)]:
        return found
    return [_project("python", files, ".", checkout)] if files.glob("tests/test_*.py") else []


def find_installed_projects(files: Files, checkout: Path, *, is_deep: bool = True) -> list[Ecosystem]:
    """Also those, at any depth, in which the user has installed something. Only a tree is small enough to walk."""
    projects = find_projects(files, checkout)
    covered = {mount.target for project in projects for mount in project.folders()}
    for folder in files.walk() if projects and is_deep else ["."]:
        for language in _INSTALLED if folder == "." else languages_of(files.listing(folder)):
            installed = _INSTALLED.get(language)
            if installed and os.path.isdir(place := f"{checkout}/{folder}/{installed}") and Path(place) not in covered:
                projects.append(_project(language, files, folder, checkout))
                covered |= {mount.target for mount in projects[-1].folders()}
    return projects


def projects_in(files: Files, folder: str, checkout: Path) -> list[Ecosystem]:
    return [_project(language, files, folder, checkout) for language in languages_of(files.listing(folder))]


def _project(language: str, files: Files, folder: str, checkout: Path) -> Ecosystem:
    return manager_of(language, files.under(folder))(files, folder, checkout)


def detect_checks(root: Path) -> dict[str, Check]:
    """Tests first, then builds, then the rest."""
    return name_checks(find_projects(DiskFiles(root), root), lambda project: project.checks())


def name_checks(projects: list[Ecosystem], commands: Callable[[Ecosystem], dict[str, str]]) -> dict[str, Check]:
    found = [(kind, project, command) for project in projects for kind, command in commands(project).items()]
    found.sort(key=lambda entry: _FIRST.index(entry[0]) if entry[0] in _FIRST else len(_FIRST))
    kinds = Counter(kind for kind, _, _ in found)
    checks = {}
    for kind, project, command in found:
        place = [] if project.folder == "." else [project.folder]
        name = kind if kinds[kind] == 1 else "-".join([kind, *place, project.name])
        checks[name] = Check(command, cwd=project.folder)
    return checks
