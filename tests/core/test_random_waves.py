"""Random nights through the pure core. `ledger.py` holds the invariants; a failure names its seed."""

import os
import random
from collections import Counter

import msgspec
import pytest
from core.human import Human
from core.line import Line

from andon.core import events as e
from andon.core.draw import way_on
from andon.core.frames import Attempt
from andon.core.results import Result
from andon.core.run import Run
from andon.core.stops import ENDED, next_command
from andon.core.ticket import Ticket
from andon.core.units import Budget
from andon.core.wave import Wave, WaveEvent

NIGHTS = int(os.environ.get("ANDON_TEST_NIGHTS", 2000))
MOST_TURNS = 3000


def random_plan(chance):
    tickets = {}
    for name in "ABCDEF"[: chance.randint(1, 6)]:
        tickets[name] = Ticket(
            name,
            name,
            after=tuple(other for other in tickets if chance.random() < 0.35),
            estimate=chance.choice([None, 0.25, 0.5, 3]),
            priority=chance.randint(0, 2),
            uses=("db",) * (chance.random() < 0.3),
            visible=chance.random() < 0.15,  # Here: its change is flagged.
        )
    return tickets


def settle(line, human=None):
    """With a human, who meddles a bounded number of times."""
    whims = line.chance.choice([0, 15, 40]) if human else 0
    for _ in range(MOST_TURNS):
        is_moving = line.turn()
        if whims and (not is_moving or line.chance.random() < 0.12):
            human.meddle()
            whims -= 1
        elif not is_moving:
            return
    raise AssertionError("a loop does not end")


def night(seed):
    chance = random.Random(seed)
    line = Line(chance, random_plan(chance))
    human, amounts = Human(line), [Budget(1_000_000), Budget(4_000_000), Budget(99_000_000), Budget(usd=25)]
    human.wave(
        *chance.choice([(), line.tickets]),
        budget=chance.choice(amounts),
        jobs=chance.randint(1, 4),
        until=chance.choice([None, None, line.now + 150]),
        most_waiting=chance.choice([None, None, 2]),
    )
    if chance.random() < 0.5:
        human.grant(chance.choice(amounts), line.now + chance.choice([100, 9999]))
    settle(line, human)
    return line, human


def morning(line, human):
    """The agents now do as they should, and the user only types what andon suggests. Everything must land."""
    line.trouble = 0
    for _ in range(12 * len(line.tickets)):
        if len(line.ledger.landed) == len(line.tickets):
            return
        open_runs = [run for run in line.latest.values() if run.state not in ENDED]
        assert not any(run.is_active for run in open_runs)
        commands = [next_command(run.ticket, run.state, run.stop) for run in open_runs if run.state != "signed"]
        # `approve` refuses content that was rejected before, and names this way on.
        again = [run for run in open_runs if run.awaits_signature and run.fingerprint in line.ledger.rejected]
        commands = [f"andon revise {run.ticket}" for run in again] or commands
        wave = list(line.waves.values())[-1]
        commands = commands or [way_on(wave, line.in_wave(wave))]
        rest = [name for name in line.tickets if name not in line.ledger.landed]
        human.type(line.chance.choice(commands) or " ".join(["andon wave", *rest]))
        settle(line)
        line.tend(may_spend=False)
    raise AssertionError(f"no way forward: {[(run.ticket, run.state, run.stop) for run in line.latest.values()]}")


def unfolded(value, seen):
    """A fold as plain data. Its parts refer to one another, so each is spelt out once and then stands as a number."""
    if isinstance(value, dict):
        return {key: unfolded(each, seen) for key, each in value.items()}
    if isinstance(value, list):
        return [unfolded(each, seen) for each in value]
    if not isinstance(value, Attempt) and not hasattr(value, "__dict__"):
        return value
    if id(value) in seen:
        return seen[id(value)]
    seen[id(value)] = len(seen)
    return unfolded(msgspec.structs.asdict(value) if isinstance(value, Attempt) else vars(value), seen)


def check_replay(line):
    decoders = {Run: msgspec.json.Decoder(e.RunEvent), Wave: msgspec.json.Decoder(WaveEvent)}

    def stored(kind, event):
        return decoders[kind].decode(msgspec.json.encode(event))

    folds = [*line.runs.values(), *line.waves.values()]
    copies = {fold: type(fold)(fold.id, stored(type(fold), fold.started), fold.started_at) for fold in folds}
    for fold, event, at in line.journal:
        if fold in copies:
            copies[fold].apply(stored(type(fold), event), at)
        if isinstance(event, e.StepStarted) and event.address.attempt > 1:
            # The copy also hears from an attempt that was given up.
            stale = msgspec.structs.replace(event.address, attempt=event.address.attempt - 1)
            copies[fold].apply(e.StepFinished(stale, Result("approved")), at)
    for fold, copy in copies.items():
        assert unfolded(copy, {}) == unfolded(fold, {}), "the replay differs"


@pytest.mark.parametrize("seeds", [range(200), pytest.param(range(200, NIGHTS), marks=pytest.mark.slow)], ids=str)
def test_random_nights_hold_the_invariants_and_end_in_a_way_forward(seeds):
    seen = Counter()
    for seed in seeds:
        try:
            line, human = night(seed)
            morning(line, human)
            check_replay(line)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        seen += line.ledger.seen
    expected = "Moved Returned Revised Rejected Dropped Reused Answered budget requested usage-limit checks review"
    assert not {*expected.split()} - seen.keys(), "the nights have grown too quiet to prove anything"
