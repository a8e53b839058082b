"""Where package managers run: a workspace with the network, and with no secret."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from andon.core.errors import LaunchError
from andon.ecosystems.ecosystem import Install
from andon.ecosystems.files import DiskFiles
from andon.environment.errors import DependencyError
from andon.environment.outfit import Outfit, without_logins
from andon.environment.units import Unit
from andon.sandbox.in_place.stand_ins import repoint
from andon.sandbox.job import Job, Mount, Network
from andon.sandbox.mount_points import is_reachable

_TIME_LIMIT = 30 * 60
_URL = re.compile(r"\b(?:https?|file)://[^\s\"',|}\[\]]+")
_OUTAGE = re.compile(
    r"ECONNRE(FUSED|SET)|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|ENOSPC|No space left|dns error|tunnel error|ProxyError"
    r"|timed out|certificate verify|(Bad Gateway|Service Unavailable|Too Many Requests)|\bE(429|50\d)\b"
    r"|Could not resolve (host|proxy)"
)


class Stage(Struct):
    outfit: Outfit
    unit: Unit
    hosts: list[str]
    log: Path
    is_open: bool
    """Whether it reaches every public address. Code that nobody has signed reaches only `hosts`."""

    def reach_indexes(self) -> None:
        """Those that the user's own files name, which may be on a private network or on this machine."""
        for project in self.unit.projects:
            indexes = project.seen_in(DiskFiles(self.unit.root)).indexes()
            self.outfit.env = {name: without_logins(value) for name, value in indexes.env.items()} | self.outfit.env
            self.outfit.add_home_files(indexes.home_files)
            settings = without_logins("\n".join([*indexes.env.values(), *indexes.home_files.values()]))
            paths = re.findall(r"""(?:^|[\s="'])(/[^\s"',]+)""", settings)
            for url in map(urlsplit, _URL.findall(without_logins("\n".join([settings, *indexes.urls])))):
                if url.scheme == "file":
                    index = Path(unquote(url.path))
                    # The pages of a Python index on disk link to files that lie beside it.
                    paths += [
                        index,
                        *(index.with_name(name) for name in ("files", "packages") if index.name == "simple"),
                    ]
                elif found := re.fullmatch(r"([\w.-]+)(:\d+)?", url.netloc):
                    self.hosts.append(found[0] if found[2] else f"{found[1]}:{443 if url.scheme == 'https' else 80}")
            for path in map(Path, paths):
                # `nodedir=/usr`, say, is visible already, and a second mount would uncover the logins there.
                if not self.unit.root.is_relative_to(path) and not path.is_relative_to("/usr"):
                    self.outfit.lay(Mount(path, path))

    def plant(self, seeds: list[Mount], draft: Path) -> dict[Path, Path]:
        """Copies what is installed already. Returns the folders outside the workspace, by where a job sees them."""
        sources = {seed.target: seed for seed in seeds}
        outside = {}
        for number, folder in enumerate(self.unit.folders()):
            if not self.outfit.in_workspace(folder.target):
                (draft / str(number)).mkdir()
                outside[folder.target] = draft / str(number)
                self.outfit.mounts.append(Mount(draft / str(number), folder.target, "write"))
        for target, seed in sources.items():
            place = self.outfit.in_workspace(target)
            if place and (os.path.lexists(place) or not is_reachable(self.outfit.workspace.files, place)):
                continue
            if place := place or outside.get(target):
                parts = [part for project in self.unit.owners(seed) for part in project.seeds(seed)]
                for part in filter(os.path.exists, dict.fromkeys(parts if self.unit.owners(seed) else [seed.source])):
                    _copy(part, place / part.relative_to(seed.source))
                self.repoint(place, self.outfit.files)
                if target in outside:
                    self.repoint(place, Mount(place, target))
        return outside

    def repoint(self, folder: Path, area: Mount) -> None:
        """Where paths cannot be moved, what is installed names the workspace that it was made in."""
        if not self.outfit.is_contained:
            repoint(folder, area)

    async def run(self, folder: str, install: Install, *, is_change: bool) -> None:
        network = Network(tuple(self.hosts), public=self.is_open)
        job = Job(
            ("sh", "-c", install.run),
            self.outfit.files,
            self.log,
            _TIME_LIMIT,
            folder,
            env=install.env,
            network=network,
        )
        ended = await self.outfit.sandbox.run(self.outfit.fit(job, self.outfit.mounts))
        if ended.ending == "exited" and not ended.code:
            return
        output = self.log.read_text(errors="replace")[-8000:]
        closed = " The change alters what runs in it, so it reached only your package indexes." * (not self.is_open)
        if is_change and ended.ending == "exited" and not _OUTAGE.search(output):
            raise DependencyError(
                f"The dependencies of the change could not be installed: `{install.run}` failed. A new package is "
                f"installed without running its code, so it needs a prebuilt form.{closed}",
                f"Read {self.log}.",
                output=output,
            )
        how = "failed" if ended.ending == "exited" else "ran out of time"
        by_hand = "install the dependencies in your checkout, which andon then uses"
        if self.unit.setup:
            what, remedy = "setup", f"Correct `setup` in andon.yaml or, if a package needs a login, {by_hand}."
        else:
            what, remedy = (
                "install",
                f"Either {by_hand}, or give your own command as `setup: COMMAND` in an andon.yaml.",
            )
        raise LaunchError(f"The {what} `{install.run}` {how}.{closed}", f"Read {self.log}. {remedy}", output=output)


def _copy(source: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    if source.name == "lib64" and source.is_symlink():
        place.symlink_to("lib")
    elif source.is_dir():
        shutil.copytree(source, place, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy2(source, place)
