"""Crashes, clocks and rivals, beyond those that the tests of each part bring about."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.project import APPEND, DONE, WRITE, report, wait_for

ROOT = Path(__file__).parents[2]


def landed(p):
    return p.git("log", "--reverse", "--format=%(trailers:key=Andon-Ticket,valueonly)", "main").split()


def test_every_fault_point_is_named_in_a_test():
    source, tests = ("".join(file.read_text() for file in (ROOT / top).rglob("*.py")) for top in ("src", "tests"))
    points = set(re.findall(r'fault_point\("(.+?)"\)', source))
    assert len(points) > 10 and not {point for point in points if f'"{point}"' not in tests}


def test_one_ticket_is_killed_at_a_restart_after_an_undo_and_twice_as_it_lands(p):
    p.git("init", "-q", "--bare", "../remote.git")
    p.git("remote", "add", "origin", "../remote.git")
    p.configure(builder=f'{APPEND}[ "$ANDON_CALL" = 2 ] || echo >> andon.yaml\n{DONE}', config={"push": {}})
    p.run(exit=1)
    p.andon("run", "T1", env={"ANDON_DIE_AT": "launch.retired"}, exit=-9)
    p.andon("run", "T1", env={"ANDON_DIE_AT": "call.policed"}, exit=-9)
    assert "which was undone: andon.yaml" in p.andon("resume", exit=1).stdout
    p.andon("resume", "T1", exit=3)
    p.sign("T1", env={"ANDON_DIE_AT": "land.tidied"}, exit=-9)
    p.andon("merge", env={"ANDON_DIE_AT": "push.sent"}, exit=-9)
    p.andon("merge")
    assert landed(p) == ["T1"] and p.read("T1.txt") == "builder 1\nbuilder 1\nbuilder 2"
    assert p.git("diff", "--name-only", "main~", "origin/main") == "T1.txt"
    assert "Nothing waits" in p.andon("pending").stdout


def test_a_secret_that_was_removed_just_before_a_crash_still_stops_the_run(p):
    p.write({".env": "API_KEY=made-up-0001\n"})
    p.configure(builder=f"base64 -w 9 .env > copy\n{DONE}", config={"sandbox": {"carry": [".env"]}})
    p.run(env={"ANDON_DIE_AT": "call.policed"}, exit=-9)
    assert "copy (a secret of .env)" in p.andon("resume", exit=1).stdout and p.states() == {"T1": "perimeter"}


def test_a_hosts_trespass_stops_the_run_after_a_crash_too(p):
    p.commit({"f.yaml": "steps: {a: {agent: host, prompt: By hand.}}"})
    p.configure()
    p.run("T1", "--flow", "f.yaml")
    next(p.state.glob("runs/*/a.host/0/files/andon.yaml")).write_text("checks: none")
    p.andon("answer", "T1", "{}", env={"ANDON_DIE_AT": "call.policed"}, exit=-9)
    assert "undone: andon.yaml" in p.andon("resume", exit=1).stdout


def test_a_git_that_outlives_andon_keeps_the_queue_from_rivals_until_it_has_landed(p):
    p.configure()
    p.run()
    p.show()
    p.write({".git/info/attributes": "T1.txt filter=slow\n"})
    p.git("config", "filter.slow.smudge", f"touch {p.signals}/writing; {p.until('go')}cat")
    try:
        with p.start("approve", "T1") as first:
            wait_for((p.signals / "writing").exists)
            first.kill()
        rivals = [p.start("merge"), p.start("merge")]
        assert "is landing" in p.andon("reject", "T1", "--note", "Too late", exit=1).stderr
    finally:
        p.release("go")
    assert [rival.wait() for rival in rivals] == [0, 0]
    assert landed(p) == ["T1"] and p.states() == {"T1": "merged"} and not p.git("status", "--porcelain")


def test_two_waves_on_one_plan_build_and_land_each_ticket_once(p):
    p.configure()
    p.plan(*"ABC")
    p.andon("grant", *(f"--scope=ticket:{name}" for name in "ABC"), "--max-tokens", "1M", "--until", "+1h")
    for wave in [p.start("wave"), p.start("wave")]:
        wave.wait()
    assert sorted(landed(p)) == list("ABC") and len(list(p.state.glob("runs/*/*/reply.json"))) == 6


@pytest.mark.parametrize(("jump", "why"), [(7200, "it expired"), (-7200, "the clock was set back")])
def test_a_clock_that_jumps_during_a_call_ends_the_grant_and_not_the_call(p, jump, why):
    (p.home / "sitecustomize.py").write_text(
        "import os, time\nreal = time.time_ns\n"
        f"time.time_ns = lambda: real() + {jump} * 10**9 * os.path.exists('{p.signals}/jump')\n"
        "time.time = lambda: time.time_ns() / 1e9\n"
    )
    p.env["PYTHONPATH"] = str(p.home)
    p.configure(builder=p.until("jump") + WRITE + report(usage={"tokens": 500}))
    p.andon("grant", "--scope", "ticket:T1", "--max-tokens", "100" if jump < 0 else "1M", "--until", "+1h")
    with p.start("run", "Add T1", "--id", "T1") as driver:
        try:
            p.wait_for_step("build")
        finally:
            p.release("jump")
    assert driver.returncode == 3 and not landed(p)
    assert why.encode() in b"".join(file.read_bytes() for file in p.state.glob("journal.sqlite*"))


@pytest.mark.slow
def test_a_short_soak(p):
    soak = [sys.executable, ROOT / "benchmarks/soak.py", "--kills", "6"]
    done = subprocess.run(soak, capture_output=True, text=True)
    assert done.returncode == 0 and "faults: 0" in done.stdout, done.stdout + done.stderr
