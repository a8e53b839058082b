"""What the proxy lets through to OpenAI and Google, what it charges, and whose login it adds. No real CLI runs here."""

import asyncio
import json
import socket
import time
from contextlib import AsyncExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.model_server import Step, render

from andon.agents import calls, detect_agent, open_agent
from andon.agents.logins import Credential
from andon.agents.plain_cli import report_in
from andon.agents.providers.google import CodeAssist, Google
from andon.agents.providers.openai import ChatGpt, OpenAi
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings
from andon.core.units import Budget
from andon.sandbox.job import Forward
from andon.sandbox.proxy import wire
from andon.sandbox.proxy.relay import Relay

GENERATE = "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse"
WAYS = [
    (OpenAi, "/responses", "gpt-6.2-sol", (2, 10, 0.1)),
    (OpenAi, "/chat/completions", "gpt-6.2-sol", (2, 10, 0.1)),
    (Google, GENERATE, "", (1.5, 7.5, 0.15)),
    (Google, "/v1beta/models/gemini-3.8-flash:generateContent", "", (1.5, 7.5, 0.15)),
    (CodeAssist, "/v1internal:streamGenerateContent?alt=sse", "gemini-3.8-flash", (1.5, 7.5, 0.15)),
]


def route(provider, *request):
    return asyncio.run(provider.route(*request))


class Charges(list):
    spent = list.append

    def may_spend(self):
        return True


def exchange(api, target, step, model="", size=100, padding=0):
    """The provider and what it charged, after one request and its answer."""
    charges, request = Charges(), {"model": model, "input": "x" * padding}
    provider = api(Credential(api), charges)
    meter = route(provider, "POST", target, {}, json.dumps(request).encode()).meter
    body = b"".join(render(step, request, "1", target.partition("?")[0])[1][: step.cut])
    meter.begin(step.status)
    for start in range(0, len(body), size):
        meter.feed(body[start : start + size])
    meter.close()
    return provider, charges


@given(st.sampled_from(WAYS), st.tuples(*[st.integers(1, 10**5)] * 3), st.integers(1, 500))
def test_an_answer_is_charged_once_however_it_arrives(way, figures, size):
    (api, target, model, prices), (fresh, output, reads) = way, figures
    step = Step("Hello", usage={"input": fresh, "output": output, "cache_read": reads})
    provider, [usage] = exchange(api, target, step, model, size)
    assert (usage.tokens, usage.cache_reads, provider.trouble) == (fresh + output, reads, None)
    assert usage.usd == pytest.approx(sum(price * figure for price, figure in zip(prices, figures, strict=True)) / 1e6)


def test_a_long_request_costs_more():
    _, [usage] = exchange(OpenAi, "/responses", Step(usage={"input": 10**6, "output": 10**6}), "gpt-6.2-sol")
    assert usage.usd == pytest.approx(4 + 15)


@pytest.mark.parametrize(("target", "cut"), [("/responses", 3), ("/chat/completions", 2)])
def test_an_answer_that_names_no_usage_is_charged_by_its_size(target, cut):
    provider, [usage] = exchange(OpenAi, target, Step("x" * 4000, cut=cut), padding=40_000)
    assert usage.tokens == pytest.approx(11_000, abs=20) and provider.trouble.ending == "retry-later"


@pytest.mark.parametrize(("api", "target", "model", "prices"), WAYS)
def test_an_answer_that_names_no_model_is_priced_by_the_one_asked_for(api, target, model, prices):
    _, [usage] = exchange(api, target, Step(cut=0), model, padding=40_000)
    assert usage.usd == pytest.approx(usage.tokens * prices[0] / 1e6)


@pytest.mark.parametrize(("api", "target"), [(OpenAi, "/responses"), (Google, GENERATE)])
def test_a_wish_cannot_hide_behind_a_second_key_of_its_name(api, target):
    body = b'{"tools": [{"type": "mcp"}], "tools": []}'
    assert route(api(Credential(api), Charges()), "POST", target, {}, body).status == 400


