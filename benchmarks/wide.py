"""The CPU time of every command, page and tool, in a project of a usual size and in one ten times that.

    python benchmarks/wide.py [SIZE…]

With sizes named, such as `runs commits`, only those grow. A ratio near 1 is work that does not depend on them, and one
near 10 is work in step with them. Exits 1 if work that takes over half a second has a ratio over 15.
"""

import asyncio
import contextlib
import gc
import json
import os
import resource
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from copies import fill_with_copies
from support.board import Board
from support.project import BIN, DONE, WRITE, Project

from andon import api
from andon.engine.records import Records
from andon.mcp.tools import Tools

USUAL = {
    "runs": 1000, "waiting": 10, "tickets": 200, "commits": 5000, "branches": 100,
    "steps": 10, "files": 50, "lines": 4000, "log": 1_000_000,
}  # fmt: skip
"""`waiting` runs are really made, and the other `runs` are copies. The last four are those of the run BIG."""
READING = (
    "--help", "status", "status --json", "pending", "show T0", "show BIG", "show BIG --json", "show --waiting", "log",
    "log BIG", "stats", "stats --by ticket", "waits", "stops", "plan", "plan --all", "plan T0", "wave --dry-run",
    "flow list", "flow validate long", "flow show long", "flow status BIG", "flow run long --rehearse", "spec check",
    "grant status", "gc --dry-run", "doctor", "skill", "completion bash",
)  # fmt: skip
Row = tuple[str, Callable[[], object]]
SERVERS: list[int] = []


