"""Runs, waves and grants as the journal tells them, and the projection that lists read."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from andon.core import events as e
from andon.core.grants import Grant, Granted, GrantEvent
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stops import ENDED, Stop
from andon.core.units import Usage
from andon.core.wave import Wave, WaveEvent, WaveStarted
from andon.engine.journal import Journal
from andon.system.locks import Lock

if TYPE_CHECKING:
    from andon.core.stats import Fact

ACTIVITY = "activity.log"
"""In a step's folder: what it has been doing, a line at a time."""
_PROJECTION = "standings_6"
"""Derived from the events. Give it a new name when its shape changes, and it is rebuilt."""
_BEHIND = f"{_PROJECTION}_behind"
"""The streams that have moved since they were projected: another version of andon keeps only its own projection."""
_CHANGING = "state, updated_at, tokens, cache_reads, usd, unknowns, body, facts"
_OWED = "".join(f" OR instr(body, CAST('\"{mark}\":true' AS BLOB))" for mark in ("reopened", "unpushed", "untold"))
_UNSETTLED = f"latest AND (state NOT IN {ENDED}{_OWED})"
"""Spelt out, since an index of those rows serves only a query with the very same words."""
_EMPTY_PROJECTION = (
    f"CREATE TABLE {_PROJECTION} ({_CHANGING}, run UNIQUE, project, ticket, wave, latest)",
    *(
        f"CREATE INDEX {_PROJECTION}_{number} ON {_PROJECTION} ({index})"
        for number, index in enumerate(("project, ticket", "project, state", "wave", "updated_at"))
    ),
    f"CREATE INDEX {_PROJECTION}_open ON {_PROJECTION} (latest) WHERE {_UNSETTLED}",
    f"CREATE TABLE IF NOT EXISTS {_BEHIND} (stream TEXT PRIMARY KEY) WITHOUT ROWID",
    f"INSERT OR IGNORE INTO {_BEHIND} SELECT stream FROM events WHERE kind = 'Started'",
    f"CREATE TRIGGER IF NOT EXISTS {_PROJECTION}_moved AFTER INSERT ON events WHEN new.stream GLOB 'run:*' "
    f"BEGIN INSERT OR IGNORE INTO {_BEHIND} VALUES (new.stream); END",
)
_standing = lru_cache(1024)(msgspec.json.Decoder(Standing).decode)
"""A wave reads all of its runs whenever one has moved."""


def state_folder() -> Path:
    default = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "andon")
    return Path(os.environ.get("ANDON_HOME") or default).expanduser().resolve()


@cache
def _lock_path(state: Path, *names: str) -> str:
    return str(state / "locks" / hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()[:24])


class Relocated(e.Event, frozen=True):
    """A checkout has moved. Wherever an earlier event names `old`, it is read as naming `new`."""

    old: str
    new: str


class Fold(Protocol):
    id: str

    def apply(self, event: Any, at: float) -> None: ...


F = TypeVar("F", bound=Fold)


