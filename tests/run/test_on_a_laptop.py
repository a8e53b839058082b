"""What a Mac needs, as far as Linux can show it."""

import json

import pytest
from support.model_server import MockModel
from support.project import DONE, WRITE, wait_for
from support.tools import need


@pytest.mark.slow
def test_claude_code_takes_a_ticket_to_a_merge_in_the_sandbox_runtime(p):
    p.env["PATH"] += "".join(f":{need(program).parent}" for program in ("claude", "srt", "node"))
    p.commit({"andon.yaml": "sandbox: {backend: runtime}\nchecks: {test: 'git status && ! grep -s bad word'}\n"})
    p.write({".env": "private-checkout"})
    (p.home / ".gitconfig").write_text("# private-home")

    def script(role, *commands, **report):
        tools = [{"name": "Bash", "input": {"command": command}} for command in commands]
        tools.append({"name": "StructuredOutput", "input": {"status": "done", "summary": "Done.", **report}})
        return {"match": role, "steps": [{"tools": [tool]} for tool in tools]}

    look = f"env; cat {p.path}/.env {p.home}/.gitconfig; ls {p.state}; git branch mine; git log --format=seen:%s"
    scripts = [
        script("Implement the ticket", look, "echo bad > word"),
        script("something is wrong with it", "echo good > word"),
        script("Review the change", verdict="approve"),
    ]
    with MockModel(scripts) as model:
        said = p.run(env={"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "private-key"}).stdout
    assert "sandbox runtime" in said
    assert [check["result"] for check in p.show()["checks"]] == ["red", "green"]
    seen = json.dumps([request["body"] for request in model.requests])
    assert "seen:Edit by hand" in seen and "private-" not in seen and "journal.sqlite" not in seen
    assert {request["headers"]["x-api-key"] for request in model.requests} == {"private-key"}
    p.sign("T1")
    assert p.read("word") == "good" and p.show()["files"] == ["word"] and not p.git("branch", "--list", "mine")


def test_sleep_is_held_off_until_andon_ends_however_it_does(p):
    (holder := p.folder / "bin/systemd-inhibit").parent.mkdir()
    holder.write_text(f'#!/bin/sh\ntouch {p.folder}/held; shift $(($# - 1)); "$1"; rm {p.folder}/held')
    holder.chmod(0o755)
    p.env["PATH"] = f"{holder.parent}:{p.env['PATH']}"
    p.configure(builder=p.until("never") + WRITE + DONE)
    p.plan("T1")
    with p.start("wave") as wave:
        p.wait_for_step("build")
        assert (p.folder / "held").exists()
        wave.kill()
    wait_for(lambda: not (p.folder / "held").exists())


def test_ids_that_the_file_system_cannot_tell_apart_are_refused(p):
    p.configure()
    p.git("config", "core.ignoreCase", "true")
    p.git("branch", "andon/t1")
    assert "cannot tell andon/T1 from the branch andon/t1" in p.run(exit=2).stderr
