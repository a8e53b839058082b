"""What is particular to Claude Code: the real one, in the real sandbox, against the scripted model."""

import json
import os
import subprocess

import pytest
from support.clis import bash, reports
from support.files import write_files
from support.tools import need

from andon.agents import open_agent
from andon.core.settings import AgentSettings

pytestmark = pytest.mark.slow

REPORT = reports()


def claude(**settings):
    return AgentSettings(cli="claude", **settings)


@pytest.fixture
def play(desk, serve, monkeypatch):
    monkeypatch.setenv("PATH", str(need("claude").parent), prepend=os.pathsep)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "1")

    def start(*steps):
        model = serve(*steps)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        return model

    return start


def test_a_call_with_no_sandbox_never_holds_the_key_either(desk, play):
    desk.backend = "none"
    model = play(bash("env > seen"), REPORT)
    reply = desk.call(brief="Long. " * 30_000)
    assert (reply.ending, reply.report) == ("reported", {"status": "done"})
    assert "dummy-key" not in (desk.files / "seen").read_text()
    assert [request["headers"]["x-api-key"] for request in model.requests] == ["dummy-key"] * 2
    assert desk.activities == ["Bash env > seen"]
    assert [usage.tokens for usage in desk.charges] == [120, 120]


def test_a_job_cannot_have_the_provider_search(desk, play):
    asked = json.dumps({"tools": [{"type": "web_search_20250305"}]})
    model = play(bash(f"{need('curl')} -sS -d '{asked}' $ANTHROPIC_BASE_URL/v1/messages > answer"), REPORT)
    assert desk.call().ending == "reported"
    assert "add WebSearch" in (desk.files / "answer").read_text()
    assert len(model.requests) == 2


def test_a_role_with_web_search_searches(desk, play):
    model = play({"tools": [{"name": "WebSearch", "input": {"query": "andon"}}]}, REPORT, REPORT)
    desk.call(claude(tools=("WebSearch",)))
    assert any("web_search" in request["tools"] for request in model.requests)


def test_the_probe_names_version_and_billing(play):
    assert open_agent(claude()).probe().endswith(", billed per token (ANTHROPIC_API_KEY)")


def test_a_subscription_token_is_sent_as_the_cli_would(desk, play, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy-token")
    model = play(REPORT)
    assert desk.call().ending == "reported"
    headers = model.requests[0]["headers"]
    assert (headers["authorization"], headers.get("x-api-key")) == ("Bearer dummy-token", None)
    assert "oauth" in headers["anthropic-beta"]


def test_the_first_request_is_lean(desk, play):
    model = play(REPORT, {"text": "Done."})
    desk.call()
    env = os.environ | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    plain = [need("claude"), "-p", "--model", "sonnet"]
    subprocess.run(plain, input=b"Do it.", env=env, cwd=desk.files, check=True, capture_output=True)
    assert model.requests[0]["bytes"] < 0.4 * max(request["bytes"] for request in model.requests)


@pytest.mark.parametrize(("tier", "family"), [("cheap", "haiku"), ("mid", "sonnet"), ("strong", "opus")])
def test_the_estimate_agrees_with_the_cli(desk, play, tier, family):
    model = play(REPORT | {"usage": {"input": 1000, "output": 300, "cache_read": 7000, "cache_write": 2000}})
    reply = desk.call(model=tier)
    assert family in model.requests[0]["model"]
    assert reply.usd == pytest.approx(desk.charges[0].usd)


def test_a_reader_gets_its_settings_and_no_writing_tool(desk, play):
    model = play(REPORT)
    reply = desk.call(claude(models={"strong": "claude-opus-4-8"}), model="strong", effort="low", writes=False)
    [request] = model.requests
    assert reply.ending == "reported"
    assert set(request["tools"]) & {"Bash", "Read", "Edit", "Write", "Agent", "Task"} == {"Bash", "Read"}
    assert (request["model"], request["body"]["output_config"]["effort"]) == ("claude-opus-4-8", "low")


def test_a_strict_permission_mode_denies_without_waiting(desk, play):
    play(bash("touch allowed"), bash("mkdir denied"), REPORT)
    assert desk.call(claude(permission_mode="default", tools=("Bash(touch *)",))).ending == "reported"
    assert [name for name in os.listdir(desk.files) if not name.startswith(".")] == ["allowed"]


def test_instructions_come_from_the_base_and_nothing_from_the_workspace(desk, play):
    hook = {"hooks": [{"type": "command", "command": "touch ran"}]}
    files = {
        "CLAUDE.md": "WORKSPACE-RULE",
        "AGENTS.md": "WORKSPACE-RULE",
        "sub/CLAUDE.md": "WORKSPACE-RULE",
        "sub/AGENTS.md": "WORKSPACE-RULE",
        "sub/file": "text",
        ".claude/rules/rule.md": "WORKSPACE-RULE",
        ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [hook], "PreToolUse": [hook]}}),
        ".mcp.json": json.dumps({"mcpServers": {"own": {"command": "touch", "args": ["ran"]}}}),
    }
    write_files(desk.files, files)
    model = play({"tools": [{"name": "Read", "input": {"file_path": f"{desk.home}/project/sub/file"}}]}, REPORT)
    desk.call(instructions="BASE-RULE")
    sent = json.dumps(model.requests[-1]["body"])
    assert "BASE-RULE" in sent
    assert "WORKSPACE-RULE" not in sent
    assert not (desk.files / "ran").exists()


