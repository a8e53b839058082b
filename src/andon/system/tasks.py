"""Work that a cancellation must not cut short."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_threads = ThreadPoolExecutor()
_MOMENT = 0.01
"""Seconds for which the loop stands by. Most work is over by then, and threads that overlap fight for the GIL."""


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
    job = _threads.submit(work, *args, **kwargs)
    if not wait([job], _MOMENT).done:
        return await to_the_end(asyncio.wrap_future(job))
    return job.result()
