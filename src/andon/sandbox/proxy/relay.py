"""Carries a job's requests to its model provider, which adds the credential and reads the usage."""

import hmac
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, aclosing, closing

import h11
import httpx

from andon.sandbox.job import UNREACHED, Answer, Forward, Provider
from andon.sandbox.proxy.outbound import proxy_for, trust
from andon.sandbox.proxy.wire import Client, Streams

LARGEST_REQUEST = 64 << 20
_LONGEST_ERROR, _SHORTEST_SECRET = 1 << 20, 8
_OF_ONE_CONNECTION = {
    *("host", "connection", "keep-alive", "upgrade", "te", "trailer", "expect", "proxy-authorization"),
    *("content-length", "transfer-encoding", "accept-encoding", "content-encoding"),
}
# A model may think for minutes between two bytes; the job's own limits end the wait.
_TIMEOUT = httpx.Timeout(None, connect=30)


class Relay:
    """Answers only under `/token`, since without a sandbox any user of the machine can reach its port."""

    def __init__(self, provider: Provider, token: str, on_activity: Callable[[], None], stack: AsyncExitStack) -> None:
        self._provider, self._token, self._on_activity, self._stack = provider, token, on_activity, stack
        self._clients: dict[str, httpx.AsyncClient] = {}

    async def handle(self, job: Streams) -> None:
        client = Client(job)
        while isinstance(request := await client.next_event(), h11.Request):
            token, _, target = request.target.decode()[1:].partition("/")
            if not hmac.compare_digest(token, self._token):
                await client.answer(403, b"andon: this proxy belongs to another job\n")
            elif (body := await _read_body(client)) is None:
                await client.answer(413, b"andon: the request is too large\n")
            else:
                await self._respond(client, request, f"/{target}", body)
            if client.http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
                return
            client.http.start_next_cycle()

    async def _respond(self, client: Client, request: h11.Request, target: str, body: bytes) -> None:
        method, own = request.method.decode(), _end_to_end(request.headers)
        route = await self._provider.route(method, target, own, body)
        if isinstance(route, Answer):
            await client.answer(route.status, b"" if method == "HEAD" else route.body, route.headers.items())
            return
        added = (word for name, value in route.headers.items() if own.get(name) != value for word in value.split())
        try:
            await self._forward(client, method, route, body, [word for word in added if len(word) >= _SHORTEST_SECRET])
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # Once an answer has begun, hanging up is the only way to say that it is not whole.
            if client.http.our_state is h11.SEND_RESPONSE:
                # This kind of error quotes the header at fault, which may be the credential.
                reason = "" if isinstance(error, httpx.LocalProtocolError) else error
                await client.answer(502, f"andon cannot reach the provider: {type(error).__name__} {reason}".encode())

    async def _forward(self, client: Client, method: str, route: Forward, body: bytes, secrets: list[str]) -> None:
        with closing(route.meter) as meter:
            async with aclosing(await self._send(method, route, body)) as response:
                meter.begin(response.status_code)
                headers = _end_to_end(response.headers.raw)
                fields = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
                status = route.restated.get(response.status_code, response.status_code)
                await client.send(h11.Response(status_code=status, headers=fields))
                async for chunk in response.aiter_bytes() if response.is_success else _without(secrets, response):
                    self._on_activity()
                    meter.feed(chunk)
                    await client.send(h11.Data(chunk))
        await client.send(h11.EndOfMessage())

    async def _send(self, method: str, route: Forward, body: bytes) -> httpx.Response:
        fields = [(name.encode(), value.encode("latin-1", "replace")) for name, value in route.headers.items()]
        try:
            upstream = self._client(httpx.URL(route.url))
            request = upstream.build_request(method, route.url, headers=fields, content=body)
            return await upstream.send(request, stream=True)
        except Exception:
            route.meter.begin(UNREACHED)
            raise

    def _client(self, url: httpx.URL) -> httpx.AsyncClient:
        if url.host not in self._clients:
            self._clients[url.host] = httpx.AsyncClient(
                proxy=proxy_for(url), verify=trust(), timeout=_TIMEOUT, trust_env=False
            )
            self._stack.push_async_callback(self._clients[url.host].aclose)
        return self._clients[url.host]


async def warm_up() -> None:
    """httpx imports its transport when it is first used, which the first request should not wait for."""
    await httpx.AsyncClient(verify=trust(), trust_env=False).aclose()


async def _without(secrets: list[str], error: httpx.Response) -> AsyncIterator[bytes]:
    """An error may quote the credential, as Google's does for a key that is suspended."""
    body = b""
    async for chunk in error.aiter_bytes():
        if len(body := body + chunk) > _LONGEST_ERROR:
            return
    for secret in secrets:
        body = body.replace(secret.encode(), b"***")
    yield body


async def _read_body(client: Client) -> bytes | None:
    await client.invite_body()
    body = bytearray()
    while isinstance(event := await client.next_event(), h11.Data):
        body += event.data
        if len(body) > LARGEST_REQUEST:
            return None
    return bytes(body)


def _end_to_end(fields: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    headers = {name.decode().lower(): value.decode("latin-1") for name, value in fields}
    return {name: value for name, value in headers.items() if name not in _OF_ONE_CONNECTION}
