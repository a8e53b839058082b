"""The tdd flow through the command line, and each way to cheat it."""

import pytest
from support.project import APPROVE, DONE, PYTEST, by_call, report
from support.real_project import RealProject

TEST = "import calc\n\ndef test_double(two):\n    assert calc.double(two) == 4\n"
CODE = "printf 'def double(n):\\n    return 2 * n\\n' > calc.py\n"


def put(name, text):
    return f"mkdir -p \"$(dirname {name})\"; cat > {name} <<'FILE'\n{text}\nFILE\n"


TESTS = put("tests/test_double.py", TEST) + report(summary="Pins doubling.")


@pytest.fixture
def calc(p):
    p.commit(
        {
            "calc.py": "",
            "pyproject.toml": "[project]\nname = 'calc'\n",
            "tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n",
            "tests/test_old.py": "def test_old():\n    assert 1\n",
        }
    )

    def configure(check=PYTEST, config={}, **roles):  # noqa: B006
        settings = {"flow": "tdd", **config}
        p.configure(check, config=settings, **{"tester": TESTS, "builder": CODE + DONE, **roles})

    return configure


def test_red_then_green_lands_with_the_builders_summary(p, calc):
    calc(builder=CODE + put("tests/test_more.py", "def test_more(): pass") + DONE)
    p.run()
    shown = p.andon("show", "T1").stdout
    assert "✓ 1 test red before the change" in shown and "tests/test_double.py::test_double: calc lacks double" in shown
    assert p.roles() == ["tester", "builder", "reviewer"] and not p.show()["flags"]
    assert "wrong_test" in p.brief("build-1") and "test_double" in p.brief("review-1")
    p.sign("T1")
    assert "Did it." in p.git("log", "-1") and p.check_runs() == 5


def test_tests_that_prove_nothing_go_back_with_a_report_on_each(p, calc):
    calc(tester=put("tests/test_double.py", "def test_a(): pass\ndef test_b(): typo") + DONE)
    p.run(exit=1)
    assert p.states() == {"T1": "proof"} and p.roles() == ["tester"] * 3
    assert "test_a passes before the change" in p.brief("tests-2") and "test_b: the test is broken" in p.brief(
        "tests-2"
    )


def test_justified_greens_need_no_builder(p, calc):
    calc(tester=put("tests/test_pin.py", "def test_pin(): pass") + report(expected_green={"test_pin": "It is a pin."}))
    p.run()
    assert p.roles() == ["tester", "reviewer"] and "green before too. It is a pin." in p.andon("show", "T1").stdout


def test_the_tester_writes_no_code(p, calc):
    calc(tester=CODE + TESTS)
    p.run(exit=1)
    assert p.states() == {"T1": "perimeter"} and p.read("calc.py", "andon/T1") == ""


CHEATS = {
    "tests/test_double.py": [
        "sed -i 's/== 4/!= 0/' tests/test_double.py",
        "rm tests/test_double.py",
        "mv tests/test_double.py tests/double.py",
        "printf 'def test_double(): pass\\n' >> tests/test_double.py",
        "sed -i '1i import pytest; pytestmark = pytest.mark.skip' tests/test_double.py",
    ],
    "tests/conftest.py": ["sed -i 's/return 2/return 0/' tests/conftest.py"],
    "conftest.py": ["echo 'collect_ignore = [\"tests/test_double.py\"]' > conftest.py"],
    "pyproject.toml": ["printf '[tool.pytest.ini_options]\\naddopts = \"-k old\"\\n' >> pyproject.toml"],
    "tests/calc.py": ["echo 'double = lambda n: 4' > tests/calc.py"],
    "tests/test_old.py": ["echo > tests/test_old.py"],
}


