"""Watches a job's process, whatever its backend: its output, its limits and its end."""

import asyncio
import io
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from andon.core.errors import LaunchError
from andon.core.settings import SandboxSettings
from andon.sandbox.job import Job
from andon.sandbox.limits import Limits
from andon.sandbox.output import BoundedLog, Lines

GRACE = 2.0
"""Seconds in which a job that has said all that matters may still exit by itself."""
PIPE_CAPACITY = 1 << 20

Ending = Literal["exited", "finished", "timeout", "idle"]


class Supervisor:
    """The process is given `status_descriptor` to report on, and must close it only when the job is over."""

    def __init__(self, job: Job, stack: ExitStack, settings: SandboxSettings, scratch: Sequence[Path] = ()) -> None:
        """`scratch` are the folders on disk that the job can write besides its mounts."""
        written = (mount.source for mount in (job.workspace, *job.mounts) if mount.mode == "write")
        self._limits = Limits(settings, [*written, *scratch])
        self.log = BoundedLog(job.log)
        stack.callback(self.log.close)
        self.status = bytearray()
        self._job, self._stack = job, stack
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()
        self._lines = Lines(self._see_line)
        self._readers: dict[int, Callable[[bytes], None]] = {}
        self._child_ends = stack.enter_context(ExitStack())
        self._last_active = self._started = time.monotonic()
        self._finished_at: float | None = None
        self._failure: Exception | None = None
        self._status_reader, self.status_descriptor = self._pipe(self.status.extend)

    def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        descriptors: Sequence[int],
        cwd: Path | None = None,
        group: int | None = None,
    ) -> subprocess.Popen[bytes]:
        """Started from the loop's own thread, because a sandbox dies with the thread that started it."""
        _, errors = self._pipe(self._see_output)
        # One pipe keeps the two streams in order; two are needed only to tell them apart.
        output = self._pipe(self._see_lines)[1] if self._job.on_line else errors
        with self._child_ends:
            try:
                process = subprocess.Popen(
                    argv,
                    env=env,
                    cwd=cwd,
                    stdin=self._child_ends.enter_context(io.FileIO(self._job.stdin or os.devnull)),
                    stdout=output,
                    stderr=errors,
                    pass_fds=(self.status_descriptor, *descriptors),
                    start_new_session=group is None,
                    process_group=group,
                )
            except (OSError, ValueError) as error:
                raise launch_error(self._job, str(error)) from error
        self._stack.callback(asyncio.create_task(self._limits.watch(process.pid, self.fail)).cancel)
        return process

    def note(self, text: str) -> None:
        self.log.write(os.fsencode(f"[andon: {text}]\n"))

    def fail(self, error: Exception) -> None:
        """Ends the job, and has `finish` raise the error."""
        self._failure = self._failure or error
        self._changed.set()

    def note_activity(self) -> None:
        self._last_active = time.monotonic()

    async def wait(self, *, for_output: bool = False) -> Ending:
        while (self._readers if for_output else self._status_reader in self._readers) and not self._failure:
            deadline, ending = min(self._deadlines())
            if deadline <= time.monotonic():
                return "finished" if self._finished_at else ending
            await _wait(self._changed, deadline - time.monotonic())
        return "exited"

    def read_the_rest(self) -> None:
        """Takes what the pipes hold without waiting for their end, which a stray child could put off for ever."""
        for descriptor in list(self._readers):
            self._read(descriptor)

    def finish(self) -> None:
        self.read_the_rest()
        self._lines.close()
        if self._failure:
            raise self._failure

    def _deadlines(self) -> list[tuple[float, Ending]]:
        deadlines: list[tuple[float, Ending]] = [(self._started + self._job.timeout, "timeout")]
        if self._finished_at:
            deadlines.append((self._finished_at + GRACE, "finished"))
        elif self._job.idle_timeout is not None:
            deadlines.append((self._last_active + self._job.idle_timeout, "idle"))
        return deadlines

    def _pipe(self, consume: Callable[[bytes], None]) -> tuple[int, int]:
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        self._readers[reader] = consume
        self._loop.add_reader(reader, self._read, reader)
        self._stack.callback(os.close, reader)
        self._stack.callback(self._loop.remove_reader, reader)
        self._child_ends.callback(os.close, writer)
        return reader, writer

    def _read(self, descriptor: int) -> None:
        try:
            if chunk := os.read(descriptor, PIPE_CAPACITY):
                self._readers[descriptor](chunk)
                return
            self._loop.remove_reader(descriptor)
            del self._readers[descriptor]
        except BlockingIOError:
            return
        except Exception as error:  # The loop would only log it, and the job would run on unwatched.
            self.fail(error)
        self._changed.set()

    def _see_output(self, chunk: bytes) -> None:
        self.note_activity()
        self.log.write(chunk)

    def _see_lines(self, chunk: bytes) -> None:
        self._see_output(chunk)
        self._lines.feed(chunk)

    def _see_line(self, line: bytes) -> None:
        if self._job.on_line and self._job.on_line(line) and not self._finished_at:
            self._finished_at = time.monotonic()
            self._changed.set()


async def until_gone(pid: int, is_gone: Callable[[], bool]) -> None:
    if is_gone():
        return
    with ExitStack() as stack:
        loop, ended, pause = asyncio.get_running_loop(), asyncio.Event(), 0.002
        if sys.platform == "linux":
            with suppress(AttributeError, OSError):  # It takes Linux 5.3, and a Python that was built for it.
                stack.callback(os.close, handle := os.pidfd_open(pid))
                loop.add_reader(handle, ended.set)
                stack.callback(loop.remove_reader, handle)
                pause = 1
        while not is_gone():
            await _wait(ended, pause)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    event.clear()
    timer = asyncio.get_running_loop().call_later(seconds, event.set)
    try:
        await event.wait()
    finally:
        timer.cancel()


def launch_error(job: Job, reason: str) -> LaunchError:
    return LaunchError(
        f"could not start {job.argv[0]}: {reason}",
        "Check that it is executable and, like its interpreter, on PATH or under `sandbox.read` in andon.yaml. "
        "A run keeps the settings that it began with: after changing them, start it anew.",
    )
