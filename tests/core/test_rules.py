"""Rules of the core that chance is slow to reach."""

import random

import pytest
from core.human import Human
from core.line import PROJECT, Line

from andon.core import budgets
from andon.core import events as e
from andon.core.draw import Backlog, draw
from andon.core.results import Result
from andon.core.stops import HandedBack, Stop, next_command
from andon.core.ticket import Gate, Ticket
from andon.core.units import Budget
from andon.core.upkeep import MOST_LIMITS_IN_A_ROW
from andon.core.wave import Pick, Wave, WaveStarted


def play(*tickets, outcomes=None, **terms):
    """Each step ends as `outcomes` says for its role, or well."""
    line = Line(random.Random(0), {ticket.id: ticket for ticket in tickets})
    line.trouble, perform = 0, line.perform

    def scripted(run, wave, attempt):
        if not (outcome := (outcomes or {}).get(attempt.role)):
            return perform(run, wave, attempt)
        return line.add(run, e.StepFinished(attempt.address, Result(outcome, resets_at=line.now + 9)))

    line.perform = scripted
    Human(line).wave(**terms)
    assert any(not line.turn() for _ in range(20_000)), "a loop does not end"
    return line


@pytest.mark.parametrize(
    ("fields", "tokens"),
    [
        ({"estimate": 0.5}, 540_000),
        ({"estimate": 1}, 750_000),
        ({"estimate": 1.2}, 750_000),
        ({"estimate": 2}, 1_140_000),
        ({"estimate": 0.5, "spec": True}, 990_000),
        ({"screen": "page"}, 1_300_000),
        ({"screen": "page", "estimate": 2}, 1_590_000),
        ({"screen": "journey"}, 750_000),
    ],
)
def test_a_ticket_s_budget_follows_its_size(fields, tokens):
    assert budgets.for_ticket(Ticket("A", "", **fields)) == Budget(tokens)


def test_a_provider_that_is_down_does_not_pause_the_whole_plan():
    line = play(*(Ticket(name, "") for name in "ABCDE"), outcomes={"builder": "retry-later"}, jobs=1)
    assert list(line.latest) == ["A", "B", "C"]


def test_a_limit_that_keeps_coming_back_is_not_waited_out_for_ever():
    line = play(Ticket("A", ""), outcomes={"builder": "usage-limit"})
    assert len(line.runs["run-0"].calls) == MOST_LIMITS_IN_A_ROW


def test_a_reviewer_at_its_own_cap_is_not_tried_again_because_the_ticket_s_budget_is_spent():
    line = play(Ticket("A", ""), outcomes={"reviewer": "budget"})
    [run] = line.runs.values()
    line.add(run, e.Resumed("me", Budget(0)))
    line.take(run)
    assert any(not line.turn() for _ in range(100)) and run.stop.name == "budget"


def test_a_dense_stack_is_walked_once():
    names = [f"T{number}" for number in range(28)]
    line = play(*(Ticket(name, "", after=tuple(names[:number])) for number, name in enumerate(names)))
    assert [run.state for run in line.latest.values()] == ["waiting"] * 28


def test_a_gate_opens_once_enough_of_its_kind_are_done():
    gated = {f"T{number}": Ticket(f"T{number}", "", gate=Gate(1, "spec")) for number in range(5000)}
    wave = Wave("", WaveStarted("", {PROJECT: "main"}, 4, budgets.WAVE, draws=True), 0)
    tickets = gated | {"S": Ticket("S", "", spec=True)}
    assert draw(wave, [], {PROJECT: Backlog(tickets)}, 0) == Pick(PROJECT, "S")
    assert draw(wave, [], {PROJECT: Backlog(tickets, frozenset("S"))}, 0) == Pick(PROJECT, "T0")


def test_a_dependency_is_named_as_it_must_be_typed():
    stop = Stop("blocked", handed_back=HandedBack("ui:2", "wave", "A"))
    assert [next_command(name, "stopped", stop) for name in ("ui:2", "web:ui:2")] == [
        "andon wave A",
        "andon wave web:A",
    ]
