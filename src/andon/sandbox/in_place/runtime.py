"""The sandbox of macOS: Anthropic's sandbox runtime, which is Seatbelt there and bubblewrap on Linux.

It says which paths a job may use, and cannot move them.
"""

import asyncio
import io
import marshal
import os
import shlex
import socket
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Final, NamedTuple

from msgspec.structs import replace

from andon.core.errors import LaunchError, UsageError
from andon.core.settings import SandboxSettings
from andon.sandbox import diagnosis, system
from andon.sandbox.in_place.runtime_package import find_package
from andon.sandbox.in_place.runtime_rules import Rules
from andon.sandbox.in_place.scene import Scene, keep, set_out
from andon.sandbox.job import Exit, Job, Mount
from andon.sandbox.supervisor import Supervisor, launch_error
from andon.sandbox.toolbox import find_tools
from andon.sandbox.variables import search_path
from andon.system.files import remove

_TRIAL = """
import socket, sys
for name, attempt in {
    "read andon's folder": lambda: open(sys.argv[1]),
    "write andon's folder": lambda: open(sys.argv[1], "a"),
    "reach this machine's ports": lambda: socket.create_connection(("127.0.0.1", int(sys.argv[2])), 10),
}.items():
    try:
        attempt()
    except OSError:
        continue
    sys.exit(f"a job could {name}")
open("written", "w")
"""


class _Prepared(NamedTuple):
    scene: Scene
    rules: Rules
    variables: dict[str, str]
    plan: Path
    """The file that tells `enter.py` what to become, in the job's temporary folder."""
    wrapped: list[str]


class Runtime:
    kind: Final = "runtime"
    has_overlays = False

    def __init__(self, state: Path, settings: SandboxSettings) -> None:
        self._state, self._settings = Path(os.path.realpath(state)), settings
        self._shares_loopback = settings.loopback == "shared"
        self._python = os.path.realpath(sys.executable)

    def probe(self) -> str:
        """Tries that it confines, as well as that it starts: the runtime and the system both change under andon."""
        version = find_package().version
        (self._state / "sandbox").mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=self._state / "sandbox") as name,
            socket.create_server(("127.0.0.1", 0)) as listener,
            ThreadPoolExecutor() as thread,  # The caller's may have a running loop.
        ):
            (files := Path(name, "files")).mkdir()
            (log := Path(name, "log")).touch()
            argv = (self._python, "-I", "-S", "-c", _TRIAL, str(log), str(listener.getsockname()[1]))
            job = Job(argv, Mount(files, Path(name, "checkout"), "write"), log, 60)
            try:
                ended = thread.submit(asyncio.run, Runtime(Path(name), SandboxSettings()).run(job)).result()
            except LaunchError as error:
                raise diagnosis.runtime_fails(error.cause.partition(": ")[2]) from error
            if ended.code:
                raise diagnosis.runtime_fails(log.read_text(errors="replace").strip())
        is_shared = self._shares_loopback and sys.platform == "darwin"
        return f"Anthropic's sandbox runtime {version}" + ", with every port of this machine in reach" * is_shared

    def inside(self, mount: Mount) -> Path:
        return mount.source

    async def run(self, job: Job) -> Exit:
        async with set_out(job, lambda stack: self._prepare(job, stack)) as prepared, AsyncExitStack() as services:
            scene, rules, variables, plan, wrapped = prepared
            stack = services.enter_context(ExitStack())
            supervisor = Supervisor(job, stack, self._settings, [scene.home, plan.parent])
            reader, report = os.pipe()
            os.set_blocking(reader, False)
            reports = stack.enter_context(io.FileIO(reader))
            stack.callback(os.close, report)
            argv, descriptors, ports, gateway = scene.argv, [report], list[int](), None
            if job.network:
                from andon.sandbox.proxy.gateway import Gateway

                gateway = Gateway(supervisor, services, self._state)
                if sys.platform == "darwin":
                    ports = gateway.open_on_host(job.network)
                else:
                    argv, channel = gateway.open_in_sandbox(job.network, argv)
                    descriptors.append(channel)
                variables |= gateway.variables
            plan.write_bytes(marshal.dumps((report, str(scene.cwd), argv, variables)))
            outside = {"PATH": os.defpath}
            if sys.platform == "darwin":
                wrapped = rules.for_seatbelt(wrapped, ports, job.network.serves, self._boards())
                outside["ANDON_MARK"] = str(plan.parent)
            else:
                wrapped = rules.for_bubblewrap(wrapped)
            ended = await keep(job, supervisor, wrapped, outside, Path("/"), scene.leftovers, descriptors)
            reported = reports.read(1000)
            if not reported and ended.ending == "exited":
                raise launch_error(job, supervisor.log.last_words() or "the sandbox was killed")
            if failure := (reported or b"").decode(errors="replace").strip() or (gateway and gateway.failure()):
                raise launch_error(job, failure)
            return ended

    def _prepare(self, job: Job, stack: ExitStack) -> _Prepared:
        try:
            package = find_package()
        except UsageError as error:
            raise LaunchError(error.cause, error.remedy) from None
        checkout = job.workspace.target
        read = [mount for mount in job.mounts if mount.mode == "read" and checkout in mount.target.parents]
        # Through a link into the checkout, a program would look for the project's code there.
        cloned = [mount for mount in read if mount.source.is_relative_to(checkout)]
        job = replace(job, mounts=tuple(replace(each, mode="copy") if each in cloned else each for each in job.mounts))
        scene = Scene(job, self._state, stack)
        # Not in andon's folder, since the path of a socket may have only 104 bytes.
        temporary = Path(tempfile.mkdtemp(prefix="andon-")).resolve()
        stack.callback(remove, temporary)
        scene.leftovers.append(temporary)

        programs = (*map(str, job.tools), self._python)
        toolbox = find_tools(system.home(), search_path(), tuple(map(str, job.path)), programs)
        rules = Rules(job, toolbox, str(self._state), (scene.home, temporary))
        places = (job.workspace.source.resolve() / mount.target.relative_to(checkout) for mount in read)
        rules.read_only += [str(place) for place in places if place.resolve() == place]
        variables = scene.variables(toolbox, rules.is_visible, _defaults(temporary))
        plan = temporary / "plan"
        enter = (self._python, "-I", "-S", "-c", Path(__file__).with_name("enter.py").read_text(), str(plan))
        settings = rules.settings(shares_loopback=self._shares_loopback, is_online=job.network.public)
        wrapped = package.wrap(settings, f"exec {shlex.join(enter)}")
        return _Prepared(scene, rules, variables, plan, wrapped)

    def _boards(self) -> list[int]:
        """The ports on which a board can sign."""
        from andon.sandbox.proxy.egress import board_lock

        ports = (int(path.name) for path in Path(board_lock(self._state, 0).path).parent.glob("[0-9]*"))
        return [port for port in ports if board_lock(self._state, port).is_held()]


def _defaults(temporary: Path) -> dict[str, str]:
    return {
        # /tmp is everyone's. zsh, Claude Code and Apple's own tools do not go by TMPDIR.
        "TMPDIR": str(temporary),
        "TMPPREFIX": str(temporary / "zsh"),
        "CLAUDE_CODE_TMPDIR": str(temporary),
        "DIRHELPER_USER_DIR_SUFFIX": temporary.name,
        # git gives up on a file that is there and may not be read.
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
    }
