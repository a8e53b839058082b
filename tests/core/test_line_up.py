"""Which agent takes each call, whatever limits come and go."""

from core.ledger import snapshot
from core.line import FLOW, PROJECT
from hypothesis import given
from hypothesis import strategies as st

from andon.core import events as e
from andon.core.change import HOME, Span
from andon.core.decide import decide
from andon.core.results import Result
from andon.core.run import Run
from andon.core.settings import AgentSettings, Settings
from andon.core.ticket import Ticket
from andon.core.units import Budget
from andon.core.upkeep import MOST_LIMITS_IN_A_ROW, wake_time
from andon.core.wave import Wave, WaveStarted

AGENTS = AgentSettings("claude", model="opus", fallback=AgentSettings("codex", fallback=AgentSettings("pi")))


def start():
    sites = {HOME: e.Site(PROJECT, "main", Settings(agents={"default": AGENTS}))}
    change = {HOME: Span(snapshot(frozenset()), snapshot(frozenset()))}
    return Run("run", e.Started(Ticket("T1", "Do it"), "wave", FLOW, sites, "", change, Budget()), 0)


def calls_until_it_rests(run, now, answer):
    """`answer` gives the result for an agent's place in the line-up."""
    calls = []
    while event := decide(run):
        run.apply(event, now)
        if isinstance(event, e.StepStarted):
            calls.append(event)
            assert len(calls) < 10, "a loop does not end"
            run.apply(e.StepFinished(event.address, answer(event.fallback)), now)
    return calls


@given(st.lists(st.none() | st.integers(1, 1000), min_size=3, max_size=3), st.integers(100, 1100))
def test_each_agent_is_tried_once_and_the_run_comes_back_to_the_first_that_has_reset(resets, later):
    run = start()
    calls = calls_until_it_rests(run, 100, lambda place: Result("usage-limit", resets_at=resets[place]))
    assert [(call.fallback, call.model, call.continues) for call in calls] == [
        (0, "opus", None),
        (1, "mid", None),
        (2, "mid", None),
    ]
    assert (run.stop.name, run.stop.resets_at) == ("usage-limit", min(filter(None, resets), default=None))

    run.apply(e.Resumed(), later)
    [call] = calls_until_it_rests(run, later, lambda place: Result("blocked"))
    assert call.fallback == next((place for place, at in enumerate(resets) if at and at <= later), 0)
    assert bool(call.continues) == (call.fallback == 2)


def test_a_wave_sits_out_as_many_limits_with_fallbacks_as_without():
    run, wave, wakes = start(), Wave("wave", WaveStarted("", {}, 1, Budget()), 0), []
    wave.waits = True
    for now in range(MOST_LIMITS_IN_A_ROW):
        limit = Result("usage-limit", resets_at=now + 1)
        assert len(calls_until_it_rests(run, now, lambda _, limit=limit: limit)) == 3
        wakes.append(wake_time(wave, run, now))
        run.apply(e.Resumed(), now + 1)
    assert all(wakes[:-1]) and wakes[-1] is None


def test_no_key_or_login_is_handed_down_to_another_address():
    first, second = "http://first.test", "http://second.test"
    for before, own, expected in (
        ({"url": first, "key_variable": "KEY"}, {"url": second}, (second, None, None)),
        ({"login": "subscription"}, {"url": second}, (second, None, None)),
        ({"url": first}, {"login": "subscription"}, (None, None, "subscription")),
        ({"url": first, "login": "api-key"}, {"login": "subscription"}, (first, None, "subscription")),
        ({"url": first, "key_variable": "KEY"}, {"model": "other"}, (first, "KEY", None)),
    ):
        agents = {
            "default": AgentSettings("pi", **before, fallback=AgentSettings(**own)),
            "fixer": AgentSettings(**own),
        }
        for agent in (Settings(agents=agents).agent("builder", 1), Settings(agents=agents).agent("fixer")):
            assert (agent.url, agent.key_variable, agent.login) == expected