class Streams(Generic[F]):
    """Each fold is kept, and brought up to date whenever it is asked for."""

    def __init__(self, journal: Journal, name: str, events: Any, begin: Callable[[str, Any, float], F]) -> None:
        self._journal, self._name, self._events, self._begin = journal, name, events, begin
        self.known: dict[str, tuple[F, int]] = {}
        self.forget()

    @cached_property
    def _decode(self) -> Callable[[bytes], Any]:
        """Making one takes longer than most commands spend reading with it."""
        return msgspec.json.Decoder(self._events).decode

    def forget(self) -> None:
        self.known.clear()
        entries = self._journal.read("checkouts")
        self._relocations = [(seq, msgspec.json.decode(body, type=Relocated)) for seq, _, body in entries]

    def _event(self, seq: int, body: bytes) -> Any:
        for later, moved in self._relocations:
            if later > seq:
                body = body.replace(msgspec.json.encode(moved.old), msgspec.json.encode(moved.new))
        return self._decode(body)

    def __contains__(self, key: str) -> bool:
        return key in self.known or bool(self._journal.read(f"{self._name}:{key}"))

    def __getitem__(self, key: str) -> F:
        fold, seen = self.known.get(key, (None, 0))
        for seq, at, body in self._journal.read(f"{self._name}:{key}", seen):
            fold = self._fold(fold, key, self._event(seq, body), at)
            self.known[key] = fold, seq
        return self.known[key][0]

    def add(self, key: str, event: e.Event) -> F:
        """An event that cannot be read back is not kept, since nothing can ever be taken out."""
        with self._journal.transaction():
            self._journal.append(f"{self._name}:{key}", event)
            return self[key]

    def replay(self, key: str) -> Iterator[tuple[F, Any, float]]:
        """Each event, with the state just after it."""
        fold = None
        for seq, at, body in self._journal.read(f"{self._name}:{key}"):
            event = self._event(seq, body)
            yield (fold := self._fold(fold, key, event, at)), event, at

    def of_kind(self, kind: type[e.Event], since: float = 0) -> Iterator[tuple[str, Any, float]]:
        """Each such event, with its stream's key and with no fold. Newest first, and as it was written."""
        entries = self._journal.of_kind(kind, since)
        return ((stream.partition(":")[2], self._decode(body), at) for stream, at, body in entries)

    def with_event(self, kind: type[e.Event], since: float = 0, most: int | None = None) -> Iterator[F]:
        """Newest first."""
        streams = [stream for stream, _, _ in islice(self._journal.of_kind(kind, since), most)]
        return (self[stream.partition(":")[2]] for stream in streams)

    def _fold(self, fold: F | None, key: str, event: Any, at: float) -> F:
        if fold is None:
            return self._begin(key, event, at)
        fold.apply(event, at)
        return fold


