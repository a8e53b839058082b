"""Asks the npm package of Anthropic's sandbox runtime for the command line that confines a job."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from andon.sandbox import diagnosis

OLDEST = (0, 0, 78)
_PATIENCE = 120


class Package:
    """One Node process serves every job, since it takes far longer to start than to answer. It ends with its input."""

    def __init__(self, node: str, folder: Path) -> None:
        self._command, self._folder = [node, str(Path(__file__).with_name("runtime_wrap.mjs"))], folder
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        self.version: str = json.loads((folder / "package.json").read_bytes())["version"]

    def wrap(self, settings: Mapping[str, object], command: str) -> list[str]:
        """Raises OSError with the runtime's own words."""
        with self._turn:
            if not self._process or self._process.poll() is not None:
                # The runtime forbids editors' and shells' settings under its own folder, which must be no workspace.
                # Its warnings go to a file, since they would fill a pipe.
                pipe, self._said = subprocess.PIPE, tempfile.TemporaryFile()  # noqa: SIM115
                self._process = subprocess.Popen(
                    self._command, cwd=self._folder, stdin=pipe, stdout=pipe, stderr=self._said, start_new_session=True
                )
                weakref.finalize(self, self._process.communicate)
                weakref.finalize(self, self._said.close)
            assert self._process.stdin and self._process.stdout
            (watchdog := threading.Timer(_PATIENCE, self._process.kill)).start()
            with suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps({"settings": settings, "command": command}).encode() + b"\n")
                self._process.stdin.flush()
            line = self._process.stdout.readline()
            watchdog.cancel()
            if not line:
                self._process.communicate()
                self._said.seek(0)
                raise OSError(self._said.read().decode(errors="replace").strip()[-1000:] or "it gave no answer")
        if "error" in (answer := json.loads(line)):
            raise OSError(answer["error"])
        return shlex.split(answer["command"])


def find_package() -> Package:
    """Raises UsageError, with the remedy."""
    node, program = shutil.which("node"), shutil.which("srt")
    folder = Path(os.path.realpath(program)).parent.parent if program else None
    if not (node and folder and (folder / "dist/index.js").is_file()):
        raise diagnosis.no_runtime("the sandbox needs Node and Anthropic's sandbox runtime, and one is not on PATH")
    if sys.platform == "linux" and not shutil.which("bwrap"):
        raise diagnosis.not_installed()
    package = _package(node, folder)
    if tuple(map(int, re.findall(r"\d+", package.version)[:3])) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise diagnosis.no_runtime(f"the sandbox runtime {package.version} is too old: andon needs {oldest}")
    return package


_package = functools.cache(Package)
