"""Keeps the machine from going to sleep under a wave."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def staying_awake() -> Iterator[None]:
    """Where the system has no program for it, or refuses, nothing happens."""
    if sys.platform == "darwin":
        holder = ["caffeinate", "-is"]
    else:
        holder = ["systemd-inhibit", "--what=sleep", "--who=andon", "--why=Agents are working on tickets"]
    with ExitStack() as stack:
        with suppress(OSError):
            # It holds for as long as `cat` runs, whose input ends with andon, however that ends.
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                [*holder, "cat"], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
        yield