class Records:
    def __init__(self, state: Path) -> None:
        self.state, self.grant_keys = state, state / "grant-keys"
        self.journal = Journal(state / "journal.sqlite", self._forget)
        self.transaction = self.journal.transaction
        self.runs = Streams(self.journal, "run", e.RunEvent, Run)
        self.waves = Streams(self.journal, "wave", WaveEvent, Wave)
        self.grants = Streams(self.journal, "grant", GrantEvent, Grant)
        self.listener: Callable[[Run, e.RunEvent], None] = lambda run, event: None
        self._latest: dict[str, dict[str, Standing]] = {}
        self._foreign_writes = 0
        if not self._has_projection() or self.journal.db.execute(f"SELECT 1 FROM {_BEHIND}").fetchone():
            self._catch_up()

    def record(self, run_id: str, *events: e.RunEvent) -> Run:
        with self.transaction():
            for event in events:
                self.listener(self.runs.add(run_id, event), event)
            self._project(run := self.runs[run_id])
        return run

    def standings(self, project: str | None = None) -> list[Standing]:
        """Each ticket's latest run, oldest first."""
        return self._select("latest AND project = ?", project) if project else self._select("latest")

    def unsettled(self) -> list[Standing]:
        """Of `standings`, those that have not ended or still need something, without decoding all the rest."""
        return self._select(f"rowid IN (SELECT rowid FROM {_PROJECTION} WHERE {_UNSETTLED})")

    def lately(self, projects: Sequence[str], most_ended: int) -> tuple[list[Standing], int]:
        """Of those projects' `standings`, the unsettled and the last that ended; and how many more there are."""
        rows, own = f"FROM {_PROJECTION} WHERE", f"latest AND +project IN ({', '.join('?' * len(projects))})"
        last = f"SELECT rowid {rows} {own} AND state IN {ENDED} ORDER BY rowid DESC LIMIT {most_ended}"
        wanted = f"SELECT rowid {rows} {_UNSETTLED} UNION SELECT * FROM ({last})"
        found = self._select(f"rowid IN ({wanted}) AND {own}", *projects, *projects)
        return found, self.journal.db.execute(f"SELECT count(*) {rows} {own}", projects).fetchone()[0] - len(found)

    def latest(self, project: str) -> dict[str, Standing]:
        """Asked at every turn of a wave, so a project's long past is read only after another process has written."""
        if self._foreign_writes != (writes := self.journal.foreign_writes()):
            self._latest, self._foreign_writes = {}, writes
        if project not in self._latest:
            self._latest[project] = {each.ticket: each for each in self.standings(project)}
        # These may have been interrupted since, which no event tells.
        active = self._select("latest AND project = ? AND state IN ('queued', 'running')", project)
        return self._latest[project] | {each.ticket: each for each in active}

    def standing(self, project: str, ticket: str) -> Standing | None:
        return next(iter(self._select("latest AND project = ? AND ticket = ?", project, ticket)), None)

    def in_wave(self, wave: str) -> list[Standing]:
        return self._select("wave = ?", wave)

    def spent(self, wave: str) -> Usage:
        sums = "total(tokens), total(cache_reads), total(usd), total(unknowns)"
        row = self.journal.db.execute(f"SELECT {sums} FROM {_PROJECTION} WHERE wave = ?", (wave,)).fetchone()
        return Usage.of(int(row[0]), int(row[1]), row[2], int(row[3]))

    def halt(self, wave: str) -> Stop | None:
        return self.waves[wave].halt(self.spent(wave))

    def in_state(self, project: str, state: str) -> list[Standing]:
        return self._select("project = ? AND state = ?", project, state)

    def since(self, moment: float, project: str | None = None) -> list[Standing]:
        """Every run that has moved since then, superseded ones too."""
        return self._select("updated_at >= ? AND project = coalesce(?, project)", moment, project)

    def facts(self, since: float = 0) -> Iterator[tuple[str, str, "list[Fact]"]]:
        """Project, flow and facts of each run that has moved since then. Only those at work have to be folded."""
        from andon.core.stats import Fact, facts_of

        decode = msgspec.msgpack.Decoder(list[Fact]).decode
        query = f"SELECT body, facts FROM {_PROJECTION} WHERE updated_at >= ? ORDER BY rowid"
        for body, facts in self.journal.db.execute(query, (since,)).fetchall():
            standing = _standing(body)
            yield standing.project, standing.flow, decode(facts) if facts else facts_of(self.runs[standing.run])

    def projects(self) -> list[str]:
        return [row[0] for row in self.journal.db.execute(f"SELECT DISTINCT project FROM {_PROJECTION}")]

    def all_waves(self, since: float = 0, most: int | None = None) -> Iterator[Wave]:
        return self.waves.with_event(WaveStarted, since, most)

    def all_grants(self) -> Iterator[Grant]:
        return self.grants.with_event(Granted)

    def rejected_fingerprints(self) -> set[str]:
        return {rejected.fingerprint for _, rejected, _ in self.runs.of_kind(e.Rejected)}

    def observations(self, key: str) -> list[e.Observed]:
        """The latest first run on some content, and its second if there was one."""
        seen = [msgspec.json.decode(body, type=e.Observed) for _, _, body in self.journal.read(f"check:{key}")]
        first = next((each for each in reversed(seen) if not each.is_second), None)
        return [first, *seen[-1:] * seen[-1].is_second] if first else []

    def observe(self, key: str, observed: e.Observed) -> None:
        with self.transaction(can_be_redone=observed.green):
            self.journal.append(f"check:{key}", observed)

    def notes(self, project: str, ticket: str) -> list[e.Note]:
        entries = self.journal.read(f"ticket:{project}:{ticket}")
        return [msgspec.json.decode(body, type=e.Noted).note for _, _, body in entries]

    def add_note(self, project: str, ticket: str, note: e.Note) -> None:
        self.journal.append(f"ticket:{project}:{ticket}", e.Noted(note))

    def relocate(self, old: str, new: str) -> None:
        with self.transaction():
            query = "SELECT DISTINCT stream FROM events WHERE kind = 'Noted' AND instr(stream, ?) = 1"
            for (stream,) in self.journal.db.execute(query, (f"ticket:{old}:",)).fetchall():
                ticket = stream.removeprefix(f"ticket:{old}:")
                for note in self.notes(old, ticket):
                    if note not in self.notes(new, ticket):
                        self.add_note(new, ticket, note)
            self.journal.append("checkouts", Relocated(old, new))
            self._forget()
            self.journal.db.execute(f"DROP TABLE {_PROJECTION}")
            self._catch_up()

    def lock(self, *names: str) -> Lock:
        """Held by whichever process drives that ticket or queue."""
        return Lock(_lock_path(self.state, *names))

    def wave_lock(self, wave: str) -> Lock:
        """Named after the wave, so that the live ones can be listed without reading the journal."""
        return Lock(self.state / "live" / wave)

    def _select(self, condition: str, *values: object) -> list[Standing]:
        rows = self.journal.db.execute(f"SELECT body FROM {_PROJECTION} WHERE {condition} ORDER BY rowid", values)
        return [self._seen_from_outside(_standing(body)) for (body,) in rows.fetchall()]

    def _seen_from_outside(self, standing: Standing) -> Standing:
        """The journal cannot know of a crash; a lock that nobody holds tells it."""
        if standing.is_active and not self.lock(standing.project, standing.ticket).is_held():
            # Its driver may have finished, and let go, since the row was read.
            now = Standing.of(self.runs[standing.run])
            return replace(now, state="interrupted") if now.is_active else now
        return standing

    def _project(self, run: Run) -> None:
        from andon.core.stats import facts_of

        standing, db = Standing.of(run), self.journal.db
        facts = None if standing.is_active else msgspec.msgpack.encode(facts_of(run))
        spent = (standing.usage.tokens, standing.usage.cache_reads, standing.usage.known_usd, standing.usage.unknowns)
        row = (standing.state, standing.updated_at, *spent, msgspec.json.encode(standing), facts, run.id)
        db.execute(f"DELETE FROM {_BEHIND} WHERE stream = ?", (f"run:{run.id}",))
        latest = self._latest.get(run.project, {})
        if (known := latest.get(run.ticket.id)) and known.run == run.id:
            latest[run.ticket.id] = standing
        if not db.execute(f"UPDATE {_PROJECTION} SET ({_CHANGING}) = (?{', ?' * 7}) WHERE run = ?", row).rowcount:
            latest.pop(run.ticket.id, None)
            latest[run.ticket.id] = standing
            ticket = (run.project, run.ticket.id)
            db.execute(f"UPDATE {_PROJECTION} SET latest = 0 WHERE project = ? AND ticket = ?", ticket)
            db.execute(f"INSERT INTO {_PROJECTION} VALUES ({'?, ' * 12}1)", (*row, *ticket, standing.wave))

    def _has_projection(self) -> bool:
        return bool(self.journal.db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (_PROJECTION,)).fetchone())

    def _catch_up(self) -> None:
        with self.transaction():
            if not self._has_projection():
                for statement in _EMPTY_PROJECTION:
                    self.journal.db.execute(statement)
            oldest_first = f"SELECT stream FROM {_BEHIND} JOIN events USING (stream) GROUP BY stream ORDER BY min(seq)"
            for (stream,) in self.journal.db.execute(oldest_first).fetchall():
                self._project(self.runs[stream.partition(":")[2]])
                self.runs.known.clear()

    def _forget(self) -> None:
        """Folds may have taken in events that were rolled back."""
        self._latest = {}
        for streams in (self.runs, self.waves, self.grants):
            streams.forget()