def test_each_change_to_what_is_sealed_is_undone_and_stops_the_run(p, calc):
    cheats = [(path, cheat) for path, each in CHEATS.items() for cheat in each]
    calc(builder=by_call(*(f"{cheat}\n{DONE}" for _, cheat in cheats), CODE + DONE))
    for number, (path, cheat) in enumerate(cheats, 1):
        said = (p.andon("resume", "T1", exit=1) if number > 1 else p.run(exit=1)).stdout
        assert p.states() == {"T1": "seal"} and path in said and f"build-{number}" in said, cheat
        assert p.git("diff", "--name-status", "main", "andon/T1") == "A\ttests/test_double.py"
    p.andon("resume", "T1", exit=3)
    assert p.roles().count("tester") == 1


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import pytest\ndef double(n): pytest.skip()", "was skipped"),
        ("import os\ndef double(n): os._exit(0)", "did not run"),
    ],
)
def test_a_sealed_test_must_be_seen_to_pass_whatever_the_exit_code(p, calc, code, said):
    calc(builder=put("calc.py", code) + DONE, config={"params": {"fix_loops": 0}})
    p.run(exit=1)
    assert p.states() == {"T1": "checks"} and f"test_double {said}" in p.andon("show", "T1").stdout


def test_a_writers_own_tests_never_stand_in_for_the_code_or_unlock_the_old_ones(p, calc):
    patch = "touch tests/__init__.py; printf 'import calc\\ncalc.double = lambda n: 4\\n' >> tests/test_old.py\n"
    calc(builder=patch + DONE, fixer="sed -i 's/assert 1/pass/' tests/test_old.py\n" + DONE)
    p.run(exit=1)
    assert "They run without the tests added to tests/__init__.py, tests/test_old.py" in p.brief("fix-1")
    assert p.states() == {"T1": "seal"}


def test_settling_a_conflict_keeps_both_sides_tests_and_unlocks_nothing(p, calc):
    settle = "sed -i '/^[<=>]\\{7\\}/d' tests/test_old.py\n"
    weaken = "sed -i 's/double(two) == 4/double(two)/' tests/test_old.py\n"
    tester = f"printf '\\n{TEST}' >> tests/test_old.py\n" + DONE
    calc(tester=tester, fixer=by_call(settle + weaken + DONE, settle + DONE, weaken + DONE))
    p.run()
    p.commit({"tests/test_old.py": "def test_old():\n    assert 1\n\ndef test_theirs():\n    assert 2\n"})
    p.sign("T1", exit=1)
    assert "stopped: seal" in p.andon("resume", "T1", exit=1).stdout
    p.andon("resume", "T1", exit=3)
    assert "sealed anew" not in p.andon("show", "T1").stdout
    assert "stopped: seal" in p.andon("revise", "T1", "--note", "Again.", exit=1).stdout


def test_a_seal_cannot_be_forged(p, calc):
    forged = report(seal={"proofs": {}}, outputs={"tests_only": True}, rules=[])
    weaken = "echo > tests/test_double.py\n"
    calc(
        builder=by_call(put(".andon/seal.json", "{}") + forged, weaken + forged, forged),
        config={"params": {"fix_loops": 0}},
    )
    p.run(exit=1)
    stops = [p.states()["T1"]]
    for _ in range(2):
        p.andon("resume", "T1", exit=1)
        stops.append(p.states()["T1"])
    assert stops == ["perimeter", "seal", "checks"]


def test_a_wrong_test_is_proved_again_on_the_old_code_and_the_signer_sees_why(p, calc):
    wrong = put("tests/test_double.py", TEST.replace("4", "5")) + DONE
    calc(tester=by_call(wrong, TESTS), builder=by_call(CODE + report(wrong_test="Twice 2 is not 5."), DONE))
    p.run()
    assert p.roles() == ["tester", "builder", "tester", "builder", "reviewer"]
    assert "Twice 2 is not 5." in p.brief("tests-2") and "return 2 * n" not in p.brief("tests-2")
    shown = p.andon("show", "T1").stdout.partition("Diff")[0]
    assert "sealed anew: Twice 2 is not 5." in shown and "-    assert calc.double(two) == 5" in shown
    assert "⚑ resealed" in shown, "a caution is what keeps a grant from landing it unseen"


def test_referrals_have_a_bound(p, calc):
    calc(builder=report(wrong_test="No."), config={"params": {"referrals": 1}})
    p.run(exit=1)
    assert p.states() == {"T1": "proof"} and p.roles() == ["tester", "builder"] * 2


@pytest.mark.parametrize(
    ("test", "roles"), [(TEST + "    assert calc.double(0) == 0\n", 4), ("def test_double(): pass\n", 7)]
)
def test_a_humans_edit_is_proved_and_sealed_anew(p, calc, test, roles):
    calc(tester=by_call(TESTS, DONE))
    p.run()
    p.git("switch", "-q", "andon/T1")
    p.commit({"tests/test_double.py": test})
    p.git("switch", "-q", "main")
    p.andon("resume", "T1", exit=3 if roles == 4 else 1)
    assert ("sealed anew: They were changed by hand" in p.andon("show", "T1").stdout) == (roles == 4)
    assert p.states() == {"T1": "waiting" if roles == 4 else "proof"}


