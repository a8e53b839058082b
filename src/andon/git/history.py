"""The objects that a sandbox may read: the history of the commits worked on, and nothing else.

The user's own object folder also holds their stashes, their other branches and any secret they once staged.
"""

import os
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from andon.git.command import quoted
from andon.git.store import Store
from andon.system.files import make_folder, read, write_anew
from andon.system.locks import Lock

_RECENT = 32
_MOST_PACKS = 64


class History:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self.objects = folder / "objects"
        (self.objects / "pack").mkdir(parents=True, exist_ok=True)

    def include(self, commit: str) -> None:
        # Once a shallow clone is deepened, a known commit no longer stands for all of its history.
        shallow = f"{self._store.folder}/shallow"
        ledger = f"{self._folder}/commits" + (f"-{crc32(read(shallow)):x}" if os.path.exists(shallow) else "")
        with Lock(f"{self._folder}/lock"):
            known = read(ledger).decode().split() if os.path.exists(ledger) else []
            if commit in known:
                return
            # A commit that the user's gc has pruned since can no longer stand for its history.
            if not (self._link(commit, known) or self._pack(commit, known) or self._pack(commit, [])):
                # As on a full disk. Noted as known, it would be missing for good.
                return
            write_anew(ledger, "\n".join([*known[-_RECENT:], commit]).encode())
            if sum(name.endswith(".pack") for name in os.listdir(f"{self.objects}/pack")) > _MOST_PACKS:
                self._store.git.with_env(GIT_OBJECT_DIRECTORY=str(self.objects)).run("repack", "-dnq", "--geometric=2")

    def _link(self, commit: str, known: list[str]) -> bool:
        """A call's commit is a few loose objects. Packing them would read the whole tree of each known commit."""
        brought = self._store.brought_by(commit) if known else None
        if not brought or brought[0] not in known:
            return False
        try:
            for name in brought[1]:
                make_folder(folder := f"{self.objects}/{name[:2]}")
                with suppress(FileExistsError):
                    os.link(f"{self._store.repository.git_dir}/objects/{name[:2]}/{name[2:]}", f"{folder}/{name[2:]}")
        except OSError:  # It is in a pack, or on another disk.
            return False
        return True

    def _pack(self, commit: str, known: list[str]) -> bool:
        wanted = "".join([f"{commit}\n", *(f"^{other}\n" for other in known)]).encode()
        # git drafts a pack in its own object folder and renames it, so the user's is only borrowed from.
        git = self._store.git.with_env(
            GIT_OBJECT_DIRECTORY=str(self.objects),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(self._store.repository.git_dir / "objects"),
        )
        quickly = ("--quiet", "--delta-base-offset", "--window=0", "--threads=1")
        words = ("--revs", "--non-empty", "--missing=allow-any", *quickly, f"{self.objects}/pack/pack")
        return not git.run("pack-objects", *words, stdin=wanted).returncode
