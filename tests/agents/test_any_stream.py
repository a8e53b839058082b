"""Whatever a CLI prints, an agent reports or a provider answers: no exception, no flood, and no approval by mistake."""

import asyncio
import json
import re
import tracemalloc
from functools import partial
from itertools import product
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.model_server import Step, render

from andon.agents import calls, open_agent, plain_cli
from andon.agents.logins import Credential
from andon.agents.providers import metering
from andon.agents.providers.anthropic import Anthropic
from andon.agents.providers.google import Google
from andon.agents.providers.openai import OpenAi
from andon.core import flow
from andon.core.settings import AgentSettings
from andon.core.units import Usage
from andon.sandbox.job import Exit
from andon.sandbox.output import Lines
from andon.steps import reports

APPROVAL = {"status": "done", "verdict": "approve"}
REFUSAL = {"status": "done", "verdict": "refuse", "findings": [{"severity": "major", "text": "No.", "line": 1}]}
ODD = [
    *(b"null", b"true", b"-1", b"1e308", b"1e999", b"NaN", b"9" * 400, b'""', b'"x"', b'"\\ud800"', b'"\xff"'),
    *(b"[]", b"[1]", b"{}", b'{"a": {}}', *(b"[" * depth + b"]" * depth for depth in (100, 900, 5000))),
]
_VALUE = re.compile(rb'(?<=\w": )')


def with_each_value_replaced(text):
    """At any depth, by one of each type and by what JSON's readers disagree on."""
    plain = text.decode()
    for start in (found.start() for found in _VALUE.finditer(text)):
        end = json.JSONDecoder().raw_decode(plain, start)[1]
        yield from (text[:start] + odd + text[end:] for odd in ODD)


def damaged(text):
    """Bytes are put in, or in the place of others."""
    junk = st.sampled_from([*ODD, b"\n", b"\r\n", b"\0"]) | st.binary(max_size=4)
    parts = st.tuples(st.integers(0, len(text)), junk, st.integers(0, 9))
    return parts.map(lambda part: text[: part[0]] + part[1] + text[part[0] + part[2] :])


def feed(reader, data, size=1 << 16):
    for start in range(0, len(data), size):
        reader.feed(data[start : start + size])
    reader.close()


def stream(cli, first, last):
    """It says one report, uses a tool and then gives another."""
    one, two = (f"<report>{json.dumps(each)}</report>" for each in (first, last))
    ls, used = {"command": "ls"}, {"m": {"inputTokens": 1, "costUSD": 1}}
    pi = {"role": "assistant", "stopReason": "stop"}
    events = {
        "claude": [
            {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}},
            {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Bash", "input": ls}]}},
            {"type": "result", "result": one, "structured_output": last, "model_usage_since_last_result": used},
        ],
        "codex": [
            {"type": "thread.started", "thread_id": "1"},
            {"type": "item.completed", "item": {"type": "agent_message", "text": one}},
            {"type": "item.started", "item": {"type": "command_execution", **ls}},
            {"type": "item.completed", "item": {"type": "agent_message", "text": two}},
            {"type": "turn.completed"},
        ],
        "gemini": [
            {"type": "init", "session_id": "1"},
            {"type": "message", "role": "assistant", "content": one},
            {"type": "tool_use", "tool_name": "shell", "parameters": ls},
            *({"type": "message", "role": "assistant", "content": part} for part in (two[:20], two[20:])),
            {"type": "result", "status": "success"},
        ],
        "opencode": [
            {"type": "text", "sessionID": "1", "part": {"text": one}},
            {"type": "tool_use", "part": {"tool": "bash", "state": {"input": ls}}},
            {"type": "text", "part": {"text": two}},
        ],
        "pi": [
            {"type": "session", "id": "1"},
            {"type": "message_end", "message": pi | {"content": [{"type": "text", "text": one}]}},
            {"type": "tool_execution_start", "toolName": "bash", "args": ls},
            {"type": "message_end", "message": pi | {"content": [{"type": "text", "text": two}]}},
            {"type": "agent_settled"},
        ],
    }
    return lines(*events[cli])


