"""What every job in a project starts from, be it an agent, a check or an install."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from andon.core.change import Snapshot
from andon.core.errors import UsageError
from andon.core.settings import Openings, Settings
from andon.ecosystems.ecosystem import Fittings
from andon.ecosystems.files import DiskFiles, Files
from andon.environment.node_version import find_node, use_node
from andon.environment.openings import open_up, paths
from andon.environment.outfit import Outfit
from andon.environment.units import Unit, shared_downloads
from andon.git.checkout import Checkout
from andon.git.workspace import Workspace
from andon.sandbox.job import Mount, Sandbox

Busy = Callable[[str], AbstractContextManager[object]]
"""Shows what is being done, and why, for as long as it lasts."""


class Grounds(Struct, frozen=True):
    checkout: Checkout
    settings: Settings
    sandbox: Sandbox
    busy: Busy

    @property
    def lfs_objects(self) -> Path | None:
        folder = f"{self.checkout.repository.git_dir}/lfs/objects"
        return Path(folder) if os.path.isdir(folder) else None

    @contextmanager
    def workspace(self, tree: str | None = None) -> Iterator[Workspace]:
        workspace = self.checkout.pool.take(tree)
        try:
            yield workspace
        finally:
            workspace.lock.release()

    def last_on_base(self, start: Snapshot) -> Snapshot:
        """A stacked ticket starts on its dependency's branch, which nobody has signed yet."""
        base = self.settings.base_ref(self.settings.base) if self.settings.base else "HEAD"
        commit = self.checkout.repository.merge_base(start.commit, base) or start.commit
        return start if commit == start.commit else self.checkout.store.snapshot(commit)

    def can_borrow(self, unit: Unit) -> bool:
        """Whether the user's own folders will do."""
        if not unit.is_installed():
            return False
        # Under a read-only folder, a place to write can be mounted only where the user's folder has one.
        places = (each.source / name for each in unit.users.folders() for name in unit.scratch(each))
        return all(map(Path.is_dir, places)) or self.sandbox.has_overlays or self.sandbox.kind != "bubblewrap"

    def toolchain(self, files: Files) -> object:
        return self.sandbox.kind != "bubblewrap", self.settings.env, find_node(self._node_wish(files))

    def outfit(self, workspace: Workspace, tip: Snapshot, openings: Openings, *, may_write: bool) -> Outfit:
        """`may_write` is about submodules: a build may write there, and an agent's edits would be lost unseen."""
        outfit, files = Outfit(self.sandbox, workspace, self.checkout.root), DiskFiles(workspace.files)
        if files.has(".gitmodules"):
            from andon.environment.submodules import export_submodules

            for source, place in export_submodules(self.checkout.store, tip.tree, self.checkout.folder / "submodules"):
                outfit.mounts.append(Mount(source, place, "copy" if may_write or not outfit.is_contained else "read"))
        use_node(outfit, self._node_wish(files))
        outfit.env |= self.settings.env
        open_up(outfit, openings)
        return outfit

    def outfit_for_setup(self, workspace: Workspace, tip: Snapshot, unit: Unit) -> Outfit:
        """With the network, so without the variables and files that are carried in, which are often secret."""
        root = self.checkout.root
        outside = (str(path) for path in paths(self.settings.openings.read, root) if not path.is_relative_to(root))
        outfit = self.outfit(workspace, tip, Openings(read=tuple(outside)), may_write=True)
        for fittings in self.fittings(unit):
            outfit.add(fittings)
            # The user's interpreter may be on no PATH, and a new environment must be made from it.
            homes = (Path(os.path.realpath(tool)).parent for tool in fittings.tools)
            outfit.path += [*fittings.path, *(home for home in homes if str(home) not in os.get_exec_path())]
            for cache in fittings.caches:
                # The job's home is in memory, and downloads may be large.
                if all(mount.target != cache.target for mount in outfit.mounts) and self.sandbox.kind != "none":
                    outfit.scratch(cache.target)
        outfit.env |= self.settings.env
        return outfit

    def fittings(self, unit: Unit) -> Iterator[Fittings]:
        for project in unit.projects:
            fittings = project.seen_in(unit.users.files).fittings()
            if not (project.has_dependencies() or unit.setup):
                fittings = replace(fittings, caches=[])
            elif not project.shares_folders:
                fittings.downloads.append(shared_downloads()["playwright"])
            yield fittings

    def _node_wish(self, files: Files) -> Files:
        """A change may ask for a Node that is not here. An agent must still be able to mend that."""
        try:
            find_node(files)
        except UsageError:
            return DiskFiles(self.checkout.root)
        return files
