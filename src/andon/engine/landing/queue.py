"""The merge queue: the one door through which a base branch moves."""

from contextlib import AsyncExitStack
from functools import partial

from msgspec import Struct

from andon.core import events as e
from andon.core.change import HOME, Change, Snapshot, Span, fingerprint
from andon.core.errors import AndonError, Refusal
from andon.core.evidence import unlisted_flakes
from andon.core.queue import landing_message, next_batch, returning, rules_of
from andon.core.results import CheckResult, Result
from andon.core.run import Run
from andon.core.units import count
from andon.engine import stacking
from andon.engine.engine import Engine
from andon.engine.hand_edits import on_branch
from andon.engine.landing import traces
from andon.git.repository import Branch, InTheWay
from andon.steps.check import run_checks, run_own_checks
from andon.system.faults import fault_point
from andon.system.tasks import blocking

_MOST_RACES = 5


class Busy(Refusal):
    exit_code = 4


class _Entry(Struct):
    run: Run
    signature: e.Signed
    tips: dict[str, Snapshot]
    """The bases as they would be with this change, and those before it in the batch."""


class Queue:
    by_request = False

    def __init__(self, engine: Engine, project: str) -> None:
        self._engine, self._records, self._project = engine, engine.records, project
        self.held_back: dict[str, AndonError] = {}
        """Runs that stay signed, by id, with what is in their way."""
        self._lock = engine.records.lock("queue", project)
        self._seen: set[tuple[str, ...]] = set()

    async def land(self) -> None:
        """Lands all that is signed and can land."""
        async with self._lock:
            if landed := [run for run in self._signed() if traces.has_reached(self._engine.checkouts, run, HOME)]:
                self._close(landed)
            while batch := self._eligible(self._signed()):
                async with AsyncExitStack() as neighbours:
                    for root in sorted({site.root for site in batch[0].sites.values()}):
                        await neighbours.enter_async_context(self._records.lock("base", root))
                    await self._land_or_split(batch)

    def _signed(self) -> list[Run]:
        runs = (self._records.runs[standing.run] for standing in self._records.in_state(self._project, "signed"))
        return [run for run in runs if run.settings.by_request == self.by_request]

    def _eligible(self, runs: list[Run]) -> list[Run]:
        with self._records.transaction():
            current = (self._records.runs[run.id] for run in runs if run.id not in self.held_back)
            signed = [run for run in current if run.state == "signed"]
            is_stacked = any(run.stacked_on for run in signed)
            return next_batch(signed, self._records.latest(self._project) if is_stacked else {})

    async def _land_or_split(self, batch: list[Run]) -> None:
        """A batch that fails is halved until one change is left to blame, and the rest land."""
        try:
            for _ in range(_MOST_RACES):
                if not (batch := self._eligible(batch)):
                    return
                signature = batch[0].signature
                if (failure := await self._try(batch)) is None:
                    return
                if failure.outcome == "red":
                    break
            else:
                raise Refusal("The base moved each time that its checks ran.", "When it is quiet: andon merge")
            if len(batch) == 1:
                await self._blame(batch[0], signature, failure)
                return
        except AndonError as error:
            # Only the user's files can be in the way of one change and not of another.
            if len(batch) == 1 or not isinstance(error, InTheWay):
                self.held_back |= dict.fromkeys((run.id for run in batch), error)
                return
        await self._land_or_split(batch[: len(batch) // 2])
        await self._land_or_split(batch[len(batch) // 2 :])

    async def _try(self, batch: list[Run]) -> Result | None:
        """None when there is no more to do. Otherwise the checks' result: red, or green but overtaken by events."""
        bases = {name: self._engine.base_of(site) for name, site in batch[0].sites.items()}
        entries = await self._merge(batch, bases)
        if not entries:
            return None
        change = {name: Span(base.tip, entries[-1].tips[name]) for name, base in bases.items()}
        with self._engine.busy(f"Checking {count(len(entries), 'signed change')} on {bases[HOME].name}"):
            result = await self._check([entry.run for entry in entries], change)
        if result.outcome == "red" or not self._announce(entries, result.checks):
            return result
        fault_point("land.announced")
        return None if await self._move([entry.run for entry in entries], bases, change) else result

    async def _move(self, runs: list[Run], bases: dict[str, Branch], change: Change) -> bool:
        """False if a base has moved meanwhile."""
        # The project's own base moves last: once its trailer is there, all has landed.
        for name in sorted(bases, key=lambda name: name == HOME):
            repository = self._engine.checkouts[runs[0].sites[name].root].repository
            if change[name].tip != change[name].start and not await blocking(
                repository.fast_forward, bases[name], change[name].tip.commit, self._lock
            ):
                return False
        fault_point("land.base_moved")
        self._close(runs)
        return True

    def _close(self, runs: list[Run]) -> None:
        for run in runs:
            traces.tidy(self._engine.checkouts, run)
        fault_point("land.tidied")
        with self._records.transaction():
            for run in runs:
                self._records.record(run.id, e.Merged())

    async def _merge(self, batch: list[Run], bases: dict[str, Branch]) -> list[_Entry]:
        entries: list[_Entry] = []
        for run in batch:
            if not run.signature or (
                run.stacked_on and run not in self._eligible([*(each.run for each in entries), run])
            ):
                continue
            signature, onto = run.signature, entries[-1].tips if entries else {n: b.tip for n, b in bases.items()}
            assert signature.fingerprint == run.fingerprint
            try:
                if (found := fingerprint(on_branch(self._engine.checkouts, run))) != run.fingerprint:
                    raise _Unfit(f"Its branch was changed after {run.fingerprint} was signed, and is now {found}.")
                # Read now, since a human may take the signature back while git works.
                messages = {name: landing_message(run, name) for name in run.change}
                tips = await blocking(self._commit, run.sites, run.change, messages, onto)
                entries.append(_Entry(run, signature, tips))
            except _Unfit as unfit:
                # Behind others it may fit yet, since one of them may be turned away.
                if not entries:
                    self._send_back(run, signature, returning(run, str(unfit)))
        return entries

    def _commit(
        self, sites: dict[str, e.Site], change: Change, messages: dict[str, str], onto: dict[str, Snapshot]
    ) -> dict[str, Snapshot]:
        tips = dict(onto)
        for name, span in change.items():
            checkout = self._engine.checkouts[sites[name].root]
            merge = checkout.store.merge(span.start.tree, onto[name].tree, span.tip.tree)
            if merge.conflicts:
                raise _Unfit(f"It conflicts with {sites[name].base} in: {stacking.describe({name: merge.conflicts})}.")
            if name == HOME or merge.tree != onto[name].tree:
                tips[name] = checkout.store.commit_as_user(merge.tree, [onto[name].commit], messages[name])
        return tips

    async def _check(self, runs: list[Run], change: Change, *, with_their_own: bool = True) -> Result:
        checks: dict[tuple[str, str], CheckResult] = {}
        shop, tips = self._engine.shop, tuple(span.tip.tree for span in change.values())
        is_first_look = tips not in self._seen
        self._seen.add(tips)
        rounds = [partial(run_checks, shop, sites, change) for sites in rules_of(runs)]
        rounds += [partial(run_own_checks, shop, run, change) for run in runs if with_their_own]
        for judge in rounds:
            result = await judge()
            # A red from before may have been an outage. It keeps nothing from landing until it is seen again.
            if is_first_look and any(check.cached and not check.passed for check in result.checks):
                result = await judge(fresh=True)
            if result.outcome == "red":
                return result
            if result.outcome != "green":
                error = Busy if result.outcome == "retry-later" else Refusal
                said = "".join(check.output for check in result.checks[-1:])
                raise error(result.detail, "When it can run: andon merge", output=said)
            checks = {(check.name, check.command): check for check in result.checks} | checks
        return Result("green", checks=tuple(checks.values()))

    def _announce(self, entries: list[_Entry], checks: tuple[CheckResult, ...]) -> bool:
        """False if a signature no longer holds: a human may have taken one back while the checks ran."""
        with self._records.transaction():
            for entry in entries:
                if (
                    self._holds(entry.run, entry.signature)
                    and entry.signature.grant
                    and unlisted_flakes(entry.run, checks)
                ):
                    self._records.record(entry.run.id, e.Unsigned(checks))
            if not all(self._holds(entry.run, entry.signature) for entry in entries):
                return False
            for entry in entries:
                self._records.record(
                    entry.run.id, e.Landing({name: tip.commit for name, tip in entry.tips.items()}, checks)
                )
        return True

    async def _blame(self, run: Run, signature: e.Signed | None, failure: Result) -> None:
        base = await self._check([run], self._engine.unchanged(run.sites), with_their_own=False)
        if base.outcome == "red":
            raise Refusal(
                f"{run.sites[HOME].base} is red without this change too. {base.detail}",
                "Mend it, then: andon merge",
                output=next(check.output for check in base.checks if not check.passed),
            )
        self._send_back(
            run, signature, returning(run, f"Merged with {run.sites[HOME].base}: {failure.detail}", failure.checks)
        )

    def _holds(self, run: Run, signature: e.Signed | None) -> bool:
        return self._records.runs[run.id].signature == signature

    def _send_back(self, run: Run, signature: e.Signed | None, returned: e.Returned) -> None:
        with self._records.transaction():
            if self._holds(run, signature):
                self._records.record(run.id, returned)


class _Unfit(Exception):
    pass
