"""The sdlc flow: each role in its own place."""

import pytest
from support.project import APPROVE, DONE, WRITE, report

MET = {"requirement": "It is there.", "met": True, "evidence": "T1.txt:1"}
PLAN = "mkdir -p specs; echo '1. It is there.' > specs/t1.md\n"
WRITE_UP = "mkdir -p app_docs; echo 'See `T1.txt`, or run `diff README.md T1.txt`.' > app_docs/t1.md\n"


def run(p, exit, met=MET, **roles):
    reviewer = f"if [ $ANDON_STEP = review ]; then\n{report(verdict='approve', requirements=[met])}else\n{APPROVE}fi\n"
    usual = {"scout": report(summary="Nothing yet."), "planner": PLAN + DONE, "documenter": WRITE_UP + DONE}
    p.commit({"app_docs/old.md": "Old.\n"})
    p.configure(**usual | {"reviewer": reviewer} | roles)
    return p.run("T1", "--flow", "sdlc", exit=exit).stdout


def test_the_write_up_is_checked_reviewed_and_signed_with_the_code(p):
    run(p, 3)
    assert "Nothing yet." in p.brief("plan-1") and "specs/t1.md" in p.brief("build-1") and not p.show()["cautions"]
    p.sign("T1")
    assert {"specs/t1.md", "T1.txt", "app_docs/t1.md"} < p.files()


@pytest.mark.parametrize(
    ("roles", "stop", "said"),
    [
        ({"planner": "mkdir -p specs; : > specs/t1.md\n" + DONE}, "no-change", "Nothing is written under specs/"),
        ({"planner": PLAN + WRITE + DONE}, "perimeter", "T1.txt"),
        ({"builder": "echo > specs/t1.md\n" + WRITE + DONE}, "perimeter", "specs/t1.md"),
        ({"documenter": WRITE_UP + "echo > T1.txt\n" + DONE}, "perimeter", "T1.txt"),
        ({"documenter": "echo New. > app_docs/old.md\n" + DONE}, "no-change", "-v2"),
        ({"documenter": "echo 'See README.md.' > app_docs/t1.md\n" + DONE}, "no-change", "does not touch: README.md"),
        ({"met": MET | {"met": False}}, "blocked", "Not met: It is there."),
    ],
)
def test_a_role_that_strays_or_falls_short_stops_the_run(p, roles, stop, said):
    run(p, 1, **roles)
    assert p.states() == {"T1": stop} and said in p.runs()["T1"]["detail"]
    assert "planner" not in roles or "builder" not in p.roles()
