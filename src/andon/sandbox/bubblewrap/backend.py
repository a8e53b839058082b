"""The Linux sandbox: every namespace unshared, and only what the job needs mounted."""

import functools
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path
from typing import Final

from andon.core.errors import LaunchError
from andon.core.settings import SandboxSettings
from andon.sandbox import diagnosis, mount_points, system
from andon.sandbox.bubblewrap.layout import Inputs, find_layout
from andon.sandbox.bubblewrap.watchdog import Watchdog
from andon.sandbox.job import Exit, Job, Mount
from andon.sandbox.paths import is_within, parents
from andon.sandbox.supervisor import Supervisor, launch_error, until_gone
from andon.sandbox.toolbox import find_tools
from andon.sandbox.variables import base_variables, search_path
from andon.system.files import real_path
from andon.system.tasks import to_the_end


class Bubblewrap:
    kind: Final = "bubblewrap"

    def __init__(self, state: Path, settings: SandboxSettings) -> None:
        self._state, self._settings = os.path.realpath(state), settings
        self._program = shutil.which("bwrap")
        self._idle_watchdogs: list[Watchdog] = []

    def probe(self) -> str:
        if not self._program:
            raise diagnosis.not_installed()
        if self.has_overlays:
            return "bubblewrap"
        if failure := self._try():
            raise diagnosis.cannot_start(self._program, failure)
        return "bubblewrap without overlays (they need 0.11, not setuid): dependencies are read-only"

    def inside(self, mount: Mount) -> Path:
        return mount.target

    async def run(self, job: Job) -> Exit:
        if not self._program:
            missing = diagnosis.not_installed()
            raise LaunchError(missing.cause, missing.remedy)
        async with AsyncExitStack() as services:
            stack = services.enter_context(ExitStack())
            supervisor = Supervisor(job, stack, self._settings)
            argv, variables, descriptors, gateway = job.argv, {}, [], None
            if job.network:
                from andon.sandbox.proxy.gateway import Gateway

                gateway = Gateway(supervisor, services, Path(self._state))
                argv, channel = gateway.open_in_sandbox(job.network, argv)
                variables, descriptors = gateway.variables, [channel]
            inputs = Inputs(stack)
            try:
                # Through a file, since any user of the machine can read a command line.
                hidden = inputs.of_bytes(self._options(job, variables, supervisor, inputs, stack))
            except OSError as error:
                raise launch_error(job, str(error)) from error
            watchdog = self._take_watchdog()
            stack.callback(self._give_back, watchdog)
            command = [self._program, "--info-fd", str(watchdog.descriptor), "--args", hidden, "--", *argv]
            process = supervisor.start(
                command, {}, [watchdog.descriptor, *descriptors, *inputs.descriptors], group=watchdog.group
            )
            try:
                ending = await supervisor.wait()
            finally:
                await to_the_end(_end(process, watchdog, supervisor))
            supervisor.finish()
            # bubblewrap reports an exit code only for a command that it managed to start.
            code = _reported(supervisor, "exit-code")
            if code is None and ending == "exited":
                raise launch_error(job, supervisor.log.last_words() or "bubblewrap was killed")
            if gateway and (failure := gateway.failure()):
                raise launch_error(job, failure)
            return Exit(128 + signal.SIGKILL if code is None else code, ending)

    def _options(
        self, job: Job, variables: dict[str, str], supervisor: Supervisor, inputs: Inputs, stack: ExitStack
    ) -> bytes:
        home, folders = system.home(), tuple(map(str, job.path))
        programs = (*map(str, job.tools), *([os.path.realpath(sys.executable)] if job.network else []))
        toolbox = find_tools(home, search_path(), *((folders, programs) if folders or programs else ()))
        mounts = self._place(job, supervisor, stack)
        layout = find_layout(toolbox, self._state, tuple(mounts))
        overlays = any(mount.mode == "copy" for mount, _ in mounts.values()) and self.has_overlays
        options = [*_isolation(), *layout.arrange(list(mounts.values()), overlays, inputs)]
        options += ["--chdir", str(job.workspace.target / job.cwd)]
        options += ["--json-status-fd", str(supervisor.status_descriptor)]
        for name, value in {
            **base_variables(home, folders, toolbox, layout.is_visible),
            **job.env,
            **variables,
        }.items():
            options += ["--setenv", name, value]
        joined = "\0".join(options) + "\0"
        if joined.count("\0") != len(options):
            raise launch_error(job, "a variable holds a null byte")
        return os.fsencode(joined)

    def _place(self, job: Job, supervisor: Supervisor, stack: ExitStack) -> dict[str, tuple[Mount, str]]:
        """By target, the mounts that can be made safely, each with its real source and its mount point ready."""
        placed: dict[str, tuple[Mount, str]] = {}
        skipped: set[str] = set()
        for target, mount in mount_points.by_target([*job.mounts, job.workspace]).items():
            source = real_path(mount.source)
            if not skipped.isdisjoint(parents(target)):
                continue
            if around := next(filter(placed.__contains__, parents(target)), None):
                outer, root = placed[around]
                place = os.path.join(root, target.removeprefix(around).lstrip("/"))
                if not mount_points.fits(mount, root, place):
                    if mount is job.workspace:
                        raise launch_error(job, f"{target} lies behind a link")
                    supervisor.note(f"{target} is not mounted: a link or a file is in the way")
                    skipped.add(target)
                    continue
                is_own = outer.mode == "read" and is_within(root, self._state)
                if outer is job.workspace or outer.mode == "write" or is_own:
                    mount_points.make_point(mount, root, place, stack)
            placed[target] = mount, source
        return placed

    def _take_watchdog(self) -> Watchdog:
        while self._idle_watchdogs:
            if (watchdog := self._idle_watchdogs.pop()).is_alive():
                return watchdog
        return Watchdog()

    def _give_back(self, watchdog: Watchdog) -> None:
        if watchdog.is_alive():
            watchdog.forget()
            self._idle_watchdogs.append(watchdog)

    @functools.cached_property
    def has_overlays(self) -> bool:
        """Tried rather than read from the version, since the kernel and the file system have their say too."""
        return not self._try("--overlay-src", f"{self._state}/sandbox", "--tmp-overlay", "/tmp")

    def _try(self, *options: str) -> str:
        """What went wrong, or nothing."""
        os.makedirs(f"{self._state}/sandbox", exist_ok=True)
        folders = [word for path in system.FOLDERS if os.path.exists(path) for word in ("--ro-bind", path, path)]
        command = [str(self._program), *_isolation(), *folders, "--proc", "/proc", "--dev", "/dev", *options]
        trial = subprocess.run([*command, "/bin/sh", "-c", ":"], env={}, stdin=subprocess.DEVNULL, capture_output=True)
        return (trial.stderr.decode(errors="replace").strip() or "bwrap failed silently") if trial.returncode else ""


