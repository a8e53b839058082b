"""`sandbox: none`: the same variables, limits and clean-up, and nothing hidden."""

import os
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Final

from andon.core.settings import SandboxSettings
from andon.sandbox import system
from andon.sandbox.in_place.scene import Scene, keep, set_out
from andon.sandbox.job import Exit, Job, Mount, Network
from andon.sandbox.supervisor import Supervisor
from andon.sandbox.toolbox import find_tools
from andon.sandbox.variables import search_path

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


class Uncontained:
    kind: Final = "none"
    has_overlays = False

    def __init__(self, state: Path) -> None:
        self._state = state

    def probe(self) -> str:
        return "none: agents and checks run uncontained"

    def inside(self, mount: Mount) -> Path:
        return mount.source

    async def run(self, job: Job) -> Exit:
        async with set_out(job, lambda stack: Scene(job, self._state, stack)) as scene, AsyncExitStack() as services:
            supervisor = Supervisor(job, services.enter_context(ExitStack()), SandboxSettings(), [scene.home])
            proxies = {name: value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES}
            toolbox = find_tools(system.home(), search_path())
            is_online = job.network.hosts or job.network.public
            variables = scene.variables(toolbox, os.path.exists, proxies if is_online else {})
            if job.network.provider:
                from andon.sandbox.proxy.gateway import Gateway

                gateway = Gateway(supervisor, services, self._state)
                gateway.open_on_host(Network(provider=job.network.provider))
                variables |= gateway.variables
            return await keep(job, supervisor, scene.argv, variables, scene.cwd, scene.leftovers)
