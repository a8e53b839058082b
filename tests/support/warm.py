"""Runs andon's own `main` in a fork of a process that has imported it.

Tests type thousands of commands, and starting Python would be half of what each costs.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

is_wanted = False
"""Set for each test but the smoke tests. Benchmarks leave it alone."""

_READ_AT_START = ("PYTHON", "LD_", "LC_")
_HEAVY = ("board", "mcp", "remote", "review", "assistants", "worker", "serving")
_SCRIPTS = ("builtin", "__main__", "camera")
_turn = threading.Lock()


def run(args, cwd, env, stdin):
    """None for what has to start afresh."""
    is_plain = env.get("LANG") == "C.UTF-8" and not any(name.startswith(_READ_AT_START) for name in env)
    if not (is_wanted and is_plain) or _turn.locked():
        return None
    with _turn, tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "errors")]
        streams[0].write_text(stdin)
        server = _server()
        try:
            print(json.dumps([args, cwd, env, streams], default=os.fsdecode), file=server.stdin, flush=True)
            code = int(server.stdout.readline())
        except BaseException:
            # Its answer would be taken for the next test's.
            server.kill()
            _server.cache_clear()
            raise
        return subprocess.CompletedProcess(args, code, streams[1].read_text(), streams[2].read_text())


@cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-I", __file__], env={"LANG": "C.UTF-8"}, text=True, **pipes)


def _import_all(name):
    for module in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", [])):
        if module.name not in (*_HEAVY, *_SCRIPTS):
            _import_all(f"{name}.{module.name}")


def _study(kind):
    """msgspec works out a type's fields when it first decodes one, and keeps them."""
    for each in kind.__subclasses__():
        with suppress(TypeError, NameError):
            msgspec.json.Decoder(each)
        _study(each)


def _serve():
    _import_all("andon")
    _study(msgspec.Struct)
    gc.freeze()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        else:
            _be_andon(*json.loads(line))


def _be_andon(args, cwd, env, streams):
    for number, name in enumerate(streams):
        os.dup2(os.open(name, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = [str(Path(sys.executable).with_name("andon")), *args]
    try:
        sys.modules["andon.cli"].main()
    except SystemExit as ending:
        # As Python ends, but for freeing every module, which would copy all of the parent's memory.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(ending.code or 0)


if __name__ == "__main__":
    _serve()
