"""Follows a checkout that was moved or renamed, or a linked worktree that was removed."""

import os
from pathlib import Path

from andon.core.change import HOME
from andon.engine.records import Records
from andon.git.checkout import Checkout, folder_for
from andon.git.repository import Repository


def follow(records: Records, checkout: Checkout, gone: list[str]) -> None:
    """Takes over the runs of those checkouts among `gone` that were this repository."""
    root = str(checkout.root)
    # One that was deleted for good must not slow down every command ever after.
    worth_asking = {each.project for each in records.unsettled()} if root in records.projects() else gone
    for old in (old for old in gone if old in worth_asking):
        with records.transaction():
            standings = records.standings(old)
            if not any(each.is_active for each in standings) and any(
                _has_left_trace(records, each.run, checkout.repository) for each in reversed(standings)
            ):
                _bring_unsaved_work(folder_for(records.state, Path(old)), checkout.folder)
                records.relocate(old, root)


def _has_left_trace(records: Records, run_id: str, repository: Repository) -> bool:
    """A clone has neither of these refs, so it is never taken for the original."""
    run = records.runs[run_id]
    tip = repository.tip(f"refs/andon/history/{run.fingerprint}" if run.merged else f"refs/heads/{run.branch}")
    return tip is not None and repository.is_ancestor(run.change[HOME].tip.commit, tip.commit)


def _bring_unsaved_work(old: Path, new: Path) -> None:
    for claim in list(old.glob("workspaces/*/claim")):
        (new / "workspaces").mkdir(parents=True, exist_ok=True)
        claim.parent.rename(new / "workspaces" / f"moved-{os.urandom(4).hex()}")
