"""Logins, metering and the CLI's odd endings, without the real CLI."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.model_server import Step, render

from andon.agents import open_agent
from andon.agents.claude import BEARER, KEY, TOKEN, ClaudeCode
from andon.agents.logins import Credential
from andon.agents.providers.anthropic import Anthropic
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings
from andon.sandbox import supervisor
from andon.sandbox.job import Forward


def subscribe(folder, token="stored", expires=4e12):
    folder.mkdir(exist_ok=True)
    (folder / ".credentials.json").write_text(
        json.dumps({"claudeAiOauth": {"accessToken": token, "expiresAt": expires}})
    )


@pytest.mark.parametrize(
    ("variables", "login", "expected"),
    [
        ((TOKEN, BEARER, KEY), None, {"authorization": f"Bearer {TOKEN}"}),
        ((BEARER, KEY), None, {"authorization": f"Bearer {BEARER}"}),
        ((KEY,), None, {"x-api-key": KEY}),
        ((), None, {"authorization": "Bearer stored"}),
        ((KEY,), "subscription", {"authorization": "Bearer stored"}),
        ((TOKEN, KEY), "api-key", {"x-api-key": KEY}),
    ],
)
def test_the_order_of_logins(desk, monkeypatch, variables, login, expected):
    subscribe(desk.home / ".claude")
    for name in variables:
        monkeypatch.setenv(name, name)
    assert ClaudeCode(AgentSettings(login=login)).login("").headers() == expected


def test_a_subscription_is_reread_for_each_request(desk):
    subscribe(desk.home / "work")
    provider = Anthropic(ClaudeCode(AgentSettings(profile="~/work")).login(""), desk)
    subscribe(desk.home / "work", "renewed")
    assert route(provider, "POST", "/v1/messages", {"x-api-key": "x"}, b"{}").headers == {
        "authorization": "Bearer renewed"
    }
    subscribe(desk.home / "work", expires=1)
    assert route(provider, "POST", "/v1/messages", {}, b"{}").status == 400
    assert provider.refusal.ending == "login"


def test_an_expired_subscription_is_a_pause(desk):
    desk.install("claude", "echo '2.1.358 (Claude Code)'")
    subscribe(desk.home / ".claude", expires=1)
    assert open_agent(AgentSettings(cli="claude")).probe() == "Claude Code 2.1.358, Anthropic subscription"
    reply = desk.call()
    assert reply.ending == "login"
    assert "claude setup-token" in reply.detail


@pytest.mark.parametrize(("version", "cause"), [("2.1.358", "no login"), ("2.0.1", "too old"), ("", "no version")])
def test_an_unfit_cli_is_refused(desk, version, cause):
    desk.install("claude", f"echo {version}")
    with pytest.raises(UsageError, match=cause):
        open_agent(AgentSettings(cli="claude")).probe()


def test_only_messages_are_served(desk):
    provider = Anthropic(Credential(Anthropic), desk)
    assert isinstance(route(provider, "POST", "/v1/messages?beta=true", {}, b"{}"), Forward)
    for method, target in [
        ("GET", "/v1/messages"),
        ("POST", "/v1/messages/batches"),
        ("POST", "/v1/messages/../files"),
    ]:
        assert route(provider, method, target, {}, b"{}").status == 404


def said(*blocks):
    return {"messages": [{"role": "user", "content": blocks}]}


def routed(desk, request, *tools):
    body = request if isinstance(request, bytes) else json.dumps(request).encode()
    return route(Anthropic(Credential(Anthropic), desk, tools), "POST", "/v1/messages", {}, body)


LINKED = {"type": "image", "source": {"type": "url", "url": "http://pictures.test/a"}}


@pytest.mark.parametrize(
    ("asked", "tool"),
    [
        ({"tools": [{"type": "web_search_20250305"}]}, "WebSearch"),
        ({"tools": [{"name": "Bash"}, {"type": "web_fetch_20250910"}]}, "WebFetch"),
        (said(LINKED), "WebFetch"),
        (said({"type": "tool_result", "content": [LINKED]}), "WebFetch"),
        (said({"type": "document", "source": {"type": "content", "content": [LINKED]}}), "WebFetch"),
        ({"system": [LINKED]}, "WebFetch"),
        (said({"type": "document", "source": {"type": "file", "file_id": "1"}}), None),
        ({"tools": [{"type": "code_execution_20250825"}]}, None),
        ({"tools": [{"type": "not_yet_invented"}]}, None),
        (said({"type": "tool_addition", "tool": {"definition": {"type": "web_fetch_20260318"}}}), "WebFetch"),
        (said({"type": "container_upload", "file_id": "1"}), None),
        (b'{"tools": [{"type": "web_search_1"}], "tools": []}', None),
        ({"mcp_servers": [{"url": "http://tools.test"}]}, None),
        ({"container": "1"}, None),
        (b'{"t\\u006fols": [{"type": "web_search_1"}]}', "WebSearch"),
        (b"not JSON", None),
        (b'{"system": "\xff"}', None),
    ],
)
def test_work_on_the_provider_s_servers_needs_its_tool(desk, asked, tool):
    refusal = routed(desk, asked, *{"Bash", "WebSearch", "WebFetch"} - {tool})
    assert refusal.status == 400
    if tool:
        assert f"add {tool} to" in refusal.body.decode()
        assert isinstance(routed(desk, asked, tool), Forward)


def test_a_request_that_only_mentions_such_work_passes(desk):
    asked = said(
        {"type": "text", "text": json.dumps(LINKED)},
        {"type": "tool_use", "input": LINKED},
        {"type": "tool_result", "content": [{"type": "image", "source": {"type": "base64", "data": ""}}]},
    )
    assert isinstance(routed(desk, asked | {"tools": [{"name": "web_search"}], "mcp_servers": []}), Forward)


def route(provider, *request):
    return asyncio.run(provider.route(*request))


class Charges(list):
    spent = list.append


def meter(step, model="claude-sonnet-4-5", stream=True, size=100):
    charges = Charges()
    _, pieces = render(step, {"model": model, "stream": stream}, "1")
    reader = Anthropic(Credential(Anthropic), charges).meter("", b"")
    reader.begin(step.status)
    body = b"".join(pieces[: step.cut])
    for start in range(0, len(body), size):
        reader.feed(body[start : start + size])
    reader.close()
    return charges


@given(st.tuples(*[st.integers(1, 10**6)] * 4), st.booleans(), st.integers(1, 500))
def test_an_answer_is_charged_once_however_it_arrives(figures, stream, size):
    fresh, output, reads, writes = figures
    step = Step("Hello", usage={"input": fresh, "output": output, "cache_read": reads, "cache_write": writes})
    [usage] = meter(step, stream=stream, size=size)
    assert (usage.tokens, usage.cache_reads) == (fresh + writes + output, reads)
    assert usage.usd == pytest.approx((3 * fresh + 15 * output + 0.3 * reads + 3.75 * writes) / 1e6)


def test_a_cut_answer_is_charged_and_an_error_is_not():
    assert [usage.tokens for usage in meter(Step("x" * 400, cut=3))] == [100 + 1 + 100]
    assert meter(Step(status=529)) == []


def answered(status, document):
    provider = Anthropic(Credential(Anthropic), Charges())
    reader = provider.meter("", b"")
    reader.begin(status)
    reader.feed(json.dumps(document).encode())
    reader.close()
    return provider


@pytest.mark.parametrize(
    ("usage", "usd"),
    [
        ({"input_tokens": 100_000}, 0.01),
        ({"input_tokens": 200_000, "output_tokens": 10_000}, 0.125),
        (
            {"input_tokens": 1000, "iterations": [{"type": "compaction", "input_tokens": 9000}, {"input_tokens": 1}]},
            0.001,
        ),
        ({"input_tokens": 1000, "speed": "fast"}, None),
    ],
)
def test_length_compaction_and_speed_count(usage, usd):
    assert answered(200, {"model": "claude-haiku-5-5", "usage": usage}).metered.usd == pytest.approx(usd)


@pytest.mark.parametrize(("status", "whose"), [(400, "your specified workspace"), (429, "your")])
@pytest.mark.parametrize(("day", "resets_at"), [("2030-01-01", 1893456000), ("2030-13-01", None)])
def test_a_spending_limit_is_a_usage_limit(status, whose, day, resets_at):
    message = f"You have reached {whose} API usage limits. You will regain access on {day} at 00:00 UTC."
    refusal = answered(status, {"error": {"message": message}}).refusal
    assert (refusal.ending, refusal.resets_at) == ("usage-limit", resets_at)


def test_an_unknown_model_has_an_unknown_cost():
    assert meter(Step("Hello"), "local")[0].usd is None


@pytest.mark.parametrize(
    ("result", "ending"),
    [
        ({"structured_output": {"status": "done"}}, "reported"),
        ({"result": "Claude AI usage limit reached|1900000000"}, "usage-limit"),
        ({"result": "I changed the usage limit of the API."}, "no-report"),
    ],
)
def test_the_result_of_a_cli_that_never_exits_is_kept(desk, monkeypatch, result, ending):
    monkeypatch.setattr(supervisor, "GRACE", 0.05)
    monkeypatch.setenv(KEY, "dummy")
    desk.install("claude", f"echo noise; echo '[1]'; echo '{json.dumps({'type': 'result'} | result)}'; sleep 200")
    assert desk.call().ending == ending


def test_a_cli_that_dies_has_crashed(desk, monkeypatch):
    monkeypatch.setenv(KEY, "dummy")
    desk.install("claude", "exit 9")
    assert desk.call().ending == "crashed"
