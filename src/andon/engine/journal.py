"""The append-only journal: streams of events in one SQLite file, each event hashed with the one before."""

import hashlib
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from andon.core.errors import AndonError, UsageError
from andon.core.events import Event
from andon.system.locks import Lock

FORMAT = 1
UPGRADES: dict[int, Callable[[bytes], bytes]] = {}
"""By format: what turns one of its events into one of the next. Stored events never change, so their hashes hold."""

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, stream TEXT NOT NULL, microseconds INTEGER NOT NULL, format INTEGER NOT NULL,
    kind TEXT NOT NULL, body BLOB NOT NULL, hash BLOB NOT NULL
);
CREATE INDEX events_by_stream ON events (stream, seq);
CREATE INDEX events_by_kind ON events (kind, seq);
CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;
PRAGMA user_version = {FORMAT};
COMMIT;
"""

_REMEDY = "Make room on its disk, or make its folder writable. ANDON_HOME names that folder."

K = TypeVar("K")
Entry = tuple[int, float, bytes]


class Journal:
    def __init__(self, path: Path, on_rollback: Callable[[], None] = lambda: None) -> None:
        self._path, self._on_rollback = path, on_rollback
        self._afterwards: list[Callable[[], None]] = []
        self._is_lenient = False
        self._read_to: dict[str, int] = {}
        """The ends of the streams that this transaction has read, which nobody else can move meanwhile."""
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.db = sqlite3.connect(path, timeout=60, isolation_level=None)
            weakref.finalize(self, _close, self.db)
            self.db.execute("PRAGMA synchronous = FULL")
            if not self._format():
                with Lock(path.with_suffix(".lock")):
                    if not self._format():
                        self.db.executescript(_SCHEMA)
            if self._format() < FORMAT:
                self.db.execute(f"PRAGMA user_version = {FORMAT}")
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"The journal {path} cannot be opened: {error}.", _REMEDY) from None
        if self._format() > FORMAT:
            raise self._too_new()

    def _format(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def foreign_writes(self) -> int:
        """Changes whenever another process has written."""
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    @contextmanager
    def transaction(self, *, can_be_redone: bool = False) -> Iterator[None]:
        """No other process writes meanwhile, so what is read within still holds for what is appended. Never await.

        What `can_be_redone` survives any crash of andon, and reaches the disk with the next that cannot.
        """
        if self.db.in_transaction:
            yield
            return
        try:
            if can_be_redone != self._is_lenient:
                self.db.execute(f"PRAGMA synchronous = {'NORMAL' if can_be_redone else 'FULL'}")
                self._is_lenient = can_be_redone
            self._read_to.clear()
            self.db.execute("BEGIN IMMEDIATE")
            yield
            self.db.execute("COMMIT")
        except BaseException as error:
            self.db.rollback()
            self._afterwards.clear()
            self._on_rollback()
            if isinstance(error, sqlite3.OperationalError):
                raise AndonError(f"The journal {self._path} cannot be written: {error}.", _REMEDY) from None
            raise
        while self._afterwards:
            self._afterwards.pop(0)()

    def afterwards(self, work: Callable[[], None]) -> None:
        """Once what is being written is safe, and never if it is rolled back."""
        if self.db.in_transaction:
            self._afterwards.append(work)
        else:
            work()

    def append(self, stream: str, event: Event) -> None:
        row = (stream, time.time_ns() // 1000, FORMAT, event.__struct_config__.tag, msgspec.json.encode(event))
        with self.transaction():
            self._read_to.pop(stream, None)
            last = self.db.execute("SELECT hash FROM events ORDER BY seq DESC LIMIT 1").fetchone()
            self.db.execute(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", (*row, _link(last[0] if last else b"", *row))
            )

    def read(self, stream: str, after: int = 0) -> list[Entry]:
        if self.db.in_transaction and self._read_to.get(stream) == after:
            return []
        query = "SELECT format, seq, microseconds / 1e6, body FROM events WHERE stream = ? AND seq > ? ORDER BY seq"
        entries = [self._readable(*row) for row in self.db.execute(query, (stream, after))]
        if self.db.in_transaction:
            self._read_to[stream] = entries[-1][0] if entries else after
        return entries

    def as_stored(self, stream: str) -> list[tuple[float, bytes]]:
        """Never upgraded, since signatures cover these bytes."""
        query = "SELECT microseconds / 1e6, body FROM events WHERE stream = ? ORDER BY seq"
        return self.db.execute(query, (stream,)).fetchall()

    def of_kind(self, kind: type[Event], since: float = 0) -> Iterator[tuple[str, float, bytes]]:
        """Stream, time and body, newest first."""
        query = "SELECT format, stream, microseconds / 1e6 AS at, body FROM events"
        query += " WHERE kind = ? AND at >= ? ORDER BY seq DESC"
        return (self._readable(*row) for row in self.db.execute(query, (kind.__struct_config__.tag, since)))

    def _readable(self, version: int, key: K, at: float, body: bytes) -> tuple[K, float, bytes]:
        """A newer andon may have written since this process opened the journal."""
        if version > FORMAT:
            raise self._too_new()
        for older in range(version, FORMAT):
            body = UPGRADES[older](body)
        return key, at, body

    def _too_new(self) -> UsageError:
        return UsageError(f"The journal {self._path} was written by a newer andon.", "Upgrade andon.")

    def end(self) -> tuple[int, str]:
        """How many events there are, and the last one's hash."""
        return self.db.execute("SELECT seq, lower(hex(hash)) FROM events ORDER BY seq DESC").fetchone() or (0, "")

    def first_broken_link(self) -> int | None:
        previous = b""
        for seq, *row, link in self.db.execute("SELECT * FROM events ORDER BY seq"):
            if link != _link(previous, *row):
                return int(seq)
            previous = link
        return None


def _close(db: sqlite3.Connection) -> None:
    """The last to close empties the write-ahead log, which each later command would otherwise read through."""
    with suppress(sqlite3.ProgrammingError):  # Collected in another thread.
        db.close()


def _link(previous: bytes, *row: object) -> bytes:
    fields = [field if isinstance(field, bytes) else str(field).encode() for field in row]
    return hashlib.sha256(previous + b"\0".join(fields)).digest()
