"""A run as its signer reads it."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from andon.api.reading.proofs import proofs_of
from andon.api.reading.shown import shown_outputs
from andon.api.session import Session, in_agent_shell
from andon.api.status import standing_now, summarise
from andon.core.change import HOME, Change, fingerprint
from andon.core.events import Shown
from andon.core.evidence import cautions, current_captures, current_review, write_up
from andon.core.fallbacks import agent_of
from andon.core.results import Capture
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stops import ENDED
from andon.engine.hand_edits import on_branch
from andon.steps.outline import Outline, outline
from andon.system.files import read_untrusted

_LARGEST_PICTURE = 1 << 26


class Reading(Struct, frozen=True):
    run: Run
    standing: Standing
    fingerprint: str
    """Of the branch as it is now. If it is not the run's, someone has committed there and no check has seen it."""
    change: Outline
    content: Change
    folder: Path
    """Where the run's logs and captures are kept."""
    captures: tuple[Capture, ...]
    """The mockup's, and the app's on this content. `picture` gives each one's PNG."""

    @property
    def is_edited(self) -> bool:
        return self.fingerprint != self.run.fingerprint


def read(session: Session, ticket: str) -> Reading:
    run = session.find(ticket)
    standing = standing_now(session, run)
    is_settled = standing.state not in (*ENDED, "queued", "running", "interrupted") and not run.live
    change = on_branch(session.checkouts, run) if is_settled else run.change
    outlined, folder = outline(session.checkouts, run.sites, change), session.folder_of(run)
    return Reading(run, standing, fingerprint(change), outlined, change, folder, current_captures(run))


def picture(session: Session, run: Run, file: str) -> bytes | None:
    """None unless it is one of the run's captures, and has not been pruned."""
    is_known = any(each.file == file for each in current_captures(run))
    return read_untrusted(session.folder_of(run), file, _LARGEST_PICTURE) if is_known else None


def mark_shown(session: Session, reading: Reading) -> None:
    """Only for a front that has put the change before a human. While steps run, its evidence is not all there."""
    if in_agent_shell() or os.environ.get("ANDON_ROLE"):
        return
    is_news = reading.run.shown != reading.fingerprint or not reading.run.shown_is_whole
    if is_news and reading.standing.state in ("waiting", "stopped"):
        warnings = [f"{flag.kind}: {flag.path}" for flag in reading.change.flags] + [
            each.kind for each in cautions(reading.run)
        ]
        session.records.record(reading.run.id, Shown(reading.fingerprint, tuple(warnings)))


def as_data(session: Session, reading: Reading) -> dict[str, Any]:
    run, review = reading.run, current_review(reading.run)
    details = {
        "request": "\n\n".join(filter(None, (run.ticket.title, run.ticket.body))),
        "branch": run.branch,
        "base": run.sites[HOME].base,
        "fingerprint": reading.fingerprint,
        "files": reading.change.files,
        "flags": reading.change.flags,
        "cautions": cautions(run),
        "calls": [
            {
                "role": call.role,
                "agent": agent_of(run, call).program,
                "fallback": call.fallback,
                "model": call.model,
                "tokens": call.usage.tokens,
                "usd": call.usage.usd,
                "step": call.address.path,
                "component": call.component,
                "effort": call.effort,
                "outcome": call.outcome,
            }
            for call in run.calls
        ],
        "checks": [
            {
                name: getattr(check, name)
                for name in ("name", "result", "cached", "failed", "already_red", "flaky", "log")
            }
            for check in run.checks
        ],
        "proofs": proofs_of(run),
        "write_up": write_up(run),
        "review": review.result.report if review and review.result else None,
        "captures": [
            msgspec.structs.asdict(each) | {"file": str(reading.folder / each.file)} for each in reading.captures
        ],
        "notes": run.notes,
        "shown": shown_outputs(run),
        "signature": run.signature,
        "diff": reading.change.diff,
    }
    return summarise(session, reading.standing) | dict(msgspec.to_builtins(details))
