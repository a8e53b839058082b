import pytest

from andon.checks.digest import digest

pytestmark = pytest.mark.slow

RED = {"test_old.py": "def test_old(): assert 0\ndef test_fine(): pass\n"}
AWKWARD = {
    "test_a.py": """
        import pytest

        @pytest.mark.parametrize("text", ["a b", "a - b", "[1] - [2]", "["])
        def test_text(text):
            print("FAILED test_a.py::test_printed - not a result")
            assert not text, "one - two"

        @pytest.fixture
        def leaky():
            yield
            raise OSError

        class TestGroup:
            def test_both(self, leaky): assert 0

        def test_sub(subtests):
            with subtests.test("first case"): assert 0

        @pytest.mark.xfail
        def test_known(): assert 0
    """
}
CASE = "import unittest\nclass Case(unittest.TestCase):\n    def test_old(self): self.fail()\n"


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-q",
        "-qq",
        "-v",
        "-vv",
        "-rA",
        "-s",
        "--tb=no",
        "--color=yes",
        pytest.param("-p xdist -n2", marks=pytest.mark.slow),
    ],
)
def test_pytest_names_are_the_same_under_any_options(project, options):
    assert project.write(AWKWARD).excusable(f"pytest {options}") == {
        *(f"test_a.py::test_text[{text}]" for text in ("a b", "a - b", "[1] - [2]", "[")),
        "test_a.py::TestGroup::test_both",
        "test_a.py::TestGroup::test_both (teardown)",
        "test_a.py::test_sub [first case]",
    }


@pytest.mark.parametrize(
    ("more", "command"),
    [
        ("", "pytest -x"),
        ("", "pytest -rN"),
        ("def broken(:", "pytest"),
        ("def broken(:", "pytest --continue-on-collection-errors"),
        ("def broken(:", "pytest -qq --continue-on-collection-errors"),
        ("import os\ndef test_dies(): os._exit(1)", "pytest -v"),
        ("import pytest\ndef test_leaves(): pytest.exit('no', 1)", "pytest"),
        pytest.param("import os\ndef test_dies(): os._exit(1)", "pytest -p xdist -n1", marks=pytest.mark.slow),
        ("", "pytest && python -m compileall ."),
    ],
)
def test_pytest_with_more_wrong_than_its_names(project, more, command):
    assert project.write(RED | {"test_other.py": more}).is_unexplained(command)


def test_a_later_tool_in_a_script_is_not_excused_with_the_tests(project):
    project.write(RED | {"all.sh": "pytest -q\npython -c 'raise ValueError'"})
    assert project.is_unexplained("sh all.sh")


def test_make_may_have_left_steps_undone(project):
    assert project.needs("make").write(RED | {"Makefile": "test:\n\tpytest\n\tfalse\n"}).is_unexplained("make test")


def test_preparing_steps_do_not_matter(project):
    assert project.write(RED).excusable("cd . && export MODE=test && pytest") == {"test_old.py::test_old"}


@pytest.mark.parametrize(
    ("files", "command", "reason"),
    [
        ({"test_a.py": "import absent"}, "pytest", "No module named 'absent'"),
        ({"conftest.py": "import absent"}, "pytest", "No module named 'absent'"),
        ({}, "python -m absent", "No module named absent"),
        ({}, "absent-program", "not found"),
        ({}, "python absent.py", "can't open file"),
        (RED, "pytest --absent", "unrecognized arguments"),
        (RED, "pytest absent/", "not found"),
        (RED, "pytest -k absent", "no test ran"),
        ({}, "pytest", "no test ran"),
        ({}, "pytest -qq", "no test ran"),
        ({}, "pytest || true", "no test ran"),
        ({}, "python -m unittest", "no test ran"),
        ({"test_a.py": "import absent"}, "python -m unittest", "No module named 'absent'"),
    ],
)
def test_unrunnable(project, files, command, reason):
    assert reason in project.write(files).why_unrunnable(command)


def test_a_module_missing_inside_a_test_is_that_tests_failure(project):
    assert project.write({"test_a.py": "def test_a(): import absent"}).excusable("pytest") == {"test_a.py::test_a"}


def test_junit_names_what_the_text_does_not(project):
    assert project.write(RED).excusable("pytest -rN --junitxml=r.xml", "r.xml") == {"test_old > test_old"}
    project.write({"test_other.py": "def broken(:"})
    assert project.is_unexplained("pytest --continue-on-collection-errors --junitxml=r.xml >/dev/null", "r.xml")


@pytest.mark.parametrize("options", ["", "-v"])
def test_unittest_names(project, options):
    more = "    def test_sub(self):\n        'Described.'\n        with self.subTest(n=1): raise OSError\n"
    failed = project.write({"test_a.py": CASE + more}).excusable(f"python -m unittest {options}")
    assert failed == {"test_a.Case.test_old", "test_a.Case.test_sub (n=1)"}


@pytest.mark.parametrize(
    ("more", "options"), [("", "-f"), ("def broken(:", ""), (CASE + "def setUpModule(): raise OSError", "")]
)
def test_unittest_with_more_wrong_than_its_names(project, more, options):
    assert project.write({"test_a.py": CASE, "test_b.py": more}).is_unexplained(f"python -m unittest {options}")


def test_digest_shows_new_failures_once_each_and_not_the_excused(project):
    tests = """
        import pytest
        def test_excused(): raise OSError("old news")
        @pytest.mark.parametrize("n", range(40))
        def test_many(n): raise KeyError("shared cause")
        class TestGroup:
            def test_noisy(self):
                print("noise\\n" * 50_000)
                raise ValueError("buried cause")
    """
    failed = project.write({"test_a.py": tests}).excusable("pytest -q --color=yes") - {"test_a.py::test_excused"}
    shown = digest(project.output, sorted(failed), 4000)
    assert shown.count("E   KeyError: 'shared cause'") == 1
    assert "39 more" in shown
    assert "ValueError: buried cause" in shown
    assert "old news" not in shown
    assert "\x1b" not in shown