def _isolation() -> Sequence[str]:
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:
        user, group = system.identity()
        options += ["--unshare-user", "--uid", str(user), "--gid", str(group)]
    return [*options, "--hostname", system.HOSTNAME]


def _reported(supervisor: Supervisor, key: str) -> int | None:
    match = re.match(rb" *(\d+)", supervisor.status.partition(b'"%b":' % key.encode())[2])
    return int(match[1]) if match else None


async def _end(process: subprocess.Popen[bytes], watchdog: Watchdog, supervisor: Supervisor) -> None:
    """Kills the sandbox's first process, whose death the kernel puts off until all the others are gone."""
    if _reported(supervisor, "exit-code") is None:
        watchdog.dismiss()
    process.kill()
    await until_gone(process.pid, lambda: process.poll() is not None)
    supervisor.read_the_rest()
    first, namespace = _reported(supervisor, "child-pid"), _reported(supervisor, "pid-namespace")
    if not (first and namespace):
        # One that bubblewrap had not named yet was killed with the group, and holds the output until it is gone.
        await supervisor.wait(for_output=True)
    elif _is_running(first, namespace):
        # It dies with bubblewrap, unless it was still setting up.
        with suppress(ProcessLookupError):
            os.kill(first, signal.SIGKILL)
        await until_gone(first, lambda: not _is_running(first, namespace))


def _is_running(pid: int, namespace: int | None) -> bool:
    """The namespace tells the process from a later one with the same id."""
    try:
        with open(f"/proc/{pid}/stat", "rb", 0) as status:
            is_dead = status.read().rpartition(b")")[2].split()[0] == b"Z"
        return not is_dead and os.stat(f"/proc/{pid}/ns/pid").st_ino == namespace
    except OSError:
        return False
