"""The spec flow through the command line, for tickets with no screen."""

import json
import shutil

import pytest
from support.project import APPROVE, BIN, DONE, PYTEST, REFUSE, finding, report

SHEET = "docs/specs/T1/sheet.yaml"
SOURCED = {"id": "R1", "statement": "A packet lasts three years.", "source": "ticket", "tests": ["R1 lasts"]}
GUESS = {"id": "R1", "statement": "Expired packets are deleted.", "if_wrong": "They stay.", "tests": ["R1 lasts"]}
NOT_THERE = report(exists=False)


def writes(path, text):
    return f"mkdir -p $(dirname {path}); cat > {path} <<'TEXT'\n{text}\nTEXT\n"


def sheet(*rules):
    return writes(SHEET, json.dumps({"ticket": "T1", "rules": rules})) + DONE


def turns(*scripts):
    """One for each call of the role. The last one repeats."""
    arms = "".join(f"{number})\n{script}\n;;\n" for number, script in enumerate(scripts[:-1], 1))
    return f'case "$ANDON_CALL" in\n{arms}*)\n{scripts[-1]}\n;;\nesac\n'


def asserts(years):
    return writes("test_shelf.py", f"import shelf\n\ndef test_r1_lasts():\n    assert shelf.YEARS == {years}") + DONE


def builds(years):
    return writes("shelf.py", f"YEARS = {years}") + DONE


@pytest.fixture
def cast(p):
    p.commit({"shelf.py": "YEARS = 1\n", "test_old.py": "def test_old(): pass\n", ".gitignore": "__pycache__/\n"})
    p.plan("T1", T1={"spec": True})
    usual = {
        "prechecker": NOT_THERE,
        "specifier": sheet(SOURCED),
        "sheet-reviewer": APPROVE,
        "tester": asserts(3),
        "builder": builds(3),
    }
    return lambda **roles: p.configure(PYTEST, **usual | {name.replace("_", "-"): x for name, x in roles.items()})


def test_a_ticket_that_wants_a_spec_goes_from_a_faulty_sheet_and_a_costly_guess_to_a_merge(p, cast):
    cast(
        prechecker=report(exists=False, summary="shelf.py:1 has YEARS."),
        specifier=turns(sheet(SOURCED | {"tests": []}), sheet(GUESS), sheet(SOURCED)),
        sheet_reviewer=report(verdict="approve", findings=[finding("minor", "Leap years are not named.")]),
    )
    assert "Expired packets are deleted. If that is wrong: They stay." in p.andon("wave", exit=3).stdout
    assert "shelf.py:1 has YEARS." in p.brief("specify-1") and "R1 plans no test" in p.brief("respecify-1")
    p.andon("answer", "T1", "Keep them.", exit=3)
    assert "answers: Keep them." in p.brief("respecify-2") and "test: R1 lasts" in p.brief("tests-1")
    shown = p.show()
    assert (shown["flow"], shown["stop"], shown["cautions"], shown["captures"]) == ("spec", None, [], [])
    assert p.roles() == ["prechecker", *["specifier"] * 3, "sheet-reviewer", "tester", "builder", "reviewer"]
    assert (
        "sheet approved" in (text := p.andon("show", "T1").stdout)
        and "Leap years" in text
        and "Earlier content" not in text
    )
    p.sign("T1")
    assert {SHEET, "test_shelf.py"} <= p.files() and p.read("shelf.py") == "YEARS = 3"


def test_with_a_broken_precheck_and_nothing_to_specify_the_ticket_takes_the_usual_steps(p, cast):
    cast(prechecker="exit 1", scout="exit 1", specifier=report(no_sheet="Only a comment changes."))
    p.andon("wave", exit=3)
    assert p.roles() == ["prechecker", "scout", "specifier", "builder", "reviewer"]
    assert [each["text"] for each in p.show()["cautions"]] == ["specify: Only a comment changes."]


