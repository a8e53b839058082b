"""One prepared folder for a sandbox's /etc: bubblewrap reads the whole mount table again for each mount."""

import hashlib
import os
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from andon.system.files import remove

_MOST_COPIED = 100
"""Entries of one folder. More are cheaper to mount."""
_KEPT_FOR = 7 * 24 * 3600
"""Seconds since a prepared folder was last given to a job, which may still be running."""

Listing = dict[str, os.stat_result]


def prepare(
    store: Path, paths: Sequence[str], links: Mapping[str, str], texts: Mapping[str, str]
) -> tuple[str, list[str]]:
    """A root that holds the links, the texts and copies of `paths`, and those paths that have only a mount point."""
    store.mkdir(0o700, parents=True, exist_ok=True)
    copies: Listing = {}
    points = []
    for path in paths:
        listing: Listing = {}
        if _list_if_plain(path, listing):
            copies |= listing
        else:
            points.append(path)
    versions = [(path, status.st_ino, status.st_size, status.st_ctime_ns) for path, status in copies.items()]
    # Nothing is synced, so a folder from before a power cut may be hollow.
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes()
    root = store / hashlib.sha256(boot + ascii((versions, points, links, texts)).encode()).hexdigest()[:16]
    if not root.exists():
        _remove_unused(store)
        draft = f"{root}.{os.urandom(4).hex()}"
        _fill(draft, copies, points, links, texts)
        try:
            os.rename(draft, root)
        except OSError:  # Another andon was quicker.
            remove(Path(draft))
    os.utime(root)
    return str(root), points


def _list_if_plain(path: str, listing: Listing) -> bool:
    """Whether all of it is settings that anyone may read, and few."""
    mode = listing.setdefault(path, os.lstat(path)).st_mode
    if stat.S_ISDIR(mode) and mode & 0o555 == 0o555:
        names = os.listdir(path)
        is_small = len(listing) + len(names) <= _MOST_COPIED
        return is_small and all(_list_if_plain(f"{path}/{name}", listing) for name in names)
    return stat.S_ISLNK(mode) or (stat.S_ISREG(mode) and mode & 0o555 == 0o444)


def _fill(
    root: str, copies: Listing, points: Sequence[str], links: Mapping[str, str], texts: Mapping[str, str]
) -> None:
    folders = {path for path, status in copies.items() if stat.S_ISDIR(status.st_mode)}
    folders.update(filter(os.path.isdir, points))
    for folder in sorted({*folders, *map(os.path.dirname, (*copies, *points, *links, *texts))}):
        os.makedirs(root + folder, exist_ok=True)
    contents = {path: texts.get(path, "").encode() for path in (*points, *texts) if path not in folders}
    targets = dict(links)
    for path, status in copies.items():
        if stat.S_ISLNK(status.st_mode):
            targets[path] = os.readlink(path)
        elif stat.S_ISREG(status.st_mode):
            with open(path, "rb") as file:
                contents[path] = file.read()
    for path, content in contents.items():
        with open(root + path, "xb") as copy:
            copy.write(content)
    for path, target in targets.items():
        os.symlink(target, root + path)


def _remove_unused(store: Path) -> None:
    for root in store.iterdir():
        with suppress(OSError):
            if root.stat().st_mtime < time.time() - _KEPT_FOR:
                remove(root)
