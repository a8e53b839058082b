"""How waves scale over workers, and what a worker adds to each step.

    python benchmarks/machines.py [scaling] [step] [waiting] [--seconds N] [--tickets N]

`scaling` runs waves of tickets that wait, on 1, 2, 4 and 8 workers with one call at a time each, and exits 1 if one
is under 85% of linear. `step` compares tickets that do nothing, here and on a worker. `waiting` holds many calls open,
for what each costs while its model thinks. All of it runs on this machine, over loopback, with Temporal's dev server.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.machines import Server, Team
from support.project import APPROVE, DONE, WRITE, Project, wait_for
from support.tools import need

from andon.engine.records import Records

GOAL, IDLE_TICKETS, HELD_CALLS = 0.85, 20, 20


@contextlib.contextmanager
def team_of(workers: int, jobs: int, tickets: int, wait: str = "") -> Iterator[Team]:
    """Each worker is listening. `wait` comes before each agent's work."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(need("temporal"), Path(folder))
        team = Team(Project(Path(folder)), server, patience=None)
        try:
            team.p.configure(builder=wait + WRITE + DONE, reviewer=wait + APPROVE)
            team.p.plan(*(f"T{number}" for number in range(tickets)))
            for worker in [team.worker(f"w{number}", "--jobs", str(jobs)) for number in range(workers)]:
                worker.hears("listens")
            yield team
        finally:
            team.close()
            server.kill()


def cpu(pid: int) -> float:
    """With that of the children that have ended."""
    return sum(psutil.Process(pid).cpu_times()[:4])


def scaling(options: argparse.Namespace) -> bool:
    print(f"| Workers | Tickets of two {options.seconds:g} s calls | Wave | Of linear |\n|---|---|---|---|")
    rates = {}
    for workers in (1, 2, 4, 8):
        tickets = options.tickets or 2 * workers
        with team_of(workers, 1, tickets, f"sleep {options.seconds}\n") as team:
            began = time.perf_counter()
            assert team.wave("--jobs", str(workers)).wait() == 3
            took = time.perf_counter() - began
            assert list(team.p.states().values()) == ["waiting"] * tickets
        rates[workers] = tickets / took / workers
        print(f"| {workers} | {tickets} | {took:.1f} s | {rates[workers] / rates[1]:.0%} |", flush=True)
    return min(rates.values()) >= GOAL * rates[1]


def step(_: argparse.Namespace) -> bool:
    medians = []
    for workers in (0, 1):
        with team_of(workers, 1, IDLE_TICKETS) as team:
            others = {"server": team.server.pid} | ({"worker": team.workers["w0"].process.pid} if workers else {})
            before = {name: cpu(pid) for name, pid in others.items()}
            wave = team.wave("--jobs", "1") if workers else team.start("wave", "--jobs", "1")
            wait_for(lambda pid=wave.pid: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE, 600)
            used = {"coordinator": cpu(wave.pid)} | {name: cpu(pid) - before[name] for name, pid in others.items()}
            assert wave.wait() == 3
            records = Records(team.p.state)
            attempts = [each for standing in records.standings() for each in records.runs[standing.run].attempts]
        medians.append(statistics.median(each.finished_at - each.started_at for each in attempts))
        if workers:
            for name, seconds in used.items():
                print(f"CPU for a step, {name}: {seconds / len(attempts) * 1000:.0f} ms")
    here, there = (f"{median * 1000:.0f} ms" for median in medians)
    print(f"Median step: {here} here, {there} on a worker, which adds {(medians[1] - medians[0]) * 1000:.0f} ms")
    return True


def waiting(options: argparse.Namespace) -> bool:
    with team_of(1, HELD_CALLS, HELD_CALLS, "echo begun; sleep 3600\n") as team:
        wave, worker = team.wave("--jobs", str(HELD_CALLS)), team.workers["w0"]
        wait_for(lambda: time.sleep(1) or len(list(team.p.state.glob("runs/*/*/output.log"))) == HELD_CALLS, 600)
        pids = {"coordinator": wave.pid, "server": team.server.pid, "worker": worker.process.pid}
        before = {name: cpu(pid) for name, pid in pids.items()}
        time.sleep(span := 2 * options.seconds)
        for name, pid in pids.items():
            print(f"CPU for a call that waits, {name}: {(cpu(pid) - before[name]) / span / HELD_CALLS * 1000:.2f} ms/s")
        print(f"Open files of the coordinator, with {HELD_CALLS} calls: {psutil.Process(wave.pid).num_fds()}")
    return True


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scaling, step, waiting)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seconds", type=float, default=10, help="that each call waits (default: 10)")
    parser.add_argument("--tickets", type=int, help="in every wave (default: two for each worker)")
    options = parser.parse_args()
    results = [parts[name](options) for name in options.parts or parts]
    sys.exit(not all(results))
