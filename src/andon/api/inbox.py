"""All that waits for a human, across projects: what `andon review` and the board present.

A front lists `items`, opens one with `dossier`, and calls `reading.mark_shown` once a human has it before them. It then
calls `sign`, `revise`, `reject` or `answer` of `api.signing` with the item's `id`, and `land` for the batch.
"""

import shlex
from typing import Literal

from msgspec import Struct

from andon.api import status
from andon.api.reading import Reading, read
from andon.api.reading.diff import TOO_LONG, FileDiff, files_of
from andon.api.reading.sections import Remark, Section, by_file, sections
from andon.api.session import Session
from andon.api.ways import Way
from andon.core.change import Change, Snapshot, Span
from andon.core.events import Revised, Shown, Signed
from andon.core.standing import Standing
from andon.core.stops import ENDED
from andon.git.command import GitError

Kind = Literal["sign", "question", "stopped", "paused", "interrupted", "signed", "landed"]
"""`landed` still needs a push, or turned CI red."""
Action = Literal["sign", "overrule", "answer", "revise", "reject", "resume", "top-up"]
_ORDER = ("sign", "question", "stopped", "paused", "interrupted", "signed", "landed")


class Item(Struct, frozen=True):
    id: str
    """The run's. It stands for a ticket wherever the API takes one, and is never ambiguous."""
    name: str
    """As it must be typed from here."""
    kind: Kind
    standing: Standing


class Revision(Struct, frozen=True):
    """What differs from the content that was read before this one, leaving out what the base brought meanwhile."""

    fingerprint: str
    read_at: float
    files: tuple[FileDiff, ...]
    base_moved: bool
    """If what was read conflicts with the newer base, the old side of `files` has the conflict markers."""
    was_read: bool
    """Otherwise it was sent back before anyone had got to its end, and the whole change is still to be read."""
    is_enough: bool
    """To sign. Not after a conflict: one over a deleted or binary file leaves no markers, so `files` can miss it."""


class Dossier(Struct, frozen=True):
    """One item in full. A signature is for `reading.fingerprint`."""

    name: str
    reading: Reading
    sections: tuple[Section, ...]
    files: tuple[FileDiff, ...]
    remarks: dict[str, list[Remark]]
    """Those of the sections that are about a file, by its `path`."""
    revision: Revision | None
    actions: tuple[Action, ...]
    """What is worth offering. The gate has the last word."""
    next_step: str | None


def items(session: Session) -> list[Item]:
    """What can be signed comes first, then what asks or is stuck; within each, the oldest first."""
    interrupted = [each for each in session.records.unsettled() if each.state == "interrupted"]
    found = [
        Item(each.run, session.name_of(each), _kind(each), each)
        for each in (*status.pending(session, everywhere=True), *interrupted)
    ]
    return sorted(found, key=lambda item: _ORDER.index(item.kind))


def dossier(session: Session, ticket: str) -> Dossier:
    """Of any run, whether or not it waits. It records nothing."""
    reading = read(session, ticket)
    run = reading.run
    return Dossier(
        session.name_of(run),
        reading,
        told := sections(reading),
        files_of(session.checkouts, run.sites, reading.content),
        by_file(told),
        _revision(session, reading),
        *choices(session, reading),
    )


def choices(session: Session, reading: Reading) -> tuple[tuple[Action, ...], str | None]:
    """What is worth offering, and the command that moves the run on."""
    standing, name = reading.standing, shlex.quote(session.name_of(reading.run))
    command = f"andon resume {name}" if reading.is_edited else status.next_step(session, standing)
    return (*_ways_on(standing, command), *_actions(standing, reading.is_edited)), command


def _kind(standing: Standing) -> Kind:
    match standing.state:
        case "waiting":
            return "question" if standing.stop else "sign"
        case "stopped" | "paused" | "interrupted" | "signed":
            return standing.state
    return "landed"


def _ways_on(standing: Standing, command: str | None) -> tuple[Action, ...]:
    if not (way := Way.of(command)) or standing.is_active:
        return ()
    return ("top-up",) if way.top_up else ("resume",) if way.verb == "resume" else ()


def _actions(standing: Standing, is_edited: bool) -> tuple[Action, ...]:
    stop = standing.stop
    if standing.state in ENDED or standing.is_active:
        return ()
    if standing.state == "waiting" and stop and not stop.wants_result:
        return ("answer", "revise", "reject")
    if standing.awaits_signature and not is_edited:
        return ("sign", "revise", "reject")
    if stop and stop.name == "review" and not is_edited:
        return ("overrule", "revise", "reject")
    return ("revise", "reject")


def _revision(session: Session, reading: Reading) -> Revision | None:
    """The reading of this very content does not count, so the answer is the same after `mark_shown`."""
    contents, last_read, sent_back = dict[str, Change](), None, None
    for run, event, at in session.records.runs.replay(reading.run.id):
        contents[run.fingerprint] = dict(run.change)
        is_read = isinstance(event, Shown) or (isinstance(event, Signed) and not event.grant)
        if is_read and event.fingerprint != reading.fingerprint:
            last_read = event.fingerprint, at
        elif isinstance(event, Revised) and run.fingerprint != reading.fingerprint:
            sent_back = run.fingerprint, at
    last = last_read or sent_back
    before = contents.get(last[0]) if last else None
    if not last or not before or all(span.is_empty for span in before.values()):
        return None
    sites, now, between, is_enough = reading.run.sites, reading.content, Change(), bool(last_read)
    try:
        for name, span in now.items():
            store = session.checkouts[sites[name].root].store
            carried = store.merge(before[name].start.tree, span.start.tree, before[name].tip.tree)
            between[name] = Span(Snapshot("", carried.tree), span.tip)
            is_enough &= not carried.conflicts
        files = files_of(session.checkouts, sites, between)
    except GitError:
        # Git has pruned what was read. The whole diff is still there.
        return None
    if any(TOO_LONG in file.notes for file in files):
        return None
    base_moved = any(before[name].start.tree != span.start.tree for name, span in now.items())
    return Revision(last[0], last[1], files, base_moved, bool(last_read), is_enough)
