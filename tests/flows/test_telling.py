"""What the signer, the log and the commit are told of a flow's run."""

import json
import re

from support.project import DONE, report

from andon.api.flows.loading import purpose
from andon.cli.flow.drawing import stops
from andon.cli.progress import _live_steps
from andon.cli.terminal import render
from andon.core import events as e
from andon.core.change import HOME, Snapshot, Span
from andon.core.decide import decide
from andon.core.flow import Flow, Step
from andon.core.run import Run
from andon.core.settings import Settings
from andon.core.ticket import Ticket
from andon.core.units import Budget
from andon.project.flows import as_written, read_flow

FLOW = """
  params: {deep: false}
  steps:
    write: {each: [north, south], flow: {steps: {page: {agent: builder}}}}
    pick: {each: [plain, fast], combine: best, flow: {steps: {try: {agent: builder}}}}
    twice: {each: 2, combine: compare, flow: {steps: {look: {check: {run: "true"}}}}}
    dig: {agent: builder, if: deep}
    go: {human: "Go?", checkpoint: {plan: echo drop-table}}
    test: {check: {run: echo own}}
    checks: {check: all}
"""
BUILDER = """echo "$ANDON_ITEM" > "$ANDON_STEP.txt"
echo '{"status": "done", "summary": "Wrote '"$ANDON_ITEM"'."}' > "$ANDON_REPORT"
"""


def test_a_flows_choices_reach_the_log_the_signer_and_the_commit(p):
    fixer, judge = "echo both > page.txt\n" + DONE, report(winner=1, summary="It is quicker.")
    p.configure(builder=BUILDER, fixer=fixer, judge=judge)
    p.write({"par.yaml": FLOW})
    p.andon("flow", "run", "par.yaml", "--id", "T1", exit=3)
    steps = json.loads(p.andon("flow", "status", "--json").stdout)["steps"]
    assert [(each["state"], each["verdict"]) for each in steps if each["step"] == "go"] == [("current", None)]
    p.andon("answer", "T1", "approve", exit=3)

    log = p.andon("log", "T1").stdout
    assert re.search(r"write\[1\] +takes south", log) and "approves" in log
    assert not re.search(r":(gather|judge|plan|replan)", log)
    shown = " ".join(p.andon("show", "T1").stdout.split())
    for part in (
        "flow par",
        "write: a fixer settled a conflict in page.txt",
        "pick: candidate 1 is kept, of 0 (plain), 1 (fast). The judge: It is quicker.",
        "twice: it was replayed; they took the same steps",
        "go: approved It authorised: drop-table",
        "Left out by their conditions: dig",
        "write[1]/page (south): Wrote south.",
        "test (flow) green echo own",
    ):
        assert part in shown
    assert shown.count("✓ test green") == 1

    p.sign("T1")
    assert sorted(re.findall(r"Wrote (\w+)", p.git("log", "-1", "--format=%b"))) == ["fast", "north", "south"]


def test_a_run_that_changed_nothing_says_so(p):
    p.configure()
    p.write({"f.yaml": "steps: {a: {check: all}}"})
    assert "nothing was changed" in p.andon("flow", "run", "f.yaml").stdout


def test_a_flow_with_no_description_is_titled_by_its_name_and_steps():
    assert purpose(Flow({"list": Step(), "write": Step()}, "tidy-docs")) == "Tidy docs: list, write"


def test_the_spinner_names_every_live_step():
    flow = Flow({name: Step(check=("all",), after=()) for name in "ab"})
    sites, change = {HOME: e.Site("/p", "main", Settings())}, {HOME: Span(Snapshot("", ""), Snapshot("", ""))}
    run = Run("run", e.Started(Ticket("T", ""), "w", flow, sites, "andon/T", change, Budget()), 0)
    while event := decide(run):
        run.apply(event, 0)
    assert _live_steps(run) == "a, b"


def test_only_a_flows_own_stops_are_drawn(tmp_path):
    (tmp_path / "f.yaml").write_text("steps: {a: {check: all}}\nstops: {stalled: {again: true, times: 1}}")
    flow = as_written(tmp_path, read_flow(tmp_path, str(tmp_path / "f.yaml")))
    drawn = " ".join(render(line, False) for line in stops(flow))
    assert "stalled" in drawn and "no-report" not in drawn
