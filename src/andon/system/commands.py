"""Commands that the user declared for their own machine. Nothing that an agent wrote is run here."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import IO

_TAIL = 64_000


async def run_users_command(
    command: str, cwd: Path, env: Mapping[str, str], timeout: float, stdout: IO[bytes] | None = None
) -> tuple[int | None, str]:
    """Its exit code, None past the timeout, and the end of its output. Values reach it as variables only."""
    import tempfile

    with tempfile.TemporaryFile() as output:
        process = await asyncio.create_subprocess_shell(
            command,
            cwd=cwd,
            env={**os.environ, **env},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=stdout or output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code: int | None = await asyncio.wait_for(process.wait(), timeout)
        except TimeoutError:
            code = None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL))
        return code, output.read().decode(errors="replace")
