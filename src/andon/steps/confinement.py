"""A step that is confined to a component: what it sees, what it may write, and which reds are its own."""

import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from andon.checks.flags.paths import Role, role
from andon.core.change import HOME, Edit, Span
from andon.core.components import WHOLE, Layout, normal
from andon.core.errors import LaunchError
from andon.core.requests import Request
from andon.core.results import CheckResult, Result
from andon.core.settings import Component, Settings
from andon.core.text import listed
from andon.environment.room import Room
from andon.git.store import Store
from andon.sandbox.job import Job
from andon.system.tasks import blocking

_INDEXES = ("tags", "TAGS", "G*TAGS", "cscope.*", "*.scip", "*.lsif", "repomix-output.*", ".codegraph", ".serena")
_MANIFESTS = ("package.json", "tsconfig*.json", "pyproject.toml", "Cargo.toml", "go.mod", "go.sum", ".gitignore")
"""Tools read these across a whole workspace."""
_LINK, _BUILD_LIMIT, _LAST_LINES, _MOST_NAMES = "120000", 30 * 60, 100, 20
_TOLD = (
    "Do only this component's part of the ticket, and write only in its folder. Of the other components you see their "
    "manifests and what your providers publish; the rest is hidden on purpose. Rely on what is published, and report "
    "`blocked` if it lacks something."
)


def layout_of(request: Request) -> Layout:
    layout = Layout(request.settings.components, request.ticket, request.notes)
    if request.component:
        layout.components.setdefault(request.component, Component())
    return layout


def owners_of(check: CheckResult, layout: Layout, settings: Settings) -> dict[str, CheckResult]:
    """A red check's share for each component, as far as its name and the paths of its tests tell."""
    for folder in layout.components.keys() - {WHOLE}:
        if check.name.startswith(f"{folder}:") or check.name.endswith(f" of {folder}"):
            return {folder: check}
    cwd = settings.all_checks[check.name].cwd if check.name in settings.all_checks else WHOLE
    tests: dict[str, list[str]] = {}
    for test in check.failed:
        tests.setdefault(layout.owner(normal(f"{cwd}/{re.split('::| ', test)[0]}")), []).append(test)
    shares = {folder: replace(check, failed=tuple(names)) for folder, names in tests.items()}
    return shares or {layout.owner(normal(cwd)): check}


def leaving_out_later_reds(request: Request, result: Result) -> Result:
    """A provider's change may well break its users. That waits for their turn, or for the final pass."""
    layout = layout_of(request)
    red = (check for check in result.checks if not check.passed)
    owners = {folder for check in red for folder in owners_of(check, layout, request.settings)}
    if result.outcome != "red" or not owners or not owners.isdisjoint([WHOLE, *layout.up_to(request.component or "")]):
        return result
    return replace(result, outcome="green", detail=f"What is red is left to {', '.join(sorted(owners))}.")


async def confine(request: Request, room: Room, logs: Path) -> tuple[Request, str]:
    """Builds the providers and hides the rest. Gives the request as its agent may know it, and what to tell them."""
    confinement = Confinement(request)
    layout, folder, providers = confinement.layout, confinement.folder, confinement.providers
    if not folder or folder.startswith(("/", "..")):
        raise LaunchError(f"{request.address.path} has '{folder}' as its component.", "Give a folder of the project.")
    for provider in providers:
        if failure := await _build(room, provider, layout, logs):
            cause = f"The build of {provider}, which {folder} uses, failed."
            raise LaunchError(cause, f"Read {logs / 'build.log'}.", output=failure)
    await blocking(confinement.hide, room.workspace.files)
    span = await blocking(confinement.narrow, room)
    told = await blocking(list, confinement.describe(room.workspace.files))
    if layout.components[folder].build:
        # This build runs what the confined agent wrote, so it sees no more than they do.
        failure = await _build(room, folder, layout, logs)
        told += [f"Its build fails now:\n\n{failure}"] * bool(failure)
        span = await blocking(confinement.narrow, room)
    home, own, seal = request.sites[HOME], layout.checks(folder, built=False), request.seal
    home = replace(home, settings=replace(home.settings, checks={**own})) if own else home
    seal = seal and replace(seal, proofs={at: each for at, each in seal.proofs.items() if at in (folder, *providers)})
    seal = seal if seal and seal.proofs else None
    seen = replace(request, change=request.change | {HOME: span}, sites=request.sites | {HOME: home}, seal=seal)
    return seen, "\n\n".join(told)


