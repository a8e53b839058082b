"""Runs andon's own `main` in a fork of a process that has imported it.

Tests type a few commands thousands of times, and starting Python would be most of what each costs.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from functools import cache

_COMMANDS = ("status", "show", "log", "run", "resume", "approve", "revise", "reject", "answer")
_turn = threading.Lock()


def run(args, cwd, env):
    """None for what has to start afresh. All does in a benchmark, a smoke test or a slow one."""
    is_wanted = args and args[0] in _COMMANDS and all(isinstance(word, str) for word in args)
    if not (is_wanted and os.environ.get("WARM_ANDON")) or _turn.locked():
        return None
    with _turn, tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as errors:
        server = _server()
        try:
            print(json.dumps([args, cwd, env, out.name, errors.name], default=str), file=server.stdin, flush=True)
            code = int(server.stdout.readline())
        except BaseException:
            # Its answer would be taken for the next test's.
            server.kill()
            _server.cache_clear()
            raise
        return subprocess.CompletedProcess(args, code, out.read(), errors.read())


@cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-I", __file__], env={"LANG": "C.UTF-8"}, text=True, **pipes)


def _serve():
    from andon.cli import gate, log, main, show, status, work  # noqa: F401

    for line in sys.stdin:
        args, cwd, env, out, errors = json.loads(line)
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        for number, name in enumerate((os.devnull, out, errors)):
            os.dup2(os.open(name, os.O_RDWR), number)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = [os.path.join(os.path.dirname(sys.executable), "andon"), *args]
        main()


if __name__ == "__main__":
    _serve()
