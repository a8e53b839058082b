"""A rehearsal runs the real thing, and leaves no trace."""

import re
from pathlib import Path

import pytest

SCRIPT = re.findall(r"(?s)```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/flows.md").read_text())[-1]


def rehearse(p, flow, script=None, exit=0):
    p.write({"script.yaml": script or ""})
    done = p.andon("flow", "run", flow, "--rehearse", *["script.yaml"] * bool(script), exit=exit)
    return done.stdout + done.stderr


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "index"}


def test_it_disturbs_nothing_even_under_a_grant_and_a_real_ticket_of_its_name(p):
    p.configure(config={"tell": {"start": "touch told"}})
    p.run("rehearsal")
    p.plan("T1")
    p.andon("grant", "--scope", "flow:change", "--max-tokens", "1M", "--until", "+1h")
    (temporary := p.folder / "tmp").mkdir()
    before = snapshot(p.folder)
    said = p.andon("flow", "run", "change", "--id", "T1", "--rehearse", env={"TMPDIR": str(temporary)}).stdout
    assert "scripted" in said and "wait for your signature" in said
    assert snapshot(p.folder) == before and not list(temporary.iterdir())


def test_the_checks_are_real_and_see_what_the_checkout_lends(p):
    p.write({".env": "x"})
    p.configure("test -e .env && ! grep -s bad a.txt", config={"sandbox": {"carry": [".env"]}})
    said = rehearse(p, "change", "build: {files: {a.txt: bad}}", exit=1)
    assert re.search(r"(?s)would be stopped: checks at checks, after 3 agent calls.*│ bad", said)


def test_the_manuals_script_takes_the_starter_through_a_refusal(p):
    p.configure()
    p.andon("flow", "new", "tidy")
    assert re.search(r"(?s)approves.*refused.*fixer.*approved.*greeting.txt", rehearse(p, "tidy", SCRIPT))


def test_the_word_after_the_option_may_be_the_request(p):
    p.configure()
    assert "Add a greeting" in p.andon("flow", "run", "change", "--rehearse", "Add a greeting").stdout
    assert "lost.yaml" in p.andon("flow", "run", "change", "--rehearse", "lost.yaml", exit=2).stderr


def test_by_default_outputs_fit_and_writers_keep_to_their_paths(p):
    flow = """
      steps:
        a:
          agent: builder
          writes: ["docs/*.md"]
          outputs: {n: number, names: list, pins: object, yes: boolean}
          matches: {pins.out.contract: c, n: 7}
        b: {each: $a.names, most: 1, flow: {steps: {c: {agent: builder, writes: README.md}}}}
    """
    p.configure()
    p.write({"f.yaml": flow})
    assert "Changed: README.md, docs/scripted-builder-1.md" in rehearse(p, "f.yaml")


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("\nbiuld: {}", "script.yaml:2: biuld: the flow has no such step"),
        ("build: {file: x}", "unknown key 'file'"),
        ("[]x", "YAML"),
    ],
)
def test_a_faulty_script_is_refused(p, script, said):
    p.configure()
    assert said in rehearse(p, "change", script, exit=2)


def test_it_sends_the_user_no_notice(p):
    p.configure()
    (settings := p.home / "settings.yaml").write_text("notices: {command: 'true'}")
    env = {"ANDON_SETTINGS": str(settings), "PYTHONPROFILEIMPORTTIME": "1"}
    imported = p.andon("flow", "run", "change", "--rehearse", env=env).stderr
    assert "andon.steps.observe" in imported and "andon.notices" not in imported
