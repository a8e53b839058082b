"""A worker's copies of a coordinator's repositories, which grow by what each errand brings."""

import contextlib
import os
import shutil
from pathlib import Path

from andon.core.events import Site
from andon.git.checkout import Checkouts
from andon.git.command import Git
from andon.remote.files import inside
from andon.remote.messages import Cargo
from andon.system.files import remove, write_atomically

_RECENT, _MOST_PACKS, _FETCH_TIMEOUT = 64, 48, 3600
_LEDGER = ".git/andon-commits"


class Clones:
    """They lie as the originals do, so that a neighbour is still at `../lib`. Not for two threads at once."""

    def __init__(self, folder: Path, checkouts: Checkouts) -> None:
        self._folder, self._checkouts = folder, checkouts
        self._roots: dict[str, list[str]] = {}
        self._prepared: set[str] = set()
        listed = folder / "roots"
        for root in os.fsdecode(listed.read_bytes()).split("\0") if listed.exists() else ():
            with contextlib.suppress(FileNotFoundError):
                self._roots[root] = (self.place(root) / _LEDGER).read_text().split()

    def place(self, root: str) -> Path:
        return inside(self._folder / "at", root.lstrip("/"))

    def holdings(self, roots: list[str]) -> dict[str, list[str]]:
        """Of those repositories and their submodules."""
        return {each: has for each, has in self._roots.items() if any(map(Path(each).is_relative_to, roots))}

    def fetch(self, root: str, url: str, object_format: str) -> None:
        """With the worker's own git login."""
        git = self._open(root, object_format)
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--prune")
        Git(git.cwd)("fetch", *options, "--", url, "+refs/heads/*:refs/remotes/origin/*", timeout=_FETCH_TIMEOUT)
        tips = git("for-each-ref", "--sort=-committerdate", "--format=%(objectname)", "refs/remotes").split()
        # The coordinator may be behind the remote, and only a commit that it knows saves anything.
        older = git("rev-list", "--remotes", "--first-parent", "--max-count=4096").split()
        self._note(root, [*(older[2**n - 1] for n in range(13) if 2**n <= len(older)), *tips[: _RECENT // 2]])

    def unload(self, root: str, cargo: Cargo) -> None:
        git = self._open(root, cargo.object_format)
        write_atomically(git.cwd / ".git/info/exclude", cargo.ignores)
        if cargo.shallow:
            write_atomically(git.cwd / ".git/shallow", cargo.shallow)
        if cargo.pack:
            git("index-pack", "--stdin", "--fix-thin", stdin=cargo.pack)
            if len(list(git.cwd.glob(".git/objects/pack/*.pack"))) > _MOST_PACKS:
                git.run("repack", "-dnq", "--geometric=2")
        self._note(root, cargo.commits)

    def prepare(self, site: Site, base: str, carried: list[Path]) -> None:
        """Nothing is checked out. A checkout's files count as its user's word, as on which index `setup` may reach."""
        place = self.place(site.root)
        checkout = self._checkouts[str(place)]
        if site.root not in self._prepared:
            self._prepared.add(site.root)
            for claim in checkout.folder.glob("workspaces/*/claim"):
                # What this worker was writing when it was killed has been done elsewhere since.
                checkout.pool.salvage(checkout.pool.apart(claim.parent).claimed_for() or "")
        checkout.repository.keep(site.settings.base_ref(site.base), base)
        for source in carried:
            copy = place / source.relative_to(Path.cwd())
            if source.is_dir():
                shutil.copytree(source, copy, dirs_exist_ok=True)
            elif not copy.exists() or copy.stat().st_mtime_ns != source.stat().st_mtime_ns:
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, copy)

    def _open(self, root: str, object_format: str) -> Git:
        git = Git(self.place(root), configured=False)
        if root not in self._roots:
            remove(git.cwd / ".git")
            (git.cwd / ".git/info").mkdir(parents=True)
            git("init", "-q", "--template=", "--initial-branch=andon-worker", f"--object-format={object_format}")
            self._note(root, [])
            write_atomically(self._folder / "roots", os.fsencode("\0".join(self._roots)))
        return git

    def _note(self, root: str, commits: list[str]) -> None:
        known = [*(each for each in self._roots.get(root, []) if each not in commits), *commits][-_RECENT:]
        self._roots[root] = known
        write_atomically(self.place(root) / _LEDGER, "\n".join(known).encode())
