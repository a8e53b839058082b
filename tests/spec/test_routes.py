"""Where the spec flow's outcomes lead, played in the core with no process."""

from contextlib import nullcontext

import pytest
from msgspec.structs import replace

from andon.core import events as e
from andon.core import gate
from andon.core.change import HOME, Snapshot, Span
from andon.core.decide import decide
from andon.core.errors import Refusal
from andon.core.evidence import cautions, current_captures
from andon.core.grants import why_not_covered
from andon.core.results import Capture, CheckResult, Result
from andon.core.run import Run
from andon.core.seal import SEALED, Proof, Seal
from andon.core.settings import Settings
from andon.core.ticket import Ticket
from andon.core.units import Budget
from andon.project.flows import read_flow

START = Snapshot("", "")
REFUSED, UNPROVED = Result("refused", "wrong unit"), Result("unproved")
USUAL = {
    "sheet": Result("done", outputs={"path": "sheet.yaml"}),
    "checks": Result("green"),
    "app": Result("done", outputs={"seen": True}, captures=(Capture("app", "home", 390, "home.png"),)),
}


@pytest.fixture
def run(tmp_path):
    sites, change = {HOME: e.Site("/p", "main", Settings())}, {HOME: Span(START, START)}
    return Run(
        "run",
        e.Started(Ticket("T", "", visible=True), "w", read_flow(tmp_path, "spec"), sites, "andon/T", change, Budget()),
        0,
    )


def play(run, **results):
    """Each step gives its listed results in turn, and then passes. Gives the steps that were taken."""
    taken = []
    while event := decide(run):
        run.apply(event, 0)
        for attempt in list(run.live.values()):
            name, tree = attempt.address.path, str(len(run.attempts))
            change = {HOME: Span(START, Snapshot(tree, tree))} if attempt.step.is_writer else None
            usual = USUAL.get(name) or Result("approved" if attempt.step.report == "review" else "done", change=change)
            listed = results.get(name.replace("-", "_"))
            run.apply(e.StepFinished(attempt.address, listed.pop(0) if listed else usual), 0)
            taken.append(name)
    return " ".join(taken)


def test_a_refused_screen_is_fixed_reviewed_and_seen_again(run):
    assert play(run, ux=[REFUSED]).endswith("reread checks review app ux fix reread checks review app ux")
    assert run.delivered and not cautions(run) and len(current_captures(run)) == 1
    run.apply(e.Revised(e.Note("Bluer.", "h")), 0)
    play(run, checks=[Result("unrunnable")])
    assert not current_captures(run), "they were of other content"


def test_a_refusal_of_the_screen_can_be_overruled_and_one_of_the_sheet_cannot(run):
    assert play(run, sheet_review=[REFUSED] * 2).endswith("sheet sheet-review respecify sheet sheet-review")
    with pytest.raises(Refusal, match="nothing to sign"):
        gate.sign(run, "h", fingerprint=run.fingerprint, rejected=(), overrule="fine")
    run.apply(gate.answer(run, "The unit is right.", "h"), 0)
    assert play(run, sheet_review=[REFUSED], ux=[REFUSED] * 3).startswith("sheet-review respecify sheet sheet-review")
    assert gate.sign(run, "h", fingerprint=run.fingerprint, rejected=(), overrule="fine").overrule


def test_faults_and_refusals_share_one_bound(run):
    taken = play(run, sheet=[Result("red")], sheet_review=[REFUSED])
    assert taken.endswith("specify sheet respecify sheet sheet-review") and run.stop.name == "question"


def test_a_note_goes_to_the_specifier_or_the_tester_until_tests_are_sealed(run):
    play(run, sheet=[Result("question")])
    run.apply(e.Revised(e.Note("Keep them.", "h")), 0)
    assert play(run, proof=[UNPROVED] * 3) == "respecify sheet sheet-review" + " tests proof" * 3
    run.apply(e.Revised(e.Note("Write one.", "h")), 0)
    assert play(run).startswith("tests proof build")


@pytest.mark.parametrize("is_confirmed", [True, False])
def test_a_yes_from_the_precheck_counts_only_once_confirmed(run, is_confirmed):
    confirmed = Result("done", outputs={"exists": is_confirmed, "summary": "See shelf.py:1."})
    play(run, precheck=[Result("done", outputs={"exists": True})], recheck=[confirmed])
    assert "See shelf.py:1." in run.stop.detail if is_confirmed else run.delivered


@pytest.mark.parametrize("seen", [(), (CheckResult(SEALED, "green"),)])
def test_sealed_tests_that_were_not_seen_to_pass_are_neither_overruled_nor_granted(run, seen):
    proved, checked = Result("done", seal=Seal({".": Proof((), {}, (), "")})), Result("green", checks=seen)
    play(run, proof=[proved], checks=[checked] * 4, review=[REFUSED] * 3)
    with nullcontext() if seen else pytest.raises(Refusal, match="sealed tests"):
        gate.sign(run, "h", fingerprint=run.fingerprint, rejected=(), overrule="fine")
    run.apply(e.Resumed("h"), 0)
    play(run)
    assert run.delivered and why_not_covered(run, (), ()) == (None if seen else "it is unproven")