def lines(*events):
    return b"".join(json.dumps(event).encode() + b"\n" for event in events)


def transcript(cli):
    return open_agent(AgentSettings(cli=cli)).transcript(SimpleNamespace(folder=".", folder_inside="."), str.encode)


def heard(cli, data, size=1 << 16, code=0):
    talk = transcript(cli)
    feed(Lines(talk.see), data, size)
    assert (talk.cost(Usage(1)) or 0) >= 0
    return talk.reply(Exit(code))


def outcome(reply):
    if not reply or reply.ending != "reported":
        return reply and msgspec.json.encode(reply) and reply.ending
    # As it is saved, and as a worker sends it.
    msgspec.json.encode(reply), msgspec.msgpack.encode(reply), reports.claimed_usage(reply.report)
    try:
        return reports.outcome_of(reports.read_report(reply.report, flow.Step(agent="reviewer", report="review"))[0])[0]
    except ValueError:
        return "no-report"


CLIS = ("claude", "codex", "gemini", "opencode", "pi")
PASSES = ("approved", "minors")


@pytest.mark.parametrize("cli", CLIS)
def test_a_stream_is_read_alike_in_pieces_of_any_size_and_approves_only_when_whole(cli):
    whole = stream(cli, APPROVAL, APPROVAL)
    assert {outcome(heard(cli, whole, size)) for size in range(1, 20)} == {"approved"}
    code = 143 if cli == "opencode" else 0
    assert not {outcome(heard(cli, whole[:end], code=code)) for end in range(len(whole) - 1)} & {*PASSES}


@pytest.mark.parametrize("cli", CLIS)
def test_no_value_of_another_type_makes_a_refusal_an_approval(cli):
    whole = stream(cli, APPROVAL, REFUSAL)
    outcomes = {outcome(heard(cli, each)) for each in with_each_value_replaced(whole)}
    assert "refused" in outcomes and not outcomes & {*PASSES}


@settings(max_examples=150)
@given(st.sampled_from(CLIS), st.integers(1, 200), st.data())
def test_no_damage_makes_a_refusal_an_approval(cli, size, data):
    assert outcome(heard(cli, data.draw(damaged(stream(cli, APPROVAL, REFUSAL))), size)) not in PASSES


@pytest.mark.parametrize(
    ("cli", "ending", "told"),
    [
        ("codex", lines({"type": "turn.failed", "error": {"message": ""}}), "does not say why"),
        ("codex", b'{"type": "item.comp\n' + lines({"type": "turn.completed"}), "does not end with"),
        (
            "gemini",
            lines({"type": "error", "severity": "error", "message": "Blocked"}, {"type": "result", "status": "error"}),
            "Blocked",
        ),
        ("opencode", lines({"type": "step_finish", "part": {"reason": "length"}}), "cut off"),
        ("pi", lines({"type": "agent_settled", "aborted": True}), "aborted"),
    ],
)
def test_an_approval_does_not_outlast_a_bad_ending(cli, ending, told):
    begun = stream(cli, APPROVAL, APPROVAL).splitlines(keepends=True)[: None if cli == "opencode" else -1]
    reply = heard(cli, b"".join(begun) + ending)
    assert reply.ending != "reported" and told in reply.detail


def test_half_a_character_in_a_tool_s_output_costs_no_report():
    *begun, last = stream("pi", REFUSAL, APPROVAL).splitlines(keepends=True)
    assert (
        outcome(heard("pi", b"".join([*begun, b'{"type": "agent_end", "messages": "\\ud83d"}\n', last]))) == "approved"
    )


def test_a_faulty_report_approves_nothing():
    serious = json.dumps(REFUSAL | {"verdict": "approve", "usage": {"tokens": 1, "usd": 1}}).encode()
    twice = b'{"status": "done", "verdict": "refuse", "verdict": "approve"}'
    cut = [json.dumps(APPROVAL).encode()[:end] for end in range(len(json.dumps(APPROVAL)))]
    for text in (twice, *cut, *ODD, *with_each_value_replaced(serious)):
        assert outcome(calls.read_report(text)) not in PASSES or not json.loads(text)["findings"]


