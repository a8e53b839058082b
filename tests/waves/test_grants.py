import json
import time

from support.model_server import MockModel
from support.project import DONE, wait_for
from waves.scripts import BUILD, by_ticket, costing

AGENT = {"CLAUDECODE": "1"}


def grants(p):
    return {grant["id"]: grant for grant in json.loads(p.andon("grant", "status", "--json").stdout)["grants"]}


def test_a_grant_covers_its_scope_alone_and_is_named_on_the_commit(p):
    p.configure()
    p.plan("A", "B", "C", "D")
    ticket = p.grant(scope="ticket:A")
    p.andon("wave", "A", "B", exit=3)
    assert f"Andon-Grant: {ticket}" in p.git("log", "-1", "main")
    p.grant()
    p.andon("wave", "C")
    p.andon("wave", "D", exit=3)
    assert p.landed() == ["A", "C"]


def test_a_wave_can_bring_its_own_grant_which_no_other_wave_gets(p):
    p.configure()
    p.plan("A", "B")
    wave = ("wave", "A", "--budget", "3M", "--grant-until", "+1h")
    assert "A grant would be given" in p.andon(*wave, "--dry-run").stdout
    assert "cannot grant" in p.andon(*wave, env=AGENT, exit=3).stderr
    assert not grants(p)
    p.andon(*wave, "--name", "no name", exit=2)
    p.andon(*wave)
    assert [(each["state"], each["max_tokens"]) for each in grants(p).values()] == [("ended", 3e6), ("active", 3e6)]
    p.andon("wave", "B", exit=3)
    p.andon("run", "Add C", "--id", "C", "--grant-until", "+1h")
    assert p.landed() == ["A", "C"]


def test_a_grant_needs_all_its_terms_and_no_wildcard(p):
    p.andon("grant", "--scope", "wave", "--until", "+1h", exit=2)
    p.andon("grant", "--scope", "ticket:*", "--max-usd", "1", "--until", "+1h", exit=2)
    p.andon("grant", "status", "--scope", "wave", exit=2)


def test_a_grant_ends_at_its_cap_and_the_next_decision_names_it(p):
    p.configure(**costing(usd=1))
    p.plan("A", "B")
    name = p.grant(scope="flow:change", cap=("--max-usd", "3"))
    assert f"the grant {name} is over" in p.andon("wave", "--jobs", "1", exit=3).stdout
    assert f"{name} is over: its cap" in p.andon("pending").stdout
    assert p.landed() == ["A"] and (grants(p)[name]["state"], grants(p)[name]["usd"]) == ("ended", 4)


def test_a_grant_ends_at_its_time_and_at_an_unknown_cost(p):
    p.configure()
    p.plan("A")
    brief, in_money = p.grant(until="+1.5s"), p.grant(cap=("--max-usd", "9"))
    until = grants(p)[brief]["until"]
    wait_for(lambda: time.time() > until)
    p.andon("wave", exit=3)
    assert [grants(p)[name]["reason"] for name in (brief, in_money)] == ["it expired", "a call's cost was unknown"]


def test_a_red_that_no_fix_repaired_ends_the_grant_even_across_a_crash(p):
    p.configure("! test -f A.txt", fixer='[ "$ANDON_CALL" = 3 ] && mv A.txt a.txt\n' + DONE)
    p.plan("A")
    p.grant()
    p.andon("wave", env={"ANDON_DIE_AT": "run.driven"}, exit=-9)
    assert "A stayed red" in p.andon("resume", "A", exit=3).stdout


def test_no_grant_covers_a_test_that_is_flaky_on_the_merged_tree(p):
    # In the sandbox a check could not remember its first run, so a server of the test's does.
    with MockModel([{"match": "", "toolless": True, "steps": [{"status": 500}, {}]}]) as server:
        ask = f"import urllib.request as r; r.urlopen('{server.url}/v1/messages', b'{{\\\"messages\\\": []}}')"
        openings = {"read": [str(p.signals)], "ports": [server.server_port]}
        p.configure(f'test ! -f later || python3 -c "{ask}"', p.until("go") + BUILD, config={"sandbox": openings})
        p.plan("A")
        p.grant()
        wave = p.begin("wave")
        wave.says("builder starts")
        p.commit({"later": ""})
        p.release("go")
        assert "flaky" in p.end(wave, 3)
    p.andon("resume", exit=3)
    p.sign("A")


def test_revoking_takes_back_what_has_not_landed(p):
    p.configure(builder=by_ticket(A="echo test: > Makefile\n" + DONE))
    p.plan("A", "B", B={"after": ["A"]})
    name = p.grant()
    assert "Makefile is flagged" in p.andon("wave", exit=3).stdout
    assert p.states() == {"A": "waiting", "B": "signed"}
    p.andon("grant", "revoke", name, env=AGENT)
    p.sign("A")
    assert p.states() == {"A": "merged", "B": "waiting"}


def test_a_coding_agent_s_grant_waits_until_a_human_confirms_that_very_one(p, projects):
    p.configure()
    p.plan("A", "B")
    first, second = (p.grant(scope=f"ticket:{name}", env=AGENT, exit=3) for name in "AB")
    p.andon("grant", "confirm", first, env=AGENT, exit=3)
    assert "ticket:A in repo" in projects("elsewhere").andon("grant", "confirm", first).stdout
    p.andon("grant", "confirm", first, exit=1)
    p.andon("wave", exit=3)
    assert p.landed() == ["A"] and grants(p)[second]["state"] == "requested"


def test_a_slip_in_a_scope_or_a_priority_is_pointed_out(p):
    p.plan("A")
    terms = ("--max-usd", "1", "--until", "7am")
    assert "'change'" in p.andon("grant", "--scope", "flow:chnage", *terms, exit=2).stderr
    assert "G9 is not in the plan" in p.andon("grant", "--scope", "ticket:G9", *terms).stderr
    assert "within the project" in p.andon("grant", "--scope", "wave", *terms, cwd=p.folder, exit=2).stderr
    assert "'repo'" in p.andon("wave", "--priority", "rpeo", cwd=p.folder, exit=2).stderr


def test_a_wave_that_runs_no_ticket_leaves_the_grant_to_the_next(p):
    p.configure()
    p.plan("A")
    name = p.grant()
    p.andon("wave", "--budget", "1k", exit=4)
    assert f"{name} applies" in p.andon("wave", "--dry-run").stdout
    assert p.andon("wave").stdout.count(f"{name} applies") == 2
    assert "(by grant)" in p.git("log", "-1", "main") and p.show("A")["signature"]["by"].endswith(">")
    assert "No grant applies" in p.andon("wave", "--dry-run").stdout
