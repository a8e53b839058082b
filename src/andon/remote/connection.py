"""Temporal, as both sides use it: standalone activities that take and give bytes."""

import asyncio
import contextlib
import itertools
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

from temporalio import activity
from temporalio.client import ActivityFailureError, ActivityHandle, Client
from temporalio.common import ActivityIDConflictPolicy, ActivityIDReusePolicy, RetryPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ActivityAlreadyStartedError, ApplicationError
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from andon.core.errors import AndonError, LaunchError, UsageError, in_words
from andon.remote.messages import decode, encode

VERSION = version("andon")
MOST_TRIES = 10
_CONNECTING = 15
_PASSING = (
    *(RPCStatusCode.UNAVAILABLE, RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.CANCELLED),
    *(RPCStatusCode.UNKNOWN, RPCStatusCode.INTERNAL, RPCStatusCode.RESOURCE_EXHAUSTED),
)
_REMEDY = (
    "Check the address, and that the server is 1.31 or later with standalone activities on. TLS, key and namespace "
    "come from Temporal's own temporal.toml and TEMPORAL_* variables."
)
_COMMON_FAULTS = {
    "ConnectionRefused": (
        "nothing listens there",
        "Start the server, or the tunnel to it, or check the port. Temporal's usual one is 7233.",
    ),
    "h2 protocol error|BrokenPipe|ConnectionReset": (
        "what answers is not Temporal, or wants TLS",
        "Name the server's own port, usually 7233, and not that of its web page. For TLS, set TEMPORAL_TLS=true.",
    ),
}

T = TypeVar("T")
Handler = Callable[[bytes], Awaitable[bytes]]


@cache
def _runtime() -> Runtime:
    """Its logs would be written across the terminal."""
    logging.getLogger("temporalio").addHandler(logging.NullHandler())
    return Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)


async def connect(address: str, name: str) -> Client:
    try:
        options: dict[str, Any] = {**ClientConfig.load_client_connect_config(), "target_host": address}
        async with asyncio.timeout(_CONNECTING):
            client = await Client.connect(**options, identity=name, runtime=_runtime())
            await _try_out(client)
    except (RuntimeError, ValueError, RPCError, OSError) as error:
        raise _unusable(address, str(error)) from None
    return client


def _unusable(address: str, error: str) -> UsageError:
    """The client has one type for every failure to connect, and its text is a dump of Rust values."""
    cause = f"Temporal at {address} cannot be used"
    for sign, (why, remedy) in _COMMON_FAULTS.items():
        if re.search(sign, error):
            return UsageError(f"{cause}: {why}.", remedy)
    return UsageError(f"{cause}.", _REMEDY, output=error or "No answer.")


async def _try_out(client: Client) -> None:
    """A missing namespace and a missing activity have the same status."""
    try:
        await client.get_activity_handle("andon-probe").describe()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND or "namespace" in error.message.lower():
            raise


async def through_outages(call: Callable[[], Awaitable[T]]) -> T:
    """The client gives up on a server after ten seconds, and a restart may take longer."""
    while True:
        try:
            return await call()
        except RPCError as error:
            if error.status not in _PASSING:
                raise
        except asyncio.CancelledError as error:
            # This is how the client tells of a long poll whose connection has closed.
            if not isinstance(error.__cause__, RPCError):
                raise
        await asyncio.sleep(0.5)


async def post(
    client: Client,
    queue: str,
    kind: str,
    message: object,
    patience: float,
    name: str = "",
    *,
    tries: int = 0,
    lapses_after: float | None = None,
) -> ActivityHandle[bytes]:
    """Whatever has the same `name` is done once, however often it is posted."""
    name = name or os.urandom(12).hex()
    with contextlib.suppress(ActivityAlreadyStartedError):
        await through_outages(
            lambda: client.start_activity(
                kind,
                encode(message),
                id=f"andon-{name}",
                task_queue=queue,
                # Each job has its own limit, which its sandbox keeps.
                start_to_close_timeout=timedelta(days=7),
                schedule_to_start_timeout=timedelta(seconds=lapses_after) if lapses_after else None,
                heartbeat_timeout=timedelta(seconds=patience),
                id_reuse_policy=ActivityIDReusePolicy.REJECT_DUPLICATE,
                id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                retry_policy=RetryPolicy(timedelta(seconds=0.1), 2, timedelta(seconds=1), tries),
            )
        )
    return posted(client, name)


def posted(client: Client, name: str) -> ActivityHandle[bytes]:
    return client.get_activity_handle(f"andon-{name}", result_type=bytes)


async def outcome(handle: ActivityHandle[bytes], kind: type[T]) -> T:
    try:
        return decode(await through_outages(handle.result), kind)
    except ActivityFailureError as error:
        if isinstance(error.cause, ApplicationError):
            raise LaunchError(error.cause.message) from None
        raise


def listener(client: Client, queue: str, handlers: dict[str, Handler], at_once: int, pollers: int) -> Worker:
    def declared(kind: str, handler: Handler) -> Handler:
        async def handle(message: bytes) -> bytes:
            try:
                return await handler(message)
            except (AndonError, OSError) as error:
                raise ApplicationError(in_words(error), non_retryable=True) from None
            except Exception as error:
                # Only a lost machine is worth another try: a fault would come again, and be paid for again.
                raise ApplicationError(f"{type(error).__name__}: {error}", non_retryable=True) from error

        return activity.defn(name=kind)(handle)

    return Worker(
        client,
        task_queue=queue,
        activities=list(itertools.starmap(declared, handlers.items())),
        max_concurrent_activities=at_once,
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(pollers),
        # `beating` sets the pace.
        max_heartbeat_throttle_interval=timedelta(seconds=0.1),
    )


@contextlib.asynccontextmanager
async def beating(details: Callable[[], object] = lambda: None) -> AsyncIterator[None]:
    """Within an activity. A cancellation arrives as the answer to a heartbeat."""

    async def beat() -> None:
        pace = (activity.info().heartbeat_timeout or timedelta(seconds=10)).total_seconds() / 4
        while await asyncio.sleep(pace, True):
            activity.heartbeat(encode(details()))

    heart = asyncio.create_task(beat())
    try:
        yield
    finally:
        heart.cancel()
