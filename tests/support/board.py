"""`andon board` in a throw-away project, and Chromium to look at it."""

import contextlib
import os
import re
import signal
import subprocess

import httpx
from playwright.sync_api import sync_playwright

from support.project import BIN, wait_for
from support.tools import need


class Board:
    def __init__(self, project, *words, env=None):
        self._output = project.folder / f"board-{os.urandom(3).hex()}.out"
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [BIN / "andon", *(words or ["board"])],
                cwd=project.path,
                env=project.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        wait_for(lambda: "secret=" in self.said() or self.process.poll() is not None)
        found = re.search(r"(http://127\.0\.0\.1:(\d+))\S*\?secret=(\S+)", self.said())
        assert found, self.said()
        self.link, self.origin, self.port, self.secret = found[0], found[1], int(found[2]), found[3]
        self.client = httpx.Client(base_url=self.origin, trust_env=False, verify=False, timeout=60)
        self.key = {"authorization": f"Bearer {self.secret}"}

    def said(self):
        return self._output.read_text()

    def get(self, path):
        return self.client.get(path, headers=self.key)

    def post(self, path, **form):
        return self.client.post(path, json=form, headers=self.key)

    def close(self):
        """As a terminal does on Ctrl-C: to the whole process group."""
        self.client.close()
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        assert self.process.wait(60) == 0, self.said()
        assert "Traceback" not in self.said(), self.said()


def to_sign(board, run):
    page = board.get(f"/runs/{run}").text
    return {name: re.search(f'data-{name}="(.+?)"', page)[1] for name in ("version", "fingerprint")}


@contextlib.contextmanager
def chromium():
    program = need("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=["--disable-gpu"]) as browser,
    ):
        yield browser
