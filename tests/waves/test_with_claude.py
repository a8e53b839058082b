"""Waves of the real Claude Code, against the scripted model."""

import time
from contextlib import ExitStack

import pytest
from support.clis import bash, reports
from support.model_server import MockModel
from support.tools import need

pytestmark = pytest.mark.slow


@pytest.fixture
def play(p):
    """Takes the builders' steps, by ticket. Every review approves."""
    p.env["PATH"] += f":{need('claude').parent}:{need('node').parent}"
    p.env |= {"ANTHROPIC_API_KEY": "dummy-key", "CLAUDE_CODE_MAX_RETRIES": "0"}
    p.configure(config={"agents": {"default": {"cli": "claude"}}})
    with ExitStack() as stack:

        def start(**builders):
            scripts = [{"match": f"## Ticket {name}:", "steps": steps} for name, steps in builders.items()]
            review = {"match": "## Check results", "steps": [reports(verdict="approve", findings=[])]}
            model = stack.enter_context(MockModel([*scripts, review]))
            p.env["ANTHROPIC_BASE_URL"] = model.url
            return model

        yield start


def test_a_wave_lands_under_a_grant_in_money(p, play):
    play(A=[bash("echo a > A.txt"), reports()], B=[bash("cp A.txt B.txt"), reports()])
    p.plan("A", "B", B={"after": ["A"]})
    p.grant(cap=("--max-usd", "5"))
    p.andon("wave")
    assert p.landed() == ["A", "B"] and p.read("B.txt") == "a"
    assert [run["tokens"] for run in p.runs().values()] == [360, 360]


@pytest.mark.parametrize("budget", ["100k", "0.2usd"])
def test_the_proxy_ends_a_long_call_just_past_the_budget_and_a_top_up_goes_on(p, play, budget):
    model = play(A=[bash("echo line >> A.txt") | {"usage": {"input": 40_000}, "times": 5}, reports()])
    p.plan("A")
    said = p.andon("wave", "A", "--budget", budget, exit=4).stdout
    run, answered = p.runs()["A"], len([request for request in model.requests if request["tools"]])
    spent, limit = (run["usd"], 0.22) if "usd" in budget else (run["tokens"], 110_000)
    assert run["stop"] == "budget" and spent * (answered - 1) / answered < limit <= spent
    assert p.read("A.txt", "andon/A").count("line") == answered < 5
    p.follow(said, "To go on: ", exit=3)
    assert p.read("A.txt", "andon/A").count("line") == 5


def limit(resets_at):
    told = {"status": "rejected", "reset": str(int(resets_at)), "representative-claim": "five_hour"}
    return {"status": 429, "headers": {f"anthropic-ratelimit-unified-{name}": value for name, value in told.items()}}


def test_a_usage_limit_is_waited_out(p, play):
    p.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-token"
    play(A=[bash("echo a > A.txt"), limit(time.time() + 5), reports()])
    p.plan("A")
    assert "when the usage limit resets" in p.andon("wave", exit=3).stdout
    assert [call["outcome"] for call in p.show("A")["calls"]] == ["usage-limit", "done", "approved"]


def test_a_wait_for_a_limit_ends_on_stop_and_none_begins_for_a_reset_after_until(p, play):
    p.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-token"
    play(A=[limit(time.time() + 3600)])
    p.plan("A", "B")
    wave = p.begin("wave", "--jobs", "1")
    wave.says("when the usage limit resets")
    for said in (p.andon("status").stdout, p.andon("pending").stdout):
        assert "goes on by itself at" in said and "resume" not in said
    p.andon("stop")
    p.end(wave, 4)
    assert "The limit resets at" in p.andon("resume", "--until", "+10m", exit=4).stdout
    assert p.states() == {"A": "usage-limit"}
