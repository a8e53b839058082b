"""Installs the tools, and times each at its job in a repository of its own."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from contenders import PACKAGES, Job

UV = Path(sys.executable).with_name("uv")
_APART = ("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")


class Timing(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """Of the largest process."""


class Place:
    """A fresh repository, with an empty environment and a throw-away home. Only its own tool is on PATH."""

    def __init__(self, folder: Path, job: Job, path: str) -> None:
        self.folder, self.job, self.repo, self.runs = folder, job, folder / "repo", 0
        self.state = folder / "home/.local/state/andon"
        files = {f"repo/{name}": text for name, text in {"check.sh": "true\n", **job.files}.items()}
        files[f"bin/{job.agent_name}"] = job.agent
        files["home/.gitconfig"] = "[user]\nname = Bench\nemail = bench@example.invalid\n"
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        (folder / "bin" / job.agent_name).chmod(0o755)
        self.env = {"HOME": str(folder / "home"), "PATH": f"{folder / 'bin'}:{path}", "LANG": "C.UTF-8"}
        bulk = " && git fast-import --quiet && git reset -q --hard" * bool(job.bulk)
        start = f"git init -qb main{bulk} && git add -A && git commit -qm start"
        self._run(start, _many_files(job.bulk) if bulk else b"").check_returncode()
        if job.prepare:
            self._timed(job.prepare)

    def time(self) -> Timing:
        done = self._timed(self.job.command)
        self.runs += 1
        if self._run(f"RUNS={self.runs}; {self.job.proof}").returncode:
            sys.exit(f"`{self.job.command}` did not do its work:\n{done.stderr[-3000:]}")
        return Timing(**json.loads(done.stdout))

    def _timed(self, command: str) -> subprocess.CompletedProcess[str]:
        stopwatch = [*_APART, sys.executable, "-S", str(Path(__file__).with_name("stopwatch.py")), command]
        return subprocess.run(stopwatch, cwd=self.repo, env=self.env, capture_output=True, text=True, timeout=900)

    def _run(self, command: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(command, shell=True, cwd=self.repo, env=self.env, input=stdin, capture_output=True)


def _many_files(number: int) -> bytes:
    """As git fast-import reads them: of 1 KB, forty to a folder."""
    texts = {f"src/{n // 2000}/{n // 40}/{n}.txt": f"Line of file {n:06}\n" * 50 for n in range(number)}
    files = "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}" for path, text in texts.items())
    return f"commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n{files}".encode()


class Bench:
    def __init__(self, folder: Path, python: str, rounds: int) -> None:
        self._folder, self._python, self.rounds = folder, python, rounds
        self._installed: dict[str, bool] = {}

    def has(self, tool: str) -> bool:
        """Installs it in a virtual environment of its own, with its bytecode compiled."""
        if tool not in self._installed:
            venv = self._folder / tool
            subprocess.run([UV, "venv", "-q", "-p", self._python, venv], check=True)
            options = ("-q", "--compile-bytecode", "--reinstall-package", "andon", "-p", venv)
            self._installed[tool] = not subprocess.run([UV, "pip", "install", *options, PACKAGES[tool]]).returncode
        return self._installed[tool]

    def place(self, job: Job) -> Place:
        if job.tool and not self.has(job.tool):
            sys.exit(f"{PACKAGES[job.tool]} could not be installed.")
        path = f"{self._folder / job.tool}/bin:" * bool(job.tool) + "/usr/bin:/bin"
        return Place(Path(tempfile.mkdtemp(dir=self._folder)), job, path)

    def race(
        self, title: str, entrants: Mapping[str, Job | Place], ideal: float = 0, rounds: int = 0
    ) -> dict[str, Timing]:
        """Interleaved, so that a busy moment costs each the same. A job gets a fresh place in each round.

        The ratios are to the last entrant.
        """
        timings: dict[str, list[Timing]] = {name: [] for name in entrants}
        for _ in range(rounds := rounds or self.rounds):
            for name, entrant in entrants.items():
                timings[name].append((self.place(entrant) if isinstance(entrant, Job) else entrant).time())
        medians = {name: Timing(*map(statistics.median, zip(*each, strict=True))) for name, each in timings.items()}
        *_, last = medians.values()
        print(f"\n{title} (medians of {rounds}, load {os.getloadavg()[0]:.1f})")
        for name, (wall, cpu, megabytes) in medians.items():
            time = f"{wall - ideal:7.3f} s ({(wall - ideal) / (last.wall - ideal):.2f})"
            print(f"  {name:<32} {time}   CPU {cpu:7.3f} s ({cpu / last.cpu:.2f})   {megabytes:3.0f} MB", flush=True)
        return medians


def find_python(wanted: str | None) -> str:
    """The peers need 3.12, and andon runs on the same one."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    candidates = [wanted] if wanted else ["3.12", *map(str, sorted(pyenv.glob("versions/3.12*/bin/python")))]
    for candidate in candidates:
        found = subprocess.run([UV, "python", "find", "--no-project", candidate], capture_output=True, text=True)
        if not found.returncode:
            return found.stdout.strip()
    sys.exit(f"No Python {wanted or '3.12'} was found. Install one: {UV} python install 3.12, or give --python PATH.")


def require_tools() -> None:
    if missing := [name for name in ("git", "bwrap", "unshare", str(UV)) if not shutil.which(name)]:
        sys.exit(f"The benchmark needs Linux, the environment that scripts/test makes, and: {', '.join(missing)}.")
