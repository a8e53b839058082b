"""Runs git, with no hook, no prompt and nothing inherited that would aim it elsewhere."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
import weakref
from collections.abc import Generator, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any

from andon.core.errors import AndonError, UsageError
from andon.system.locks import Lock

_QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_KEPT = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_SSH", "GIT_SSL_", "GIT_CEILING_")
_ALWAYS = {"GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_FLUSH": "1"}
_UNCONFIGURED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
_IF_GONE = "If it has moved, run andon status there. If it is gone for good, end its runs with andon reject."


class GitError(AndonError):
    pass


class Git:
    def __init__(self, cwd: Path, env: Mapping[str, str] = {}, configured: bool = True) -> None:
        """`configured` says whether the user's own git configuration applies."""
        self.cwd, self.env, self.configured = cwd, env, configured

    def with_env(self, **env: str) -> "Git":
        return Git(self.cwd, {**self.env, **env}, self.configured)

    def start(self, *args: str, **streams: Any) -> "subprocess.Popen[bytes]":
        argv = [_program(os.environ.get("PATH")), *(word for setting in _QUIET for word in ("-c", setting)), *args]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        try:
            # In a session of its own, git finishes what it began when Ctrl-C reaches andon.
            return subprocess.Popen(argv, cwd=self.cwd, env=self._variables, start_new_session=True, **streams)
        except FileNotFoundError:
            raise UsageError(f"{self.cwd} is gone.", _IF_GONE) from None

    def run(
        self, *args: str, stdin: bytes = b"", timeout: float | None = None, holding: Lock | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """`holding` becomes its input, which git passes on to no filter or daemon that it starts."""
        with self.start(*args, stdin=holding or (subprocess.PIPE if stdin else subprocess.DEVNULL)) as process:
            try:
                output, errors = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise GitError(
                    f"git {_verb(args)} gave no answer in {timeout:g}s; it may be waiting on a prompt."
                ) from None
        return subprocess.CompletedProcess(args, process.returncode, output, errors)

    def raw(self, *args: str, stdin: bytes = b"", timeout: float | None = None) -> bytes:
        done = self.run(*args, stdin=stdin, timeout=timeout)
        if done.returncode:
            raise _failure(_verb(args), done.stderr)
        return done.stdout

    def __call__(self, *args: str, stdin: bytes = b"", timeout: float | None = None) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, timeout=timeout)).removesuffix("\n")

    @cached_property
    def _variables(self) -> dict[str, str]:
        if not self.configured:
            return {**_ALWAYS, **_UNCONFIGURED, **self.env}
        inherited = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(_KEPT)}
        return {**inherited, **_ALWAYS, **self.env}


class Dialogue:
    """A git command that stays to answer one request after another, since starting git costs more than most answers.

    It ends with its input, and so with andon. One that a bad request has ended is started again for the next.
    """

    def __init__(self, git: Git, *args: str) -> None:
        self._git, self._args, self._turn = git, args, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    @contextlib.contextmanager
    def asking(self, request: str) -> Iterator[IO[bytes]]:
        """Gives the stream from which to read the answer, to its end and no further."""
        with self._turn:
            if not self._process:
                self._process = self._git.start(*self._args)
                assert self._process.stderr
                os.set_blocking(self._process.stderr.fileno(), False)
                self._close = weakref.finalize(self, _close, self._process)
            requests, answers, errors = self._process.stdin, self._process.stdout, self._process.stderr
            assert requests and answers and errors
            try:
                # Warnings that nobody read would fill the pipe in the end.
                errors.read()
                requests.write(os.fsencode(request))
                requests.flush()
                yield answers
            except BaseException as error:
                self._process, said = None, errors.read() or b""
                self._close()
                if isinstance(error, EOFError | BrokenPipeError):
                    raise _failure(_verb(self._args), said) from None
                raise

    def ask(self, request: str, until: bytes) -> bytes:
        """The answer, up to the line that ends with `until`."""
        return b"".join(self.lines(request, until))

    def lines(self, request: str, until: bytes) -> Generator[bytes, None, None]:
        """The same, as it comes."""
        with self.asking(request) as answer:
            while not (line := read_line(answer)).endswith(until):
                yield line
        if last := line.removesuffix(until):
            yield last


def quoted(path: Path | str) -> str:
    """As git reads a path from a list, whatever separates its entries."""
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def read_line(answer: IO[bytes]) -> bytes:
    if line := answer.readline():
        return line
    raise EOFError


def read_object(answer: IO[bytes]) -> tuple[str, bytes, bytes] | None:
    """Id, type and content, as `cat-file --batch` gives them. None if there is no such object."""
    header = read_line(answer).split()
    content = answer.read(int(header[-1]) + 1)[:-1] if header[-1].isdigit() else b""
    return (header[0].decode(), header[1], content) if len(header) == 3 and header[-1].isdigit() else None


def _close(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(BrokenPipeError), process:
        pass


@cache
def _program(path: str | None) -> str:
    if found := shutil.which("git", path=path):
        return found
    raise UsageError("git is not on PATH.", "Install git 2.38 or later.")


def _verb(args: tuple[str, ...]) -> str:
    return _verb(args[2:]) if args[0] == "-c" else args[0]


def _failure(command: str, errors: bytes) -> GitError:
    return GitError(f"git {command} failed: {errors.decode(errors='replace').strip()}")