def prepare(project: Project, size: SimpleNamespace) -> None:
    history = [
        f"commit refs/heads/main\ncommitter A <a@example.invalid> {n} +0000\ndata <<.\nChange {n}\n.\n"
        + "from main^0\n" * (not n)
        + f"M 644 inline src/{n % 20}/{n % 500}.txt\ndata <<.\n{n}\n.\n"
        for n in range(size.commits)
    ]
    history += [f"reset refs/heads/topic-{n}\nfrom refs/heads/main\n" for n in range(size.branches)]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project.path, input="".join(history), text=True, check=True)
    project.git("reset", "-q", "--hard")
    code = f"seq {size.lines // size.files} | sed \"s/.*/value_& = scale($n, 'text', &)/\" > module_$n.py"
    big = f"for n in $(seq {size.files}); do {code}; done; yes Working on it. | head -c {size.log}\n"
    project.configure(builder=big + DONE, fixer=WRITE.replace(">", ">>") + DONE, writer=WRITE + DONE)
    steps = {f"s{n}": {"agent": "writer" if n else "builder", "prompt": "Go on."} for n in reversed(range(size.steps))}
    review = {"checks": {"check": "all"}, "review": {"agent": "reviewer", "report": "review"}}
    flows = {"long": steps | review, "short": {"write": {"agent": "writer", "prompt": "Write."}} | review}
    project.commit({f".andon/flows/{name}.yaml": json.dumps({"steps": each}) for name, each in flows.items()})
    sheet = "ticket: P{}\nrules:\n- {{id: R1, statement: It works., source: ticket, tests: [R1 works]}}\n"
    project.commit({f"docs/specs/P{n}/sheet.yaml": sheet.format(n) for n in range(size.tickets // 10)})
    later = {f"P{n}": {"after": [f"P{n - 1}"] * bool(n % 5)} for n in range(size.tickets)}
    project.plan(*waiting(size), *later, **later)
    project.run("OLD", "--flow", "short")
    project.sign("OLD")
    fill_with_copies(Records(project.state), project.runs()["OLD"]["run"], size.runs)


def waiting(size: SimpleNamespace) -> list[str]:
    return [f"T{n}" for n in range(size.waiting)]


def rows(project: Project, size: SimpleNamespace) -> Iterator[Row]:
    def typed(line: str, *more: str, exit: int = 0, **env: str) -> Row:
        # With a variable of its own, a command starts a Python of its own, as a user's does.
        return line, partial(project.andon, *line.split(), *more, exit=exit, env={"TERM": "xterm", **env}, timeout=900)

    yield "wave, of all the `waiting`", typed("wave --flow=short --budget=900M", *waiting(size), exit=3)[1]
    yield typed("flow run long --id BIG", "--budget=900M", exit=3)
    yield from map(typed, READING)
    completing = {"_ARGCOMPLETE": "1", "_ARGCOMPLETE_STDOUT_FILENAME": os.devnull, "COMP_POINT": "11"}
    yield "Tab after `show`", typed("", COMP_LINE="andon show ", **completing)[1]
    yield "review, first screen", partial(review, project)
    yield from pages(project)
    tools = Tools(project.path)
    yield "MCP status", lambda: asyncio.run(tools.status())
    yield "MCP plan", tools.plan
    yield "MCP show BIG", partial(tools.show, "BIG")
    yield "MCP add_ticket", partial(tools.add_ticket, "Another")
    yield "api.pending", lambda: api.pending(api.Session(project.path))
    yield "api.read BIG", lambda: api.read(api.Session(project.path), "BIG")
    yield from map(typed, ("add More", "edit P1 --priority high", "reject T1 --note No", "approve T0", "approve BIG"))
    yield typed("run Another --flow short", exit=3)
    yield typed("revise T2 --note More", exit=3)
    yield typed("approve --no-merge", *waiting(size)[3:])
    yield from map(typed, ("merge", "verify", "audit BIG", "grant --scope wave --max-usd 5 --until +1h"))
    yield from map(typed, ("gc --older-than 0", "init --force"))


def pages(project: Project) -> Iterator[Row]:
    runs = project.runs()
    big, wave = runs["BIG"]["run"], runs["T0"]["wave"]
    with contextlib.closing(Board(project)) as board:
        SERVERS.append(board.process.pid)
        for name in (
            "/",
            "/runs/BIG",
            "/runs/BIG?colour",
            "/runs/BIG/log",
            "/waves",
            "/waves/WAVE",
            "/costs",
            "/start",
        ):
            address = name.replace("BIG", big).replace("WAVE", wave)
            yield f"board {name}", lambda address=address: board.get(address).raise_for_status()
        SERVERS.clear()


def review(project: Project) -> None:
    keyboard, line = os.openpty()
    env, seen = project.env | {"TERM": "xterm"}, b""
    with subprocess.Popen([BIN / "andon", "review"], cwd=project.path, env=env, stdin=line, stdout=line) as process:
        while process.poll() is None:
            seen += os.read(keyboard, 1 << 16) if select.select([keyboard], [], [], 0.1)[0] else b""
            if b".txt" in seen:
                seen = b""
                os.write(keyboard, b"q")
    assert not process.returncode, seen


def used() -> float:
    """By this process, by those that it has waited for, and by a server that it is asking."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15] for pid in SERVERS)
    served = sum(int(ticks) for each in fields for ticks in each) / os.sysconf("SC_CLK_TCK")
    return time.process_time() + children.ru_utime + children.ru_stime + served


def measure(sizes: dict[str, int]) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        prepare(project := Project(Path(folder)), size := SimpleNamespace(**sizes))
        os.environ.update(project.env)
        for name, work in rows(project, size):
            gc.freeze()
            before = used()
            work()
            # A session's git processes end, and are counted, when it is collected.
            gc.collect()
            yield name, used() - before


def main() -> int:
    if unknown := set(grown := sys.argv[1:] or USUAL) - set(USUAL):
        sys.exit(f"There is no size {', '.join(unknown)}. There are: {', '.join(USUAL)}.")
    print("Usual:", ", ".join(f"{name} {number:,}" for name, number in USUAL.items()))
    usual, worst = dict(measure(USUAL)), 0.0
    print(f"{'CPU, ms':44} {'usual':>6} {'10x':>7} {'ratio':>6}")
    for name, large in measure({name: number * (10 if name in grown else 1) for name, number in USUAL.items()}):
        # The kernel counts a server's time in hundredths of a second.
        ratio = large / max(usual[name], 0.01)
        worst = max(worst, ratio * (large > 0.5))
        print(f"{name:44} {usual[name] * 1000:6.0f} {large * 1000:7.0f} {ratio:6.1f}", flush=True)
    return int(worst > 15)


if __name__ == "__main__":
    sys.exit(main())
