"""The coordinator's own queue, at which workers pull parcels, leave large answers and hand in what they spend.

It keeps nothing in memory, so any andon with this journal can serve it, and what comes while none runs waits.
"""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from andon.core import budgets
from andon.core.errors import LaunchError
from andon.core.events import Placed, Spent
from andon.core.results import Address
from andon.engine.engine import Engine
from andon.engine.postings import read_posting, write_posting
from andon.remote import files, packs
from andon.remote.connection import Handler, beating
from andon.remote.messages import (
    CallErrand,
    Cargo,
    Detour,
    Errand,
    Files,
    Parcel,
    Piece,
    Pull,
    Receipt,
    cut,
    decode,
    encode,
)
from andon.steps.agent import BRIEF
from andon.system.files import tail, write_atomically
from andon.system.locks import Lock
from andon.system.tasks import blocking

ERRAND = "errand"

T = TypeVar("T")


class Desk:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._records = engine, engine.records
        self.folder = engine.records.state / "errands"
        with Lock(self.folder.with_suffix(".lock")):
            if not (saved := self.folder.with_suffix(".queue")).exists():
                write_atomically(saved, f"andon-desk-{os.urandom(6).hex()}".encode())
        self.queue = saved.read_text()

    def handlers(self) -> dict[str, Handler]:
        return {
            "pull": _handler(Pull, self._pull),
            "give": _handler(Piece, self._give),
            "take": _handler(Piece, self._take),
            "count": _handler(Receipt, self._count),
        }

    def count(self, run_id: str, spent: Spent) -> None:
        """Once, although it comes both by itself and with the answer."""
        with self._records.transaction():
            is_sane = min(spent.usage.tokens, spent.usage.cache_reads, spent.usage.known_usd) >= 0
            if is_sane and spent.receipt and not self._records.runs[run_id].has_counted(spent):
                self._records.record(run_id, spent)

    def piece_file(self, piece: Piece) -> Path:
        return files.inside(self._open(piece.errand), f"piece-{piece.message}-{piece.number}")

    def _open(self, errand: str) -> Path:
        """Only what is still asked for is handed out."""
        folder = files.inside(self.folder, errand.partition("-")[0])
        if not (posting := read_posting(folder)) or posting.errand != errand:
            raise LaunchError("The coordinator no longer asks for this.")
        return folder

    async def _pull(self, pull: Pull) -> Piece:
        folder = self._open(pull.errand)
        errand: Errand = decode((folder / ERRAND).read_bytes(), Errand)  # type: ignore[arg-type]
        if (posting := read_posting(folder)) and posting.turn != pull.turn:
            # When a partition ends, its worker is handed errands that have long been given to others.
            if pull.given_at < posting.given_at:
                raise LaunchError("Another worker has it by now.")
            lost, posting.worker, posting.last_worker = posting.last_worker, pull.worker, pull.worker
            posting.turn, posting.given_at, posting.trouble = pull.turn, pull.given_at, ""
            write_posting(folder, posting)
            if posting.run and posting.address:
                self._records.record(posting.run, Placed(posting.address, pull.worker, lost))
        allowance = budgets.Allowance()
        if isinstance(errand, CallErrand):
            allowance = self._allowance(errand.request.run, errand.request.address, pull.turn)
            # It counts as begun, unless an answer says otherwise.
            logs = self._engine.shop.folder(errand.request.run, errand.request.address)
            logs.mkdir(parents=True, exist_ok=True)
            (logs / BRIEF).touch()
        bases = {site.root: self._engine.base_of(site).tip.commit for site in errand.sites.values()}
        return await blocking(self._wrap, pull, errand, bases, allowance)

    def _wrap(self, pull: Pull, errand: Errand, bases: dict[str, str], allowance: budgets.Allowance) -> Piece:
        checkouts, cargo, detour = self._engine.checkouts, dict[str, Cargo](), Detour({})
        for name, site in errand.sites.items():
            wanted = sorted({bases[site.root], errand.change[name].start.commit, errand.change[name].tip.commit})
            for root, commits in packs.with_submodules(checkouts, site.root, wanted):
                repository, has = checkouts[root].repository, pull.has.get(root, [])
                remote = packs.remote_of(checkouts[root], site.settings.hosting.remote)
                most = packs.THROUGH_REMOTE if remote and not pull.tried_remotes else packs.LARGEST_PACK
                data = b"" if set(commits) <= set(has) else packs.pack(checkouts[root].store, commits, has, most)
                if data is not None:
                    shallow = tail(repository.git_dir / "shallow", most)
                    cargo[root] = Cargo(repository.object_format, commits, data, shallow, repository.ignores)
                elif most == packs.THROUGH_REMOTE:
                    detour.remotes[root] = remote, repository.object_format
                else:
                    raise LaunchError(
                        f"{pull.worker} lacks over {most >> 20} MB of {Path(root).name}, too much for Temporal.",
                        f"Push {site.base} to a remote that workers can read, and start them with: "
                        f"--allow remote:{remote or 'URL'}",
                    )
        message = detour if detour.remotes else Parcel(errand, cargo, bases, self._files_for(errand), allowance)
        first, *rest = cut(pull.errand, os.urandom(6).hex(), message)
        for piece in rest:
            write_atomically(self.piece_file(piece), encode(piece))
        return first

    def _files_for(self, errand: Errand) -> Files:
        if not isinstance(errand, CallErrand):
            return {}
        request, folder = errand.request, self._engine.shop.folder(errand.request.run, "")
        conversation = [folder / str(request.continues) / name for name in files.CONVERSATION if request.continues]
        return files.gather(folder, *conversation, *(folder / capture.file for capture in request.captures))

    async def _give(self, asked: Piece) -> Piece:
        return decode(self.piece_file(asked).read_bytes(), Piece)

    async def _take(self, piece: Piece) -> None:
        write_atomically(self.piece_file(piece), piece.data)

    async def _count(self, receipt: Receipt) -> budgets.Allowance:
        self.count(receipt.run, receipt.spent)
        return self._allowance(receipt.run, receipt.spent.address, receipt.spent.turn)

    def _allowance(self, run_id: str, address: Address, turn: str) -> budgets.Allowance:
        run = self._records.runs[run_id]
        wave, live = self._records.waves[run.started.wave], run.live.get(address.key)
        ceilings = [(wave.budget, self._records.spent(wave.id))]
        ceilings += [(run.budget, run.usage)] if live and live.step.is_writer else []
        return budgets.Allowance(tuple(ceilings), wave.jobs, frozenset(run.receipts.get((address, turn), ())))


def _handler(kind: type[T], serve: Callable[[T], Awaitable[object]]) -> Handler:
    async def handle(message: bytes) -> bytes:
        async with beating():
            return encode(await serve(decode(message, kind)))

    return handle
