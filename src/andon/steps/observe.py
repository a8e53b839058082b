"""Runs one check on one content, unless that has been done."""

import glob
import hashlib
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from andon.checks.digest import digest
from andon.checks.reading import read_output
from andon.core.change import Change, Span
from andon.core.events import Observed, Site
from andon.core.settings import Check
from andon.core.units import seconds
from andon.sandbox.job import Job
from andon.steps.workshop import Workshop
from andon.system.files import read_untrusted
from andon.system.tasks import blocking, blocking_unless

if TYPE_CHECKING:
    from andon.steps.listing import Listing

TOO_LOADED = 75
_SHORT_OUTPUT = 20_000
_LARGEST_JUNIT, _MOST_PRINTED, _TRACE = 32 << 20, 8 << 20, 2000


class Printed:
    """A job's standard output, up to a bound."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._size = 0

    def add(self, line: bytes) -> bool:
        self._size += len(line) + 64
        if self._size <= _MOST_PRINTED:
            self.lines.append(line.decode(errors="replace").rstrip("\r\n"))
        return False


class NoResult(Exception):
    """The check could not tell. That is never remembered, and never a pass."""

    def __init__(self, outcome: Literal["unrunnable", "retry-later"], reason: str, output: str, log: str) -> None:
        self.outcome, self.reason, self.output, self.log = outcome, reason, output, log


class Subject(Struct, frozen=True):
    """A check, in one of a run's repositories, on the tips of a change."""

    shop: Workshop
    sites: Mapping[str, Site]
    within: str
    check: Check
    change: Change
    env: Mapping[str, str] | None = None
    """A step's inputs, for a command that the flow itself spells out. None for one of the project's checks."""
    names_tests: bool = False

    @property
    def reaches_outside(self) -> bool:
        """Then its result depends on more than its content."""
        settings = self.sites[self.within].settings
        opened = settings.openings.for_checks()
        return bool(opened.ports or opened.network) or settings.sandbox == "none"

    def on_base(self) -> "Subject":
        return replace(self, change={name: Span(span.start, span.start) for name, span in self.change.items()})

    async def observe(self, *, second: bool = False, fresh: bool = False) -> tuple[Observed, bool]:
        """The first or the second run on this content, and whether it was known already."""
        key = await self._key()
        async with self.shop.turns[key]:
            known = self.shop.observations.observations(key)
            if not fresh and len(known) > second:
                return known[second], True
            try:
                observed = await self._run(key, second)
            except NoResult as doubt:
                if doubt.outcome != "retry-later":
                    raise
                observed = await self._run(key, second)
            # A worker's answer may have told of other tools.
            key = await self._key() if self.shop.workers(self.sites[self.within]) else key
            self.shop.observations.observe(key, self._labelled(observed))
            return observed, False

    async def list_tests(self, *, second: bool = False, fresh: bool = False) -> "Listing":
        """A run in which each test is named. If it is green, it serves for the plain check too."""
        from andon.steps.listing import Listing, saved_cases

        naming = replace(self, names_tests=True)
        observed, cached = await naming.observe(second=second, fresh=fresh)
        if not Path(observed.log).exists():
            observed, cached = await naming.observe(second=second, fresh=True)
        if observed.green and not second and not self.shop.observations.observations(plain := await self._key()):
            self.shop.observations.observe(plain, self._labelled(observed))
        return Listing(observed, cached, saved_cases(Path(observed.log)))

    def _labelled(self, observed: Observed) -> Observed:
        trees = {name: span.tip.tree for name, span in self.change.items()}
        return replace(observed, root=self.sites[self.within].root, command=self.check.run, trees=trees)

    async def _key(self) -> str:
        keys = [await self.shop.environment(site).key() for site in self.sites.values()]
        trees = {name: span.tip.tree for name, span in self.change.items()}
        content = (self.sites[self.within].root, self.check, trees, keys, self.env, *[True] * self.names_tests)
        where = [workers.tools()] if (workers := self.shop.workers(self.sites[self.within])) else []
        return hashlib.sha256(msgspec.json.encode([*content, *where], order="sorted")).hexdigest()

    async def _run(self, key: str, second: bool) -> Observed:
        log = self.shop.state / "checks" / f"{os.urandom(6).hex()}.log"
        log.parent.mkdir(exist_ok=True)
        workers = self.shop.workers(self.sites[self.within])
        return await (workers.check(self, key, second, log) if workers else self.run_here(second, log))

    async def run_here(self, second: bool, log: Path, secrets: Collection[bytes] = ()) -> Observed:
        check = self.check
        async with (
            self.shop.check_slots.held(self.shop.cores, while_idle=self.shop.cores),
            self.shop.rooms(self.sites, self.change, "check", self.within) as rooms,
        ):
            room = rooms[self.within]
            if not (room.workspace.files / check.cwd).is_dir():
                raise NoResult("unrunnable", f"its folder {check.cwd} is not in the repository", "", "")
            reports = f"{glob.escape(check.cwd)}/{check.junit}"
            for folder, stale in room.outfit.find(reports) if check.junit else ():
                _discard(folder, stale)
            printed, env = Printed(), {"CI": "true", **(self.env or {})}
            job = Job(("sh", "-c", check.run), room.files, log, seconds(check.timeout), check.cwd, env=env)
            if self.names_tests:
                from andon.steps import listing

                job = listing.naming_tests(job, room.outfit.sandbox)
            ended = await room.run(replace(job, on_line=printed.add) if check.prints else job)
            junit = _read_reports(room.outfit.find(reports)) if check.junit else []
        output = log.read_text(errors="replace")
        if secrets:
            from andon.steps.secrets import hidden_in

            # Now, since a digest may cut through one.
            output, junit = await blocking(hidden_in, output, secrets), await blocking(hidden_in, junit, secrets)
        if self.names_tests:
            await blocking(listing.save_cases, log, output, junit, room.outfit.sandbox.inside(room.files))
        if ended.ending != "exited":
            said = f"{await blocking(digest, output)}\n\nIt was ended at its time limit of {check.timeout}."
            return Observed(False, second, timed_out=True, output=said, log=str(log))
        if ended.code == TOO_LOADED != check.exit:
            raise NoResult("retry-later", "it says that the machine is too loaded to tell", "", str(log))
        is_short = not (ended.code or junit) and len(output) < _SHORT_OUTPUT
        reading = await blocking_unless(is_short, read_output, ended.code, output, junit, command=check.run)
        is_as_expected = ended.code == check.exit and (reading.result != "unrunnable" or check.exit in (126, 127))
        lacks = check.prints is not None and check.prints not in "\n".join(printed.lines)
        if is_as_expected and not lacks and (check.exit or reading.result == "green"):
            trace = "" if self.env is None else output[-_TRACE:]
            return Observed(True, second, exit=ended.code, output=trace, log=str(log))
        said = await blocking(digest, output, reading.failed)
        # A test that lacks a module is what a listing is read for.
        if reading.result == "unrunnable" and not self.names_tests:
            raise NoResult("unrunnable", reading.reason, said, str(log))
        said += f"\n\nIt exited {ended.code}, and should exit {check.exit}." * bool(check.exit and not is_as_expected)
        said += f"\n\nIts standard output should hold: {check.prints}" * lacks
        failed = () if reading.unexplained or lacks or check.exit else reading.failed
        stops_early = bool(failed) and await blocking(self._is_set_to_stop_early, output)
        failed = () if stops_early else failed
        return Observed(False, second, failed, exit=ended.code, output=said, log=str(log))

    def _is_set_to_stop_early(self, output: str) -> bool:
        from andon.checks.text import plain
        from andon.checks.unexplained import TELLTALES, is_set_to_stop_early

        store, tree = self.shop.checkouts[self.sites[self.within].root].store, self.change[self.within].tip.tree
        found = store.git.run("grep", "-lzIF", *(f"-e{word}" for word in TELLTALES), tree).stdout
        blobs = store.read(os.fsdecode(found).split("\0")[:-1])
        files = {name.partition(":")[2]: blob.decode(errors="replace") for name, blob in blobs.items()}
        return is_set_to_stop_early(self.check.run, plain(output), files)


def _discard(workspace: Path, report: Path) -> None:
    """A report that came with the tree or the build cache is not this run's."""
    if report.parent.resolve().is_relative_to(workspace.resolve()) and not report.is_dir():
        report.unlink()


def _read_reports(reports: list[tuple[Path, Path]]) -> list[bytes]:
    """One that is empty or too large may hold any failure, so it must count as unreadable and not as absent."""
    return [read_untrusted(folder, str(path), _LARGEST_JUNIT) or b"" for folder, path in reports if not path.is_dir()]
