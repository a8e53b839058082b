"""Where each errand for a worker stands. These are files, so that `status` needs neither Temporal nor its library."""

import hashlib
from pathlib import Path

import msgspec

from andon.core.results import Address
from andon.system.files import write_atomically
from andon.system.locks import Lock

POSTING = "posting.json"


class Posting(msgspec.Struct):
    errand: str
    temporal: str
    offer: str
    """What a worker must offer to be given it."""
    project: str
    doing: str
    run: str = ""
    ticket: str = ""
    address: Address | None = None
    """None of these is set for the checks of the base or the queue."""
    worker: str = ""
    last_worker: str = ""
    turn: str = ""
    given_at: float = 0
    trouble: str = ""
    """Why it has no worker, unless they are only busy."""


def posting_folder(state: Path, run: str, key: str) -> Path:
    return state / "errands" / f"{_short(run)}{_short(key)}"


def read_posting(folder: Path) -> Posting | None:
    try:
        return msgspec.json.decode((folder / POSTING).read_bytes(), type=Posting)
    except (FileNotFoundError, ValueError):
        return None


def write_posting(folder: Path, posting: Posting) -> None:
    write_atomically(folder / POSTING, msgspec.json.encode(posting))


def posting_lock(folder: Path) -> Lock:
    """Held by the andon that waits for the answer."""
    return Lock(folder / "lock")


def live_postings(state: Path, run: str = "") -> list[Posting]:
    folders = (folder for folder in state.glob(f"errands/{run and _short(run)}*") if posting_lock(folder).is_held())
    return sorted(filter(None, map(read_posting, folders)), key=lambda each: (not each.worker, each.worker, each.run))


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
