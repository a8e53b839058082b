"""What the backends that cannot move paths share: a job runs at its workspace's real path, under a keeper."""

import hashlib
import itertools
import os
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

from andon.sandbox import system
from andon.sandbox.in_place.stand_ins import moved, place_stand_ins, relocated
from andon.sandbox.job import Exit, Job, Mount
from andon.sandbox.supervisor import Supervisor, launch_error, until_gone
from andon.sandbox.toolbox import Toolbox
from andon.sandbox.variables import base_variables
from andon.system.files import remove
from andon.system.locks import Lock
from andon.system.tasks import blocking, to_the_end

T = TypeVar("T")

_KEEPER = str(Path(__file__).with_name("keeper.py"))
_turns = defaultdict[Path, threading.Lock](threading.Lock)
"""By workspace, since the jobs in one share its stand-ins."""


class Scene:
    """A job's home, and the stand-ins for its mounts, which last until `stack` is closed."""

    def __init__(self, job: Job, state: Path, stack: ExitStack) -> None:
        self._job = job
        self.argv = (moved(job.argv[0], job.workspace), *job.argv[1:])
        self.cwd = job.workspace.source / job.cwd
        self.home = _take_home(state, job.workspace.source, stack)
        elsewhere = [mount for mount in job.mounts if not mount.target.is_relative_to(job.workspace.target)]
        versions = Path(system.home(), ".tool-versions")
        elsewhere += [Mount(versions, versions)] if versions.is_file() else []
        place_stand_ins(elsewhere, Mount(self.home, Path(system.home())), stack)
        places = place_stand_ins(job.mounts, job.workspace, stack)
        self.leftovers = [self.home, *(place.parent.resolve() / place.name for place in places)]
        """A stand-in that outlived a crash would be committed as the agent's work."""

    def variables(
        self, toolbox: Toolbox, is_visible: Callable[[str], bool], defaults: Mapping[str, str]
    ) -> dict[str, str]:
        variables = base_variables(str(self.home), map(str, self._job.path), toolbox, is_visible)
        return relocated({**variables, **defaults, **self._job.env}, self._job.workspace) | {"HOME": str(self.home)}


@asynccontextmanager
async def set_out(job: Job, prepare: Callable[[ExitStack], T]) -> AsyncIterator[T]:
    """In a thread, and so is clearing away: either may take seconds, in which other jobs need their proxies."""
    stack, turn = ExitStack(), _turns[job.workspace.source]

    def in_turn(work: Callable[[ExitStack], T]) -> T:
        with turn:
            try:
                return work(stack)
            except OSError as error:
                raise launch_error(job, str(error)) from error

    def clear_away() -> None:
        with turn:
            stack.close()

    try:
        yield await blocking(in_turn, prepare)
    finally:
        await blocking(clear_away)


async def keep(
    job: Job,
    supervisor: Supervisor,
    argv: Sequence[str],
    variables: Mapping[str, str],
    cwd: Path,
    leftovers: Sequence[Path],
    descriptors: Sequence[int] = (),
) -> Exit:
    """Runs `argv` to its end, and that of all that it started."""
    listed = "\n".join(path for path in map(str, leftovers) if "\n" not in path)
    watched, held = os.pipe()
    with open(watched, "rb"), open(held, "wb") as lifeline:
        keeper = (sys.executable, "-I", "-S", _KEEPER, str(supervisor.status_descriptor), str(watched))
        variables = {**variables, "ANDON_LEFTOVERS": listed}
        process = supervisor.start((*keeper, *argv), variables, [watched, *descriptors], cwd)
        try:
            ending = await supervisor.wait()
        finally:
            lifeline.close()
            await to_the_end(until_gone(process.pid, lambda: process.poll() is not None))
    supervisor.finish()
    if supervisor.status and not supervisor.status.isdigit():
        raise launch_error(job, supervisor.status.decode())
    return Exit(int(supervisor.status or 128 + signal.SIGKILL), ending)


def _take_home(state: Path, workspace: Path, stack: ExitStack) -> Path:
    """Empty, and at the same path as the last time: a compiler builds anew what it finds at another."""
    stem = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:8]
    locks = (Lock(state.resolve() / f"sandbox/home-{stem}-{number}.lock") for number in itertools.count(1))
    lock = next(filter(Lock.acquire, locks))
    stack.callback(lock.release)
    remove(home := Path(lock.path).with_suffix(""))
    home.mkdir(0o700)
    stack.callback(remove, home)
    return home
