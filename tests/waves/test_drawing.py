import json
import os
import signal

import pytest
from support.project import report, wait_for
from waves.scripts import BUILD, by_ticket, first_call, started

BLOCKED = report(status="blocked", summary="No way.")


def test_priority_orders_the_draws_and_the_dry_run_agrees(p):
    p.configure()
    p.plan("A", "B", "C", "D", A={"after": ["B"], "priority": "high"}, C={"priority": "high"}, D={"status": "dropped"})
    rehearsed = p.andon("wave", "--dry-run", "--jobs", "1", "--budget", "9M").stdout
    assert p.states() == {}
    order = started(p.andon("wave", "--jobs", "1", exit=3).stdout)
    assert order == ["C", "B", "A"] == sorted("ABC", key=lambda name: rehearsed.index(f"Add {name}"))


def test_a_dry_run_counts_a_budget_only_once_its_ticket_has_run(p):
    p.configure()
    p.plan(*"ABCDE")
    drawn, left = p.andon("wave", "--dry-run", "--jobs", "3", "--budget", "1M").stdout.split("not drawn")
    assert drawn.count("Add ") == 3 and "E" in left


def test_named_tickets_start_in_order_and_continue_draws_the_rest(p):
    p.plan("A", "b/1", "C")
    p.configure(builder='echo "$ANDON_MODEL" > model\n' + report())
    assert started(p.andon("wave", "C", "repo:b/1@cheap", "--continue", "--jobs", "1", exit=3).stdout) == [
        "C",
        "b/1",
        "A",
    ]
    assert (p.read("model", "andon/b%2F1"), p.read("model", "andon/C")) == ("cheap", "mid")
    assert "waiting already" in p.andon("wave", "C", exit=2).stderr


def test_a_free_slot_is_filled_while_another_ticket_still_runs(p):
    p.configure(builder=by_ticket(A=p.until("A") + BUILD))
    p.plan("A", "B", "C")
    wave = p.begin("wave", "--jobs", "2")
    wave.says("C  sign")
    watcher = p.begin("status", "--watch")
    watcher.says("1 of 2 agent slots in use")
    p.release("A")
    p.end(wave, 3)
    assert "running" not in p.end(watcher, 0).split("ticket  ")[-1]


def test_a_failure_holds_up_only_its_dependants_and_is_named(p):
    p.configure(builder=by_ticket(A=BLOCKED))
    p.plan("A", "B", "C", B={"after": ["A"]})
    said = p.andon("wave", exit=1).stdout
    assert p.states() == {"A": "blocked", "C": "waiting"}
    assert "B did not start. It comes after A." in said and "B did not start" in p.andon("status").stdout


def test_three_stops_in_a_row_end_the_drawing(p):
    p.configure(builder=by_ticket(BLOCKED, D=BUILD))
    p.plan(*"ABCD")
    said = p.andon("wave", "--jobs", "1", exit=1).stdout
    assert started(said) == ["A", "B", "C"] and "3 tickets stopped in a row" in said
    assert started(p.follow(said, "To go on: ", exit=1)) == ["D"]


def test_max_waiting_ends_the_drawing_until_something_is_signed(p):
    p.configure()
    p.plan("A", "B")
    said = p.andon("wave", "--jobs", "1", "--max-waiting", "1", exit=3).stdout
    assert started(said) == ["A"]
    p.sign("A")
    assert started(p.follow(said, "To go on: ", exit=3)) == ["B"]


def test_until_lets_running_tickets_finish_and_a_live_wave_takes_new_terms(p):
    p.configure(builder=p.until("go") + BUILD)
    p.plan("A", "B")
    wave = p.begin("wave", "--jobs", "1", "--until", "+1h")
    wave.says("builder starts")
    assert "running in another process" in p.andon("resume", "--until", "+0s").stdout
    p.release("go")
    said = p.end(wave, 3)
    assert p.states() == {"A": "waiting"} and "--until" in said
    assert started(p.follow(said, "To go on: ", exit=3)) == ["B"]


