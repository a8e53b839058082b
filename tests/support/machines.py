"""A real Temporal server and real workers, on loopback or each in a network namespace of its own."""

import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

from support.project import BIN, Project, wait_for

PATIENCE = "4s"


class Host:
    """A network and mount namespace, which lasts as long as the process that made it, however that ends."""

    def __init__(self):
        holder = ["unshare", "--net", "--mount", "sh", "-c", "echo made; exec cat"]
        self._holder = subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        if not self._holder.stdout.readline():
            raise PermissionError(self._holder.communicate()[1].decode().strip())
        self.pid = self._holder.pid
        self.prefix = ["sh", "-c", f'exec nsenter --target={self.pid} --net --mount env -C "$PWD" "$@"', "sh"]
        self.sh("ip link set lo up")

    def sh(self, script):
        subprocess.run([*self.prefix, "sh", "-ec", script], check=True)

    def close(self):
        self._holder.communicate()


class Hub(Host):
    """The server's and the coordinator's host, with a cable to each other one. It has no way out."""

    ADDRESS = "192.0.2.1"

    def __init__(self):
        super().__init__()
        self._cables, self._forwarder = 1, None
        # Or the bridge would take a cable's address, and still hear that cable once it is cut.
        self.sh("ip link add hub address 02:00:00:00:00:01 type bridge")
        self.sh(f"ip addr add {self.ADDRESS}/24 dev hub; ip link set hub up")

    def expose(self, port):
        words = [*self.prefix, sys.executable, "-IS", Path(__file__).with_name("forward.py"), self.ADDRESS, str(port)]
        self._forwarder = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._forwarder.stdout.readline()

    def close(self):
        if self._forwarder:
            self._forwarder.communicate()
        super().close()

    def plug_in(self):
        host, self._cables = Host(), self._cables + 1
        host.cable = f"to{self._cables}"
        self.sh(f"ip link add {host.cable} type veth peer name eth0 netns {host.pid}")
        self.sh(f"ip link set {host.cable} master hub up")
        host.sh(f"ip addr add 192.0.2.{self._cables}/24 dev eth0; ip link set eth0 up")
        return host

    def cut(self, host):
        """Packets vanish, and neither end is told."""
        self.sh(f"ip link set {host.cable} nomaster")

    def mend(self, host):
        self.sh(f"ip link set {host.cable} master hub")


class Server:
    def __init__(self, program, folder, hub=None):
        self.hub, self._program, self.folder = hub, program, folder
        self.prefix = hub.prefix if hub else []
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self._port = free.getsockname()[1]
        self.address = f"{hub.ADDRESS if hub else '127.0.0.1'}:{self._port}"
        if hub:
            hub.expose(self._port)
        self.start()

    def start(self):
        options = ["--headless", "--ip", "127.0.0.1", "--port", str(self._port), "--db-filename", "temporal.db"]
        with (log := self.folder / "temporal.log").open("wb") as output:
            self._process = subprocess.Popen(
                [*self.prefix, self._program, "server", "start-dev", *options],
                cwd=self.folder,
                env={"HOME": str(self.folder), "PATH": "/usr/bin:/bin"},
                stdout=output,
                stderr=output,
            )
        wait_for(lambda: f":{self._port}" in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()
        self.pid = self._process.pid

    def kill(self):
        self._process.kill()
        self._process.wait()


class Worker:
    """With its own home, state and working folder. In a namespace, the coordinator's are not there at all."""

    def __init__(self, team, name, *options, env=None):
        self.name, self.folder = name, team.p.folder / "workers" / name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.host = team.server.hub and team.server.hub.plug_in()
        if self.host:
            self.host.sh(
                "; ".join(f"mount -t tmpfs none '{each}'" for each in (team.p.path, team.p.home, team.p.state))
            )
        self.env = {"PATH": team.p.env["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8", **(env or {})}
        words = ["worker", "--temporal", team.server.address, "--name", name, "--allow", f"read:{team.p.signals}"]
        self._log = self.folder.with_suffix(".log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*(self.host.prefix if self.host else ()), BIN / "andon", *words, *options],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def said(self):
        return self._log.read_text()

    def has_begun(self):
        """Whether a job under way has printed `begun`. Its folder may go at any moment."""
        runs = self.folder / ".local/state/andon/worker/runs"
        try:
            return any("begun" in log.read_text() for log in (*runs.glob("*/*.log"), *runs.glob("*/*/output.log")))
        except FileNotFoundError:
            return False

    def hears(self, text, times=1):
        wait_for(lambda: self.said.count(text) >= times or self.process.poll() is not None)
        assert self.said.count(text) >= times, self.said

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 0, self.said

    def kill(self):
        self.process.kill()
        self.process.wait()


class Team:
    """A project whose andon runs beside the server, and the workers that serve it."""

    def __init__(self, p: Project, server, patience=PATIENCE):
        self.p, self.server, self.workers, self._started = p, server, {}, []
        p.state.mkdir(exist_ok=True)
        p.prefix = server.prefix
        self.settle(**({"patience": patience} if patience else {}))

    def settle(self, **temporal):
        self.p.env["ANDON_SETTINGS"] = str(file := self.p.home / "settings.yaml")
        file.write_text(json.dumps({"temporal": temporal}))

    def worker(self, name, *options, env=None):
        self.workers[name] = Worker(self, name, *options, env=env)
        self._started.append(self.workers[name].process)
        return self.workers[name]

    def start(self, *args):
        self._started.append(self.p.start(*args))
        return self._started[-1]

    def wave(self, *args):
        return self.start("wave", "--temporal", self.server.address, *args)

    def errands(self):
        """As `status --json` has them, without its cost."""
        from andon.engine.postings import live_postings

        return live_postings(self.p.state)

    def at_work(self, doing, times=1):
        """The workers on which that role or check is under way, once that many are."""
        found = []

        def look():
            found[:] = [each.worker for each in self.errands() if each.doing == doing and each.worker]
            return len(found) >= times

        wait_for(look)
        return [self.workers[name] for name in found]

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
        for worker in self.workers.values():
            if worker.host:
                worker.host.close()