def test_a_flood_is_not_kept(monkeypatch):
    monkeypatch.setattr(plain_cli, "LARGEST_REPORT", most := 1 << 18)
    monkeypatch.setattr(metering, "LONGEST_LINE", most)
    monkeypatch.setattr(metering, "Lines", partial(Lines, limit=most))
    delta = lines({"type": "message", "role": "assistant", "content": "x" * (most // 8)})
    talk = transcript("gemini")
    reader, meter = Lines(talk.see, most), OpenAi(Credential(OpenAi), Charges()).meter("", b"")
    tracemalloc.start()
    try:
        for chunk in [delta] * 200 + [delta[:-1]] * 200:
            reader.feed(chunk)
            meter.feed(chunk)
        assert tracemalloc.get_traced_memory()[1] < 10 * most
    finally:
        tracemalloc.stop()
    feed(reader, b"\n" + stream("gemini", APPROVAL, APPROVAL).split(b"\n", 3)[3])
    assert outcome(talk.reply(Exit(0))) == "no-report"


GENERATE = "/v1beta/models/gemini-3.8-flash:streamGenerateContent"
WAYS = [(Anthropic, "/v1/messages"), (OpenAi, "/responses"), (OpenAi, "/chat/completions"), (Google, GENERATE)]
ERROR = {"type": "usage_limit_reached", "code": 1, "message": "No.", "resets_in_seconds": 1, "details": [{"a": 1}]}
ANSWERS = [
    (api, step.status, b"".join(render(step, {"model": "gpt-6-sol", "stream": True}, "1", target)[1]))
    for (api, target), step in product(WAYS, [Step("Hi"), Step(status=429, error=ERROR)])
]


class Charges(list):
    spent = list.append

    def may_spend(self):
        return True


def charged(api, status, body, size=1 << 16):
    provider = api(Credential(api), charges := Charges())
    meter = provider.meter("", b'{"model": "gpt-6-sol"}')
    meter.begin(status)
    feed(meter, body, size)
    msgspec.json.encode([provider.trouble, provider.refusal])
    assert all(0 <= figure < 10**10 for each in charges for figure in (each.tokens, each.cache_reads, each.known_usd))
    assert len(charges) <= 1
    return charges


@pytest.mark.parametrize(("api", "status", "body"), ANSWERS, ids=range(len(ANSWERS)))
def test_an_answer_of_any_shape_is_charged_within_reason(api, status, body):
    # Each event by itself, or the work would grow with the square of their number.
    for event in filter(None, body.split(b"\n\n")):
        for each in with_each_value_replaced(event):
            charged(api, status, each)
    assert all(charged(api, status, body[:end]) or status != 200 for end in range(0, len(body), 7))


@settings(max_examples=100)
@given(st.sampled_from(ANSWERS), st.integers(1, 200), st.data())
def test_a_damaged_answer_is_charged_alike_in_pieces_of_any_size(answer, size, data):
    api, status, body = answer
    body = data.draw(damaged(body))
    assert charged(api, status, body, size) == charged(api, status, body)


@pytest.mark.parametrize(("api", "target"), [*WAYS[:2], (Google, f"{GENERATE}?alt=sse")])
def test_a_request_of_any_shape_is_refused_or_charged(api, target):
    asked = {"model": "m", "tools": [{"type": "custom"}], "messages": [{"source": {"type": "text"}, "url": "data:"}]}

    async def ask_all():
        for body in (*ODD, *with_each_value_replaced(json.dumps(asked).encode())):
            route = await api(Credential(api), charges := Charges()).route("POST", target, {}, body)
            if getattr(route, "status", None) != 400:
                route.meter.close()
                assert charges or len(body) < 4

    asyncio.run(ask_all())


@pytest.mark.parametrize("key", ["\\ud800", "k" * 100_000], ids=["half a pair", "long"])
def test_what_is_said_of_a_repeated_key_is_short_and_can_be_stored(key):
    reply = calls.read_report(f'{{"{key}": 1, "{key}": 2}}'.encode())
    assert reply.ending == "no-report" and len(reply.detail.encode()) < 300
