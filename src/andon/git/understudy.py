"""A stand-in for the user's repository, in which a rehearsal can disturb nothing."""

import shutil
from pathlib import Path

from andon.core.errors import Refusal
from andon.git.command import Git
from andon.git.repository import Branch, Repository
from andon.system.locks import Lock


class Understudy(Repository):
    """A clone of one branch. The real checkout is still read, since the settings and the dependencies lie there."""

    def __init__(self, real: Repository, branch: str, folder: Path) -> None:
        only = ("--bare", "--single-branch", f"--branch={branch}")
        real.git("clone", "--quiet", "--template=", *only, "--", str(real.git_dir), str(folder))
        super().__init__(folder, folder, real.object_format)
        if (ignored := real.git_dir / "info/exclude").is_file():
            (folder / "info").mkdir(exist_ok=True)
            shutil.copy(ignored, folder / "info")
        self.root, self.config, self._real = real.root, real.config, real
        self.git = Git(real.root, {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(real.root)})

    def identity(self) -> str:
        return self._real.identity()

    def has_uncommitted_edits(self) -> bool:
        return self._real.has_uncommitted_edits()

    def fast_forward(self, branch: Branch, commit: str, lock: Lock) -> bool:
        raise Refusal("A rehearsal lands nothing.", "Run the flow without --rehearse.")
