import contextlib
import fcntl
import os
import select
import subprocess
import termios
import time

import pyte

from support.project import BIN


class Terminal:
    """`andon review` on a pseudo-terminal, seen through an emulator."""

    def __init__(self, project, env):
        self.keyboard, self.line = os.openpty()
        self.screen, self.written = pyte.Screen(80, 24), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(80, 24)
        self.modes = termios.tcgetattr(self.line)
        self.process = subprocess.Popen(
            [BIN / "andon", "review"],
            cwd=project.path,
            env=project.env | {"TERM": "xterm-256color"} | env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.line),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.keyboard, (rows, columns))

    def type(self, keys, *, then=None):
        os.write(self.keyboard, keys.encode())
        if then:
            self.wait_for(then)

    def wait_for(self, words):
        self._until(lambda: words in self.text)

    def sign(self, *, then):
        self.type("G", then="ready to sign")
        self.type("s", then=then)

    def exit_code(self):
        self._until(lambda: self.process.poll() is not None)
        self._read()
        assert termios.tcgetattr(self.line) == self.modes and b"Traceback" not in self.written
        assert self.written.count(b"\x1b[?1049h") == self.written.count(b"\x1b[?1049l")
        return self.process.returncode

    def _until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            while not self._read() and self.process.poll() is None:
                assert time.monotonic() < deadline, self.text
            assert time.monotonic() < deadline, self.text

    def _read(self):
        before = len(self.written)
        while select.select([self.keyboard], [], [], 0.05)[0]:
            self.written += os.read(self.keyboard, 65536)
        self._stream.feed(self.written[before:])
        return len(self.written) > before


@contextlib.contextmanager
def reviewing(project, **env):
    terminal = Terminal(project, env)
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, terminal.keyboard)
        stack.callback(os.close, terminal.line)
        stack.enter_context(terminal.process)
        stack.callback(terminal.process.kill)
        yield terminal
