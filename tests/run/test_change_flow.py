"""The paths through the default flow, and the gate at its end."""

import json
import subprocess

import pytest
from support.project import APPEND, APPROVE, DONE, REFUSE, WRITE, finding, report, wait_for
from support.tools import need


def refusing(*counts):
    """A reviewer that gives that many major findings on each call, then approves."""
    arms = (f"{n})\n{report(verdict='refuse', findings=[finding()] * count)};;\n" for n, count in enumerate(counts, 1))
    return f'case "$ANDON_CALL" in\n{"".join(arms)}*)\n{APPROVE};;\nesac\n'


@pytest.mark.parametrize(("counts", "fixes", "exit"), [((2, 2, 2), 2, 1), ((3, 2, 1), 3, 3), ((1, 1, 1), 2, 1)])
def test_a_third_fix_is_only_for_a_review_that_converges(p, counts, fixes, exit):
    p.configure(reviewer=refusing(*counts), fixer=APPEND + DONE)
    p.run(exit=exit)
    assert p.roles().count("fixer") == fixes and "wrong unit" in p.brief("fix-1")


def test_a_reviewer_can_be_overruled_on_the_record(p):
    p.configure(reviewer=REFUSE)
    p.run(exit=1)
    assert "--overrule" in p.sign("T1", exit=1).stderr
    p.andon("approve", "T1", "--overrule", "the unit is right", "--author", "The signer")
    message = p.git("log", "-1")
    assert "Andon-Overruled: the unit is right" in message and "Andon-Signer: The signer" in message
    assert "the unit is right" in p.andon("log").stdout


@pytest.mark.parametrize(
    ("polish", "fixer", "after"),
    [(False, DONE, []), (True, DONE, ["fixer"]), (True, APPEND + DONE, ["fixer", "reviewer"])],
)
def test_minor_findings_get_one_call_when_the_project_asks(p, polish, fixer, after):
    minor = report(verdict="approve", findings=[finding("minor", "odd name")])
    p.configure(reviewer=minor, fixer=fixer, config={"params": {"polish": polish}})
    p.run()
    assert p.roles() == ["builder", "reviewer", *after] and "odd name" in p.andon("show", "T1").stdout


def test_a_missing_report_is_asked_for_once(p):
    p.configure(builder=f'{WRITE}case "$brief" in *"no valid report"*)\n{DONE};;\nesac')
    p.run()
    assert p.roles() == ["builder", "builder", "reviewer"]


def test_a_claim_without_a_change_stops_and_a_note_goes_to_the_builder(p):
    p.configure(builder=f'case "$brief" in *"look again"*) {WRITE};; esac\n{DONE}')
    p.run(exit=1)
    assert p.states() == {"T1": "no-change"}
    p.andon("revise", "T1", "--note", "look again", exit=3)
    assert p.roles() == ["builder", "builder", "reviewer"]


def test_a_question_waits_for_its_answer(p):
    ask = report(status="question", question="Which colour?")
    p.configure(builder=f'case "$brief" in *vermilion*)\n{WRITE}{DONE};;\n*)\n{ask};;\nesac')
    p.run()
    pending = p.andon("pending").stdout
    assert "Which colour?" in pending and "andon answer T1" in pending
    p.sign("T1", exit=1)
    p.andon("answer", "T1", "vermilion", exit=3)
    assert "vermilion" in p.brief("review-1")
    p.andon("answer", "T1", "again", exit=1)


def test_a_usage_limit_pauses_and_costs_no_fix(p):
    p.configure(builder=f'if [ "$ANDON_CALL" = 1 ]; then\n{report(status="limit")}else\n{WRITE}{DONE}fi')
    p.run(exit=4)
    assert p.states() == {"T1": "usage-limit"}
    p.andon("resume", exit=3)


@pytest.mark.parametrize("path", ["andon.yaml", ".andon/briefs/reviewer.md", "ANDON.yaml"])
def test_an_agent_cannot_change_its_rules(p, path):
    trespass = f'[ "$ANDON_CALL" = 1 ] && mkdir -p .andon/briefs && echo "checks: none" > {path}\n'
    p.configure(builder=trespass + WRITE + DONE)
    assert path in p.run(exit=1).stdout and p.states() == {"T1": "perimeter"}
    p.andon("resume", "T1", exit=3)
    assert p.show()["files"] == ["T1.txt"]


def test_a_run_keeps_the_rules_that_it_began_with(p):
    p.configure(fixer=APPEND + DONE)
    p.run()
    p.configure("false", fixer="exit 1")
    p.commit({".andon/briefs/fixer.md": "New rules"})
    p.andon("revise", "T1", "--note", "more", exit=3)
    assert "New rules" not in p.brief("fix-1")


