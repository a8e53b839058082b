"""The commits that belong to a ticket."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from andon.core.queue import TICKET_TRAILER
from andon.core.ticket import is_about
from andon.git.repository import Repository
from andon.project.plan import Plan

_HOLDS_A_VERSION = re.compile(
    r"(?i)package(-lock)?\.json|pyproject\.toml|setup\.(py|cfg)|cargo\.toml|.*\.lock|plugin\.json|_*version_*(\.\w+)?"
)
_VERSION_LINE = re.compile(r"""(?i)[-+]\s*(["'_]*version["'_]*\s*[:=]\s*)?["']?v?\d+\.\d[\w.+-]*["']?,?\s*""")


@dataclass(frozen=True)
class Commit:
    repository: Path
    id: str
    at: float
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def commits_of(repository: Repository, revision: str, name: str, plan: Plan) -> Iterator[Commit]:
    """Newest first, without those that only keep the plan or raise a version."""
    fields = f"%x00%x00%H%x00%ct%x00%(trailers:key={TICKET_TRAILER},valueonly,unfold).%x00%B."
    options = ("--no-show-signature", "--no-renames", "--name-only", "-z", "--fixed-strings", f"--grep={name}")
    log = repository.git.raw("log", *options, "--ignore-missing", f"--format={fields}", revision, "--")
    for record in log.decode(errors="replace").split("\0\0")[1:]:
        commit, at, trailers, message, *paths = record.strip("\0").split("\0")
        landed, files = trailers[:-1].splitlines(), [path.lstrip("\n") for path in paths]
        # The message of a commit that andon landed is an agent's summary, which may mention any ticket.
        belongs = name in landed if landed else is_about(message[:-1], name, plan.tickets)
        if belongs and (landed or not files or _is_work(repository, commit, files, plan)):
            yield Commit(repository.root, commit, float(at), message[:-1])


def _is_work(repository: Repository, commit: str, files: list[str], plan: Plan) -> bool:
    others = [file for file in files if not any(PurePosixPath(file).is_relative_to(kept) for kept in plan.files)]
    if not others or not all(_HOLDS_A_VERSION.fullmatch(PurePosixPath(file).name) for file in others):
        return bool(others)
    diff = repository.git("diff-tree", "--root", "-U0", commit, "--", *others).splitlines()
    changed = (line for line in diff if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- ")))
    return not all(map(_VERSION_LINE.fullmatch, changed))
