import asyncio
import json
import subprocess
import sys

import pytest
import yaml
from support.project import BIN, DONE, WRITE, report, wait_for

from andon.api.session import in_agent_shell
from andon.system import extras


def converse(p, talk):
    """The SDK's own client, with a server that it starts and, at the end, ends."""
    from mcp import Client, StdioServerParameters

    async def main():
        server = StdioServerParameters(command=str(BIN / "andon"), args=["mcp", str(p.path)], env=p.env, cwd=p.home)
        async with Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text if fails else result.structured_content

            await talk(client, call)

    asyncio.run(main())


async def at_rest(call):
    while (now := await call("status", wait_seconds=30))["live_waves"] or any(
        run["state"] in ("queued", "running") for run in now["runs"]
    ):
        pass
    return {run["ticket"]: run for run in now["runs"]}


@pytest.mark.slow
def test_a_real_client_drives_a_wave_that_only_a_human_can_land(p):
    ask = report(status="question", question="Which unit?")
    builder = f"""case "$ANDON_TICKET $ANDON_CALL" in
        "T2 1") {ask};;
        T4*) {p.until("go")}{WRITE}{DONE};;
        *) {WRITE}{DONE};;
    esac"""
    p.configure(builder=builder)
    steps = {"ok": {"human": "Go?", "checkpoint": {}}, "build": {"agent": "builder"}}
    p.commit({".andon/flows/asks.yaml": json.dumps({"name": "asks", "steps": steps})})

    async def talk(client, call):
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools == {"status", "plan", "show", "add_ticket", "start_wave", "stop_wave", "answer"}
        assert await call("add_ticket", title="Count words", body="In the status bar.") == {"ticket": "T1"}
        await call("add_ticket", title="Count time", after=["T1"])
        p.andon("add", "Ask first", "--flow", "asks")
        assert "T9" in await call("add_ticket", fails=True, title="Later", after=["T9"])
        assert [each["state"] for each in (await call("plan"))["tickets"]] == ["ready", "blocked", "ready"]
        assert "--jobs=9" in await call("start_wave", fails=True, tickets=["--jobs=9"])

        await call("start_wave", budget="1M")
        assert "Which unit?" in (await at_rest(call))["T2"]["detail"]
        assert "cannot approve a checkpoint" in await call("answer", fails=True, ticket="T3", text="approve")
        await call("answer", ticket="T2", text="--seconds")
        assert [run["stop"] for run in map((await at_rest(call)).get, ("T1", "T2", "T3"))] == [None, None, "question"]
        (note,) = (await call("show", ticket="T2"))["notes"]
        assert note["text"] == "--seconds" and note["by"].startswith("a coding agent, for Test")
        assert "+T1" in (await call("show", ticket="T1"))["diff"]

        await call("add_ticket", title="Take long")
        await call("start_wave", tickets=["T4"])

    try:
        converse(p, talk)
    finally:
        p.release("go")
    wait_for(lambda: p.states().get("T4") == "waiting")
    assert "have not been shown" in p.andon("approve", "T1", exit=1).stderr
    p.env["CLAUDECODE"] = "1"
    p.andon("revise", "T4", "--note", "Once more.", exit=3)
    del p.env["CLAUDECODE"]
    assert p.show("T4")["notes"][0]["by"].startswith("a coding agent, for Test")
    p.sign("T1", "T2")
    assert {"T1.txt", "T2.txt"} <= p.files()


@pytest.mark.parametrize(
    "variable",
    ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE", "PI_CODING_AGENT", "CURSOR_AGENT", "AI_AGENT"],
)
def test_each_assistants_shell_is_known(variable, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    assert not in_agent_shell()
    monkeypatch.setattr("os.environ", {variable: "1"})
    assert in_agent_shell()


@pytest.mark.parametrize(
    ("mark", "installer"),
    [("pipx_metadata.json", "pipx install --force"), ("uv-receipt.toml", "uv tool install"), ("x", "-m pip install")],
)
def test_an_extra_is_added_as_andon_was_installed_and_the_others_stay(tmp_path, monkeypatch, mark, installer):
    (tmp_path / mark).touch()
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    monkeypatch.setattr(extras, "find_spec", lambda module: module == "temporalio")
    assert extras.how_to_add("mcp").endswith(f"{installer} '.[mcp,temporal]'")


def test_without_the_sdk_it_names_the_extra_and_the_skill_still_installs(p):
    code = "import sys; sys.modules['mcp'] = None; from andon.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "mcp"], env=p.env, capture_output=True, text=True)
    assert done.returncode == 2 and "andon[mcp]" in done.stderr

    p.andon("skill", "--install")
    own, shared = (p.home / folder / "skills/andon/SKILL.md" for folder in (".claude", ".agents"))
    assert yaml.safe_load(shared.read_text().split("---")[1])["name"] == "andon"
    own.write_text("Mine.")
    assert "--force" in p.andon("skill", "--install", exit=2).stderr and own.read_text() == "Mine."
