"""Submodules, at the commits that a tree names, from the clones in the user's checkout."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from andon.core.errors import LaunchError
from andon.git.repository import Repository
from andon.git.store import Store
from andon.git.trees import GITLINK
from andon.system.locks import Lock


def export_submodules(store: Store, tree: str, folder: Path) -> Iterator[tuple[Path, Path]]:
    """The files of each, and its place in the checkout. One that the user never fetched stays empty, as theirs is."""
    for path, (mode, commit) in store.entries(tree).items():
        place = store.repository.root / path
        if mode == GITLINK and (place / ".git").exists():
            with Lock(folder / "lock"):
                if not (folder / commit).exists():
                    with tempfile.TemporaryDirectory(dir=folder) as draft:
                        _export(place, commit, Path(draft), Path(draft, "files"))
                        Path(draft, "files").rename(folder / commit)
            yield folder / commit, place


def _export(place: Path, commit: str, scratch: Path, files: Path) -> None:
    files.mkdir(exist_ok=True)
    store = Store(Repository.find(place), Path(tempfile.mkdtemp(dir=scratch)))
    git = store.git.with_env(GIT_WORK_TREE=str(files), GIT_INDEX_FILE=str(store.folder / "index"))
    if git.run("read-tree", "--reset", "-u", commit).returncode:
        raise LaunchError(
            f"The submodule {place} lacks the commit {commit[:12]}.", "git submodule update --init --recursive"
        )
    for path, (mode, nested) in store.entries(commit).items():
        if mode == GITLINK and (place / path / ".git").exists():
            _export(place / path, nested, scratch, files / path)
