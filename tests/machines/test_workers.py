"""What travels between a coordinator and its workers, and what must not."""

import os
import random
import signal
import sqlite3
import subprocess
import zlib

import pytest
from support.clis import CLIS, KEY
from support.model_server import MockModel
from support.project import APPEND, DONE, PYTEST, WRITE, wait_for

pytestmark = pytest.mark.slow

CLAUDE = CLIS["claude"]


def noise(megabytes):
    return random.Random(megabytes).randbytes(megabytes << 20)


def run(team, ticket="T1", *args, **options):
    return team.p.run(ticket, "--temporal", team.server.address, *args, **options)


def history(server):
    """All that the server has stored, with every compressed message in it unpacked."""
    with sqlite3.connect(f"file:{server.folder / 'temporal.db'}?mode=ro", uri=True) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        cells = [cell for table in tables for row in db.execute(f"SELECT * FROM {table}") for cell in row]
    for cell in (cell for cell in cells if isinstance(cell, bytes)):
        yield cell
        start = -1
        while len(cell) < 500_000 and (start := cell.find(b"\x78\x01", start + 1)) >= 0:
            try:
                yield zlib.decompressobj().decompress(cell[start:])
            except zlib.error:
                continue


def test_a_worker_opens_only_what_its_user_allows_and_no_secret_enters_the_history(team):
    p, secrets = team.p, ["token-of-the-worker", "password-of-the-worker", "token-of-the-coordinator"]
    p.configure(
        builder=f'echo "saw $TOKEN and $(cat .env)"\n{WRITE}{DONE}',
        check='echo "saw $TOKEN"; test "${#TOKEN}" = 19',
        config={"sandbox": {"env": ["TOKEN"], "carry": [".env"]}},
    )
    p.write({".env": f"API_KEY={secrets[2]}\n"})
    p.env["TOKEN"] = secrets[2]
    team.worker("careful", env={"TOKEN": secrets[0]})
    assert "start it with: --allow carry:.env --allow env:TOKEN" in run(team, exit=2).stderr

    willing = team.worker("willing", "--allow", "carry:.env", "--allow", "env:T*", env={"TOKEN": secrets[0]})
    (willing.folder / ".env").write_text(f"DB_PASSWORD='{secrets[1]}'\nMODE=development\n")
    willing.hears("listens")
    # The careful one still listens, and declines what it is given.
    run(team)
    printed = next(p.state.glob("runs/*/build-1/output.log")).read_text()
    assert printed == f"saw {'*' * 19} and DB_PASSWORD='{'*' * 22}'\nMODE=development\n"
    stored = b"\0".join(history(team.server))
    assert b"MODE=development" in stored
    assert [secret for secret in secrets if secret.encode() in stored] == []


def test_large_code_travels_in_pieces_or_through_a_remote_and_only_once(team):
    p, origin = team.p, team.p.folder / "origin.git"
    p.commit({"pushed.bin": noise(9)})
    p.git("clone", "-q", "--bare", ".", str(origin))
    p.git("remote", "add", "origin", str(origin))
    p.commit({"unpushed.bin": noise(3)})
    trespass = 'test "$ANDON_TICKET" = T1 || echo "checks: none" > andon.yaml\n'
    p.configure(builder=f"head -c 3000000 /dev/urandom > made.bin\n{trespass}{DONE}", check="test -s unpushed.bin")
    worker = team.worker("one", "--allow", f"remote:{origin}")
    before = sum(map(len, history(team.server)))
    run(team)
    assert worker.said.count("fetching from") == 1
    assert p.git("cat-file", "-s", "andon/T1:made.bin") == "3000000"
    # The unpushed file goes out. What the agent made comes back, and goes out again in its commit.
    assert 6 << 20 < sum(map(len, history(team.server))) - before < 10 << 20

    run(team, "T2", exit=1)
    assert p.states()["T2"] == "perimeter"
    assert p.read("andon.yaml", "andon/T2") == p.read("andon.yaml")
    assert worker.said.count("fetching from") == 1


def test_setup_runs_once_on_a_worker_and_tests_are_proved_there(team):
    p = team.p
    tester = "printf 'import made\\ndef test_it(): assert made.WORKS\\n' > test_it.py\n" + DONE
    check = f"test -e .venv/installed && {PYTEST}"
    p.commit({"made.py": "WORKS = False\n", "test_old.py": "def test_old(): pass\n", "requirements.txt": ""})
    setup = {"setup": "mkdir -p .venv && touch .venv/installed"}
    p.configure(check, builder="echo 'WORKS = True' > made.py\n" + DONE, tester=tester, config=setup)
    worker = team.worker("one")
    run(team, "T1", "--flow", "tdd")
    assert worker.said.count("Running the setup") == 1
    assert p.roles() == ["tester", "builder", "reviewer"]
    assert "test_it" in p.andon("show", "T1").stdout
    assert not list(p.state.glob("projects/*/layers/*"))


