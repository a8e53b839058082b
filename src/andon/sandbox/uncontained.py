"""`sandbox: none`: the same variables, limits and clean-up, and nothing hidden."""

import os
import signal
import sys
import tempfile
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Final

from andon.sandbox import system
from andon.sandbox.job import Exit, Job, Mount
from andon.sandbox.stand_ins import moved, place_stand_ins, relocated
from andon.sandbox.supervisor import Supervisor, launch_error, until_gone
from andon.sandbox.toolbox import find_tools
from andon.sandbox.variables import base_variables, search_path
from andon.system.files import remove
from andon.system.tasks import to_the_end

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


class Uncontained:
    kind: Final = "none"
    has_overlays = False

    def __init__(self, state: Path) -> None:
        self._folder = state / "sandbox"

    def probe(self) -> str:
        return "none: agents and checks run uncontained"

    def inside(self, mount: Mount) -> Path:
        return mount.source

    async def run(self, job: Job) -> Exit:
        async with AsyncExitStack() as services:
            stack = services.enter_context(ExitStack())
            supervisor = Supervisor(job, stack)
            try:
                variables = self._prepare(job, stack)
            except OSError as error:
                raise launch_error(job, str(error)) from error
            if job.network.provider:
                from andon.sandbox.gateway import Gateway

                gateway = Gateway(supervisor, services, self._folder.parent)
                gateway.open_on_host(job.network.provider)
                variables |= gateway.variables
            watched, held = os.pipe()
            stack.callback(os.close, watched)
            with open(held, "wb") as lifeline:
                keeper = (sys.executable, "-I", "-S", _KEEPER, str(supervisor.status_descriptor), str(watched))
                argv = (*keeper, moved(job.argv[0], job.workspace), *job.argv[1:])
                process = supervisor.start(argv, variables, [watched], job.workspace.source / job.cwd)
                try:
                    ending = await supervisor.wait()
                finally:
                    lifeline.close()
                    await to_the_end(until_gone(process.pid, lambda: process.poll() is not None))
            supervisor.finish()
            if supervisor.status and not supervisor.status.isdigit():
                raise launch_error(job, supervisor.status.decode())
            return Exit(int(supervisor.status or 128 + signal.SIGKILL), ending)

    def _prepare(self, job: Job, stack: ExitStack) -> dict[str, str]:
        """Sets out the job's home and mounts, and returns its variables."""
        self._folder.mkdir(parents=True, exist_ok=True)
        home = Path(tempfile.mkdtemp(prefix="home-", dir=self._folder.resolve()))
        stack.callback(remove, home)
        toolbox = find_tools(system.home(), search_path())
        elsewhere = [mount for mount in job.mounts if not mount.target.is_relative_to(job.workspace.target)]
        versions = Path(system.home(), ".tool-versions")
        elsewhere += [Mount(versions, versions)] if versions.is_file() else []
        place_stand_ins(elsewhere, Mount(home, Path(system.home())), stack)
        leftovers = [home, *place_stand_ins(job.mounts, job.workspace, stack)]
        variables = base_variables(str(home), map(str, job.path), toolbox, os.path.exists)
        if job.network.hosts or job.network.public:
            variables |= {name: value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES}
        # A stand-in that outlived a crash would be committed as the agent's work.
        listed = "\n".join(path for path in map(os.path.abspath, leftovers) if "\n" not in path)
        return {**relocated({**variables, **job.env}, job.workspace), "HOME": str(home), "ANDON_LEFTOVERS": listed}
