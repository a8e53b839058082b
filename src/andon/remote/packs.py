"""Code as git objects: only those that the other side lacks."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from andon.environment.outfit import without_logins
from andon.git.checkout import Checkout, Checkouts
from andon.git.command import GitError
from andon.git.store import Store
from andon.git.trees import GITLINK

THROUGH_REMOTE, LARGEST_PACK = 8 << 20, 64 << 20
_ID = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")


def pack(store: Store, wanted: Iterable[str], has: Iterable[str], most: int = LARGEST_PACK) -> bytes | None:
    """None if it would pass `most` bytes."""
    asked = "".join(f"{name}^{{commit}}\n" for name in has if _ID.fullmatch(name))
    answers = store.git("cat-file", "--batch-check=%(objectname)", stdin=asked.encode()).split("\n") if asked else []
    lines = [*wanted, *(f"^{name}" for name in answers if _ID.fullmatch(name))]
    options = ("--revs", "--thin", "--stdout", "--quiet", "--non-empty", "--delta-base-offset", "--missing=allow-any")
    with store.git.start("pack-objects", *options) as git:
        assert git.stdin and git.stdout and git.stderr
        with git.stdin:
            git.stdin.write("".join(f"{line}\n" for line in lines).encode())
        if len(data := git.stdout.read(most + 1)) > most:
            git.kill()
            return None
        errors = git.stderr.read().decode(errors="replace")
    if git.returncode:
        raise GitError(f"git pack-objects failed: {errors.strip()}")
    return data


def take_tree(store: Store, tree: str, data: bytes) -> None:
    """A worker's objects are checked as a careful git host checks a push."""
    if data:
        store.git("unpack-objects", "-q", "--strict", stdin=data)
    if not _ID.fullmatch(tree) or store.git("cat-file", "-t", tree) != "tree":
        raise GitError("It is not a tree.")
    store.git("rev-list", "--objects", "--quiet", "--missing=allow-promisor", tree)


def with_submodules(checkouts: Checkouts, root: str, commits: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each repository's root, with the commits that a worker needs. One that the user never fetched is left out."""
    yield root, commits
    if Path(root, ".gitmodules").exists():
        store, pinned = checkouts[root].store, dict[str, list[str]]()
        for commit in commits:
            for path, (mode, name) in store.entries(commit).items():
                if mode == GITLINK and Path(root, path, ".git").exists():
                    pinned.setdefault(str(Path(root, path)), []).append(name)
        for place, names in pinned.items():
            yield from with_submodules(checkouts, place, sorted(set(names)))


def remote_of(checkout: Checkout, name: str) -> str:
    """Its address without any login, or nothing."""
    url = checkout.repository.config.get(f"remote.{name}.url", "")
    return url if url.startswith("ssh://") and not urlsplit(url).password else without_logins(url).partition("?")[0]
