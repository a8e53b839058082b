"""andon's own overhead beside its peers' and a floor: a bare script of the git and bubblewrap calls.

.venv/bin/python benchmarks/peers.py [--rounds 5] [PART…]
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import contenders
import thrift
from bench import Bench, find_python, require_tools
from contenders import Job
from copies import fill_with_copies

from andon.engine.records import Records


def _tickets(number: int) -> list[str]:
    return [f"t{each}" for each in range(1, number + 1)]


def _each_tool(tickets: int, seconds: int) -> dict[str, Job]:
    makers = {
        "andon, --grant-until": contenders.andon_by_grant,
        "andon, shown and signed": contenders.andon,
        "floor": contenders.floor,
        "Orkestra": contenders.orkestra,
    }
    return {name: make(_tickets(tickets), seconds) for name, make in makers.items()}


def ticket(bench: Bench) -> None:
    bench.race("One ticket, instant agent, to the merge", _each_tool(1, 0))


def wave(bench: Bench) -> None:
    jobs = {"andon, grant and then wave": contenders.andon_by_earlier_grant(_tickets(10), 2)} | _each_tool(10, 2)
    bench.race("Ten tickets of 2 s, 4 jobs, time over the ideal 6 s", jobs, ideal=6)


def suite(bench: Bench) -> None:
    jobs = _each_tool(10, 0)
    places = {name: bench.place(job.with_files({"check.sh": "sleep 10\n"})) for name, job in jobs.items()}
    bench.race("Ten tickets with a suite that sleeps for 10 s, 4 jobs", places, rounds=1)
    for name, place in places.items():
        if runs := len(list(place.state.glob("checks/*.log"))):
            print(f"  {name:<32} {runs} runs of the suite, the base's included")


def status(bench: Bench) -> None:
    andon, orkestra = contenders.andon(["t1"], 0), contenders.orkestra(["t1"], 0)
    words = {"status": "t1", "--help": "COMMAND", "show t1": "t1.txt"}
    jobs = {each: andon.then(f"andon {each} > ../said", f"grep {word} ../said") for each, word in words.items()}
    places = {f"andon {each}": bench.place(job) for each, job in jobs.items()}
    for each in ("status", "show t1"):
        job = replace(jobs[each], proof="grep -e OLD -e t1.txt ../said")
        places[f"andon {each}, 10,000 runs"] = place = bench.place(job)
        records = Records(place.state)
        fill_with_copies(records, records.standings()[0].run, 10_000)
        records.journal.db.close()
    places["orkestra status"] = bench.place(orkestra.then("orkestra status > ../said", "grep t1 ../said"))
    bench.race("Looking, after one ticket", places, rounds=3 * bench.rounds)


def large(bench: Bench) -> None:
    places = {name: bench.place(replace(job, bulk=50_000)) for name, job in _each_tool(1, 0).items()}
    bench.race("The first ticket in a repository of 50,000 files", places, rounds=1)
    bench.race("A later one, with a warm pool", places)


def many(bench: Bench) -> None:
    sizes = {f"{number} tickets": number for number in (200, 20)}
    jobs = {name: contenders.andon_by_grant(_tickets(number), 0, jobs=32) for name, number in sizes.items()}
    for name, timing in bench.race("Instant agents, 32 jobs", jobs, rounds=1).items():
        print(f"  each of {name:<24} {timing.wall / sizes[name]:7.3f} s          CPU {timing.cpu / sizes[name]:7.3f} s")
    jobs = {f"agents of {seconds} s": contenders.andon_by_grant(_tickets(32), seconds, jobs=32) for seconds in (35, 5)}
    long, short = bench.race("32 tickets, 32 jobs", jobs, rounds=1).values()
    print(f"  while 32 agents work: {(long.cpu - short.cpu) / 30:.1%} of a core")


def chain(bench: Bench) -> None:
    makers = {
        "andon": contenders.andon_chain,
        "floor": contenders.floor_chain,
        "grimoire-kit": contenders.grimoire_chain,
    }
    bench.race("A chain of 100 nodes", {name: make(100) for name, make in makers.items()}, rounds=1)


def long_chain(bench: Bench) -> None:
    jobs = {f"andon, {nodes}": contenders.andon_chain(nodes) for nodes in (1000, 100)}
    bench.race("A chain of 1,000 nodes, beside one of 100", jobs, rounds=1)


def plan(bench: Bench) -> None:
    entries = (
        f"  - id: T{n}\n    title: Ticket number {n}\n    after: [{f'T{n // 2}' * (n > 9)}]\n" for n in range(5000)
    )
    job = contenders.andon(["t1"], 0).with_files({".andon/plan.yaml": "tickets:\n" + "".join(entries)})
    job = replace(job, command="andon wave --dry-run > ../said", proof="grep T0 ../said")
    bench.race("A plan of 5,000 tickets, ready to draw", {"andon": job})


def bernstein(bench: Bench) -> None:
    if not bench.has("bernstein"):
        print("\nBernstein could not be installed, and is left out.")
        return
    jobs = {"andon": contenders.andon(["t1"], 0), "Bernstein": contenders.bernstein(["t1"], 0)}
    bench.race("One ticket, instant agent, to the merge", jobs, rounds=1)


PARTS: dict[str, Callable[[Bench], None]] = {
    "ticket": ticket,
    "wave": wave,
    "status": status,
    "plan": plan,
    "large": large,
    "many": many,
    "suite": suite,
    "chain": chain,
    "long-chain": long_chain,
    "bernstein": bernstein,
    "brief": thrift.fix_brief,
    "proxy": thrift.proxy,
    "bytes": thrift.first_request,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--python", help="the interpreter for every tool (default: a 3.12 on PATH, or uv's or pyenv's)")
    parser.add_argument("--rounds", type=int, default=5, help="of the short parts; the long ones run once")
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"there is no part '{unknown[0]}'. Choose among: {', '.join(PARTS)}")
    require_tools()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), find_python(args.python), args.rounds)
        for part in args.parts:
            PARTS[part](bench)
