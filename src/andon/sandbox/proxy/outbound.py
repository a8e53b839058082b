"""How andon's own requests leave this machine, to a provider, a forge or a webhook: by which proxy, trusting whom."""

import functools
import os
import ssl
from typing import Any

import httpx

from andon.sandbox.proxy.destinations import upstream_proxy


def open_client(**options: Any) -> httpx.Client:
    """Its requests may raise LaunchError, for a proxy that cannot be used."""
    return httpx.Client(transport=_Router(), trust_env=False, **options)


class _Router(httpx.BaseTransport):
    """httpx by itself would send a token for a server on loopback to the user's proxy."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return _transport(proxy_for(request.url)).handle_request(request)


@functools.cache
def _transport(proxy: str | None) -> httpx.HTTPTransport:
    return httpx.HTTPTransport(proxy=proxy, verify=trust(with_systems=True))


def proxy_for(url: httpx.URL) -> str | None:
    return proxy.geturl() if (proxy := upstream_proxy(url.scheme, url.host)) else None


@functools.cache
def trust(*, with_systems: bool = False) -> ssl.SSLContext:
    """A company's certificate is in the system's store for git, and in a variable for agent CLIs."""
    context = httpx.create_ssl_context()
    if with_systems:
        context.load_default_certs()
    if os.path.isfile(extra := os.environ.get("NODE_EXTRA_CA_CERTS", "")):
        context.load_verify_locations(extra)
    return context