def test_a_shared_resource_is_held_against_draws_and_answers_alike(p):
    p.configure(builder=by_ticket(A=first_call(report(status="question", question="Which?")), B=p.until("B") + BUILD))
    p.plan("A", "B", "C", A={"uses": ["db"]}, B={"uses": ["db"]})
    wave = p.begin("wave")
    wave.says("B  build   builder starts")
    assert wave.said().index("A  build   waiting: question") < wave.said().index("B  start")
    answer = p.begin("answer", "A", "That one")
    answer.says("answers")
    wave.says("C  sign")
    assert p.roles("A") == ["builder"]
    p.release("B")
    p.end(answer, 3)
    p.end(wave, 3)


def test_a_parent_folder_spans_projects_by_priority_and_skips_an_unfit_one(projects, tmp_path):
    api, broken, web = map(projects, ("api", "broken", "web-app"))
    for project in (api, broken, web):
        project.configure("no-such-tool" if project is broken else "true")
        project.plan("T1", "T2")
    said = api.andon("wave", "--priority", "web", cwd=tmp_path, exit=3).stdout
    assert started(said)[:2] == ["web-app:T1", "api:T1"] and len(started(said)) == 4
    assert "broken:T1, broken:T2 did not start" in said
    assert said.count("Trying the checks") == 3
    api.andon("show", "api:T2", cwd=tmp_path)
    api.andon("approve", "api:T2", cwd=tmp_path)
    assert (api.landed(), web.landed()) == (["T2"], [])


@pytest.mark.slow
def test_one_cap_holds_across_waves_and_a_stop_ends_the_wait_for_a_slot(projects):
    one, other = projects("one"), projects("other")
    for project in (one, other):
        project.configure(builder=project.until("go") + BUILD)
        project.plan("A")
    first = one.begin("wave", "--jobs", "1")
    first.says("builder starts")
    second = other.begin("wave", "--jobs", "1")
    second.says("A  start")
    status = json.loads(other.andon("status", "--json").stdout)
    assert len({wave["id"] for wave in status["waves"]}) == 2 and status["calls_under_way"] == 1
    other.andon("stop")
    assert "builder starts" not in other.end(second, 4)
    second = other.begin("resume")
    second.says("resumed")
    one.release("go")
    one.end(first, 3)
    other.end(second, 3)


def test_a_named_ticket_that_another_command_has_landed_is_not_run_again(p):
    p.configure(builder=by_ticket(A=p.until("A") + BUILD))
    p.plan("A", "B")
    wave = p.begin("wave", "A", "B", "--jobs", "1")
    wave.says("builder starts")
    p.andon("run", "B", exit=3)
    p.sign("B")
    p.release("A")
    assert started(p.end(wave, 3)) == ["A"] and p.states()["B"] == "merged"


def test_a_detached_wave_outlives_its_command_and_logs_its_end(p):
    p.configure(builder=p.until("go") + BUILD)
    p.plan("A", "B")
    said = p.andon("wave", "--detach", "--name", "night", "--jobs", "1").stdout
    driver = int(said.split("as process ")[1].split(".")[0])
    try:
        p.wait_for_step("build", "A")
        p.andon("stop")
    except BaseException:
        os.kill(driver, signal.SIGKILL)
        raise
    finally:
        p.release("go")
    assert "To go on: andon resume night" in p.andon("status", "--watch").stdout
    wait_for(lambda: "To go on" in (p.state / "waves/night.log").read_text())
    assert "There has been a wave" in p.andon("wave", "--name", "night", exit=2).stderr


def test_a_dry_run_refuses_the_settings_that_the_wave_would(p):
    p.configure(config={"params": {"fix_loop": 3}})
    p.plan("A")
    assert "Did you mean 'fix_loops'" in p.andon("wave", "--dry-run", exit=2).stderr