def test_a_sheet_written_by_hand_is_kept_and_the_signer_can_have_a_rule_changed(p, cast):
    p.commit({SHEET: json.dumps({"ticket": "T1", "rules": [SOURCED]})})
    cast(
        specifier=sheet(SOURCED | {"statement": "A packet lasts two years."}),
        tester=turns(asserts(3), asserts(2)),
        builder=turns(builds(3), builds(2)),
        fixer=report(wrong_test="R1 says three years."),
    )
    p.andon("wave", exit=3)
    assert p.roles() == ["sheet-reviewer", "tester", "builder", "reviewer"]
    p.andon("revise", "T1", "--note", "Two years.", exit=3)
    assert p.roles()[4:] == ["fixer", "specifier", "sheet-reviewer", "tester", "builder", "reviewer"]
    p.sign("T1")
    assert "two years" in p.read(SHEET) and p.read("shelf.py") == "YEARS = 2"


def test_a_sheet_mended_by_hand_is_read_anew_and_the_tester_cannot_change_it(p, cast):
    cast(sheet_reviewer=turns(report(status="question", question="Three?"), APPROVE), tester=sheet(GUESS))
    p.andon("wave", exit=3)
    p.git("switch", "-q", "andon/T1")
    p.commit({SHEET: json.dumps({"ticket": "T1", "rules": [SOURCED | {"statement": "It lasts four years."}]})})
    p.git("switch", "-q", "main")
    p.andon("answer", "T1", "See the sheet.", exit=1)
    assert "R1: It lasts four years." in p.brief("tests-1")
    assert p.states() == {"T1": "perimeter"} and "four years" in p.read(SHEET, "andon/T1")


def test_a_sheet_edited_after_the_seal_is_reviewed_anew_and_its_new_rule_needs_a_test(p, cast):
    more = writes("test_more.py", "import shelf\n\ndef test_r2_is_odd():\n    assert shelf.YEARS > 1") + DONE
    cast(tester=turns(asserts(3), more))
    p.andon("wave", exit=3)
    second = SOURCED | {"id": "R2", "statement": "It outlasts a year.", "tests": ["R2 is odd"]}
    p.git("switch", "-q", "andon/T1")
    p.commit({SHEET: json.dumps({"ticket": "T1", "rules": [SOURCED, second]})})
    p.git("switch", "-q", "main")
    p.andon("resume", "T1", exit=3)
    assert p.roles()[6:] == ["sheet-reviewer", "tester", "builder", "reviewer"]
    shown = p.andon("show", "T1").stdout
    assert "✓ R2: It outlasts a year." in shown and "The sheet was changed, by hand" in shown


def test_a_test_that_an_earlier_sheet_plans_changes_only_with_that_sheet(p, cast):
    earlier, rule = "docs/specs/T0/sheet.yaml", SOURCED | {"statement": "It lasts one year."}
    p.commit(
        {
            earlier: json.dumps({"ticket": "T0", "rules": [rule]}),
            "test_shelf.py": "import shelf\n\ndef test_r1_lasts():\n    assert shelf.YEARS == 1\n",
        }
    )
    cast(fixer=f"sed -i 's/one year/three years/' {earlier}\n{DONE}")
    p.run("T2", "--flow", "tdd")
    assert f"test_r1_lasts is planned by R1 of {earlier}" in p.brief("fix-1", "T2")
    assert p.roles("T2") == ["tester", "builder", "fixer", "reviewer"]


@pytest.mark.parametrize(("verdict", "stop"), [(APPROVE, None), (REFUSE, "blocked")])
def test_a_review_of_something_else_is_never_the_codes(p, verdict, stop):
    look = {"agent": "reviewer", "report": "review", "subject": "plan"}
    p.commit({"flow.yaml": json.dumps({"steps": {"build": {"agent": "builder"}, "look": look}})})
    p.configure(reviewer=verdict)
    p.run("T1", "--flow", "flow.yaml", exit=1 if stop else 3)
    shown = p.show()
    assert (shown["stop"], shown["review"]) == (stop, None)
    if stop:
        p.andon("approve", "T1", "--overrule", "fine", exit=1)
    else:
        assert [each["kind"] for each in shown["cautions"]] == ["unreviewed"]


@pytest.mark.slow
def test_the_demo_lands_with_no_browser_and_says_so(p):
    for program in ("git", "bwrap", "sh"):
        (p.signals / program).symlink_to(shutil.which(program))
    said = " ".join(p.andon("demo", "--flow", "spec", cwd=p.home, env={"PATH": f"{BIN}:{p.signals}"}).stdout.split())
    assert "UX not verified: there is no Chromium" in said and "Andon-Ticket: shelf" in said
    assert "Two rules" not in said.partition("$ git log")[2], "the commit tells of the code, not of the sheet"
