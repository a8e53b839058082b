"""Which hosts a job may reach, and by which way."""

import ipaddress
import os
import socket
from urllib.parse import SplitResult, urlsplit

from andon.core.errors import LaunchError

# An IPv6 address in these stands for the IPv4 address in its last four bytes.
_WRAPPED_IPV4 = tuple(map(ipaddress.IPv6Network, ("::ffff:0:0/96", "64:ff9b::/96")))
_GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
_PRIVATE_ENDINGS = ("localhost", "localdomain", "local", "internal", "intranet", "lan", "home", "corp", "arpa", "svc")


def split_host(entry: str) -> tuple[str, int | None]:
    """Of `host`, `host:port` or a URL. Raises ValueError."""
    parts = urlsplit(entry if "://" in entry else f"//{entry}")
    if not parts.hostname:
        raise ValueError("no host is named")
    return parts.hostname.rstrip("."), parts.port


def is_listed(host: str, port: int, entries: tuple[str, ...]) -> bool:
    return any(
        listed_port in (None, port) and (host == name or (name.startswith("*.") and host.endswith(name[1:])))
        for name, listed_port in map(split_host, entries)
    )


def is_loopback(host: str) -> bool:
    return host in ("localhost", "127.0.0.1", "::1")


def is_global(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _WRAPPED_IPV4):
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif ip not in _GLOBAL_UNICAST or ip.sixtofour:
            return False
    return ip.is_global and not ip.is_multicast


def is_public_name(host: str) -> bool:
    """As far as the name alone tells."""
    rest, _, ending = host.rpartition(".")
    return bool(rest) and ending[:1].isalpha() and ending not in _PRIVATE_ENDINGS


def is_this_machine(address: str) -> bool:
    """A server's own address is global too. Only the machine that has an address can bind to it."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as trial:
            trial.bind((address, 0))
    except OSError:
        return False
    return True


def upstream_proxy(scheme: str, host: str) -> SplitResult | None:
    """The plain HTTP proxy through which the user's environment says to reach `host`. May raise LaunchError."""
    setting = f"{scheme}_proxy" if _variable(f"{scheme}_proxy") else "all_proxy"
    proxy = _variable(setting)
    exceptions = [name.strip().lstrip("*.") for name in _variable("no_proxy").lower().split(",") if name.strip()]
    if not proxy or is_loopback(host) or any(not name or f".{host}".endswith(f".{name}") for name in exceptions):
        return None
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    if parts.scheme != "http":
        # Only the scheme is quoted, since the address may hold a password.
        cause = f"{setting.upper()} names a {parts.scheme}:// proxy, which andon cannot use"
        raise LaunchError(cause, f"Set it to an http:// proxy, or add {host} to NO_PROXY.")
    return parts


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")
