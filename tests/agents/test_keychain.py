"""Claude Code's login on macOS, with a script in the place of Apple's `security`."""

import asyncio
import hashlib
import json
import sys

import pytest

from andon.agents.claude import ClaudeCode
from andon.agents.providers.api import LoginLapsed
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings

ITEM = "Claude Code-credentials"


def find_login(settings):
    return ClaudeCode(settings).login("")


def credentials(token):
    return json.dumps({"claudeAiOauth": {"accessToken": token}})


@pytest.fixture
def keychain(desk, monkeypatch):
    """A folder with a file for each item."""
    (folder := desk.root / "keychain").mkdir()
    desk.install("security", f'[ "$1 $2 $3" = "find-generic-password -w -s" ] && cat "{folder}/$4" || exit 44')
    monkeypatch.setattr(sys, "platform", "darwin")
    return folder


def test_the_keychain_comes_before_the_file_and_is_asked_each_time(desk, keychain):
    (desk.home / ".claude").mkdir()
    (desk.home / ".claude/.credentials.json").write_text(credentials("file"))
    login = find_login(AgentSettings())
    assert login.headers() == {"authorization": "Bearer file"}
    (keychain / ITEM).write_text(credentials("first") + "\n")
    assert login.headers() == {"authorization": "Bearer first"}
    (keychain / ITEM).write_text(credentials("renewed").encode().hex() + "\n")
    assert login.headers() == {"authorization": "Bearer renewed"}


def test_other_calls_go_on_while_the_keychain_is_asked(desk, keychain):
    (keychain / ITEM).write_text(credentials("slow"))
    provider = ClaudeCode(AgentSettings()).provider(find_login(AgentSettings()), desk)
    desk.install("security", f'until [ -e "{keychain}/go" ]; do sleep 0.01; done; cat "{keychain}/$4"')

    async def ask():
        asyncio.get_running_loop().call_soon((keychain / "go").touch)
        return await provider.route("POST", "/v1/messages", {}, b"{}")

    assert asyncio.run(ask()).headers == {"authorization": "Bearer slow"}


def test_a_profile_has_an_item_of_its_own(desk, keychain):
    (keychain / ITEM).write_text(credentials("private"))
    with pytest.raises(UsageError, match="Keychain"):
        find_login(AgentSettings(profile="~/work"))
    item = keychain / f"{ITEM}-{hashlib.sha256(bytes(desk.home / 'work')).hexdigest()[:8]}"
    item.write_text(credentials("work"))
    login = find_login(AgentSettings(profile="~/work"))
    assert login.headers() == {"authorization": "Bearer work"}
    item.unlink()
    with pytest.raises(LoginLapsed, match="locked"):
        login.headers()
