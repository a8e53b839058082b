"""Fits out a workspace for an agent or a check."""

from typing import Literal

from andon.core.change import Snapshot, Span
from andon.core.errors import LaunchError, UsageError
from andon.core.settings import Openings, Settings
from andon.ecosystems.ecosystem import Ecosystem
from andon.ecosystems.files import DiskFiles
from andon.ecosystems.projects import find_installed_projects
from andon.environment.errors import DependencyError
from andon.environment.grounds import Grounds
from andon.environment.node_version import find_node
from andon.environment.outfit import Outfit
from andon.environment.units import Unit, shared_downloads, units_of
from andon.git.workspace import Workspace
from andon.sandbox.job import Mount
from andon.system.tasks import blocking

Purpose = Literal["agent", "check"]


def openings_for(settings: Settings, purpose: Purpose) -> Openings:
    return settings.openings.for_checks() if purpose == "check" else settings.openings


async def furnish(
    grounds: Grounds, workspace: Workspace, span: Span, purpose: Purpose
) -> tuple[Outfit, list[Ecosystem]]:
    """Also gives the projects that keep a build cache."""
    outfit, compiled, lacking = await blocking(_furnish_from_checkout, grounds, workspace, span.tip, purpose)
    for unit in lacking:
        from andon.environment.dependencies import Dependencies

        try:
            folders = await Dependencies(grounds).provide(unit, span)
        except DependencyError:
            if purpose == "check":
                raise
            # This agent may be the one who is asked to mend the manifest.
            folders = await Dependencies(grounds).provide_signed(unit, span)
        await blocking(_lay_dependencies, grounds, outfit, unit, folders, purpose)
    return outfit, compiled


def _furnish_from_checkout(
    grounds: Grounds, workspace: Workspace, tip: Snapshot, purpose: Purpose
) -> tuple[Outfit, list[Ecosystem], list[Unit]]:
    """Also gives the units for which the user's own folders will not do."""
    workspace.check_out(tip)
    files = DiskFiles(workspace.files)
    if purpose == "check":
        try:
            find_node(files)
        except UsageError as error:
            raise LaunchError(error.cause, error.remedy) from None
    outfit = grounds.outfit(workspace, tip, openings_for(grounds.settings, purpose), may_write=purpose == "check")
    if outfit.is_contained and (lfs_objects := grounds.lfs_objects):
        from andon.environment.large_files import lay_large_files

        lay_large_files(outfit, tip.tree, lfs_objects)
    if files.has(".pre-commit-config.yaml"):
        hooks = shared_downloads()["pre-commit"]
        outfit.lay(hooks)
        outfit.env.setdefault("PRE_COMMIT_HOME", str(hooks.target))
    projects, lacking = find_installed_projects(files, grounds.checkout.root), []
    for unit in units_of(projects, files, grounds.checkout.root, grounds.settings.setup):
        if grounds.can_borrow(unit):
            _lay_dependencies(grounds, outfit, unit, unit.users.folders(), purpose)
        else:
            lacking.append(unit)
    return outfit, [project for project in projects if project.build_folders()], lacking


def _lay_dependencies(grounds: Grounds, outfit: Outfit, unit: Unit, folders: list[Mount], purpose: Purpose) -> None:
    declared, present = dict(outfit.env), [folder.target for folder in folders if folder.source.exists()]
    for fittings in grounds.fittings(unit):
        outfit.add(fittings)
        outfit.env |= {} if openings_for(grounds.settings, purpose).network else fittings.offline_env
        outfit.path += [folder for folder in fittings.path if folder.parent in present]
        folders = [folder for folder in folders if folder.source not in fittings.shown_as_tools]
    outfit.env |= declared
    for folder in filter(outfit.lay, folders):
        for name in unit.scratch(folder):
            if (folder.source / name).is_dir():
                outfit.scratch(folder.target / name)
