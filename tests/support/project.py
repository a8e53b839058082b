"""A throw-away project, driven through the real `andon` command, with shell scripts as agents."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from support import warm
from support.files import write_files

BIN = Path(sys.executable).parent
PYTEST = "python -m pytest -q -p no:cacheprovider --disable-plugin-autoload"


def report(**fields):
    """The shell that writes an agent's report."""
    return f"cat > \"$ANDON_REPORT\" <<'REPORT'\n{json.dumps({'status': 'done', **fields})}\nREPORT\n"


def finding(severity="major", text="wrong unit"):
    return {"severity": severity, "text": text}


def by_call(*scripts):
    """The shell that plays a script for each of a role's calls, and the last one from then on."""
    arms = [f"{number})\n{script}\n;;\n" for number, script in enumerate(scripts[:-1], 1)]
    return f'case "$ANDON_CALL" in\n{"".join(arms)}*)\n{scripts[-1]}\n;;\nesac\n'


DONE = report(summary="Did it.")
APPROVE = report(verdict="approve")
REFUSE = report(verdict="refuse", findings=[finding()])
WRITE = 'echo "$ANDON_TICKET" > "$ANDON_TICKET.txt"\n'
APPEND = 'echo "$ANDON_ROLE $ANDON_CALL" >> "$ANDON_TICKET.txt"\n'


class Project:
    def __init__(self, folder, name="repo"):
        """Projects made in one folder share a home and a journal."""
        self.folder, self.path, self.home, self.state = folder, folder / name, folder / "home", folder / "state"
        self.signals = folder / "signals"
        self.prefix = []
        """What `andon` is run under."""
        for each in (self.path, self.home, self.signals):
            each.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "ANDON_HOME": str(self.state),
            "LANG": "C.UTF-8",
        }
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.invalid")
        self.commit({"README.md": "hello\n", ".gitignore": ".venv/\n.env\n"})

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        write_files(self.path, files)

    def commit(self, files):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-q", "--allow-empty", "-m", "Edit by hand")

    def configure(self, check="true", builder=WRITE + DONE, reviewer=APPROVE, fixer=DONE, config=None, **roles):
        """Commits an andon.yaml whose agent plays one script per role, with its brief in `$brief`."""
        scripts = {"builder": builder, "reviewer": reviewer, "fixer": fixer, **roles}
        arms = "".join(f"{role})\n{script}\n;;\n" for role, script in scripts.items())
        settings = {
            "agents": {"default": {"command": ["sh", "-c", f'brief=$(cat)\ncase "$ANDON_ROLE" in\n{arms}esac\n']}},
            "checks": {"test": check},
            "sandbox": {"read": [str(self.signals)]},
            **(config or {}),
        }
        self.commit({"andon.yaml": json.dumps(settings, indent=1)})

    def plan(self, *ids, **fields):
        """`plan("A", "B", B={"after": ["A"]})`"""
        tickets = [{"id": name, "title": f"Add {name}", **fields.get(name, {})} for name in ids]
        self.commit({".andon/plan.yaml": json.dumps({"tickets": tickets}, indent=1)})

    def until(self, signal):
        """The shell that holds an agent or a check until `release(signal)`."""
        return f"until [ -e '{self.signals}/{signal}' ]; do sleep 0.1; done\n"

    def release(self, signal):
        (self.signals / signal).touch()

    def start(self, *args):
        quiet = subprocess.DEVNULL
        words = [*self.prefix, BIN / "andon", *args]
        return subprocess.Popen(words, cwd=self.path, env=self.env, stdin=quiet, stdout=quiet)

    def andon(self, *args, exit=0, env=None, cwd=None, stdin="", timeout=200):
        cwd, env = cwd or self.path, self.env | (env or {})
        words, options = [*self.prefix, BIN / "andon", *args], {"capture_output": True, "text": True}
        done = None if self.prefix else warm.run(args, cwd, env, stdin)
        done = done or subprocess.run(words, cwd=cwd, env=env, input=stdin, timeout=timeout, **options)
        said = done.stdout[-3000:] + done.stderr[-3000:]
        assert done.returncode == exit, f"andon {' '.join(args)[:200]} exited {done.returncode}, not {exit}\n{said}"
        assert "Traceback (most recent call last):\n  File" not in done.stderr, said
        return done

    def run(self, ticket="T1", *args, exit=3, **options):
        return self.andon("run", f"Add {ticket}", "--id", ticket, *args, exit=exit, **options)

    def show(self, ticket="T1"):
        return json.loads(self.andon("show", ticket, "--json").stdout)

    def sign(self, *tickets, exit=0, **options):
        for ticket in tickets:
            self.show(ticket)
        return self.andon("approve", *tickets, exit=exit, **options)

    def runs(self):
        return {run["ticket"]: run for run in json.loads(self.andon("status", "--json").stdout)["runs"]}

    def states(self):
        return {ticket: run["stop"] or run["state"] for ticket, run in self.runs().items()}

    def roles(self, ticket="T1"):
        return [call["role"] for call in self.show(ticket)["calls"]]

    def brief(self, attempt, ticket="T1"):
        """What one call was told, such as `fix-1`."""
        return (self.state / "runs" / self.runs()[ticket]["run"] / attempt / "brief.md").read_text()

    def check_runs(self):
        """How many times any check has really run."""
        return len(list(self.state.glob("checks/*.log")))

    def files(self, ref="main"):
        return set(self.git("ls-tree", "-r", "-z", "--name-only", ref).split("\0")) - {""}

    def read(self, name, ref="main"):
        return self.git("show", f"{ref}:{name}")

    def wait_for_step(self, step, ticket="T1"):
        wait_for(lambda: (run := self.runs().get(ticket)) and (run["state"], run["step"]) == ("running", step))


def wait_for(condition, seconds=60):
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        assert waited < seconds, "timed out"
        # Looking without rest would take the cores from what is waited for.
        time.sleep(min(0.03 + waited / 5, 0.4))


def unique_sleep():
    return f"sleep 300.{os.getpid()}{time.time_ns() % 10**6}"


def is_running(command):
    return not subprocess.run(["pgrep", "-fx", command], stdout=subprocess.DEVNULL).returncode
