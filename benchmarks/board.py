"""How quick the board is, with 10,000 runs in the journal.

    python benchmarks/board.py

Ten changes are really made, one of them of 5,000 lines, and wait for a signature. The other runs are copies of one
that really landed. Each figure is the median of its tries, beside the first and the slowest. Exits 1 if a median
misses its goal.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from copies import fill_with_copies
from playwright.sync_api import Page
from support.board import Board, chromium
from support.project import DONE, WRITE, Project

import andon
from andon.core.events import Stopped
from andon.core.stops import Stop
from andon.engine.records import Records

RUNS, LINES, TRIES = 10_000, 5_000, 9
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def prepare(project: Project) -> Records:
    source = "".join(path.read_text() for path in sorted(Path(andon.__file__).parent.rglob("*.py")))
    (long := project.signals / "long.py").write_text("".join(source.splitlines(True)[:LINES]))
    project.configure(builder=f'if [ "$ANDON_TICKET" = LONG ]; then cp {long} .\nelse {WRITE}fi\n{DONE}')
    project.run("OLD")
    project.sign("OLD")
    project.plan("LONG", *(f"T{number}" for number in range(9)))
    project.andon("wave", "--budget", "20M", exit=3)
    records = Records(project.state)
    fill_with_copies(records, project.runs()["OLD"]["run"], RUNS)
    return records


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def open_diff(page: Page) -> float:
    """From the click until all its lines are in the page, and the first screen is painted."""
    page.keyboard.press("1")
    (row := page.locator(".row", has_text="LONG")).wait_for()
    script = f"""async (row) => {{
        const began = performance.now();
        row.click();
        while (document.querySelectorAll(".l").length < {LINES}) await new Promise((done) => setTimeout(done, 5));
        await {PAINTED};
        return (performance.now() - began) / 1000;
    }}"""
    seconds = row.evaluate(script)
    page.locator(".l:nth-last-child(-n + 20) b").last.wait_for(state="attached")
    page.wait_for_timeout(1500)
    return seconds


def see_event(page: Page, records: Records, ticket: str, run: str) -> float:
    """From before another process writes it until the inbox has painted it."""
    page.wait_for_timeout(500)
    began = time.perf_counter()
    records.record(run, Stopped(Stop("blocked", f"{ticket} is blocked.")))
    page.wait_for_function(f"() => document.body.textContent.includes('{ticket} is blocked.')", polling=5)
    page.evaluate(PAINTED)
    return time.perf_counter() - began


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        records = prepare(project := Project(Path(folder)))
        board = Board(project)
        try:
            inbox = [timed(lambda: board.get("/").raise_for_status()) for _ in range(TRIES)]
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(board.link)
            diff = [open_diff(page) for _ in range(TRIES)]
            page.keyboard.press("1")
            short = [each for each in records.unsettled() if each.ticket != "LONG"]
            event = [see_event(page, records, each.ticket, each.run) for each in short]
        finally:
            board.close()
    figures = {
        "inbox served": (inbox, 0.2),
        f"{LINES}-line diff readable": (diff, 1),
        "event on the page": (event, 0.5),
    }
    for name, (tries, goal) in figures.items():
        spread = f"first {tries[0] * 1000:.0f}, slowest {max(tries) * 1000:.0f}"
        print(f"{name:24} {statistics.median(tries) * 1000:5.0f} ms  ({spread}; goal {goal * 1000:.0f})")
    return int(any(statistics.median(tries) >= goal for tries, goal in figures.values()))


if __name__ == "__main__":
    sys.exit(main())
