"""Connections between a job and the proxy."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

import h11

CHUNK = 1 << 16
MOST_CONNECTIONS = 128
"""Served at once on one port. More wait their turn, so that a job cannot use up andon's descriptors."""

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Handler = Callable[[Streams], Awaitable[None]]


class Client:
    """The job's side of an HTTP connection."""

    def __init__(self, streams: Streams) -> None:
        self._reader, self._writer = streams
        self.http = h11.Connection(h11.SERVER)

    async def next_event(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self._reader.read(CHUNK))
        return event

    async def send(self, *events: h11.Event) -> None:
        self._writer.write(b"".join(self.http.send(event) or b"" for event in events))
        await self._writer.drain()

    async def invite_body(self) -> None:
        if self.http.they_are_waiting_for_100_continue:
            await self.send(h11.InformationalResponse(status_code=100, headers=[]))

    async def answer(self, status: int, body: bytes, headers: Iterable[tuple[str, str]] = ()) -> None:
        fields = [*headers, ("content-length", str(len(body))), ("connection", "close")]
        await self.send(h11.Response(status_code=status, headers=fields), h11.Data(body), h11.EndOfMessage())


async def serve(listener: socket.socket, handle: Handler) -> None:
    """Until cancelled, which also ends every connection."""
    listener.setblocking(False)
    places = asyncio.Semaphore(MOST_CONNECTIONS)

    async def attend(connection: socket.socket) -> None:
        with suppress(OSError, h11.ProtocolError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            streams = await asyncio.open_connection(sock=connection)
            try:
                await handle(streams)
                streams[1].close()
                await streams[1].wait_closed()
            finally:
                streams[1].transport.abort()
        places.release()

    async with asyncio.TaskGroup() as connections:
        while await places.acquire():
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            connections.create_task(attend(connection))


async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while chunk := await reader.read(CHUNK):
        writer.write(chunk)
        await writer.drain()
    writer.write_eof()


async def splice(job: Streams, server: Streams) -> None:
    """Carries bytes both ways until both have ended, or one side breaks."""
    try:
        async with asyncio.TaskGroup() as directions:
            directions.create_task(carry(job[0], server[1]))
            directions.create_task(carry(server[0], job[1]))
    except* OSError:
        pass
