import subprocess

import pytest
from support.project import DONE, report
from waves.scripts import BUILD, by_ticket, first_call

CLASH = 'echo "$ANDON_TICKET" >> README.md\n' + DONE
SETTLE = "sed -i '/^[<=>]/d' README.md\n" + DONE


def ready(p, *ids, **configuration):
    p.configure(**configuration)
    p.plan(*ids)
    p.andon("wave", exit=3)


def test_ten_changes_that_agree_cost_one_run_of_the_checks(p):
    ids = [f"T{number}" for number in range(10)]
    ready(p, *ids)
    before = p.check_runs()
    p.sign(*ids)
    assert p.check_runs() == before + 1 and p.landed() == ids


def test_a_granted_wave_lands_as_one_batch_and_status_shows_the_last_ten(p):
    p.configure()
    p.plan(*(ids := [f"T{number}" for number in range(10, 22)]))
    p.andon("wave", "--jobs", "12", "--grant-until", "+1h")
    assert sorted(p.landed()) == ids and p.check_runs() == 1 + len(ids) + 1
    p.andon("run", "One more", "--id", "T99", exit=3)
    said = p.andon("status").stdout
    assert [name for name in (*ids, "T99") if name in said] == [*ids[2:], "T99"] and "and 2 that ended earlier" in said


def test_a_red_batch_is_split_and_only_the_culprit_goes_back(p):
    ready(p, *"ABCD", check="! { test -f A.txt && test -f C.txt; }", fixer="mv C.txt c.txt\n" + DONE)
    said = p.sign(*"ABCD", exit=1).stdout
    assert p.landed() == ["A", "B", "D"] and p.roles("C") == ["builder", "reviewer"]
    p.follow(said, exit=3)
    p.andon("approve", "C", exit=1)
    p.sign("C")
    assert "c.txt" in p.files()


@pytest.mark.parametrize("crash", [None, "restack.recorded"])
def test_a_conflict_goes_to_a_fix_and_returns_as_new_content(p, crash):
    ready(p, "A", "B", builder=CLASH, fixer=SETTLE)
    p.sign("A", "B", exit=1)
    assert p.states() == {"A": "merged", "B": "integration"}
    if crash:
        p.andon("resume", "B", env={"ANDON_DIE_AT": crash}, exit=-9)
    p.andon("resume", exit=3)
    assert "README.md" in p.brief("fix-1", "B")
    p.sign("B")
    assert p.read("README.md").split() == ["hello", "A", "B"]


def test_under_a_grant_conflicts_are_mended_unattended_and_dependants_follow(p):
    p.configure(builder=by_ticket(p.until("go") + CLASH, C=BUILD, D=BUILD), fixer=SETTLE)
    p.plan(*"ABCD", C={"after": ["A"]}, D={"after": ["B"]})
    p.grant()
    wave = p.begin("wave")
    wave.says("B  build   builder starts")
    p.release("go")
    p.end(wave, 0)
    assert sorted(p.landed()) == list("ABCD") and sorted(p.read("README.md").split()) == ["A", "B", "hello"]


def test_the_user_s_edits_hold_back_only_the_change_in_their_way(p):
    ready(p, "A", "B")
    p.write({"A.txt": "mine"})
    assert "A.txt" in p.sign("A", "B", exit=1).stderr
    assert p.states() == {"A": "signed", "B": "merged"} and (p.path / "A.txt").read_text() == "mine"
    assert "signed" in p.andon("wave", "A", exit=2).stderr
    (p.path / "A.txt").unlink()
    p.andon("merge")
    assert p.landed() == ["B", "A"]


def test_a_change_that_is_rejected_while_its_batch_is_checked_blames_no_other(p):
    together = f"if test -f A.txt && test -f B.txt; then\n{p.until('go')}exit 1\nfi"
    ready(p, "A", "B", check=together)
    p.show("A"), p.show("B")
    landing = p.begin("approve", "A", "B")
    landing.says("Checking 2 signed changes")
    p.andon("reject", "A", "--note", "No")
    p.release("go")
    p.end(landing, 0)
    assert p.landed() == ["B"]


def test_a_change_stays_signed_while_its_checks_ask_to_be_rerun(p):
    ready(p, "A", check=f"test ! -f later || test -e {p.signals}/calm || exit 75")
    p.commit({"later": ""})
    p.sign("A", exit=4)
    assert p.states() == {"A": "signed"}
    p.release("calm")
    p.andon("merge")


@pytest.fixture
def remote(p):
    p.git("init", "-q", "--bare", "../remote.git")
    p.git("remote", "add", "origin", "../remote.git")
    return lambda: p.git("ls-remote", "origin", "refs/heads/main").partition("\t")[0]


