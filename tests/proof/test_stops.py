"""Each row of the stop table, and the regulator that gets the rest."""

import pytest
from support.project import APPEND, APPROVE, DONE, report

from andon.core import events as e
from andon.core.change import HOME, Snapshot, Span
from andon.core.decide import decide
from andon.core.flow import Flow, Step
from andon.core.results import Result
from andon.core.run import Run
from andon.core.settings import Settings
from andon.core.stops import STOP_STATES
from andon.core.ticket import Ticket
from andon.core.units import Budget
from andon.project.flows import read_flow

ROWS = {
    "no-report": (2, "no-report"),
    "install": (6, "blocked"),
    "dependencies": (3, "checks"),
    "crashed": (1, "no-report"),
    "red": (1, "checks"),
    "unproved": (1, "proof"),
    "referred": (1, "proof"),
    "refused": (1, "review"),
    "conflict": (1, "integration"),
    "mismatch": (1, "no-report"),
    "cost-capped": (1, "budget"),
    "inconclusive": (1, "review"),
    "amended": (1, "question"),
    "drifted": (1, "question"),
}
NEED_CHILDREN = {"misjudged", "drifted"}
"""tests/flows/test_steps.py has these."""


def test_each_row_of_the_built_in_table_ends_in_its_stop(tmp_path):
    table, start = read_flow(tmp_path, "change").stops, Snapshot("c", "t")
    assert table.keys() == ROWS.keys() | NEED_CHILDREN
    named = {name: (1, name) for name in STOP_STATES if name not in table and name != "budget"}
    for outcome, expected in (ROWS | named).items():
        if outcome not in NEED_CHILDREN:
            flow, sites = Flow({"work": Step(agent="builder")}, stops=table), {HOME: e.Site("/", "main", Settings())}
            run = Run(
                "r", e.Started(Ticket("T", ""), "w", flow, sites, "andon/T", {HOME: Span(start, start)}, Budget()), 0
            )
            while event := decide(run):
                run.apply(event, 0)
                if isinstance(event, e.StepStarted):
                    run.apply(e.StepFinished(event.address, Result(outcome)), 0)
            assert (len(run.calls), run.stop.name) == expected, outcome


FLOW = """
params: {regulator: true, fix_loops: 0}
steps:
  all: {flow: tdd, inline: true, with: {tests_first: "false"}}
"""
SURE, DOUBTS = report(questions=[]), report(questions=["Is it so?"])


def decides(**fields):
    return report(**fields).replace("<<'REPORT'", "<<REPORT")


def run(p, exit, regulator, questioner=SURE, builder=APPEND + DONE, check="! grep -q 'builder 1$' T1.txt", **more):
    p.commit({".andon/flows/f.yaml": FLOW})
    p.configure(check, builder=builder, regulator=regulator, questioner=questioner, **more)
    p.run("T1", "--flow", "f", exit=exit)
    return p.runs()["T1"]["detail"]


def test_it_restarts_a_writer_with_a_note_that_the_signer_sees(p):
    run(p, 3, decides(restart="fix", note="Drop the first line."), fixer="echo ok > T1.txt\n" + DONE)
    assert p.roles() == ["builder", "regulator", "questioner", "fixer", "reviewer"]
    assert "is red" in p.brief("regulate/decide-1") and "regulator: Drop the first line." in p.brief("fix-1")
    assert "regulator: Drop the first line." in p.andon("show", "T1").stdout


def test_it_retries_a_blocked_fix_with_what_that_was_told(p):
    fixer = f"if [ $ANDON_CALL = 1 ]; then\n{report(status='blocked')}else\n{APPEND}{DONE}fi\n"
    run(p, 3, decides(restart="fix", note="It can be done."), check="true", fixer=fixer, reviewer=APPROVE)
    p.andon("revise", "T1", "--note", "Add a line.", exit=3)
    assert "asks for this change:\n\nAdd a line." in p.brief("fix-2") and "fixer 2" in p.read("T1.txt", "andon/T1")


def test_its_advice_goes_to_a_human_and_the_same_stop_is_not_paid_for_twice(p):
    assert "advises: Ask the owner." in run(p, 1, decides(note="Ask the owner."))
    p.andon("resume", "T1", exit=1)
    assert p.states() == {"T1": "checks"} and p.roles() == ["builder", "regulator"]
    assert "same stop again" in p.runs()["T1"]["detail"]


def test_after_three_relaunches_a_human_gets_all_three(p):
    said = run(p, 1, decides(restart="build", note="Try $ANDON_CALL."))
    assert all(f"build: Try {number}." in said for number in (1, 2, 3)) and p.roles().count("regulator") == 3


@pytest.mark.parametrize(
    ("decision", "said"),
    [
        ({"restart": "review", "note": "Skip ahead."}, "cannot restart at 'review'"),
        ({"restart": "build", "note": "Again.", "cites": ["docs/none.md:3"]}, "neither a rule nor a file"),
        ({"restart": "build", "note": "Again.", "criterion": "It is fast."}, "must follow from written rules"),
        ({"restart": "build", "note": "Again."}, "tried already"),
    ],
)
def test_a_decision_against_the_facts_is_refused_once_and_then_goes_to_a_human(p, decision, said):
    assert said in run(p, 1, decides(**decision)) and said in p.brief(f"regulate/decide-{p.roles().count('regulator')}")
    assert p.states() == {"T1": "checks"} and p.roles()[-4:] == ["regulator", "questioner"] * 2
    assert "regulate/vet red (" in p.andon("log", "T1").stdout


def test_it_is_questioned_four_rounds_at_most(p):
    assert "Is it so?" in run(p, 1, decides(restart="build", note="Again."), DOUBTS)
    assert p.roles() == ["builder", *["regulator", "questioner"] * 4]


@pytest.mark.parametrize(("status", "exit", "stop"), [("question", 3, "question"), ("limit", 4, "usage-limit")])
def test_a_question_or_a_pause_is_not_its_business(p, status, exit, stop):
    run(p, exit, DONE, builder=report(status=status, summary="Which?"))
    assert p.states() == {"T1": stop} and p.roles() == ["builder"]


def test_the_table_is_printed(p):
    p.configure()
    said = " ".join(p.andon("stops", "tdd").stdout.split())
    assert "referred go to tests, 2 times at most; else stop as proof" in said and "It is off" in said
