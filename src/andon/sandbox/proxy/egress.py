"""The proxy behind a job's HTTP_PROXY and HTTPS_PROXY, and the ports that it is lent."""

import asyncio
import base64
import socket
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

import h11

from andon.core.errors import LaunchError
from andon.sandbox.job import Network
from andon.sandbox.proxy import destinations
from andon.sandbox.proxy.wire import Client, Streams, carry, splice
from andon.system.locks import Lock

CONNECT_TIMEOUT = 15
_NOT_PASSED_ON = (b"host", b"connection", b"expect", b"keep-alive", b"proxy-connection", b"proxy-authorization")


def board_lock(state: Path, port: int) -> Lock:
    """Held while a board serves on that port. It can sign, so no setting opens it to a job."""
    return Lock(state / "boards" / str(port))


class Egress:
    def __init__(self, network: Network, note: Callable[[str], None], state: Path) -> None:
        self._network, self._note, self._state = network, note, state

    async def handle(self, job: Streams) -> None:
        client = Client(job)
        request = await client.next_event()
        if not isinstance(request, h11.Request):
            return
        is_tunnel, target = request.method == b"CONNECT", request.target.decode()
        try:
            if not (is_tunnel or target.startswith("http://")):
                raise ValueError("this is a proxy")
            host, port = destinations.split_host(target)
            port = port or (443 if is_tunnel else 80)
            proxy = destinations.upstream_proxy("https" if is_tunnel else "http", host)
            addresses = await self._allowed_addresses(host, port, proxy)
            if not addresses:
                await self._refuse(client, 403, f"{host}:{port} is not open; list it under `sandbox.network`")
                return
            next_hop = ([proxy.hostname or ""], proxy.port or 80) if proxy else (addresses, port)
            server = await _connect(*next_hop, self._state)
        except ValueError as error:
            await client.answer(400, f"andon: {error}\n".encode())
            return
        except LaunchError as error:
            await self._refuse(client, 502, f"{error.cause}. {error.remedy}")
            return
        except OSError as error:
            await self._refuse(client, 502, f"{host}:{port} cannot be reached: {str(error) or 'timed out'}")
            return
        with closing(server[1]):
            if not is_tunnel:
                await _pass_request(request, client, server, proxy)
                await carry(server[0], job[1])
            elif proxy and not await _open_tunnel(server, host, port, proxy):
                await self._refuse(client, 502, f"your own proxy refused {host}:{port}")
            else:
                job[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                server[1].write(client.http.trailing_data[0])
                await splice(job, server)

    async def _allowed_addresses(self, host: str, port: int, proxy: SplitResult | None) -> list[str]:
        if destinations.is_listed(host, port, self._network.hosts):
            return [host]
        if not self._network.public:
            return []
        # Resolved once: asked again, the name could answer with a private address.
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            if not proxy:
                raise
            # On some networks only the proxy has DNS.
            return [host] if destinations.is_public_name(host) else []
        addresses = [str(address[0]) for *_, address in found]
        is_public = all(destinations.is_global(a) and not destinations.is_this_machine(a) for a in addresses)
        return addresses if is_public else []

    async def _refuse(self, client: Client, status: int, reason: str) -> None:
        # Most programs hide the body of a refused tunnel.
        self._note(reason)
        await client.answer(status, f"andon: {reason}\n".encode())


async def lend_port(port: int, state: Path, job: Streams) -> None:
    server = await _connect(["127.0.0.1", "::1"], port, state)
    with closing(server[1]):
        await splice(job, server)


async def _connect(addresses: Sequence[str], port: int, state: Path) -> Streams:
    async def attempt(address: str) -> Streams:
        async with asyncio.timeout(CONNECT_TIMEOUT):
            reader, writer = await asyncio.open_connection(address, port)
        # Asked of the connection, since any number of names lead to this machine.
        if board_lock(state, port).is_held() and destinations.is_this_machine(writer.get_extra_info("peername")[0]):
            writer.close()
            raise ConnectionRefusedError("andon's board is open to no job")
        return reader, writer

    for address in addresses[:-1]:
        with suppress(OSError):
            return await attempt(address)
    return await attempt(addresses[-1])


async def _pass_request(request: h11.Request, client: Client, server: Streams, proxy: SplitResult | None) -> None:
    """This request alone: the next one on the connection may name a host that was not checked."""
    url = urlsplit(request.target.decode())
    authority = url.netloc.rpartition("@")[2]
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    headers = [(name, value) for name, value in request.headers if name not in _NOT_PASSED_ON]
    headers += [(b"host", authority.encode()), (b"connection", b"close"), *_login(proxy)]
    target = f"http://{authority}{path}" if proxy else path
    http = h11.Connection(h11.CLIENT)
    server[1].write(http.send(h11.Request(method=request.method, target=target, headers=headers)))
    await client.invite_body()
    while isinstance(event := await client.next_event(), h11.Data):
        server[1].write(http.send(event))
        await server[1].drain()
    server[1].write(http.send(h11.EndOfMessage()))


async def _open_tunnel(server: Streams, host: str, port: int, proxy: SplitResult) -> bool:
    target = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").encode()
    request = h11.Request(method="CONNECT", target=target, headers=[(b"host", target), *_login(proxy)])
    server[1].write(h11.Connection(h11.CLIENT).send(request))
    try:
        head = await server[0].readuntil(b"\r\n\r\n")
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        return False
    return head.split()[1:2] == [b"200"]


def _login(proxy: SplitResult | None) -> list[tuple[bytes, bytes]]:
    if not (proxy and proxy.username):
        return []
    login = unquote(f"{proxy.username}:{proxy.password or ''}")
    return [(b"proxy-authorization", b"Basic " + base64.b64encode(login.encode()))]