async def _build(room: Room, folder: str, layout: Layout, logs: Path) -> str:
    """The end of its output, indented, if it fails."""
    command, log = layout.components[folder].build, logs / "build.log"
    if not command or not (room.workspace.files / folder).is_dir():
        return ""
    ended = await room.run(Job(("sh", "-c", command), room.files, log, _BUILD_LIMIT, folder, env={"CI": "true"}))
    if ended.ending == "exited" and not ended.code:
        return ""
    lines = [f"$ {command}", *log.read_text(errors="replace").splitlines()[-_LAST_LINES:]]
    return "\n".join(f"    {line}" for line in lines)


class Confinement:
    def __init__(self, request: Request) -> None:
        self.layout, self.folder = layout_of(request), request.component or ""
        self.providers = self.layout.providers(self.folder)
        self._request = request

    def shows(self, path: str) -> bool:
        """Its own files and the shared ones; of the others their manifests, and what its providers publish."""
        owner = self.layout.owner(path)
        if owner == self.folder:
            return True
        if owner == WHOLE:
            return not _is_one_of(path.partition("/")[0], _INDEXES)
        inside, component = path.removeprefix(f"{owner}/"), self.layout.components[owner]
        if _is_one_of(posixpath.basename(path), _MANIFESTS) and not role(inside):
            return True
        if owner not in self.providers:
            return False
        if component.publishes is None:
            return not role(inside)
        patterns = (*component.publishes, component.interface or "")
        return _is_one_of(inside, (*patterns, *(f"{each}/*" for each in patterns)))

    def allows(self, edit: Edit, store: Store) -> bool:
        """It only narrows the step's own perimeter. Tests and fixtures, shared ones too, are a tester's."""
        owner = self.layout.owner(edit.path)
        kind = role(edit.path.removeprefix(f"{owner}/"))
        if self._request.step.is_tester:
            is_its_own = owner == self.folder or (owner == WHOLE and kind == Role.FIXTURE)
        else:
            is_its_own = owner == self.folder and not (kind and self._request.seal and not edit.old)
        if is_its_own and edit.new and edit.new_mode == _LINK:
            return self._may_link(edit.path, os.fsdecode(store.read([edit.new])[edit.new]))
        return is_its_own

    def _may_link(self, path: str, target: str) -> bool:
        """Checks run on the whole tree, where a link would hand a hidden file to this component."""
        end = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        # Through another link, such as those in node_modules, a path does not lead where it seems to.
        is_plain = target.removeprefix("./") == posixpath.normpath(target) and "node_modules" not in target
        if not is_plain or end.startswith(("/", "..", ".git/")) or end in (WHOLE, ".git"):
            return False
        holds_another = any(each.startswith(f"{end}/") for each in self.layout.components)
        return not holds_another and self.layout.owner(end) in (self.folder, WHOLE) and self.shows(end)

    def hide(self, files: Path) -> None:
        for parent, folders, names in os.walk(files, topdown=False):
            for place in (Path(parent, name) for name in (*names, *folders)):
                if self.shows(place.relative_to(files).as_posix()):
                    continue
                if place.is_symlink() or not place.is_dir():
                    place.unlink()
                    # cargo refuses a whole workspace if one member's targets have no file.
                    if place.suffix == ".rs":
                        place.touch()
                elif not os.listdir(place):
                    place.rmdir()
        (files / self.folder).mkdir(parents=True, exist_ok=True)

    def narrow(self, room: Room) -> Span:
        """Takes what is hidden out of git too, and out of what is laid over the files, such as submodules."""
        span, objects = room.workspace.narrow(self._request.change[HOME], self.shows)
        root, mounts = room.files.target, []
        for mount in room.mounts:
            inside = mount.target.relative_to(root).as_posix() if mount.target.is_relative_to(root) else WHOLE
            if inside == ".git/objects":
                mounts.append(replace(mount, source=objects))
            elif self.shows(inside) or "node_modules" in mount.target.parts:
                mounts.append(mount)
        room.mounts = tuple(mounts)
        return span

    def describe(self, files: Path) -> Iterator[str]:
        yield f"## Your component: {self.folder}"
        if self._request.step.is_tester:
            yield f"{_TOLD} You may also write fixtures that components share."
        else:
            yield _TOLD + " Here only the tester adds tests and fixtures." * bool(self._request.seal)
        if order := self.layout.listed:
            yield f"The ticket's components, each in its turn: {', '.join(order)}."
        for provider in self.providers:
            found = (path for path in sorted((files / provider).rglob("*")) if path.is_file() and path.stat().st_size)
            names = ", ".join(listed([path.relative_to(files / provider).as_posix() for path in found], _MOST_NAMES))
            interface = self.layout.components[provider].interface
            yield f"{provider} publishes: {names}." + f" Its interface is documented in {interface}." * bool(interface)


def _is_one_of(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
