"""Settles a project's components, and refuses a ticket that lists one which is not there."""

import posixpath
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec.structs import asdict, replace

from andon.core.components import WHOLE, normal
from andon.core.errors import UsageError
from andon.core.settings import Check, Component, Settings
from andon.core.ticket import Ticket
from andon.ecosystems.files import join
from andon.ecosystems.workspaces import detect_components
from andon.git.store import Store
from andon.project.documents import Document, did_you_mean
from andon.project.files import leaves_the_project


def with_components(root: Path, settings: Settings, document: Document | None) -> Settings:
    """What andon.yaml says of a component takes the place of what its workspace shows, key by key."""
    found = detect_components(root)
    known = {*found, *map(normal, settings.components)}
    for written, each in settings.components.items():
        assert document
        folder, said = normal(written), {key: value for key, value in asdict(each).items() if value is not None}
        checks = {name: Check(run) if isinstance(run, str) else run for name, run in (each.checks or {}).items()}
        if any(leaves_the_project(join(folder, cwd)) for cwd in (".", *(check.cwd for check in checks.values()))):
            raise document.fault(("components", written), "leaves the repository.", "Give a folder within it.")
        for provider in each.providers or ():
            if normal(provider) not in known:
                place = ("components", written, "providers")
                raise document.fault(place, f"'{provider}' is no component.", suggest(provider, known))
        if each.providers:
            said["providers"] = tuple(map(normal, each.providers))
        if each.publishes:
            said["publishes"] = tuple(map(normal, each.publishes))
        if checks:
            said["checks"] = {name: replace(check, cwd=join(folder, check.cwd)) for name, check in checks.items()}
        found[folder] = replace(found.get(folder, Component()), **said)
    return replace(settings, components=found)


def require_components(ticket: Ticket, settings: Settings, store: Store, commits: Iterable[str]) -> None:
    """Any folder on the base or in the ticket's own work will do. One that is declared may be yet to come."""
    if not (unknown := [each for each in ticket.components if normal(each) not in (WHOLE, *settings.components)]):
        return
    folders = {name for each in commits for name in store.git("ls-tree", "-rdz", "--name-only", each).split("\0")}
    for written in unknown:
        if normal(written) not in folders:
            named = [folder for folder, each in settings.components.items() if each.name == written]
            remedy = f"Did you mean '{named[0]}'?" if named else suggest(written, settings.components or folders - {""})
            raise UsageError(
                f"{ticket.id} lists the component '{written}', and there is no such folder.",
                f"{remedy} Declare a new one under `components:` in andon.yaml.",
            )


def suggest(written: str, folders: Collection[str]) -> str:
    last = posixpath.basename(normal(written)).lower()
    alike = sorted((folder for folder in folders if posixpath.basename(folder).lower() == last), key=len)
    return f"Did you mean '{alike[0]}'?" if alike else did_you_mean(written, sorted({WHOLE, *folders}))