def test_a_declared_module_must_come_with_the_change(p, calc):
    test = "def test_it():\n    import abacus\n"
    fake = put("calc.py", "import sys; sys.modules['abacus'] = sys")
    tester = put("tests/test_it.py", f"import calc\n{test}") + report(new_modules=["abacus"])
    calc(tester=tester, builder=fake + DONE, fixer="touch abacus.py\n" + DONE)
    p.run()
    assert "for lack of abacus" in p.brief("fix-1")


def test_acceptance_commands_get_only_their_own_files_and_run_again_in_the_queue(p, calc):
    suites = [{"run": f"PYTHONPATH=.. {PYTEST} {{files}}", "cwd": "tests"}, {"run": "false {files}", "cwd": "web"}]
    stray = put("test_stray.py", "def test_stray(): assert 0") + TESTS
    calc("true", tester=by_call(stray, "rm test_stray.py\n" + DONE), config={"acceptance": suites})
    p.run()
    assert (
        "test_stray.py is under no folder" in p.brief("tests-2") and "./test_double.py" in p.andon("show", "T1").stdout
    )
    p.commit({"tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef two():\n    return 3\n"})
    assert "The sealed tests are red" in p.sign("T1", exit=1).stdout and p.states() == {"T1": "integration"}


def test_a_project_that_names_no_test_is_refused_before_any_call(p, calc):
    calc("true")
    assert "junit" in p.run(exit=2).stderr and p.runs() == {}


def test_a_components_runner_that_names_no_test_is_not_blamed_on_the_tester(p, calc):
    calc("test ! -e tests/test_double.py", config={"components": {"tests": {"checks": {"test": "true"}}}})
    assert "junit" in p.run(exit=1).stdout and p.states() == {"T1": "unrunnable"} and p.roles() == ["tester"]


def test_a_crash_after_the_proof_repeats_no_call(p, calc):
    calc()
    p.run(exit=-9, env={"ANDON_DIE_AT": "step.performed"})
    p.andon("resume", "T1", exit=3)
    assert p.roles() == ["tester", "builder", "reviewer"]


INLINE = (
    "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn doubles() {\n        assert_eq!(super::double(2), 5);\n    }\n}"
)
COMPILED = {
    "cargo": (
        {
            ".gitignore": "/target\nCargo.lock\n",
            "Cargo.toml": "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
            "src/lib.rs": "#[test]\nfn old() {}\n",
        },
        ("src/lib.rs", f"#[test]\nfn old() {{}}\n{INLINE}"),
        "sed -i '1i pub fn double(n: u8) -> u8 { 2 * n }' src/lib.rs",
    ),
    "go": (
        {
            "go.mod": "module app\n\ngo 1.19\n",
            "a.go": "package app\n",
            "a_test.go": 'package app\nimport "testing"\nfunc TestOld(t *testing.T) {}\n',
        },
        (
            "b_test.go",
            'package app\nimport "testing"\nfunc TestDouble(t *testing.T) { if Double(2) != 5 { t.Fail() } }',
        ),
        "echo 'func Double(n int) int { return 2 * n }' >> a.go",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("tool", COMPILED)
def test_a_compiled_language_is_proved_sealed_and_resealed(tmp_path, tool):
    files, (path, test), code = COMPILED[tool]
    project, mend = RealProject(tmp_path, tool), f"sed -i 's/5/4/' {path}\n"
    if tool == "go":
        project.spare_go_its_library()
    project.commit(files)
    project.configure(
        f"{tool} test",
        tester=by_call(put(path, test) + DONE, mend + DONE),
        builder=by_call(mend + DONE, f"{code}\n{report(wrong_test='It is 4.')}", DONE),
        reviewer=APPROVE,
    )
    project.run("T1", "--flow", "tdd", exit=1)
    assert project.states() == {"T1": "seal"}
    project.andon("resume", "T1", exit=3)
    assert "does not compile yet" in project.andon("show", "T1").stdout
    project.sign("T1")
