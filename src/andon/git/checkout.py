"""One repository, with all that andon keeps for it."""

import hashlib
import os
import weakref
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from andon.git.repository import Repository
from andon.system.locks import Lock

if TYPE_CHECKING:
    from andon.git.store import Store
    from andon.git.workspace import Pool


def folder_for(state: Path, root: Path) -> Path:
    return state / "projects" / f"{root.name[:40]}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:10]}"


def usage_lock(folder: Path) -> Lock:
    """Shared by all who have used the project's workspaces and caches, and held alone by `gc`."""
    return Lock(folder / "in-use")


class Checkout:
    def __init__(self, repository: Repository, state: Path) -> None:
        self.repository, self.root = repository, repository.root
        self.folder = folder_for(state, self.root)

    @cached_property
    def store(self) -> "Store":
        from andon.git.store import Store

        return Store(self.repository, self.folder / "store.git")

    @cached_property
    def pool(self) -> "Pool":
        from andon.git.workspace import Pool

        weakref.finalize(self, usage_lock(self.folder).share().close)
        return Pool(self.store, self.folder)


class Checkouts(dict[str, Checkout]):
    """By root, each opened when first asked for."""

    def __init__(self, state: Path) -> None:
        self._state = state

    def __missing__(self, root: str) -> Checkout:
        return self.add(Repository.find(Path(root)))

    def add(self, repository: Repository) -> Checkout:
        return self.setdefault(str(repository.root), Checkout(repository, self._state))