def test_ctrl_c_on_either_side_keeps_the_work_and_resume_remembers_the_workers(team):
    p = team.p
    p.configure(builder=f"{APPEND}echo begun\n{p.until('go')}{DONE}")
    p.plan("A")
    team.settle(address=team.server.address, patience="4s")
    first, wave = team.worker("first"), team.start("wave")
    wait_for(first.has_begun)
    first.interrupt()
    assert "build-1  handed back" in first.said

    second = team.worker("second")
    wait_for(second.has_begun)
    wave.send_signal(signal.SIGINT)
    assert wave.wait(60) == 4
    assert p.read("A.txt", "andon/A") == "builder 1\nbuilder 2"

    team.settle(patience="4s")
    p.release("go")
    p.andon("resume", exit=3)
    assert "build-3  reported" in second.said
    second.kill()
    p.sign("A", env={"ANDON_TEMPORAL": "none"})
    assert p.read("A.txt") == "builder 1\nbuilder 2\nbuilder 3"


def test_with_no_worker_a_wave_can_be_stopped_and_its_wait_has_a_bound(team):
    p = team.p
    p.configure(config={"checks": "none"})
    p.plan("A")
    team.settle(patience="1s")
    wave = team.wave()
    wait_for(lambda: any(each.trouble for each in team.errands()))
    p.andon("stop")
    assert (wave.wait(60), p.states()) == (4, {"A": "requested"})
    assert p.runs()["A"]["usd"] == 0, "a call that never began has a known cost"

    team.settle(patience="1s", wait="0.5s")
    assert "no worker is listening for command agents" in p.andon("resume", exit=4).stdout
    assert p.states() == {"A": "retry-later"}
    assert list(p.state.glob("errands/*")) == []


def test_an_errand_of_a_killed_coordinator_is_left_if_not_begun_and_else_collected(team):
    p = team.p
    p.configure(check=f"test ! -e A.txt || {{ echo begun; {p.until('go')} }}")
    p.plan("A")
    team.settle(patience="3s")
    wave = team.wave("--fix-base")
    wait_for(lambda: any(each.trouble for each in team.errands()))
    wave.kill()
    (worker := team.worker("one")).hears("its coordinator does not answer")
    wave = team.start("resume")
    wait_for(worker.has_begun)
    wave.kill()
    wave.wait()
    p.release("go")
    p.andon("resume", exit=3)
    assert worker.said.count("  starts") == 3, "the builder, the check and the reviewer"
    assert p.roles("A") == ["builder", "reviewer"]


def test_a_real_cli_spends_within_the_budget_and_its_conversation_moves_to_another_worker(team):
    p, costly = team.p, {"usage": {"input": 1000, "output": 200}}
    p.commit({"andon.yaml": "checks: {test: 'true'}\n"})
    builds = [CLAUDE.shell("echo first-words | tee words.txt; sleep 1") | costly, CLAUDE.reports(summary="Adds words.")]
    scripts = [
        {"match": "Implement the ticket", "steps": builds},
        {"match": "Review the change", "steps": [CLAUDE.reports(verdict="approve")]},
    ]
    with MockModel(scripts) as model:
        login = CLAUDE.vendor.variables(model) | {"PATH": f"{CLAUDE.install(p.folder / 'bin')}:{p.env['PATH']}"}
        first = team.worker("machine", env=login)
        run(team, "T1", "--budget", "1000", exit=4)
        assert (p.states(), len(model.requests), p.runs()["T1"]["tokens"]) == ({"T1": "budget"}, 1, 1200)
        assert "words.txt" in next(p.state.glob("runs/*/build-1/activity.log")).read_text()
        first.interrupt()

        # Another machine, laid out alike.
        os.rename(first.folder, first.folder.with_name("gone"))
        team.worker("machine", env=login)
        p.andon("resume", "T1", "--budget", "1M", exit=3)
    assert "first-words" in str(model.requests[1]["body"]) and "Go on from where" in str(model.requests[1]["body"])
    assert [call["tokens"] for call in p.show()["calls"]] == [1200, 120, 120]
    assert p.read("words.txt", "andon/T1") == "first-words"
    assert not any(KEY.encode() in each for each in history(team.server))


def test_a_wrong_address_namespace_or_option_is_refused_before_anything_starts(team):
    p = team.p
    p.configure()
    assert "HOST:PORT" in p.run("T1", "--temporal", "http://localhost", exit=2).stderr
    assert "elsewhere" in run(team, exit=2, env={"TEMPORAL_NAMESPACE": "elsewhere"}).stderr
    assert "cannot be used" in run(team, exit=2, env={"TEMPORAL_TLS": "true"}).stderr
    assert p.runs() == {}
    worker = ("worker", "--temporal", team.server.address)
    assert "checks" in p.andon(*worker, "--offer", "check", exit=2).stderr
    assert "KIND:WHAT" in p.andon(*worker, "--allow", "TOKEN", exit=2).stderr


def test_the_embedded_default_imports_none_of_it(p):
    p.configure()
    p.plan("A")
    traced = {"PYTHONPROFILEIMPORTTIME": "1"}
    imports = p.andon("wave", exit=3, env=traced).stderr + p.andon("status", env=traced).stderr
    assert "andon.steps.observe" in imports
    assert "temporalio" not in imports and "andon.remote" not in imports

    code = "import sys; sys.modules['temporalio'] = None; from andon.cli import main; main()"
    done = subprocess.run(["python", "-c", code, "worker"], cwd=p.path, env=p.env, capture_output=True, text=True)
    assert done.returncode == 2 and "temporal]" in done.stderr