def test_resuming_tells_of_mended_settings_and_how_to_use_them(p):
    (agent := p.home / "agent").write_text(f'#!/bin/sh\n[ "$ANDON_ROLE" = reviewer ] || {WRITE}{APPROVE}')
    agent.chmod(0o755)
    p.configure(config={"agents": {"default": {"command": ["./agent"]}}})
    p.run(exit=1)
    assert "your edit" not in p.andon("resume", "T1", exit=1).stdout
    p.configure(config={"agents": {"default": {"command": ["~/agent"]}}})
    assert "your edit to agents does not reach it" in (said := p.andon("resume", exit=1).stdout)
    assert "andon run T1" in said
    p.andon("run", "T1", exit=3)


def test_a_rejection_is_final_for_that_content(p):
    p.configure()
    p.run()
    p.show()
    p.andon("approve", "T1", "--no-merge")
    p.andon("reject", "T1", "--note", "not this")
    p.andon("merge")
    p.andon("resume", "T1", exit=1)
    assert "T1.txt" in p.files("andon/T1") - p.files()
    p.run()
    assert "rejected before" in p.sign("T1", exit=1).stderr


def test_a_merged_run_is_closed(p):
    p.configure()
    p.run()
    p.sign("T1")
    for words in (["approve"], ["reject", "--note", "x"], ["revise", "--note", "x"], ["merge"]):
        assert "merged" in p.andon(*words, "T1", exit=1).stderr


def test_a_conflict_goes_to_a_fix_and_returns_as_new_content(p):
    settle = '[ "$ANDON_CALL" = 2 ] && echo both > README.md\n'
    p.configure(builder="echo theirs > README.md\n" + DONE, fixer=settle + DONE)
    p.run()
    p.commit({"README.md": "mine\n"})
    p.sign("T1", exit=1)
    p.andon("resume", "T1", exit=3)
    assert "README.md" in p.brief("fix-1") and "Conflict markers remain" in p.brief("fix-2")
    p.andon("approve", "T1", exit=1)
    p.sign("T1")
    assert p.read("README.md") == "both"


def test_a_branch_rebased_by_hand_brings_no_other_commit(p):
    p.configure()
    p.run()
    p.commit({"other.txt": "x\n"})
    p.git("rebase", "-q", "main", "andon/T1")
    p.git("switch", "-q", "main")
    p.andon("resume", "T1", exit=3)
    assert p.show()["files"] == ["T1.txt"]


def test_a_coding_agents_shell_neither_reads_nor_signs_for_its_user(p):
    p.configure()
    p.run()
    agent = {"CLAUDECODE": "1"}
    fingerprint = json.loads(p.andon("show", "T1", "--json", env=agent).stdout)["fingerprint"]
    p.andon("approve", "T1", exit=1)
    p.andon("approve", "T1", "--fingerprint", fingerprint, exit=3, env=agent)
    p.andon("approve", "T1", "--fingerprint", fingerprint, exit=1, env={"ANDON_ROLE": "builder"})
    p.andon("approve", "T1", "--fingerprint", fingerprint)


def test_the_landed_commit_is_signed_if_git_signs(p):
    p.configure()
    subprocess.run([need("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", p.home / "key"], check=True)
    for key, value in (("gpg.format", "ssh"), ("user.signingKey", str(p.home / "key")), ("commit.gpgSign", "true")):
        p.git("config", key, value)
    p.run()
    p.sign("T1")
    assert "SSH SIGNATURE" in p.git("cat-file", "commit", "main")


def test_a_flow_of_the_users_own(p):
    flow = """
        name: pair
        steps:
          design: {human: "Which way?"}
          build: {agent: builder, writes: ["*.txt"]}
          checks: {check: test}
          review: {agent: reviewer, report: review, after: build}
    """
    p.write({"pair.yaml": flow})
    p.configure(f"test ! -f T1.txt || {{ {p.until('reviewing')} }}", reviewer=APPROVE)
    assert "Which way?" in p.run("T1", "--flow", "pair.yaml").stdout
    with p.start("answer", "T1", "North"):
        try:
            # The check is held, so the review can only have run beside it.
            wait_for(lambda: [call["outcome"] for call in p.show()["calls"]] == ["done", "approved"])
        finally:
            p.release("reviewing")
    assert p.states() == {"T1": "waiting"} and "North" in p.brief("build-1")


def test_a_stuck_change_does_not_spoil_the_landing_of_another(p):
    p.configure()
    p.git("switch", "-qc", "feature")
    p.run("T1")
    p.git("switch", "-q", "main")
    p.git("branch", "-m", "feature", "renamed")
    assert "T1. The base branch feature is gone" in p.sign("T1", exit=1).stderr
    p.run("T2")
    p.sign("T2")
    assert p.states() == {"T1": "signed", "T2": "merged"}


def test_the_placeholder_of_a_suggested_command_buys_no_call(p):
    p.configure()
    p.run()
    p.andon("revise", "T1", "--note", "…", exit=2)
    assert json.loads(p.andon("show", "--json").stdout)["ticket"] == "T1" and len(p.roles()) == 2
