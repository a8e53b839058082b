"""Gives a tree its dependencies: the user's own where they fit, else a layer that andon installs."""

import os
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from andon.core.change import Edit, Snapshot, Span
from andon.core.errors import LaunchError
from andon.ecosystems.ecosystem import digest_of
from andon.ecosystems.files import TreeFiles
from andon.environment.grounds import Grounds
from andon.environment.layers import Layer
from andon.environment.stage import Stage
from andon.environment.units import Unit, identities
from andon.sandbox.job import Mount
from andon.system.files import remove
from andon.system.tasks import blocking


class _Inputs(NamedTuple):
    """What an install is given."""

    unit: Unit
    tip: Snapshot
    edits: Sequence[Edit] = ()
    """By which it differs from the signed tree."""
    brings_code: bool = False


class Dependencies:
    def __init__(self, grounds: Grounds) -> None:
        self._grounds, self._store = grounds, grounds.checkout.store
        self._folder = grounds.checkout.folder / "layers"

    async def provide(self, unit: Unit, span: Span) -> list[Mount]:
        """`unit` is as the span's tip describes it."""
        if await blocking(self._grounds.can_borrow, unit):
            return unit.users.folders()
        signed, known = await blocking(self._signed, unit, span)
        if await blocking(lambda: known.digest == unit.digest):
            return await self._layer(_Inputs(known, signed), None, unit.users.folders())
        seeds = await self.provide(known, Span(signed, signed))
        return await self._layer(await blocking(self._inputs, unit, known, signed, span.tip.tree), known, seeds)

    async def provide_signed(self, unit: Unit, span: Span) -> list[Mount]:
        signed, known = await blocking(self._signed, unit, span)
        return await self.provide(known, Span(signed, signed))

    async def relock(self, unit: Unit, span: Span, tree: str, why: str) -> str:
        """`tree`, which `unit` describes, with its lock files brought in line with its manifests."""
        signed, known = await blocking(self._signed, unit, span)
        installs = await blocking(lambda: [(each, each.relock(each.seen_in(known.files))) for each in unit.projects])
        if not any(install for _, install in installs):
            return tree
        inputs = await blocking(self._inputs, unit, known, signed, tree)
        unit, staged = inputs.unit, inputs.tip
        self._folder.mkdir(parents=True, exist_ok=True)
        draft, log = Path(tempfile.mkdtemp(dir=self._folder)), self._folder / f"lock-{staged.tree[:12]}.log"
        try:
            async with self._stage(
                inputs, log, f"Updating {', '.join(unit.locks()) or 'the lock files'}: {why}"
            ) as stage:
                stores = [each for each in unit.users.folders() if not each.target.is_relative_to(unit.root)]
                await blocking(stage.plant, stores, draft)
                for project, install in installs:
                    if install:
                        await stage.run(project.folder, install, is_change=True)
                written = await blocking(stage.outfit.workspace.write_tree)
        finally:
            await blocking(remove, draft)
        edits = await blocking(self._store.edits, written, staged.tree)
        own = [e for e in edits if any(p.is_locked_file(os.path.relpath(e.path, p.folder)) for p in unit.projects)]
        return await blocking(self._store.without, tree, own) if own else tree

    def _signed(self, unit: Unit, span: Span) -> tuple[Snapshot, Unit]:
        signed = self._grounds.last_on_base(span.start)
        return signed, unit.seen_in(TreeFiles(self._store, signed.tree))

    def _inputs(self, unit: Unit, known: Unit, signed: Snapshot, tree: str) -> _Inputs:
        """The signed tree, with only those files of the change that an install needs: the rest gets no network."""
        edits = self._store.edits(signed.tree, tree)
        brings_code = unit.brings_code(known, [edit.path for edit in edits])
        needed = {edit: unit.needs(edit.path, with_code=brings_code) for edit in edits}
        kept = self._store.without(tree, [edit for edit in edits if not needed[edit]])
        tip = self._store.commit(kept, [signed.commit], "Install dependencies")
        return _Inputs(unit.seen_in(TreeFiles(self._store, kept)), tip, list(filter(needed.get, edits)), brings_code)

    async def _layer(self, inputs: _Inputs, known: Unit | None, seeds: list[Mount]) -> list[Mount]:
        unit, edits = inputs.unit, inputs.edits
        installs = await blocking(unit.installs, known)
        # Unsigned files that could have had a hand in the layer are part of its name, so it serves them alone.
        unsigned = [(edit.path, edit.new) for edit in edits if unit.decides(edit.path)]
        tools = await blocking(self._grounds.toolchain, unit.files)
        layer = Layer(self._folder, digest_of(unit.digest, installs, unsigned, identities(unit.users.projects), tools))
        async with layer.lock:
            if layer.mounts() is None:
                why = "a ticket changes the dependencies" if known else await blocking(unit.why_not_borrowed)
                async with self._stage(inputs, layer.log, f"{unit.doing()}: {why}") as stage:
                    await blocking(layer.clear)
                    outside = await blocking(stage.plant, seeds, layer.files)
                    for folder, install in installs:
                        await stage.run(folder, install, is_change=bool(known))
                    await blocking(layer.gather, stage, outside)
            return layer.mounts() or []

    @asynccontextmanager
    async def _stage(self, inputs: _Inputs, log: Path, doing: str) -> AsyncIterator[Stage]:
        unit, tip = inputs.unit, inputs.tip
        if program := unit.missing_program():
            raise LaunchError(
                f"The dependencies have changed, and {program}, which installs them, is not on PATH.",
                f"Install {program}, or declare `setup` in andon.yaml.",
            )
        with self._grounds.busy(doing), self._grounds.workspace() as workspace:
            await blocking(workspace.check_out, tip)
            outfit = await blocking(self._grounds.outfit_for_setup, workspace, tip, unit)
            stage = Stage(outfit, unit, list(self._grounds.settings.openings.network), log, not inputs.brings_code)
            await blocking(stage.reach_indexes)
            yield stage
