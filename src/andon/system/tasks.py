"""Work that a cancellation must not cut short."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


async def to_the_end(work: Awaitable[T]) -> T:
    """Finishes `work` however often the caller is cancelled meanwhile, and only then passes the cancellation on."""
    task = asyncio.ensure_future(work)
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        if not task.cancelled():
            task.exception()  # Or the loop would log it as never retrieved.
        raise cancellation
    return task.result()


async def blocking(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Like asyncio.to_thread, but a cancellation waits for the work, so that no lock is let go while git writes."""
    return await to_the_end(asyncio.get_running_loop().run_in_executor(None, partial(work, *args, **kwargs)))


async def blocking_unless(is_quick: bool, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Work that is known to take a millisecond or so costs more to hand to a thread than to do."""
    return work(*args, **kwargs) if is_quick else await blocking(work, *args, **kwargs)
