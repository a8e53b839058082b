"""Subscriptions, other vendors and servers of the user's own, each through a real CLI. All tokens are dummies."""

import json

import pytest
from support.clis import CLIS, GOOGLE, OPENAI

from andon.core.settings import AgentSettings

pytestmark = pytest.mark.slow

NEVER = 4e12
SUBSCRIPTIONS = {
    "codex": (".codex/auth.json", {"tokens": {"access_token": "dummy-token", "account_id": "dummy-account"}}),
    "gemini": (".gemini/oauth_creds.json", {"access_token": "dummy-token", "expiry_date": NEVER}),
    "opencode": (
        ".local/share/opencode/auth.json",
        {"openai": {"type": "oauth", "access": "dummy-token", "expires": NEVER, "accountId": "dummy-account"}},
    ),
    "pi": (
        ".pi/agent/auth.json",
        {"openai-codex": {"type": "oauth", "access": "dummy-token", "expires": NEVER, "accountId": "dummy-account"}},
    ),
}


@pytest.mark.parametrize("name", SUBSCRIPTIONS)
def test_a_subscription_is_added_outside_the_sandbox(desk, serve, name):
    cli, (file, login) = CLIS[name], SUBSCRIPTIONS[name]
    cli.install(desk.root / "bin")
    (desk.home / file).parent.mkdir(parents=True)
    (desk.home / file).write_text(json.dumps(login))
    model = serve(cli.shell(f"(env; cat ~/{file}) > seen"), cli.reports())
    reply = desk.call(AgentSettings(cli=name, login="subscription", url=model.url))
    assert reply.ending == "reported", reply
    assert {request["headers"]["authorization"] for request in model.requests} == {"Bearer dummy-token"}
    assert [usage.tokens for usage in desk.charges] == [120, 120] and desk.charges[0].usd
    assert "dummy-" not in (desk.files / "seen").read_text() and json.loads((desk.home / file).read_text()) == login
    if name != "gemini":
        last = model.requests[-1]
        assert (last["path"], last["headers"]["chatgpt-account-id"]) == ("/responses", "dummy-account")
        assert last["body"]["store"] is False


@pytest.mark.parametrize(
    ("name", "path"), [("codex", "/v1/responses"), ("opencode", "/v1/chat/completions"), ("pi", "/v1/chat/completions")]
)
def test_a_local_server_gets_no_vendor_s_key(desk, serve, monkeypatch, name, path):
    CLIS[name].install(desk.root / "bin")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    model = serve(CLIS[name].reports())
    reply = desk.call(AgentSettings(cli=name, url=f"{model.url}/v1", model="openai/local:8b"), model="openai/local:8b")
    assert reply.ending == "reported", reply
    [request] = model.requests
    assert (request["path"], request["model"]) == (path, "openai/local:8b")
    assert "authorization" not in request["headers"]
    assert [(usage.tokens, usage.usd) for usage in desk.charges] == [(120, None)]


@pytest.mark.parametrize(("vendor", "family"), [(OPENAI, "gpt"), (GOOGLE, "gemini")], ids=["openai", "google"])
def test_a_tier_stands_for_a_model_of_the_vendor_whose_key_is_set(desk, serve, monkeypatch, vendor, family):
    CLIS["pi"].install(desk.root / "bin")
    model = serve(CLIS["pi"].reports())
    for variable, value in vendor.variables(model).items():
        monkeypatch.setenv(variable, value)
    reply = desk.call(AgentSettings(cli="pi"), model="strong", effort="high")
    assert reply.ending == "reported", reply
    [request] = model.requests
    assert request["model"].startswith(family) and vendor.header in request["headers"].items()
    assert '"high"' in json.dumps(request["body"]).lower() and desk.charges[0].usd
