"""Finds what a request asks the provider to do on its own servers, which is a way around the sandbox's network."""

from collections.abc import Iterator

import msgspec

from andon.agents.provider import Wish

_PLAIN_SOURCES = ("base64", "text", "content")


class _Block(msgspec.Struct, gc=False):
    """A message, a piece of content or its source. Other fields are skipped, which keeps long requests quick."""

    type: str | None = None
    content: "str | _Block | list[_Block] | None" = None
    source: "str | _Block | None" = None


class _Request(msgspec.Struct):
    messages: list[_Block] = []
    system: str | list[_Block] | None = None
    tools: list[_Block] | None = None
    mcp_servers: object = None
    container: object = None


_DECODER = msgspec.json.Decoder(_Request)


def wishes(body: bytes) -> Iterator[Wish]:
    request = _DECODER.decode(body)
    if request.mcp_servers:
        yield "`mcp_servers`", None
    if request.container:
        yield "a `container`", None
    for tool in request.tools or ():
        if tool.type not in (None, "custom"):
            family = str(tool.type).rpartition("_")[0]
            yield f"the tool {tool.type}", {"web_search": "WebSearch", "web_fetch": "WebFetch"}.get(family)
    pending: list[str | _Block | list[_Block] | None] = [request.system, request.messages]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, _Block):
            pending += part.content, part.source
            if isinstance(source := part.source, _Block) and source.type not in _PLAIN_SOURCES:
                yield f"content from a {source.type} source", "WebFetch" if source.type == "url" else None
