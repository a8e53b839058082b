"""Lets in only the holder of the link, and only from the board's own page.

There is no cookie, since a browser would send it to every other port of this machine. The page takes the secret out of
the link, keeps it in the storage of its own origin, and sends it in a header.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from andon.board.rendering import POLICY, render

_HEADERS = {
    "content-security-policy": POLICY,
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, secret: str) -> None:
        self._app, self._secret = app, secret.encode()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host")
        if host not in self._hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The board answers only its own page, at the link that it printed.\n", 403)
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if request.method == "GET":
            given = given or request.query_params.get("secret", "")
        if secrets.compare_digest(given.encode(), self._secret):
            return None
        # It holds no data. After a reload, its script asks again with the secret that it kept.
        return HTMLResponse(render("locked.html"), 401, {"www-authenticate": "Bearer"})
