"""What every agent CLI must do: the real one, in the real sandbox, against the scripted model."""

import asyncio
import json
import subprocess
import time

import pytest
from support.clis import CLIS, KEY, RAN, RULE, use
from support.files import write_files
from support.project import is_running, unique_sleep

from andon.agents import open_agent
from andon.agents.providers import api
from andon.core.settings import AgentSettings
from andon.sandbox import supervisor

pytestmark = pytest.mark.slow


@pytest.fixture(params=CLIS)
def cli(request, desk):
    CLIS[request.param].install(desk.root / "bin")
    desk.settings = AgentSettings(cli=request.param)
    return CLIS[request.param]


@pytest.fixture
def play(cli, serve, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "1")
    monkeypatch.setattr(api, "MOST_FAILURES_IN_A_ROW", 2)

    def start(*steps):
        model = serve(*steps)
        for name, value in cli.vendor.variables(model).items():
            monkeypatch.setenv(name, value)
        return model

    return start


def reading(cli, path):
    own = {
        "claude": ("Read", "file_path"),
        "gemini": ("read_file", "file_path"),
        "opencode": ("read", "filePath"),
        "pi": ("read", "path"),
    }.get(cli.name)
    return use(own[0], {own[1]: str(path)}) if own else cli.shell(f"cat {path}")


def asked(model):
    return [request for request in model.requests if request["tools"]]


def test_a_call_works_and_reports_with_nothing_of_the_repository_s_and_without_the_key(desk, cli, play):
    rules = (f"{folder}{name}.md" for folder in ("", "sub/") for name in ("AGENTS", "CLAUDE", "CONTEXT", "GEMINI"))
    write_files(desk.files, cli.planted | dict.fromkeys(rules, RULE) | {"sub/own/GEMINI.md": "FILE-CONTENT"})
    subprocess.run(["git", "init", "-q", desk.files], check=True)
    desk.install("on-the-path", "echo found")
    look = "(on-the-path; env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline) > seen"
    used = {"input": 1000, "output": 300, "cache_read": 7000, "cache_write": 2000}
    tools = cli.shell(look)["tools"] + reading(cli, desk.home / "project/sub/own/GEMINI.md")["tools"]
    model = play({"tools": tools, "usage": used}, cli.reports())

    brief = "Long. " * 30_000 + "\n@@ -1 +1 @@\n+@AGENTS.md <b> é\n\t!{true} `$HOME` \\@ {{args}}"
    reply = desk.call(brief=brief, instructions='BASE-RULE "é" \\ 😀 \x7f')

    assert (reply.ending, reply.report) == ("reported", {"status": "done"}), reply
    assert sorted("on-the-path" in each for each in desk.activities) == [False, True]
    # Each answer is counted once.
    assert [(usage.tokens, usage.cache_reads) for usage in desk.charges] == [(3300, 7000), (120, 0)]
    assert all(usage.usd for usage in desk.charges)
    # The credential is added outside.
    name, value = cli.vendor.header
    assert [request["headers"][name] for request in model.requests] == [value] * 2
    assert (desk.files / "seen").read_bytes().startswith(b"found\n")
    left = [desk.log, desk.files / "seen", *filter(lambda path: path.is_file(), desk.folder.rglob("*"))]
    assert not [file for file in left if KEY.encode() in file.read_bytes()]
    # Rules come from the base, and nothing of the workspace's runs.
    sent = json.dumps(model.requests[-1]["body"])
    assert ("BASE-RULE" in sent, json.dumps(brief)[1:-1] in sent, RULE in sent) == (True, True, False)
    assert "FILE-CONTENT" in sent and not (desk.files / RAN).exists()
    assert cli.writing_tools <= set(model.requests[0]["tools"])


def test_a_usage_limit_says_when_it_ends(desk, cli, play):
    model = play(cli.vendor.limit)
    reply = desk.call()
    assert (reply.ending, len(asked(model))) == ("usage-limit", 1), reply
    assert reply.resets_at > time.time() + 3600 and not desk.charges


def test_a_bad_login_is_not_retried(desk, cli, play):
    model = play({"status": 401})
    reply = desk.call()
    assert (reply.ending, len(asked(model))) == ("login", 1), reply
    assert cli.vendor.key_variable in reply.detail


def test_a_rate_limit_and_an_overload_are_retried_and_then_left_for_later(desk, play, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "2")
    monkeypatch.setattr(api, "MOST_FAILURES_IN_A_ROW", 3)
    model = play(*({"status": status, "headers": {"retry-after": "1"}} for status in (503, 429, 503)))
    reply = desk.call()
    assert (reply.ending, len(asked(model))) == ("retry-later", 3), reply


def test_a_reader_that_hangs_is_ended_and_goes_on_until_its_budget_is_spent(desk, cli, play, monkeypatch):
    sleep = unique_sleep()
    hangs = {"delay": 300, "text": "Too late."}
    model = play(cli.shell(f"{sleep} > /dev/null 2>&1 &"), hangs)
    with monkeypatch.context() as patch:
        # The time limit comes once the model hangs, however long a busy machine takes to get there.
        patch.setattr(supervisor.Supervisor, "wait", _time_out_when(lambda: len(asked(model)) == 2))
        assert desk.call(brief="FIRST-BRIEF", writes=False).ending == "stalled"
    assert not is_running(sleep) and open_agent(desk.settings).can_continue(desk.folder)
    tools = set(model.requests[0]["tools"])
    assert cli.shell_tool in tools and not tools & cli.writing_tools and len(tools) <= 4, tools

    desk.charges.clear()
    desk.files = desk.files.rename(desk.root / "another-of-the-pool")
    model, desk.budget = play(cli.shell("true")), 200
    reply = desk.call(brief="Go on.", continues=True, writes=False)
    assert (reply.ending, len(asked(model))) == ("budget", 2), reply
    assert "FIRST-BRIEF" in json.dumps(model.requests[0]["body"])
    assert [usage.tokens for usage in desk.charges] == [120, 120]


def _time_out_when(is_due):
    wait = supervisor.Supervisor.wait

    async def waiting(self):
        async def watch():
            while not is_due():
                await asyncio.sleep(0.05)
            self._started -= self._job.timeout - 1
            self._changed.set()

        watching = asyncio.create_task(watch())
        try:
            return await wait(self)
        finally:
            watching.cancel()

    return waiting
