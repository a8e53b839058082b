"""Ends a sandbox whose andon was killed while it was being set up.

--die-with-parent takes effect only some milliseconds after bubblewrap starts, and misses a parent that died before.
"""

import os
import signal
import subprocess
import weakref
from contextlib import suppress

# Its input ends when andon does. bubblewrap writes the id of the sandbox's first process there, one JSON key a line.
_SCRIPT = """
while read -r key value; do
    [ "$key" = '"child-pid":' ] && first=${value%,}
done
kill -9 $first 0
"""


class Watchdog:
    """Watches one sandbox at a time, and serves the next unless its group had to be killed."""

    def __init__(self) -> None:
        reader, self.descriptor = os.pipe()
        with open(reader, "rb") as lifeline:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT],
                stdin=lifeline,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                process_group=0,
            )
        self.group = self._shell.pid
        """The process group for bubblewrap to join, which holds the first process too until it is set up."""
        self.dismiss = weakref.finalize(self, _dismiss, self._shell, self.descriptor)
        """Kills the whole group."""
        self.dismiss.atexit = False  # The shell sees to that, and knows the first process too.

    def is_alive(self) -> bool:
        return self.dismiss.alive and self._shell.poll() is None

    def forget(self) -> None:
        """The sandbox is gone, and its id may come to name another process."""
        with suppress(BrokenPipeError):
            os.write(self.descriptor, b'"child-pid":\n')


def _dismiss(shell: subprocess.Popen[bytes], descriptor: int) -> None:
    if shell.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    os.close(descriptor)
