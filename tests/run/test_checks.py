"""Green, red, already red, flaky and unrunnable."""

import socket
import threading

import pytest
from support.project import APPEND, DONE, PYTEST, WRITE

OLD_RED = {"test_old.py": "def test_old():\n    assert False\n\ndef test_fine():\n    assert True\n"}


def results(p):
    return [check["result"] for check in p.show()["checks"]]


@pytest.fixture
def answers():
    """A port that gives each caller the next exit code, so that a check can differ from one run to the next."""
    codes = []

    def serve():
        while True:
            try:
                caller, _ = server.accept()
            except OSError:
                return
            with caller:
                caller.sendall(str(codes.pop(0) if codes else 0).encode())

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        port = server.getsockname()[1]
        ask = f"int(__import__('socket').create_connection(('127.0.0.1', {port})).recv(9))"
        yield codes, ask, {"sandbox": {"checks": {"ports": [port]}}}
        server.shutdown(socket.SHUT_RDWR)


def test_tests_red_on_the_base_do_not_block(p):
    p.commit(OLD_RED)
    p.configure(PYTEST)
    p.run()
    assert results(p) == ["already-red"] and "test_old" in p.brief("review-1")
    assert "test_old" in p.andon("show", "T1").stdout
    p.andon("approve", "T1")


def test_nothing_is_excused_when_the_project_stops_its_runner_at_the_first_failure(p):
    case = "import unittest\nclass C(unittest.TestCase):\n    def test_old(self): 1 / 0\n"
    p.commit({"suite.py": case + "unittest.main(failfast=True)\n"})
    p.configure("python suite.py")
    assert "--fix-base" in p.run(exit=2).stderr


def test_the_red_set_may_not_grow(p):
    p.commit(OLD_RED)
    p.configure(
        PYTEST, "printf 'def test_new():\\n    assert 6 * 7 == 41\\n' > test_new.py\n" + DONE, fixer=APPEND + DONE
    )
    p.run("T1", "--fix-loops", "1", exit=1)
    assert p.show()["checks"][0]["failed"] == ["test_new.py::test_new"]
    assert "== 41" in p.brief("fix-1") and "Not yours to fix" in p.brief("fix-1")


def test_an_old_red_excuses_no_load_error(p):
    p.commit(OLD_RED)
    p.configure(PYTEST + " --continue-on-collection-errors", "echo 'def broken(:' > test_new.py\n" + DONE)
    p.run("T1", "--fix-loops", "0", exit=1)
    assert p.states() == {"T1": "checks"}


def test_a_check_that_the_change_broke_goes_to_a_fix(p):
    p.commit({"check.sh": "true\n"})
    p.configure("sh check.sh", "echo no-such-runner > check.sh\n" + DONE, fixer="echo : > check.sh\n" + DONE)
    p.run()
    assert p.roles() == ["builder", "fixer", "reviewer"] and p.show()["flags"][0]["path"] == "check.sh"


def test_a_broken_machine_buys_no_fix(p):
    (p.signals / "runner").write_text("true\n")
    p.configure(f". {p.signals}/runner")
    p.run("T0")
    (p.signals / "runner").write_text("no-such-runner\n")
    p.commit({"moved.txt": ""})
    p.run(exit=1)
    assert p.runs()["T1"]["stop"] == "unrunnable" and p.roles() == ["builder"]
    (p.signals / "runner").write_text("true\n")
    p.andon("resume", "T1", exit=3)


def test_a_base_that_cannot_pass_costs_no_call_unless_that_is_the_job(p):
    p.configure("echo needs-$((6*7)); test -f T1.txt")
    refusal = p.run(exit=2).stderr
    assert "needs-42" in refusal and "--fix-base" in refusal and p.states() == {}
    p.run("T1", "--fix-base")
    p.sign("T1")


@pytest.mark.parametrize(("listed", "cautions"), [([], ["flaky"]), (["test_luck.py::test_luck"], [])])
def test_a_flaky_test_buys_no_fix_and_is_shown(p, answers, listed, cautions):
    codes, ask, opening = answers
    codes += [0, 1, 0]
    p.commit({"test_luck.py": f"def test_luck():\n    assert not {ask}\n"})
    p.configure(PYTEST, config=opening | {"flaky": listed})
    p.run()
    assert results(p) == ["flaky"] and p.roles() == ["builder", "reviewer"]
    assert [caution["kind"] for caution in p.show()["cautions"]] == cautions
    assert "test_luck" in p.andon("show", "T1").stdout


def test_a_test_that_was_only_flaky_on_the_base_is_not_excused(p, answers):
    codes, ask, opening = answers
    codes += [1, 0, 1, 1]
    p.commit({"test_luck.py": f"def test_luck():\n    assert not {ask}\n"})
    p.configure(PYTEST, config=opening)
    p.run("T1", "--fix-loops", "0", exit=1)
    assert results(p) == ["red"]


def test_a_loaded_machine_is_tried_twice_and_then_pauses(p, answers):
    codes, ask, opening = answers
    codes += [0, 75, 75]
    p.configure(f'python -c "exit({ask})"', config=opening)
    p.run(exit=4)
    assert p.states() == {"T1": "retry-later"} and not codes
    p.andon("resume", exit=3)


def test_a_junit_report_names_tests_and_a_committed_one_is_no_evidence(p):
    xml = '<testsuite><testcase classname="c" name="old"><failure/></testcase></testsuite>'
    p.commit({"run.sh": f"echo '{xml}' > out.xml; exit 1\n"})
    forge = f"echo '{xml}' > out.xml; echo 'exit 1' > run.sh\n"
    p.configure({"run": "sh run.sh", "junit": "*.xml"}, f'[ "$ANDON_TICKET" = T2 ] && {{ {forge} }}\n{WRITE}{DONE}')
    p.run()
    assert results(p) == ["already-red"]
    p.run("T2", "--fix-loops", "0", exit=1)


def test_no_checks_must_be_said_and_is_shown(p):
    p.configure(config={"checks": {}})
    assert "checks: none" in p.run(exit=2).stderr
    p.configure(config={"checks": "none", "sandbox": "none"})
    p.run()
    assert [caution["kind"] for caution in p.show()["cautions"]] == ["unchecked", "uncontained"]
    p.andon("approve", "T1")