@pytest.mark.parametrize(
    "moment", ["launch.recorded", "run.driven", "land.announced", "land.base_moved", "land.closed"]
)
def test_a_granted_wave_killed_anywhere_lands_and_pushes_each_ticket_once(p, remote, moment):
    p.configure(config={"push": {}})
    p.plan("A", "B", B={"after": ["A"]})
    p.grant()
    p.andon("wave", env={"ANDON_DIE_AT": moment}, exit=-9)
    p.andon("resume")
    assert p.landed() == ["A", "B"] and remote() == p.git("rev-parse", "main")
    assert not p.git("status", "--porcelain") and not p.git("branch", "--list", "andon/*")


def test_a_push_that_failed_is_made_up_for(p, remote):
    ready(p, "A", config={"push": {}})
    p.git("remote", "set-url", "origin", "../nowhere.git")
    said = p.sign("A", exit=1).stdout
    p.git("remote", "set-url", "origin", "../remote.git")
    p.follow(said, exit=0)
    assert remote() == p.git("rev-parse", "main") and "refs/andon/changes/" in p.git("ls-remote", "origin")


def test_a_remote_that_is_ahead_is_named_once_with_a_command_that_works(p, remote):
    ready(p, "A", "B", config={"push": {}})
    p.commit({"theirs": ""})
    p.git("push", "-q", "origin", "main")
    p.git("reset", "-q", "--hard", "HEAD~")
    assert "origin has commits that your main lacks" in p.sign("A", "B", exit=1).stdout
    *told, step = p.andon("pending").stdout.splitlines()
    assert len(told) == 2 and "not pushed" in told[0]
    subprocess.run(step, shell=True, cwd=p.path, env=p.env, check=True, capture_output=True)
    assert remote() == p.git("rev-parse", "main") and {"theirs", "A.txt"} <= p.files()
    assert "Nothing waits" in p.andon("pending").stdout


def test_red_ci_reopens_the_ticket_with_its_output(p, remote):
    ci = 'git cat-file -e "$ANDON_COMMIT:mended" || { echo "lint failed"; exit 1; }'
    ready(
        p, "A", builder='case "$brief" in *"lint failed"*) touch mended;; esac\n' + BUILD, config={"push": {"ci": ci}}
    )
    p.follow(p.sign("A", exit=1).stdout, exit=3)
    assert "CI is green" in p.sign("A").stdout and "Nothing waits" in p.andon("pending").stdout


def test_ci_that_cannot_be_read_is_said_so(p, remote):
    ready(p, "A", config={"push": {"ci": "exit 4"}})
    assert "CI is unreadable" in p.sign("A").stdout


@pytest.mark.parametrize("step", ["{agent: builder, accept: OWN}", "{agent: builder}, own: {check: OWN}"])
def test_a_flows_own_command_must_pass_on_the_merged_tree_too(p, step):
    own = '{run: "test -f $ANDON_FILE && ! test -f B.txt"}, with: {file: A.txt}'
    p.commit({"own.yaml": f"steps: {{build: {step.replace('OWN', own)}}}"})
    p.configure()
    p.run("A", "--flow", "own.yaml")
    p.commit({"B.txt": "Landed meanwhile.\n"})
    p.sign("A", exit=1)
    assert p.states() == {"A": "integration"} and "A.txt" not in p.files()


@pytest.mark.parametrize("is_the_flows", [True, False])
def test_what_was_red_in_the_queue_goes_to_a_fix_in_a_flow_with_no_check_step(p, is_the_flows):
    step = '{agent: builder, accept: {run: "! test -f $ANDON_FILE"}, with: {file: B.txt}}'
    p.commit({"own.yaml": f"steps: {{build: {step if is_the_flows else '{agent: builder}'}}}"})
    check = "true" if is_the_flows else "! test -f A.txt -a -f B.txt"
    p.configure(check=check, fixer=first_call("echo > idle\n" + report(), "rm B.txt\n" + report()))
    p.run("A", "--flow", "own.yaml")
    p.commit({"B.txt": "Landed meanwhile.\n"})
    p.sign("A", exit=1)
    p.andon("resume", "A", exit=3)
    assert p.roles("A") == ["builder", "fixer", "fixer"]
    assert [each["kind"] for each in p.show("A")["cautions"]] == ["unreviewed"]
    p.sign("A")
    assert "B.txt" not in p.files()


def test_an_acceptance_that_was_red_in_the_queue_holds_even_if_the_flow_does_not_run_it_again(p):
    steps = 'steps: {build: {agent: builder, accept: {run: "! test -f B.txt"}}, checks: {check: all}}'
    p.commit({"own.yaml": steps + "\ngate: {moved: {goto: checks}}"})
    p.configure()
    p.run("A", "--flow", "own.yaml")
    p.commit({"B.txt": "Landed meanwhile.\n"})
    p.sign("A", exit=1)
    p.andon("resume", "A", exit=3)
    p.sign("A", exit=1)
    assert "A.txt" not in p.files()