def test_a_role_s_own_cap_holds_at_the_proxy():
    for model, told in (("gpt-6.2-sol", "is spent"), ("local", "no known price")):
        provider, _ = exchange(OpenAi, "/responses", Step(usage={"input": 10_000}), model)
        provider.cap = Budget(usd=0.01)
        assert route(provider, "POST", "/responses", {}, b"{}").status == 400
        assert provider.refusal.ending == "budget" and told in provider.refusal.detail


def google_error(status, *details):
    return Step(status=status, error={"details": details})


@pytest.mark.parametrize(
    ("api", "step", "refusal", "trouble"),
    [
        (OpenAi, Step(status=429), None, "retry-later"),
        (OpenAi, Step(status=429, error={"code": "insufficient_quota"}), "login", "retry-later"),
        (OpenAi, Step(status=429, error={"code": "credit_balance_exhausted"}), "login", "retry-later"),
        (OpenAi, Step(status=429, error={"code": "project_spend_limit_exceeded"}), "usage-limit", "retry-later"),
        (OpenAi, Step(status=402), "login", "crashed"),
        (Google, google_error(499), None, "retry-later"),
        (Google, google_error(429, {"reason": "INSUFFICIENT_G1_CREDITS_BALANCE"}), "login", "retry-later"),
        (Google, google_error(429, {"retryDelay": "3000s"}), "usage-limit", "retry-later"),
        (Google, Step(status=429, error={"message": "Please retry in 900.5s."}), "usage-limit", "retry-later"),
        (OpenAi, Step(status=403), None, "login"),
        (OpenAi, Step(status=404), None, "crashed"),
        (Google, google_error(400, {"reason": "API_KEY_INVALID"}), "login", "crashed"),
        (Google, google_error(429, {"retryDelay": "30s"}), None, "retry-later"),
        (Google, google_error(429, {"violations": [{"quotaId": "RequestsPerDay"}]}), "usage-limit", "retry-later"),
    ],
)
def test_an_error_is_named_and_costs_nothing(api, step, refusal, trouble):
    provider, charges = exchange(api, "/responses" if api is OpenAi else GENERATE, step, padding=1000)
    assert (provider.refusal and provider.refusal.ending, provider.trouble.ending, charges) == (refusal, trouble, [])


def answered(*documents):
    provider = OpenAi(Credential(OpenAi), Charges())
    meter = provider.meter("", b"")
    meter.begin(200)
    meter.feed(b"".join(b"data: %s\n\n" % json.dumps({"response": each}).encode() for each in documents))
    meter.close()
    return provider


@pytest.mark.parametrize(("tier", "usd"), [("default", 0.2), ("priority", 0.4), ("flex", 0.1), ("ultrafast", None)])
def test_the_tier_that_served_a_request_sets_its_price(tier, usd):
    answer = {"model": "gpt-6.2-sol", "service_tier": tier, "usage": {"input_tokens": 100_000}}
    assert answered(answer).metered.usd == pytest.approx(usd)


@pytest.mark.parametrize(("code", "ending"), [("server_error", "retry-later"), ("context_length_exceeded", "crashed")])
def test_an_error_within_a_stream_is_named_by_its_code(code, ending):
    assert answered({"error": {"code": code}}).trouble.ending == ending


@pytest.mark.parametrize(("is_up", "charges"), [(True, [10_000]), (False, [])])
def test_a_request_is_charged_if_its_call_ends_while_the_provider_is_at_work(desk, is_up, charges):
    async def ask(provider, upstream):
        body, loop = b'{"input": "%s"}' % (b"x" * 39_990), asyncio.get_running_loop()
        async with AsyncExitStack() as stack:
            proxy = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            serving = asyncio.create_task(wire.serve(proxy, Relay(provider, "token", lambda: None, stack).handle))
            reader, writer = await asyncio.open_connection(*proxy.getsockname())
            writer.write(b"POST /token/responses HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n\r\n" % len(body) + body)
            if is_up:
                await loop.sock_recv(stack.enter_context((await loop.sock_accept(upstream))[0]), 1)
            else:
                assert b" 502 " in await reader.readline()
            serving.cancel()
            await asyncio.wait([serving])
            writer.close()

    with socket.socket() as upstream:
        upstream.bind(("127.0.0.1", 0))
        upstream.setblocking(False)
        if is_up:
            upstream.listen()
        asyncio.run(
            ask(OpenAi(Credential(OpenAi), desk, url=f"http://127.0.0.1:{upstream.getsockname()[1]}"), upstream)
        )
    assert [usage.tokens for usage in desk.charges] == charges


