"""Has workers make calls and run checks, and takes in their answers. All judging is left to the steps."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from andon.agents.agent import Reply
from andon.core.errors import LaunchError
from andon.core.events import Observed, Site
from andon.core.requests import Request
from andon.core.user_settings import Temporal
from andon.ecosystems.ecosystem import digest_of
from andon.engine.engine import Engine
from andon.environment.errors import DependencyError
from andon.git.command import GitError
from andon.git.floods import left_out_of
from andon.git.workspace import advance
from andon.remote import files, packs
from andon.remote.dispatch import Dispatcher
from andon.remote.messages import Answer, CallErrand, CheckErrand, Failure
from andon.remote.trip import Unserved, Unusable
from andon.steps import secrets
from andon.steps.agent import BRIEF, save_reply
from andon.steps.observe import NoResult, Subject
from andon.steps.workshop import under_way
from andon.system.faults import fault_point
from andon.system.files import remove, tail, write_atomically
from andon.system.tasks import blocking

_PRICED_AT_NOTHING = {"tokens": 0, "usd": 0}
_FROM_EARLIER_STEPS = ("previous", "causes", "checks", "inputs", "notes")


class Coordinator:
    def __init__(self, engine: Engine, address: str, settings: Temporal) -> None:
        self._engine, self._shop, self._dispatcher = engine, engine.shop, Dispatcher(engine, address, settings)
        self._tools = engine.records.state / "worker-tools" / digest_of(address)

    async def connect(self) -> None:
        await self._dispatcher.connect()

    async def close(self) -> None:
        await self._dispatcher.close()

    def tools(self) -> str:
        return self._tools.name + tail(self._tools / "changed", 64).decode()

    def _note_tools(self, sites: Mapping[str, Site], answer: Answer) -> None:
        """No two machines have the very same tools, so each worker is compared with what it had before."""
        known = self._tools / digest_of(answer.worker, [repr((site.root, site.settings)) for site in sites.values()])
        if answer.tools and (before := tail(known, 999)) != answer.tools.encode():
            self._tools.mkdir(parents=True, exist_ok=True)
            if before:
                write_atomically(self._tools / "changed", os.urandom(6).hex().encode())
            write_atomically(known, answer.tools.encode())

    def has_call(self, request: Request) -> bool:
        return self._dispatcher.is_out(request.run, str(request.address))

    async def call(self, request: Request, *, recalls: bool = False) -> None:
        async def take_in(answer: Answer) -> None:
            for spent in answer.spent:
                self._dispatcher.desk.count(request.run, replace(spent, address=request.address))
            await blocking(self._keep_work, request, answer)
            if failure := answer.failure:
                raise Unusable(f"On {answer.worker}: {failure.cause}", failure.remedy, output=failure.output)
            if reply := answer.reply:
                if reply.ending == "login":
                    reply = replace(reply, detail=f"On {answer.worker}: {reply.detail}")
                save_reply(self._shop, request, self._as_counted(request, reply, answer.turn))
            fault_point("answer.taken")

        try:
            await self._dispatcher.send(
                request.run,
                str(request.address),
                errand_for(request),
                take_in,
                recalls=recalls,
            )
        except Unserved as unserved:
            if unserved.args:
                save_reply(self._shop, request, Reply("retry-later", {"usage": _PRICED_AT_NOTHING}, str(unserved)))

    async def check(self, subject: Subject, key: str, second: bool, log: Path) -> Observed:
        answers: list[Answer] = []

        async def take_in(answer: Answer) -> None:
            kept = {log.with_suffix(each).name: answer.files.get(f"check{each}") for each in (".log", ".json")}
            files.lay(log.parent, {name: file for name, file in kept.items() if file})
            self._note_tools(subject.sites, answer)
            answers.append(answer)

        env = None if subject.env is None else dict(subject.env)
        errand = CheckErrand(
            _for_workers(subject.sites), subject.change, subject.within, subject.check, env, subject.names_tests, second
        )
        step = under_way.get()
        try:
            await self._dispatcher.send(step.request.run if step else "", f"{key} {second}", errand, take_in)
        except Unserved as unserved:
            why = str(unserved) or "no worker finished it"
            if not step:
                raise LaunchError(f"The checks could not run: {why}.", self._dispatcher.remedy) from None
            raise NoResult("retry-later", why, "", "") from None
        if observed := answers[0].observed:
            return replace(observed, is_second=second, log=str(log))
        failure = answers[0].failure or Failure("launch", "Its answer is empty.")
        if failure.kind == "unrunnable" or failure.kind == "retry-later":
            raise NoResult(failure.kind, f"{failure.cause} (on {answers[0].worker})", failure.output, str(log))
        kind = DependencyError if failure.kind == "dependencies" else LaunchError
        raise kind(f"On {answers[0].worker}: {failure.cause}", failure.remedy, output=failure.output)

    def _keep_work(self, request: Request, answer: Answer) -> None:
        """The commit is made here, so that a worker chooses neither its parents nor its subject."""
        for name, (tree, pack) in answer.work.items() if request.step.is_writer else ():
            store, tip = self._shop.checkouts[request.sites[name].root].store, request.change[name].tip
            try:
                packs.take_tree(store, tree, pack)
            except GitError as error:
                cause = f"git refuses what {answer.worker} sent. Its clone has it on andon-turn/{answer.turn}."
                raise Unusable(cause, output=error.cause) from None
            notes = filter(None, [left_out_of(answer.left_out), secrets.note_of_removal(answer.leaks)])
            message = "\n\n".join([f"{request.ticket.id}: {request.address}", *notes])
            work = store.commit(tree, [tip.commit], message)
            advance(store, request.branch, tip, work)
        folder = self._shop.folder(request.run, request.address)
        opening = self._shop.folder(request.run, request.continues or request.address)
        if BRIEF not in answer.files:
            remove(folder / BRIEF)
        for name in files.CONVERSATION:
            remove(opening / name)
        for place, names in ((folder, files.LOGS), (opening, files.CONVERSATION)):
            found = answer.files.items()
            files.lay(place, {path: file for path, file in found if files.top_of(place, path) in names})

    def _as_counted(self, request: Request, reply: Reply, turn: str) -> Reply:
        """What a program claims has come by receipt. A CLI's own total knows nothing of a lost worker's turn."""
        if request.agent.command and isinstance(reply.report, dict):
            reply = replace(reply, report=reply.report | {"usage": _PRICED_AT_NOTHING})
        turns = {
            each for address, each in self._engine.records.runs[request.run].receipts if address == request.address
        }
        return replace(reply, usd=None) if turns - {turn} else reply


def errand_for(request: Request) -> CallErrand:
    """Without this machine's secrets, which an action, or a check that ran here, may have printed."""
    hidden = secrets.hidden_in(request, secrets.carried_into(request.sites))
    earlier = {name: getattr(hidden, name) for name in _FROM_EARLIER_STEPS}
    return CallErrand(replace(request, sites=_for_workers(request.sites), **earlier))


def _for_workers(sites: Mapping[str, Site]) -> dict[str, Site]:
    """Without the commands that only a coordinator runs, in which a token may be spelt out."""
    return {
        name: replace(site, settings=replace(site.settings, tracker=None, tell=None, push=None))
        for name, site in sites.items()
    }
