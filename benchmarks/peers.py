"""andon's own overhead beside its peers', and its first request beside each plain CLI's.

.venv/bin/python benchmarks/peers.py [--python python3.12] [--rounds 5] [PART…]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import contenders
from contenders import ROOT, Job

sys.path.append(str(ROOT / "tests"))
from support.clis import CLIS, RealCli
from support.model_server import MockModel

REQUEST = "Add a word count to the status bar"


class Bench:
    def __init__(self, folder: Path, python: str, rounds: int) -> None:
        self.folder, self.rounds = folder, rounds
        self.path = os.pathsep.join([*map(str, contenders.install(folder, python)), "/usr/bin", "/bin"])

    def repository(self, job: Job) -> tuple[Path, dict[str, str]]:
        """Fresh, with an empty environment and a throw-away home."""
        place = Path(tempfile.mkdtemp(dir=self.folder))
        files = {f"repo/{name}": text for name, text in {"check.sh": "true\n", **job.files}.items()}
        files |= {"bin/fake": job.agent, "home/.gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n"}
        for name, text in files.items():
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            (place / name).write_text(text)
        (place / "bin/fake").chmod(0o755)
        env = {"HOME": str(place / "home"), "PATH": f"{place / 'bin'}{os.pathsep}{self.path}", "LANG": "C.UTF-8"}
        start = "git init -qb main && git add -A && git commit -qm start"
        subprocess.run(start, shell=True, cwd=place / "repo", env=env, check=True)
        return place / "repo", env

    def time(self, job: Job) -> dict[str, float]:
        repo, env = self.repository(job)
        apart = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        stopwatch = [sys.executable, "-S", str(Path(__file__).with_name("stopwatch.py")), job.command]
        done = subprocess.run([*apart, *stopwatch], cwd=repo, env=env, capture_output=True, text=True, timeout=300)
        if subprocess.run(job.proof, shell=True, cwd=repo, env=env, capture_output=True).returncode:
            sys.exit(f"`{job.command}` did not do its work:\n{done.stderr[-3000:]}")
        return dict(json.loads(done.stdout))

    def race(self, title: str, jobs: dict[str, Job], ideal: float = 0) -> None:
        """Interleaved, so that a busy moment costs each the same. The last is the one to beat."""
        rounds = [{name: self.time(job) for name, job in jobs.items()} for _ in range(self.rounds)]
        print(f"\n{title} (medians of {self.rounds}, load {os.getloadavg()[0]:.1f})")
        walls = {name: statistics.median(each[name]["wall"] for each in rounds) - ideal for name in jobs}
        cpus = {name: statistics.median(each[name]["cpu"] for each in rounds) for name in jobs}
        *_, peer = jobs
        for name in jobs:
            wall, cpu = walls[name] / walls[peer], cpus[name] / cpus[peer]
            print(f"  {name:<24} {walls[name]:6.2f} s ({wall:.2f})   CPU {cpus[name]:6.2f} s ({cpu:.2f})")


def ticket(bench: Bench) -> None:
    jobs = {"andon": contenders.andon(["t1"], 0), "Orkestra": contenders.orkestra(["t1"], 0)}
    bench.race("One ticket, instant agent, to the merge", jobs)


def wave(bench: Bench) -> None:
    tickets = [f"t{number}" for number in range(10)]
    jobs = {
        "andon, by grant": contenders.andon_by_grant(tickets, 2),
        "andon, ten shown, signed": contenders.andon(tickets, 2),
        "Orkestra": contenders.orkestra(tickets, 2),
    }
    bench.race("Ten tickets of 2 s, 4 jobs, time over the ideal 6 s", jobs, ideal=6)


def chain(bench: Bench) -> None:
    makers = {
        "andon": contenders.andon_chain,
        "grimoire-kit": contenders.grimoire_chain,
        "bare script": contenders.bare_chain,
    }
    bench.race("A chain of 100 nodes", {name: make(100) for name, make in makers.items()})


def long_chain(bench: Bench) -> None:
    bench.race(
        "A chain of 1,000 nodes, beside one of 100", {f"andon, {n}": contenders.andon_chain(n) for n in (1000, 100)}
    )


def plan(bench: Bench) -> None:
    entries = (
        f"  - id: T{n}\n    title: Ticket number {n}\n    after: [{f'T{n // 2}' * (n > 9)}]\n" for n in range(5000)
    )
    job = contenders.andon(["t1"], 0)
    files = job.files | {".andon/plan.yaml": "tickets:\n" + "".join(entries)}
    bench.race("A plan of 5,000 tickets, ready to draw", {"andon": Job(files, job.agent, "andon wave --dry-run")})


def first_request(bench: Bench) -> None:
    print("\nThe first request to the model, brief and schema included, beside the plain CLI's")
    for name, cli in CLIS.items():
        # The plain one runs as a `command`, so that it too reaches nothing but the scripted model.
        plain = {"command": ["sh", "-c", f"exec < /dev/null\n{contenders.PLAIN_CLIS[name]}", "sh", REQUEST]}
        own, theirs = (_first_request(bench, cli, agent) for agent in ({"cli": name}, plain))
        print(f"  {name:<24} {own:6} bytes, plain {theirs:6} ({own / theirs:.2f})")


def _first_request(bench: Bench, cli: RealCli, agent: dict[str, object]) -> int:
    with MockModel([{"match": "", "steps": [{"text": "Done."}]}]) as model:
        variables = cli.vendor.variables(model)
        sandbox = {"ports": [model.server_port], "env": list(variables)} if "command" in agent else {}
        settings = {"agents": {"default": agent}, "checks": {"test": "sh check.sh"}, "sandbox": sandbox}
        repo, env = bench.repository(Job({"andon.yaml": json.dumps(settings)}, "", ""))
        env |= variables | {"PATH": f"{cli.install(repo.parent / 'bin')}:{env['PATH']}"}
        subprocess.run(["andon", "run", REQUEST], cwd=repo, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return int(next(each["bytes"] for each in model.requests if each["tools"]))


PARTS: dict[str, Callable[[Bench], None]] = {
    "ticket": ticket,
    "wave": wave,
    "plan": plan,
    "chain": chain,
    "long-chain": long_chain,
    "bytes": first_request,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--python", default="3.12", help="Orkestra needs 3.12 or later")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), args.python, args.rounds)
        for part in args.parts:
            PARTS[part](bench)