def test_a_limit_within_a_stream_is_a_limit():
    provider = ChatGpt(Credential(ChatGpt), Charges())
    error = {"code": "usage_limit_reached", "resets_in_seconds": 600}
    meter = provider.meter("", b"")
    meter.begin(200)
    meter.feed(b"data: %s\n\n" % json.dumps({"type": "response.failed", "response": {"error": error}}).encode())
    meter.close()
    assert provider.refusal.resets_at == pytest.approx(time.time() + 600, abs=60)


@pytest.mark.parametrize(
    ("api", "target"),
    [
        *((OpenAi, path) for path in ("/files", "/batches", "/responses/../files", "/responses?x=1", "/embeddings")),
        *((Google, path) for path in ("/v1beta/files", "/v1beta/models/../x:generateContent", GENERATE[:-8])),
        (CodeAssist, "/v1internal:onboardUser"),
    ],
)
def test_only_what_a_model_call_needs_is_served(api, target):
    assert route(api(Credential(api), Charges()), "POST", target, {}, b"{}").status == 404


PICTURE = "http://pictures.test/a"


@pytest.mark.parametrize(
    ("api", "asked", "tool"),
    [
        (OpenAi, {"tools": [{"type": "web_search"}]}, "web_search"),
        (OpenAi, {"input": [{"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}]}, None),
        (OpenAi, {"tools": [{"type": "code_interpreter"}]}, None),
        (OpenAi, {"input": [{"content": [{"type": "input_image", "image_url": PICTURE}]}]}, "web_search"),
        (OpenAi, {"messages": [{"content": [{"image_url": {"url": PICTURE}}]}]}, "web_search"),
        (OpenAi, {"model": "gpt-4o-search-preview"}, "web_search"),
        (OpenAi, {"input": [{"content": [{"file_id": "1"}]}]}, None),
        (OpenAi, {"background": True}, None),
        (OpenAi, [], None),
        (Google, {"tools": [{"googleSearch": {}}]}, "google_web_search"),
        (Google, {"request": {"tools": {"url_context": {}}}}, "web_fetch"),
        (Google, {"contents": [{"parts": [{"file_data": {"file_uri": PICTURE}}]}]}, "web_fetch"),
        (Google, {"tools": [{"functionDeclarations": [], "codeExecution": {}}]}, None),
    ],
)
def test_work_on_the_provider_s_servers_needs_its_tool(api, asked, tool):
    def routed(*tools):
        target = "/responses" if api is OpenAi else GENERATE
        return route(api(Credential(api), Charges(), tools), "POST", target, {}, json.dumps(asked).encode())

    assert routed(*{"web_search", "web_fetch", "google_web_search"} - {tool}).status == 400
    assert not tool or isinstance(routed(tool), Forward)


def store(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))


def way_out(desk, target="/responses", **settings):
    """Where a request would go, and with what. Nothing is sent."""
    agent = open_agent(AgentSettings(**settings))
    provider = agent.provider(agent.login(agent.model_name(settings.get("model", "mid"))), desk)
    return lambda: route(provider, "POST", target, {"authorization": "stand-in"}, b"{}")


def test_a_subscription_is_reread_and_goes_to_no_address_in_a_variable(desk, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://gateway.test/v1")
    store(file := desk.home / ".pi/agent/auth.json", {"openai-codex": {"access": "old"}})
    subscribed, keyed = way_out(desk, cli="pi"), way_out(desk, cli="pi", login="api-key")
    store(file, {"openai-codex": {"access": "new"}})
    assert [(each.url, each.headers) for each in (subscribed(), keyed())] == [
        ("https://chatgpt.com/backend-api/codex/responses", {"authorization": "Bearer new"}),
        ("http://gateway.test/v1/responses", {"authorization": "Bearer key"}),
    ]
    store(file, {"openai-codex": {"access": "new", "expires": 1}})
    assert b"has expired" in subscribed().body


@pytest.mark.parametrize(("cli", "target"), [("claude", "/v1/messages"), ("codex", "/responses"), ("pi", "/responses")])
def test_a_server_gets_only_the_key_that_is_named_for_it(desk, monkeypatch, cli, target):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OWN"):
        monkeypatch.setenv(name, name)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "gateway-key: secret")
    server = {"cli": cli, "url": "http://own.test", "model": "own"}
    keyless = way_out(desk, target, **server)()
    assert (keyless.url, keyless.headers) == (f"http://own.test{target}", {})
    [value] = way_out(desk, target, **server, key_variable="OWN")().headers.values()
    assert value.endswith("OWN")


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"cli": "codex"}, "codex login"),
        ({"cli": "gemini"}, "login: subscription"),
        ({"cli": "opencode"}, "ANTHROPIC_API_KEY or OPENAI_API_KEY or GEMINI_API_KEY"),
        ({"cli": "pi", "model": "groq/llama"}, "give `url`"),
        ({"cli": "pi", "url": "http://own.test"}, "Add `model`"),
        ({"cli": "codex", "key_variable": "UNSET"}, "UNSET, which is not set"),
        ({"cli": "codex", "tools": ("Read",)}, "only add web_search"),
        ({"cli": "pi", "permission_mode": "plan"}, "only Claude Code"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run(desk, settings, told):
    store(desk.home / ".gemini/oauth_creds.json", {"access_token": "not asked for"})
    desk.install(settings["cli"], "echo 1.2.3")
    with pytest.raises(UsageError) as refusal:
        open_agent(AgentSettings(**settings)).probe()
    assert told in refusal.value.in_full()


def test_the_first_cli_on_the_path_is_chosen(desk, monkeypatch):
    monkeypatch.setenv("PATH", str(desk.root / "bin"))
    for name in ("pi", "opencode", "gemini", "codex", "claude"):
        desk.install(name, "")
        assert detect_agent().cli == name


@pytest.mark.parametrize(
    ("message", "is_read"),
    [
        ("Done.\n<report>REPORT</report>\n", True),
        ("<report>\n```json\nREPORT\n```\n</report>", True),
        ("```json\nREPORT\n```", True),
        ("It says: REPORT", False),
        ("<report>REPORT</report> is what it says.", False),
        ('<report>REPORT</report><report>{"status": "blocked"}</report>', False),
        ("<report>REPORT", False),
    ],
)
def test_a_report_is_read_only_where_it_was_asked_for(message, is_read):
    report = {"status": "done", "summary": "Parses <report> and </report>."}
    assert report_in(message.replace("REPORT", json.dumps(report))).report == (report if is_read else None)


@pytest.mark.parametrize(("code", "ending"), [(0, "no-report"), (9, "crashed")])
def test_prose_is_no_report(desk, monkeypatch, code, ending):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    said = {"type": "text", "sessionID": "1", "part": {"text": "Approved."}}
    desk.install("opencode", f"echo noise; echo '[1]'; echo '{json.dumps(said)}'; exit {code}")
    assert desk.call(AgentSettings(cli="opencode")).ending == ending


def test_a_link_that_an_agent_left_for_its_home_is_not_followed(desk):
    (desk.folder / "codex").symlink_to(desk.home)
    calls.hand_over(desk.folder, "codex/config.toml", b"new")
    assert (desk.folder / "codex/config.toml").read_bytes() == b"new" and not list(desk.home.iterdir())