def test_a_dispatchers_dispute_is_no_review_and_cannot_be_overruled_before_one(tmp_path, run):
    run = Run("run", replace(run.started, flow=read_flow(tmp_path, "circuit")), 0)
    turn = {"turns[0]/build": [Result("referred")], "turns[0]/fix/dispatch": [Result("disputed")]}
    play(run, survey=[Result("done", outputs={"components": ["a", "b"]})], **turn)
    assert run.stop.name == "blocked" and not run.verdicts()


@pytest.mark.parametrize(("outcome", "first"), [("moved", "sheet"), ("conflict", "settle sheet")])
def test_a_half_rewritten_sheet_is_checked_when_its_content_moves(run, outcome, first):
    play(run, sheet_review=[REFUSED], respecify=[Result("blocked")])
    run.apply(e.Resumed("h"), 0)
    run.apply(e.Moved({HOME: Span(START, Snapshot("new", "new"))}, outcome, ""), 0)
    assert play(run).startswith(f"{first} sheet-review tests")


@pytest.mark.parametrize("outcome", ["moved", "conflict"])
@pytest.mark.parametrize("is_sealed", [True, False])
def test_a_sheet_that_changes_after_its_review_is_reviewed_again(run, outcome, is_sealed):
    play(run, proof=[] if is_sealed else [UNPROVED] * 3)
    run.apply(e.Resumed("h"), 0)
    run.apply(e.Moved({HOME: Span(START, Snapshot("new", "new"))}, outcome, ""), 0)
    taken = play(run, reread=[Result("referred")])
    assert taken.endswith("reread sheet sheet-review tests proof build reread checks review app ux") and run.delivered


def test_a_move_that_leaves_the_sheet_alone_calls_no_writer(run):
    play(run)
    run.apply(e.Moved({HOME: Span(START, Snapshot("new", "new"))}, "moved", ""), 0)
    assert play(run) == "reread checks review app ux"


@pytest.mark.parametrize(
    ("flow", "params", "refuser", "left_out"),
    [
        ("spec", {}, "review", "app, ux"),
        ("spec", {"ux_review": False}, "review", ""),
        ("spec", {}, "ux", ""),
        ("change", {}, "review", ""),
        ("sdlc", {}, "review", "met, document, documented, recheck, proofread"),
        ("steps: {all: {flow: spec}, last: {human: Ship?}}", {}, "all/review", "all/app, all/ux, last"),
    ],
)
def test_the_signer_is_told_which_steps_overruling_leaves_out(tmp_path, run, flow, params, refuser, left_out):
    if ":" in flow:
        (tmp_path / "own.yaml").write_text(flow)
        flow = str(tmp_path / "own.yaml")
    run = Run("run", replace(run.started, flow=read_flow(tmp_path, flow, params)), 0)
    play(run, **{refuser: [REFUSED] * 3})
    told = [f"Overruling the review leaves out the steps after it: {left_out}."] * bool(left_out)
    assert [each.text for each in cautions(run)] == told
    with pytest.raises(Refusal, match=f"refused T.*{left_out}"):
        gate.sign(run, "h", fingerprint=run.fingerprint, rejected=())
    run.apply(gate.sign(run, "h", fingerprint=run.fingerprint, rejected=(), overrule="fine"), 0)
    assert [each.text for each in cautions(run)][1:] == told


@pytest.mark.parametrize(("mockup", "left_out"), [("", []), ("mockup.html", ["app, ux."])])
def test_overruling_leaves_out_no_look_at_the_app_if_there_is_nothing_to_see(run, mockup, left_out):
    run = Run("run", replace(run.started, ticket=Ticket("T", "")), 0)
    play(run, sheet=[Result("done", outputs={"path": "sheet.yaml", "mockup": mockup})], review=[REFUSED] * 3)
    assert run.stop.name == "review" and [each.text.partition(": ")[2] for each in cautions(run)] == left_out


@pytest.mark.parametrize("flow", ["tdd", "spec", "own"])
@pytest.mark.parametrize("failure", ["unproved", "unrunnable"])
def test_in_any_flow_a_note_goes_to_the_tester_until_the_tests_are_sealed(tmp_path, run, flow, failure):
    own = "steps: {tests: {agent: tester, writes: [<tests>]}, proof: {action: prove}, build: {agent: builder}}"
    (tmp_path / ".andon/flows").mkdir(parents=True)
    (tmp_path / ".andon/flows/own.yaml").write_text(own)
    run = Run("run", replace(run.started, flow=read_flow(tmp_path, flow)), 0)
    play(run, proof=[Result(failure)] * 3)
    run.apply(e.Revised(e.Note("Test the edge.", "h")), 0)
    assert play(run).startswith("tests proof build")
    run.apply(e.Revised(e.Note("Rename it.", "h")), 0)
    assert play(run).split()[0] in ("fix", "gate-fix")
