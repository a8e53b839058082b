"""Serves the board until it is interrupted."""

import asyncio
import contextlib
import secrets
import socket
from collections.abc import AsyncIterator, Callable

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from andon.api.session import refuse_inside_call
from andon.board import actions, pages, rendering
from andon.board.desk import Desk
from andon.board.guard import Guard
from andon.core.errors import UsageError
from andon.sandbox.proxy.egress import board_lock

_GLANCE = 0.05
"""Seconds between two looks at the journal, each of a few microseconds."""


def serve(desk: Desk, port: int, announce: Callable[[str], None]) -> None:
    """`announce` is given the link. With port 0, a free one is taken."""
    refuse_inside_call()
    journal = desk.session().records.journal
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise UsageError(f"Port {port} cannot be used: {error}.", "Leave out --port to take a free one.") from None
    # Connections inherit it. Without it, a page's body waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port, secret = listener.getsockname()[1], secrets.token_urlsafe(24)

    async def changes() -> AsyncIterator[str]:
        told = None
        while not server.should_exit:
            if told != (told := (journal.foreign_writes(), len(desk.notices))):
                yield "data: changed\n\n"
            await asyncio.sleep(_GLANCE)

    async def events(_: Request) -> Response:
        return StreamingResponse(changes(), media_type="text/event-stream")

    routes = [Route("/events", events), *pages.routes(desk), *actions.routes(desk)]
    guarded = Guard(Starlette(routes=routes, exception_handlers={500: pages.crashed}), port, secret)
    # The access log would hold the secret.
    config = uvicorn.Config(guarded, lifespan="off", ws="none", log_level="error", access_log=False)
    server = uvicorn.Server(config)
    desk.is_closing = lambda: server.should_exit
    rendering.prepare()
    with listener, board_lock(desk.state, port), contextlib.suppress(KeyboardInterrupt):
        announce(f"http://127.0.0.1:{port}/?secret={secret}")
        server.run([listener])
