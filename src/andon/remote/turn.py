"""One worker's go at one errand, with the same code that runs it on a single machine."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from temporalio import activity
from temporalio.client import ActivityFailureError, ActivityHandle

from andon.core.budgets import Allowance
from andon.core.change import HOME
from andon.core.errors import AndonError, LaunchError
from andon.core.events import Site, Spent
from andon.core.requests import Request
from andon.core.text import one_line
from andon.core.units import Usage
from andon.ecosystems.ecosystem import digest_of
from andon.environment.errors import DependencyError
from andon.git.floods import left_out_of
from andon.git.workspace import advance
from andon.remote import connection, consent, files, packs
from andon.remote.messages import (
    Answer,
    CallErrand,
    CheckErrand,
    Detour,
    Failure,
    Parcel,
    Piece,
    Pull,
    Pulse,
    Receipt,
    Summons,
    cut,
    decode,
)
from andon.remote.tab import Tab
from andon.steps import agent, reports
from andon.steps.observe import NoResult, Subject
from andon.steps.perimeter import cleansed
from andon.steps.secrets import hidden_in
from andon.system.files import remove, tail
from andon.system.tasks import blocking, to_the_end

if TYPE_CHECKING:
    from andon.remote.worker import Station

_LINES, _OUTPUT = 20, 2000


class Turn:
    def __init__(self, station: "Station", summons: Summons) -> None:
        self._station, self._shop, self._summons = station, station.shop, summons
        self._clones, self._unloading = station.clones(summons.desk)
        self._answer = Answer(os.urandom(6).hex(), station.name)
        self._folder = self._shop.folder(self._answer.turn, "")
        self._output = self._folder / "output.log"
        self._tab: Tab | None = None
        self._secrets = set[bytes]()
        self._is_over: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.doing, self._has_begun = "", False

    def pulse(self) -> Pulse:
        told, lines = (self._tab.lines_told, list(self._tab.lines)) if self._tab else (0, [])
        # Whole lines only: half of a secret would not be found.
        output = tail(self._output, _OUTPUT)
        whole = output[output.find(b"\n") + 1 if len(output) == _OUTPUT else 0 : output.rfind(b"\n") + 1]
        return hidden_in(Pulse(self._answer.turn, told, lines[-_LINES:], whole), self._secrets)

    async def take(self) -> Piece:
        """A call that is cancelled still answers, with its work so far. Anything else is left to another worker."""
        try:
            await self._run()
        except ActivityFailureError:
            self._answer.has_lapsed = True
        except NoResult as doubt:
            self._answer.failure = Failure(doubt.outcome, doubt.reason, output=doubt.output)
        except DependencyError as error:
            self._answer.failure = Failure("dependencies", error.cause, error.remedy, error.output)
        except AndonError as error:
            self._answer.failure = Failure("launch", error.cause, error.remedy, error.output)
            self._answer.declined_by = "" if self._has_begun else self._station.id
        finally:
            self._is_over.set_result(None)
            await blocking(remove, self._folder)
        work, self._answer.work = self._answer.work, {}
        answer = replace(await blocking(hidden_in, self._answer, self._secrets), work=work)
        first, *rest = await blocking(cut, self._summons.errand, answer.turn, answer)
        for piece in rest:
            await self._post("take", piece, f"{piece.message}-{piece.number}")
        return first

    def ending(self) -> str:
        answer = self._answer
        if answer.failure:
            return one_line(f"{answer.failure.cause} {answer.failure.remedy}")
        if (cancelled := activity.cancellation_details()) and (cancelled.not_found or cancelled.timed_out):
            return "was taken away, since Temporal had not heard of it"
        if answer.has_lapsed:
            return "is left, since its coordinator does not answer"
        if answer.observed:
            return "green" if answer.observed.green else "red"
        return answer.reply.ending if answer.reply else "handed back"

    async def _run(self) -> None:
        if self._summons.version != connection.VERSION:
            versions = f"It has andon {connection.VERSION}, and the coordinator {self._summons.version}."
            raise LaunchError(versions, "Install the same on every machine.")
        parcel = await self._pull()
        errand = parcel.errand
        self.doing = one_line(f"{Path(errand.sites[HOME].root).name}: {errand.title}", 80)
        self._station.tell(self.doing, "starts")
        consent.require_offered(errand, activity.info().task_queue)
        consent.require_consent(errand, self._station.allowed)
        self._secrets = consent.secrets_of(errand)
        async with self._unloading:
            await blocking(self._unload, parcel)
        self._has_begun = True
        sites = {name: self._here(site) for name, site in errand.sites.items()}
        if isinstance(errand, CallErrand):
            await self._call(errand.request, sites, parcel)
        else:
            await self._check(errand, sites)

    async def _pull(self) -> Parcel:
        given_at = activity.info().current_attempt_scheduled_time.timestamp()
        pull = Pull(self._summons.errand, self._station.name, self._answer.turn, given_at, {})
        while True:
            async with self._unloading:
                pull = replace(pull, has=self._clones.holdings(self._summons.roots))
            first = await self._ask("pull", pull)
            data = [first.data]
            for number in range(1, first.among):
                data.append((await self._ask("give", replace(first, number=number, data=b""))).data)
            message: Parcel | Detour = decode(b"".join(data), Parcel | Detour)  # type: ignore[arg-type]
            if isinstance(message, Parcel):
                return message
            for root, (url, object_format) in message.remotes.items():
                if consent.is_allowed(f"remote:{url}", self._station.allowed):
                    self._station.tell(Path(root).name, f"fetching from {url}")
                    async with self._unloading:
                        await blocking(self._clones.fetch, root, url, object_format)
            pull = replace(pull, tried_remotes=True)

    def _unload(self, parcel: Parcel) -> None:
        for root, cargo in parcel.cargo.items():
            self._clones.unload(root, cargo)
        for site in parcel.errand.sites.values():
            self._clones.prepare(site, parcel.bases[site.root], consent.carried(parcel.errand, site.settings))
        files.lay(self._folder, parcel.files)

    def _here(self, site: Site) -> Site:
        return replace(site, root=str(self._clones.place(site.root)), temporal="")

    async def _check(self, errand: CheckErrand, sites: dict[str, Site]) -> None:
        subject = Subject(self._shop, sites, errand.within, errand.check, errand.change, errand.env, errand.names_tests)
        tools = [await self._shop.environment(site).key() for site in sites.values()]
        self._answer.tools, log = digest_of(tools), self._folder / "check.log"
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._answer.observed = await subject.run_here(errand.second, log, self._secrets)
        finally:
            self._answer.files = files.gather(self._folder, log, log.with_suffix(".json"))

    async def _call(self, asked: Request, sites: dict[str, Site], parcel: Parcel) -> None:
        turn = self._answer.turn
        request = replace(asked, run=turn, branch=f"andon-turn/{turn}", sites=sites)
        folder = files.inside(self._folder, str(request.address))
        opening = files.inside(self._folder, str(request.continues or request.address))
        for capture in request.captures:
            files.inside(self._folder, capture.file)
        conversation, seen_at = (opening / name for name in files.CONVERSATION)
        # Most CLIs file a conversation under the project's path. Elsewhere the call starts from the work so far.
        if tail(seen_at, 4096) != os.fsencode(sites[HOME].root):
            remove(conversation)

        def hand_in(spent: Spent) -> None:
            self._station.see_through(self._hand_in(Receipt(asked.run, spent), tab))

        tab = self._tab = Tab(request.address, turn, parcel.allowance, self._summons.patience, hand_in)
        self._output = folder / "output.log"
        try:
            with contextlib.suppress(asyncio.CancelledError):
                await agent.make_call(self._shop, request, tab)
        finally:
            await to_the_end(self._pack_up(request, tab))
        places = [conversation, seen_at] if self._shop.agent(request.agent).can_continue(conversation) else []
        if places:
            seen_at.write_bytes(os.fsencode(sites[HOME].root))
        self._answer.files |= await blocking(files.gather_if_small, opening, *places)

    async def _pack_up(self, request: Request, tab: Tab) -> None:
        answer, folder = self._answer, self._output.parent
        reply = agent.saved_reply(self._shop, request)
        if reply and request.agent.command and isinstance(reply.report, dict):
            claimed = reports.claimed_usage(reply.report)
            tab.spent(Usage(claimed.tokens, usd=claimed.usd))
        answer.reply = None if reply and reply.ending == "budget" and tab.was_cut_unheard else reply
        answer.spent, answer.lines_told, answer.lines = tab.receipts, tab.lines_told, list(tab.lines)
        answer.files = await blocking(files.gather, folder, *(folder / name for name in files.LOGS))
        for name, span in (await agent.salvage(self._shop, request)).items():
            if span.tip != (start := request.change[name].tip):
                store = self._shop.checkouts[request.sites[name].root].store
                # The coordinator does not know this worker's secrets, and must not come to.
                tip, leaks = await blocking(cleansed, store, request, name, span.tip)
                span = replace(span, tip=await blocking(advance, store, request.branch, span.tip, tip))
                answer.leaks += leaks
                if (pack := await blocking(packs.pack, store, [span.tip.commit], [start.commit])) is None:
                    where = f"It is on the branch {request.branch} of {store.repository.root}"
                    # For `gc`, which must leave it.
                    (self._shop.state / f"{answer.turn}.unsent").write_bytes(os.fsencode(where))
                    cause = f"The call wrote over {packs.LARGEST_PACK >> 20} MB, too much for Temporal."
                    raise LaunchError(cause, f"{where} there.")
                answer.work[name] = span.tip.tree, pack
                answer.left_out += left_out_of(store.repository.message(span.tip.commit))

    async def _hand_in(self, receipt: Receipt, tab: Tab) -> None:
        counting = await self._post("count", receipt, f"{receipt.spent.turn}-receipt-{receipt.spent.receipt}")
        # Temporal has it now. What is left matters only while the call goes on.
        left = asyncio.create_task(connection.outcome(counting, Allowance))
        await asyncio.wait([left, self._is_over], return_when=asyncio.FIRST_COMPLETED)
        if not left.cancel():
            tab.renew(left.result())

    async def _ask(self, kind: str, message: object) -> Piece:
        """A coordinator that has gone must not hold this worker's slot."""
        client, desk, patience = self._station.client, self._summons.desk, self._summons.patience
        asked = await connection.post(client, desk, kind, message, patience, lapses_after=2 * patience)
        return await connection.outcome(asked, Piece)

    async def _post(self, kind: str, message: object, name: str) -> ActivityHandle[bytes]:
        summons = self._summons
        return await connection.post(self._station.client, summons.desk, kind, message, summons.patience, name)
