"""Whatever its steps say and its human does, a flow that proves tests ends, and keeps its order."""

import random

import pytest

from andon.core import events as e
from andon.core.change import HOME, Snapshot, Span
from andon.core.decide import decide
from andon.core.evidence import current_review
from andon.core.results import Report, Result
from andon.core.run import Run
from andon.core.seal import Seal
from andon.core.settings import Settings
from andon.core.ticket import Ticket
from andon.core.units import Budget
from andon.project.flows import read_flow

START = Snapshot("start", "start")
MISHAPS = {
    "tester": ["blocked", "perimeter", "no-report", "question"],
    "builder": ["blocked", "seal", "referred", "crashed", "usage-limit"],
    "fixer": ["blocked", "seal", "referred"],
    "reviewer": ["refused", "no-report"],
    "regulator": ["no-report", "usage-limit"],
    "prove": ["unproved"],
    "vet": ["doubted", "red"],
    None: ["red", "unproved"],
}


def result_of(attempt, dice):
    step = attempt.step
    usual = "green" if step.check else "approved" if step.report == "review" else "done"
    outcome = dice.choice(MISHAPS.get(step.agent or step.action, [usual])) if dice.random() < 0.3 else usual
    tip = Snapshot(*[str(dice.random())] * 2)
    restart = dice.choice(["tests", "build", "fix", "review", "checks", "regulate", ""])
    return Result(
        outcome,
        change={HOME: Span(START, tip)} if step.is_writer else None,
        report=Report("done", verdict="approve") if outcome == "approved" else None,
        outputs={"restart": restart, "note": "Mind it."} if step.action == "vet" else {},
        seal=Seal({}) if step.action == "prove" and outcome == "done" else None,
    )


@pytest.mark.parametrize("regulator", [False, True])
def test_no_code_before_a_seal_and_no_delivery_without_fresh_evidence(tmp_path, regulator):
    flow, delivered = read_flow(tmp_path, "tdd", {"regulator": regulator}), 0
    sites = {HOME: e.Site("/", "main", Settings())}
    for seed in range(200):
        dice = random.Random(seed)
        run = Run("r", e.Started(Ticket("T", ""), "w", flow, sites, "andon/T", {HOME: Span(START, START)}, Budget()), 0)
        for _ in range(4):
            for _ in range(3000):
                if not (event := decide(run)):
                    break
                run.apply(event, 0)
                if isinstance(event, e.StepStarted):
                    attempt = run.live[event.address.key]
                    assert run.root.lane.seal or attempt.role not in ("builder", "fixer"), seed
                    run.apply(e.StepFinished(event.address, result_of(attempt, dice)), 0)
            assert not event and (run.stop or run.delivered), seed
            if run.delivered:
                green = [each for each in run.attempts if each.outcome == "green" and each.read == run.fingerprint]
                assert green and current_review(run).outcome == "approved", seed
                delivered += 1
            is_revised = run.delivered or dice.random() < 0.5
            run.apply(e.Revised(e.Note("Again.", "me")) if is_revised else e.Resumed("me"), 0)
    assert delivered > 200
