"""The objects that a sandbox may read: the history of the commits worked on, and nothing else.

The user's own object folder also holds their stashes, their other branches and any secret they once staged.
"""

import os
from pathlib import Path

from andon.git.command import quoted
from andon.git.store import Store
from andon.system.files import write_anew
from andon.system.locks import Lock

_RECENT = 32
_MOST_PACKS = 64


class History:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self.objects = folder / "objects"
        (self.objects / "pack").mkdir(parents=True, exist_ok=True)

    def include(self, commit: str) -> None:
        ledger = self._folder / "commits"
        with Lock(self._folder / "lock"):
            known = ledger.read_text().split() if ledger.exists() else []
            if commit in known:
                return
            # A commit that the user's gc has pruned since can no longer stand for its history.
            if not self._pack(commit, known) and not self._pack(commit, []):
                # As on a full disk. Noted as known, it would be missing for good.
                return
            write_anew(ledger, "\n".join([*known[-_RECENT:], commit]).encode())
            if sum(name.endswith(".pack") for name in os.listdir(self.objects / "pack")) > _MOST_PACKS:
                self._store.git.with_env(GIT_OBJECT_DIRECTORY=str(self.objects)).run("repack", "-dnq", "--geometric=2")

    def _pack(self, commit: str, known: list[str]) -> bool:
        wanted = "".join([f"{commit}\n", *(f"^{other}\n" for other in known)]).encode()
        # git drafts a pack in its own object folder and renames it, so the user's is only borrowed from.
        git = self._store.git.with_env(
            GIT_OBJECT_DIRECTORY=str(self.objects),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(self._store.repository.git_dir / "objects"),
        )
        options = (
            "--revs",
            "--quiet",
            "--non-empty",
            "--delta-base-offset",
            "--window=0",
            "--threads=1",
            "--missing=allow-any",
        )
        return not git.run("pack-objects", *options, str(self.objects / "pack/pack"), stdin=wanted).returncode
