"""Links and clones that take the place of mounts where paths cannot be moved."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from andon.sandbox import mount_points
from andon.sandbox.job import Mount
from andon.system.cloning import clone
from andon.system.files import remove

_NAMING_THE_CHECKOUT = re.compile(
    r"(bin|\.bin|.*/\.bin)/[^/]+|pyvenv\.cfg|lib/[^/]+/site-packages/([^/]+\.(pth|egg-link)|_[^/]*editable[^/]*\.py)"
)
"""Scripts and editable installs, within a virtual environment or a node_modules."""


def place_stand_ins(mounts: Sequence[Mount], area: Mount, stack: ExitStack) -> list[Path]:
    """Makes the mounts under `area.target` present in `area.source`, until `stack` is closed. Returns their places."""
    within = [*mount_points.by_target(mount for mount in mounts if area.target in mount.target.parents).values()]
    root, places = str(area.source), []
    # A clone can be written anyway, so it need only leave out what these were to cover.
    clones = {mount.target for mount in within if mount.mode == "copy"}
    covered = [each.target for each in within if each.mode == "write" and not clones.isdisjoint(each.target.parents)]
    for mount in (mount for mount in within if mount.target not in covered):
        place = area.source / mount.target.relative_to(area.target)
        is_held = mount_points.is_held(str(place))
        if not (is_held or mount_points.fits(mount, root, str(place))):
            continue
        was_empty_folder = place.is_dir() and not any(place.iterdir()) and not is_held
        if was_empty_folder:
            place.rmdir()
        # Behind a link, a nested mount cannot be made. An empty one is not worth the copy of a whole store.
        nested = any(mount.target in other.target.parents and other.mode != "write" for other in within)
        create = functools.partial(_clone, mount, area, covered) if mount.mode == "copy" or nested else None
        create = create or functools.partial(_link, mount.source)
        mount_points.hold(root, str(place), stack, create, _empty if was_empty_folder else remove)
        if mount_points.is_held(str(place)):
            places.append(place)
    return places


def relocated(variables: Mapping[str, str], area: Mount) -> dict[str, str]:
    return {
        name: os.pathsep.join(moved(part, area) for part in value.split(os.pathsep))
        for name, value in variables.items()
    }


def moved(text: str, area: Mount) -> str:
    path = Path(text)
    if path.is_relative_to(area.target) and not path.is_relative_to(area.source):
        return str(area.source / path.relative_to(area.target))
    return text


def _link(source: Path, place: Path) -> None:
    place.symlink_to(source)


def _empty(place: Path) -> None:
    remove(place)
    place.mkdir()


def _clone(mount: Mount, area: Mount, covered: Sequence[Path], place: Path) -> None:
    clone(mount.source, place)
    for part in (place / target.relative_to(mount.target) for target in covered if mount.target in target.parents):
        if mount_points.is_reachable(place, part):
            remove(part)
            part.mkdir(parents=True)
    repoint(place, area)


def repoint(folder: Path, area: Mount) -> None:
    """Left as they are, links, scripts and editable installs would run the checkout's code in place of the ticket's."""
    old, new = (re.escape(os.fsencode(path)) + rb"(?![^/:'\"\s])" for path in (area.target, area.source))
    # The new place may lie within the old one, and what names it already must stay.
    pattern = re.compile(new + b"|" + old if area.source.is_relative_to(area.target) else old)

    def replaced(text: bytes) -> bytes:
        return pattern.sub(lambda _: os.fsencode(area.source), text)

    is_environment = (folder / "pyvenv.cfg").exists() or (folder / ".bin").exists()
    folders = [str(folder)] if folder.is_dir() else []
    for entry in (entry for each in folders for entry in list(os.scandir(each))):
        if entry.is_symlink():
            if (link := os.readlink(entry.path))[0] == "/" and (now := moved(link, area)) != link:
                os.unlink(entry.path)
                os.symlink(now, entry.path)
        elif entry.is_dir():
            folders.append(entry.path)
        elif is_environment and _NAMING_THE_CHECKOUT.fullmatch(entry.path, len(folders[0]) + 1) and entry.is_file():
            path = Path(entry.path)
            text = path.read_bytes() if entry.stat().st_size < 1 << 20 else b""
            if b"\0" not in text and (now_text := replaced(text)) != text:
                # Anew, since the file may be read-only, or a hard link into a package manager's store.
                mode = entry.stat().st_mode
                path.unlink()
                path.write_bytes(now_text)
                path.chmod(mode)
