"""Each real agent CLI, against a scripted model server: from a request to a merged commit."""

import pytest
from support.clis import ANTHROPIC, CLIS
from support.model_server import MockModel

pytestmark = pytest.mark.slow

BUILDER, REVIEWER = "Implement the ticket", "Review the change"


def scripts(builder, reviewer):
    builds = [builder.shell("echo words > words.txt"), builder.reports(summary="Adds words.")]
    return [{"match": BUILDER, "steps": builds}, {"match": REVIEWER, "steps": [reviewer.reports(verdict="approve")]}]


@pytest.mark.parametrize("name", CLIS)
def test_the_cli_on_the_path_takes_a_ticket_to_a_merge_with_no_configuration(p, name):
    cli = CLIS[name]
    # The conformance suite has opencode speak to Google.
    vendor = ANTHROPIC if name == "opencode" else cli.vendor
    p.commit({"pyproject.toml": "[tool.pytest.ini_options]\n", "test_old.py": "def test_old(): pass\n"})
    p.env["PATH"] = f"{cli.install(p.folder / 'bin')}:{p.env['PATH']}"
    with MockModel(scripts(cli, cli)) as model:
        said = p.run(env=vendor.variables(model)).stdout
    assert f"billed per token ({vendor.key_variable})" in said
    shown = p.show()
    assert [(call["role"], call["tokens"]) for call in shown["calls"]] == [("builder", 240), ("reviewer", 120)]
    assert shown["files"] == ["words.txt"] and shown["usd"] > 0
    p.andon("approve", "T1")
    assert p.read("words.txt") == "words"


def test_one_vendor_s_limit_hands_the_ticket_to_another(p):
    claude, codex = CLIS["claude"], CLIS["codex"]
    p.configure(config={"agents": {"default": {"cli": "claude", "model": "opus", "fallback": {"cli": "codex"}}}})
    p.env["PATH"] = f"{claude.install(p.folder / 'bin')}:{codex.install(p.folder / 'bin')}:{p.env['PATH']}"
    with MockModel([{"match": "", "steps": [claude.vendor.limit]}]) as spent, MockModel(scripts(codex, codex)) as model:
        p.env |= claude.vendor.variables(spent) | codex.vendor.variables(model)
        assert "at its limit, Codex" in p.andon("doctor").stdout
        p.run()
    assert len(spent.requests) == 1 and all(request["model"].startswith("gpt") for request in model.requests)
    assert [(call["role"], call["agent"]) for call in p.show()["calls"]] == [
        ("builder", "claude"),
        ("builder", "codex"),
        ("reviewer", "codex"),
    ]
    assert "its fallback, codex" in p.andon("log", "T1").stdout
    shown = p.andon("show", "T1").stdout
    assert "reviewer (fallback: codex)" in shown and "reviewer, codex strong" in shown
