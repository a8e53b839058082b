import asyncio
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.tools import need

from andon.core.settings import SandboxSettings
from andon.sandbox import open_sandbox
from andon.sandbox.job import Job, Mount

RUNTIME = SandboxSettings(backend="runtime")
CONFINING = [
    pytest.param(SandboxSettings(), id="bubblewrap"),
    pytest.param(RUNTIME, id="runtime", marks=pytest.mark.slow),
]


class Bench:
    """A user's home and checkout, a workspace and a sandbox."""

    def __init__(self, root, settings):
        self.root, self.home, self.log = root, root / "home", root / "log"
        self.checkout, self.state = self.home / "project", self.home / "state"
        self.files = self.state / "workspace"
        for folder in (self.checkout, self.files):
            folder.mkdir(parents=True)
        self.settings, self.sandbox = settings, open_sandbox(settings, self.state)
        self.workspace = Mount(self.files, self.checkout, "write")

    def write(self, name, text="", mode=0o644):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def job(self, command, **options):
        argv = ("sh", "-c", command) if isinstance(command, str) else command
        return Job(argv, **{"workspace": self.workspace, "log": self.log, "timeout": 60} | options)

    def run(self, command, **options):
        return asyncio.run(self.sandbox.run(self.job(command, **options)))

    def output(self, command, **options):
        ended = self.run(command, **options)
        assert (ended.code, ended.ending) == (0, "exited"), self.log.read_text()
        return self.log.read_text().strip()


@pytest.fixture
def make_bench(tmp_path, monkeypatch):
    def make(settings):
        programs = ("bwrap", "srt", "node") if getattr(settings, "backend", None) == "runtime" else ("bwrap",)
        monkeypatch.setenv("PATH", ":".join([*(str(need(name).parent) for name in programs), "/usr/bin", "/bin"]))
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        for name in list(os.environ):
            if name.lower().endswith(("_proxy", "_root", "_home", "_dir")):
                monkeypatch.delenv(name)
        return Bench(tmp_path, settings)

    return make


@pytest.fixture
def bench(make_bench):
    return make_bench(SandboxSettings())


@pytest.fixture(params=CONFINING)
def confined(request, make_bench):
    return make_bench(request.param)


@pytest.fixture(params=[*CONFINING, "none"])
def any_bench(request, make_bench):
    return make_bench(request.param)


@pytest.fixture
def sleeper():
    return Sleeper()


class Sleeper:
    """A command that runs for long, and that can be told from every other process."""

    def __init__(self):
        self.seconds = f"200.{int.from_bytes(os.urandom(4))}"
        self.command = f"sleep {self.seconds}"

    def count(self):
        return sum(self.seconds.encode() in _read(path) for path in Path("/proc").glob("[0-9]*/cmdline"))


def _read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((self.command, self.path, dict(self.headers)))
        answer = f"{self.command} {self.path} {len(body)}".encode()
        self.send_response(200)
        if self.command != "CONNECT":
            self.send_header("content-length", str(len(answer)))
        self.end_headers()
        if self.command == "CONNECT":
            self.close_connection = False
        else:
            self.wfile.write(answer)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as echo:
        echo.requests, echo.port = [], echo.server_port
        threading.Thread(target=echo.serve_forever, args=(0.01,), daemon=True).start()
        yield echo
        echo.shutdown()
