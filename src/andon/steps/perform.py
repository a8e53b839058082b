"""Hands a request to its kind of step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from andon.agents.agent import Watcher
from andon.core.change import HOME
from andon.core.errors import AndonError, OverLimit, in_words
from andon.core.requests import Request
from andon.core.results import Result
from andon.steps import agent, check, merge
from andon.steps.workshop import UnderWay, Workers, Workshop, under_way
from andon.system.tasks import blocking


async def perform(shop: Workshop, request: Request, watcher: Watcher) -> Result:
    """If a finished call's work cannot be taken in, the error is raised: the attempt stays open, for `recover`."""
    try:
        with _working_on(request, watcher.activity):
            return await _dispatch(shop, request, watcher)
    except (AndonError, OSError) as error:
        if not (result := await interrupt(shop, request)):
            raise
        left_out = result.detail.partition("\n")[0] * (result.outcome == "resources")
        outcome = "resources" if isinstance(error, OverLimit) else "launch"
        return replace(result, outcome=outcome, detail=f"{left_out}\n{in_words(error)}".strip())


async def _dispatch(shop: Workshop, request: Request, watcher: Watcher) -> Result:
    if request.step.is_call and (workers := shop.workers(request.sites[HOME])):
        await workers.call(request)
        return await recover(shop, request)
    if request.step.is_call:
        return await agent.perform(shop, request, watcher)
    if request.step.check:
        return await check.perform(shop, request, watcher.activity)
    if request.sources:
        return await blocking(merge.perform, shop, request)
    from andon.steps import action, host

    return await (host.perform if request.step.agent else action.perform)(shop, request)


async def recover(shop: Workshop, request: Request, announce: Callable[[str], None] = lambda _: None) -> Result:
    """Ends a step that was cut off. A call that had replied counts as finished, which may take an install."""
    if workers := _still_with(shop, request):
        with _working_on(request, announce):
            await workers.call(request)
    if request.step.is_call:
        return await agent.conclude(shop, request, agent.saved_reply(shop, request), await agent.salvage(shop, request))
    return await abandon(shop, request)


async def interrupt(shop: Workshop, request: Request) -> Result | None:
    """Quick. None for a call that had replied, whose work is saved and whose end is left to `recover`.

    So is one that a worker still has.
    """
    if _still_with(shop, request):
        return None
    if request.step.is_call and agent.saved_reply(shop, request):
        await agent.salvage(shop, request)
        return None
    return await abandon(shop, request)


async def abandon(shop: Workshop, request: Request) -> Result:
    """Keeps a step's work, within its perimeter, and nothing of what it said."""
    if workers := _still_with(shop, request):
        # A server that is gone for good must not keep a run from being ended.
        with suppress(AndonError):
            await workers.call(request, recalls=True)
    if request.step.agent:
        return await agent.conclude(shop, request, None, await agent.salvage(shop, request))
    if request.step.commits:
        from andon.steps.action import policed

        return await policed(shop, request, Result("interrupted"), await agent.salvage(shop, request))
    return await blocking(merge.perform, shop, request) if request.sources else Result("interrupted")


def _still_with(shop: Workshop, request: Request) -> Workers | None:
    workers = shop.workers(request.sites[HOME]) if request.step.is_call else None
    return workers if workers and workers.has_call(request) else None


@contextmanager
def _working_on(request: Request, announce: Callable[[str], None]) -> Iterator[None]:
    before = under_way.set(UnderWay(request, announce))
    try:
        yield
    finally:
        under_way.reset(before)
