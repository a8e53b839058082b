"""Reads components from npm, pnpm, yarn, uv and cargo workspaces."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from andon.core.settings import Check, Component
from andon.core.values import lookup
from andon.ecosystems.cargo import Cargo
from andon.ecosystems.files import DiskFiles, join
from andon.ecosystems.manifests import crate_tables, strings, table
from andon.ecosystems.node import Node
from andon.ecosystems.projects import find_projects
from andon.ecosystems.python import Python
from andon.ecosystems.requirements import name_of, read_requirements

_Members = Iterator[tuple[str, Component]]
"""By folder within their project, with their providers by package name."""


def detect_components(root: Path) -> dict[str, Component]:
    files, found = DiskFiles(root), {}
    for project in find_projects(files, root):
        members: Iterable[tuple[str, Component]] = ()
        match project:
            case Node():
                members = _node(project)
            case Python():
                members = _python(project)
            case Cargo():
                members = _cargo(project)
        own = {join(project.folder, folder): each for folder, each in members if folder != "."}
        folders = {each.name: folder for folder, each in own.items()}
        for folder, each in own.items():
            providers = sorted({folders[name] for name in each.providers or () if name in folders} - {folder})
            readme = next((name for name in sorted(files.listing(folder)) if name.lower().startswith("readme")), None)
            found[folder] = replace(each, providers=tuple(providers), interface=readme)
    return found


def _node(project: Node) -> _Members:
    for folder, manifest in project.manifests.items():
        scripts, run = table(manifest, "scripts"), f"{project.programs[0]} run"
        needs = [name for key in manifest if key.lower().endswith("dependencies") for name in table(manifest, key)]
        entries = json.dumps([manifest.get(key) for key in ("main", "module", "exports", "types", "bin")])
        outputs = sorted(set(re.findall(r'"(?:\./)?(dist|build|lib|out)/', entries))) if "build" in scripts else []
        tests = type(project)(project.files, folder, project.place).checks().get("test")
        component = Component(
            name=str(manifest.get("name") or folder),
            providers=tuple(needs),
            publishes=tuple(f"{name}/*" for name in outputs) or None,
            build=f"{run} build" if "build" in scripts else None,
            checks={"test": Check(tests, cwd=join(project.folder, folder))} if tests else None,
        )
        yield folder, component


def _python(project: Python) -> _Members:
    command = project.checks().get("test", "")
    for folder, name in project.own_names.items():
        wanted = read_requirements(project.files.under(folder), [project.manifests[folder]])
        check = Check(f"{command} {shlex.quote(folder)}", cwd=project.folder)
        needs = tuple(map(name_of, wanted.wanted(wanted.optional)))
        yield folder, Component(name, needs, checks={"test": check} if "pytest" in command else None)


def _cargo(project: Cargo) -> _Members:
    workspace = table(project.files.data("Cargo.toml"), "workspace")
    for folder in project.files.members(
        strings(workspace.get("members")), strings(workspace.get("exclude")), "Cargo.toml"
    ):
        manifest = project.files.data(join(folder, "Cargo.toml"))
        name = str(table(manifest, "package").get("name") or folder)
        check = Check(f"cargo test -p {shlex.quote(name)} --no-fail-fast", cwd=project.folder)
        # A dependency may be renamed, in its own entry or in the workspace's.
        needs = (
            str(lookup(entry, "package") or lookup(workspace, "dependencies", crate, "package") or crate)
            for crates in crate_tables(manifest)
            for crate, entry in crates.items()
        )
        yield folder, Component(name, tuple(needs), checks={"test": check})
