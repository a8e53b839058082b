"""The action step: typed Python, from andon or from a plug-in, that looks at the content and gives outputs."""

import asyncio
import itertools
import posixpath
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from andon.core.change import HOME, Change, Span, is_within
from andon.core.errors import AndonError, LaunchError
from andon.core.flow import PASSING
from andon.core.requests import Request
from andon.core.results import MAIN, CheckResult, Result
from andon.core.text import listed
from andon.core.ticket import Ticket
from andon.core.units import seconds
from andon.core.values import variables
from andon.environment.room import Room
from andon.git.workspace import Workspace, advance
from andon.project.plugins import converted, load_plugin, parameters_of
from andon.sandbox.job import Job
from andon.steps import reports
from andon.steps.observe import Printed
from andon.steps.outline import Outline, outline
from andon.steps.perimeter import undo_trespasses
from andon.steps.workshop import Workshop
from andon.system.faults import fault_point
from andon.system.files import read_untrusted
from andon.system.tasks import blocking

_LIMIT, _LARGEST_FILE = "10m", 16 << 20


class ActionFailed(Exception):
    """Raised by an action for which the content is wrong. The outcome is `red`, and a fixer is told the text."""


@dataclass(frozen=True)
class Ran:
    exit: int
    output: str
    """Standard output and error together."""
    lines: list[str]
    """Standard output alone."""


class Context:
    """All that an action may touch. It runs outside the sandbox, so it runs the project's code only through `run`."""

    def __init__(self, shop: Workshop, request: Request, held: AsyncExitStack) -> None:
        self.ticket: Ticket = request.ticket
        self.shop, self.request = shop, request
        """For andon's own actions. A plug-in cannot count on these two."""
        self._held, self._jobs, self._turn = held, itertools.count(1), asyncio.Lock()
        self._room: Room | None = None

    async def room(self) -> Room:
        """Many actions only read, and need no workspace."""
        async with self._turn:
            if not self._room:
                rooms = self.shop.rooms(self.request.sites, self.request.change, "check")
                self._room = (await self._held.enter_async_context(rooms))[HOME]
        return self._room

    def change(self) -> Outline:
        """The files, flags and diff of the work so far."""
        return outline(self.shop.checkouts, self.request.sites, self.request.change)

    def read(self, path: str) -> bytes | None:
        """None unless it is a plain file within the workspace."""
        if self._room:
            return read_untrusted(self._room.workspace.files, path, _LARGEST_FILE)
        store = self.shop.store(self.request.sites)
        name = f"{self.request.change[HOME].tip.tree}:{posixpath.normpath(path)}"
        blob = None if name.partition(":")[2].startswith(("../", "/")) else store.read([name]).get(name)
        return blob if blob is not None and len(blob) <= _LARGEST_FILE else None

    async def run(self, *argv: str) -> Ran:
        """In the sandbox, as a check would. What it writes is thrown away, unless the step `commits` it."""
        log = self.shop.folder(self.request.run, self.request.address) / f"command-{next(self._jobs)}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        printed, env = Printed(), variables(self.request.inputs)
        limit = seconds(self.request.step.timeout or _LIMIT)
        room = await self.room()
        ended = await room.run(Job(argv, room.files, log, limit, env=env, on_line=printed.add))
        return Ran(ended.code, log.read_text(errors="replace"), printed.lines)


async def perform(shop: Workshop, request: Request) -> Result:
    name = request.step.action or ""
    async with AsyncExitStack() as held:
        context = Context(shop, request, held)
        if request.address.phase != MAIN:
            return await _list(context, request.step.prompt)
        try:
            async with asyncio.timeout(seconds(request.step.timeout or _LIMIT)):
                given = await _call(load_plugin("actions", name), context, request.inputs)
            if not isinstance(given, Result):
                outputs = reports.read_outputs(msgspec.to_builtins(given or {}), request.step)
                given = Result(
                    "done", outputs=outputs, checks=(CheckResult(request.address.name, "green", command=name),)
                )
        except ActionFailed as failure:
            said = str(failure)
            return Result("red", said, checks=(CheckResult(request.address.name, "red", output=said),))
        except TimeoutError:
            return Result("stalled", f"The action {name} passed its time limit.")
        except AndonError:
            raise
        except Exception as error:
            raise LaunchError(f"The action {name} failed: {type(error).__name__}: {error}") from error
        if request.step.commits and given.outcome in PASSING:
            change = await blocking(_commit, request, (await context.room()).workspace)
            fault_point("action.committed")
            return await policed(shop, request, given, change)
    return given


async def policed(shop: Workshop, request: Request, result: Result, change: Change) -> Result:
    """Its commands are an agent's work too. A sealed file that they rewrite is proved anew by the next check."""
    found = await blocking(undo_trespasses, shop, replace(request, seal=None), change)
    if found.trespasses:
        paths = ", ".join(listed(found.trespasses, 10))
        detail = f"The action {request.step.action} wrote what may not be committed, which was undone: {paths}."
        result = replace(result, outcome="perimeter", detail=detail)
    return replace(result, change=found.change)


def _commit(request: Request, workspace: Workspace) -> Change:
    store, span = workspace.store, request.change[HOME]
    written = workspace.write_tree()
    edits = store.edits(span.tip.tree, written)
    tree = store.without(written, [edit for edit in edits if not is_within(request.step.commits, edit.path)])
    if tree == span.tip.tree:
        return request.change
    work = store.commit(tree, [span.tip.commit], f"{request.ticket.id}: {request.address}")
    return request.change | {HOME: Span(span.start, advance(store, request.branch, span.tip, work))}


async def _call(action: Callable[..., Awaitable[object]], context: Context, inputs: Mapping[str, Any]) -> object:
    """Each input is converted to the type that the action declares for it."""
    typed = {name: converted(inputs[name], each) for name, each in parameters_of(action).items() if name in inputs}
    return await action(context, **typed)


async def _list(context: Context, command: str) -> Result:
    """What a checkpoint authorises. A list that cannot be computed is no list, rather than an empty one."""
    ran = await context.run("sh", "-c", command)
    if ran.exit:
        return Result("done", f"What it authorises cannot be computed: `{command}` exited {ran.exit}.")
    return Result("done", outputs={"lines": ran.lines})
