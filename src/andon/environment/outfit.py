"""What is added to a job so that it finds the project as the user does."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Fittings
from andon.git.workspace import Workspace
from andon.sandbox.in_place.stand_ins import moved, relocated
from andon.sandbox.job import Job, Mount, Sandbox
from andon.system.files import remove


def without_logins(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s\"']*@", "", text)


def _patterns_below(folder: tuple[str, ...], pattern: tuple[str, ...]) -> list[str]:
    """What is left of a pattern once it has come down to that folder."""
    if not folder or not pattern:
        return ["/".join(pattern)] if pattern else []
    if pattern[0] == "**":
        return _patterns_below(folder[1:], pattern) + _patterns_below(folder, pattern[1:])
    return _patterns_below(folder[1:], pattern[1:]) if fnmatchcase(folder[0], pattern[0]) else []


class Outfit:
    def __init__(self, sandbox: Sandbox, workspace: Workspace, root: Path) -> None:
        self.sandbox, self.workspace, self.root = sandbox, workspace, root
        self.env: dict[str, str] = {}
        self.path: list[Path] = []
        self.tools: list[Path] = []
        self.files = Mount(self.workspace.files, self.root, "write")
        self.is_contained = self.sandbox.inside(self.files) == self.root
        """Whether a job finds each mount at its target."""
        self.mounts = [Mount(workspace.view, root / ".git"), Mount(workspace.history.objects, root / ".git/objects")]
        remove(self.workspace.folder / "scratch")

    def in_workspace(self, target: Path) -> Path | None:
        return self.workspace.files / target.relative_to(self.root) if target.is_relative_to(self.root) else None

    def lay(self, mount: Mount) -> bool:
        """Never over a committed file: a check must see the tree that it vouches for."""
        place = self.in_workspace(mount.target)
        if not mount.source.exists() or (place and os.path.lexists(place)):
            return False
        # Where paths cannot be moved, a link serves a store that would otherwise be copied whole for each job.
        is_linked = mount.mode == "copy" and not (place or self.is_contained)
        self.mounts.append(replace(mount, mode="read") if is_linked else mount)
        return True

    def scratch(self, target: Path) -> Path:
        """An empty folder on disk, which lasts until the workspace is used again."""
        folder = self._own(target)
        folder.mkdir(exist_ok=True)
        self.mounts.append(Mount(folder, target, "write"))
        return folder

    def add_home_files(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (file := self._own(host.home() / name)).write_text(without_logins(text))
            self.mounts.append(Mount(file, host.home() / name))

    def add(self, fittings: Fittings) -> None:
        self.env |= {name: without_logins(value) for name, value in fittings.env.items()}
        self.env |= {} if self.is_contained else fittings.uncontained_env
        self.tools += fittings.tools
        self.add_home_files(fittings.home_files)
        for mount in fittings.downloads:
            self.lay(mount)
        for mount in fittings.caches:
            if mount.source.exists() and (self.sandbox.has_overlays or self.sandbox.kind == "none"):
                self.lay(mount)

    def fit(self, job: Job, mounts: Iterable[Mount]) -> Job:
        mounts = tuple(mounts)
        env, path = {**self.env, **job.env}, [*self.path, *job.path]
        for mount in () if self.is_contained else mounts:
            # Unmoved, these would name the user's own folder, and not the one that stands in for it.
            if not mount.target.is_relative_to(self.root) and not self.root.is_relative_to(mount.target):
                env, path = relocated(env, mount), [Path(moved(str(each), mount)) for each in path]
        return replace(job, mounts=mounts + job.mounts, env=env, path=tuple(path), tools=(*self.tools, *job.tools))

    def find(self, pattern: str) -> list[tuple[Path, Path]]:
        """Matches in the workspace and the build folders laid over it, each with the folder that it must stay in."""
        parts, found = tuple(os.path.normpath(pattern).split("/")), set[tuple[Path, Path]]()
        for mount in (self.files, *self.mounts):
            if mount.mode == "write" and mount.target.is_relative_to(self.root):
                for rest in _patterns_below(mount.target.relative_to(self.root).parts, parts):
                    found |= {(mount.source, path) for path in mount.source.glob(rest)}
        return sorted(found)

    def _own(self, target: Path) -> Path:
        (self.workspace.folder / "scratch").mkdir(exist_ok=True)
        return self.workspace.folder / "scratch" / hashlib.sha256(os.fsencode(target)).hexdigest()[:12]