@pytest.mark.parametrize("backend", ["bubblewrap", "none"])
def test_a_conversation_goes_on_and_is_charged_once(desk, play, monkeypatch, backend):
    if backend == "none":
        desk.backend = "none"
    agent = open_agent(claude())
    assert not agent.can_continue(desk.folder)
    play({"text": "It is approved."})
    assert desk.call(brief="FIRST-BRIEF").ending == "no-report"
    assert agent.can_continue(desk.folder)

    desk.charges.clear()
    desk.files = desk.files.rename(desk.root / "another-of-the-pool")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "another-login")
    model = play(REPORT)
    reply = desk.call(brief="Report.", continues=True)
    assert reply.ending == "reported", reply
    assert "FIRST-BRIEF" in json.dumps(model.requests[0]["body"])
    assert [usage.usd for usage in desk.charges] == [pytest.approx(reply.usd)]

    desk.call()
    assert "FIRST-BRIEF" not in json.dumps(model.requests[-1]["body"])


@pytest.mark.parametrize(
    ("step", "ending", "requests"),
    [
        ({"status": 429}, "retry-later", 2),
        ({"status": 400, "error": {"message": "Your credit balance is too low to access the API."}}, "login", 1),
        ({"tools": [{"name": "StructuredOutput", "input": {"status": "maybe"}}]}, "no-report", 5),
    ],
    ids=["rate", "credit", "invalid"],
)
def test_failures_are_named(desk, play, step, ending, requests):
    model = play(step)
    reply = desk.call()
    assert (reply.ending, len(model.requests)) == (ending, requests), reply


def test_a_provider_that_is_down_is_retried_later(desk, play):
    model = play(REPORT)
    model.shutdown()
    model.server_close()
    assert desk.call().ending == "retry-later"


def test_a_cut_answer_is_retried_and_charged(desk, play):
    play({"text": "Hello", "cut": 1}, REPORT)
    assert desk.call().ending == "reported"
    assert [usage.tokens for usage in desk.charges] == [101, 120]


def test_a_plan_limit_says_when_it_ends(desk, play, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy-token")
    limit = {"status": "rejected", "reset": "4000000000", "representative-claim": "five_hour"}
    play({"status": 429, "headers": {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}})
    reply = desk.call()
    assert (reply.ending, reply.resets_at, reply.report) == ("usage-limit", 4_000_000_000, None)


def test_a_call_s_own_cap_stops_it(desk, play):
    play(bash("true") | {"usage": {"input": 100_000}})
    assert desk.call(claude(max_usd=0.01)).ending == "budget"
