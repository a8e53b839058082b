"""A job's ways out: ports on its loopback, each served from outside."""

import asyncio
import functools
import os
import socket
import sys
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from andon.core.errors import LaunchError
from andon.sandbox.job import Network, Provider
from andon.sandbox.proxy import destinations, egress, wire
from andon.sandbox.supervisor import Supervisor
from andon.system.tasks import to_the_end

# Above the range from which the kernel picks, so that they are free in every sandbox.
PROVIDER_PORT, EGRESS_PORT = 61080, 61081


class Gateway:
    """Serves until `stack` is closed."""

    def __init__(self, supervisor: Supervisor, stack: AsyncExitStack, state: Path) -> None:
        self.variables: dict[str, str] = {}
        """Those that show the job its ways out."""
        self._supervisor, self._state = supervisor, state
        self._resources = AsyncExitStack()
        self._tasks: list[asyncio.Task[None]] = []
        self._token = os.urandom(16).hex()
        self._notes: set[str] = set()
        self._failure = ""
        self._channel: socket.socket | None = None
        stack.push_async_callback(lambda: to_the_end(self._close()))

    def open_on_host(self, network: Network) -> list[int]:
        """For a job that shares this machine's loopback. Gives the ports that it must be able to reach."""
        self._network = network
        ports = {}
        for way in _ways_out(network):
            listener = self._resources.enter_context(socket.create_server(("127.0.0.1", 0)))
            ports[way] = listener.getsockname()[1]
            self._serve(way, listener)
        self._announce(ports)
        return [*network.ports, *_loopback_ports(network.hosts), *ports.values()]

    def open_in_sandbox(self, network: Network, argv: Sequence[str]) -> tuple[tuple[str, ...], int]:
        """The command that opens the ports and then becomes `argv`, and a descriptor that it must inherit."""
        self._network = network
        ports = [*network.ports, *_loopback_ports(network.hosts), *_ways_out(network)]
        self._announce({way: way for way in _ways_out(network)})
        self._channel, inner = map(self._resources.enter_context, socket.socketpair(type=socket.SOCK_SEQPACKET))
        self._channel.setblocking(False)
        loop = asyncio.get_running_loop()
        loop.add_reader(self._channel, self._receive)
        self._resources.callback(loop.remove_reader, self._channel)
        python = (os.path.realpath(sys.executable), "-I", "-S", "-c", _listen_script())
        return (*python, str(inner.fileno()), ",".join(map(str, set(ports))), *argv), inner.fileno()

    def failure(self) -> str:
        """Why the job's command did not start, if it did not."""
        self._receive()
        return self._failure

    def _receive(self) -> None:
        with suppress(BlockingIOError):
            while self._channel:
                message, descriptors, _, _ = socket.recv_fds(self._channel, 1024, 1)
                if descriptors:
                    self._serve(int(message), self._resources.enter_context(socket.socket(fileno=descriptors[0])))
                else:
                    self._failure = message.decode()

    def _serve(self, port: int, listener: socket.socket) -> None:
        if port == PROVIDER_PORT and self._network.provider:
            self._start(self._relay(listener, self._network.provider))
        elif port == EGRESS_PORT:
            self._start(wire.serve(listener, egress.Egress(self._network, self._note, self._state).handle))
        else:
            self._start(wire.serve(listener, functools.partial(egress.lend_port, port, self._state)))

    async def _relay(self, listener: socket.socket, provider: Provider) -> None:
        # httpx is slow to import. By now the agent is starting up too.
        sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # Its command line, with click and rich.
        from andon.sandbox.proxy.relay import Relay, warm_up

        await warm_up()
        await wire.serve(listener, Relay(provider, self._token, self._supervisor.note_activity, self._resources).handle)

    def _announce(self, ports: Mapping[int, int]) -> None:
        """By way out, the port at which the job finds it."""
        if provider := self._network.provider:
            self.variables[provider.url_variable] = f"http://127.0.0.1:{ports[PROVIDER_PORT]}/{self._token}"
        if EGRESS_PORT in ports:
            proxy = f"http://127.0.0.1:{ports[EGRESS_PORT]}"
            settings = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "localhost,127.0.0.1,::1"}
            self.variables |= settings | {name.upper(): value for name, value in settings.items()}
            self.variables["NODE_USE_ENV_PROXY"] = "1"

    def _note(self, text: str) -> None:
        if text not in self._notes and len(self._notes) < 100:
            self._notes.add(text)
            self._supervisor.note(text)

    def _start(self, service: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(service)
        task.add_done_callback(self._check)
        self._tasks.append(task)

    def _check(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._supervisor.fail(error.exceptions[0] if isinstance(error, ExceptionGroup) else error)

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._resources.aclose()


def _ways_out(network: Network) -> list[int]:
    return [PROVIDER_PORT] * bool(network.provider) + [EGRESS_PORT] * bool(network.hosts or network.public)


def _loopback_ports(hosts: Sequence[str]) -> list[int]:
    """A job asks no proxy for its own loopback, so these hosts are lent as ports."""
    ports = []
    for entry in hosts:
        try:
            host, port = destinations.split_host(entry)
        except ValueError as error:
            remedy = "Write `host`, `*.domain` or `host:port` under `sandbox.network` in andon.yaml."
            raise LaunchError(f"'{entry}' is not a host: {error}", remedy) from error
        if port and destinations.is_loopback(host):
            ports.append(port)
    return ports


@functools.cache
def _listen_script() -> str:
    """Passed as text, because andon's own files are not visible inside."""
    return Path(__file__).with_name("listen.py").read_text()
