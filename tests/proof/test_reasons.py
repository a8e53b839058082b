"""What counts as red for the right reason, told by the real runners."""

import subprocess
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.files import write_files
from support.tools import TOOLS, runners_variables

from andon.checks.cases.asking import exhaustive, naming_tests
from andon.checks.cases.case import Case
from andon.checks.cases.declared import declared, edited
from andon.checks.cases.printed import read_printed
from andon.checks.cases.reasons import Code, why_red
from andon.checks.cases.reports import read_report
from andon.checks.cases.weighing import Written, weigh
from andon.checks.flags.source import split_inline_tests
from andon.steps.listing import save_cases, saved_cases


class Bench:
    def __init__(self, folder, command, files, *programs, junit=None):
        self.root, self.command, self.files, self.junit, self.runs = folder / "app", command, files, junit, 0
        self.env = runners_variables(*programs) | {"CI": "true"}
        self.base = self.run(files)
        assert self.base and all(case.status == "passed" for case in self.base)

    def run(self, files):
        write_files(self.root, {name: dedent(text) for name, text in files.items()})
        self.runs += 1
        log = self.root.with_name(f"{self.runs}.log")
        (reports := log.with_suffix(".reports")).mkdir()
        command, streams = naming_tests(self.command, reports, reports), {"stdout": -1, "stderr": subprocess.STDOUT}
        output = subprocess.run(command, shell=True, cwd=self.root, env=self.env, text=True, **streams).stdout
        print(output)
        save_cases(log, output, [(self.root / self.junit).read_bytes()] if self.junit else [], self.root)
        return saved_cases(log)

    def weigh(self, tests, new_modules=(), greens={}, new_signatures=()):  # noqa: B006
        """The names that are proved, and the faults."""
        now = self.run(tests)
        written = [
            Written(name, *(declared(name, dedent(side.get(name, "")).encode()) for side in (self.files, tests)))
            for name in tests
        ]
        manifests = {name: text.encode() for name, text in self.files.items() if name in ("go.mod", "Cargo.toml")}
        code = Code([*self.files, *tests], manifests, new_modules, new_signatures)
        weighed = weigh(written, self.base, now, code, greens)
        for name in tests:
            (self.root / name).unlink()
        return {test.name.split("::")[-1].split(" > ")[-1] for test in weighed.tests}, "\n".join(weighed.faults)


PYTHON = {
    "calc.py": "def half(n):\n    return 10 // n\n",
    "test_old.py": "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self): pass\n",
}


@pytest.mark.slow
def test_pytest(tmp_path):
    bench = Bench(tmp_path, "python -m pytest -xq -p no:cacheprovider", PYTHON)
    right = """
        import calc, pytest
        @pytest.fixture
        def test_client(): pass
        def test_asserts(): assert calc.half(4) == 2.0 + 1
        def test_lacks_a_name(): calc.double(2)
        def test_lacks_a_parameter(): calc.half(2, exact=True)
        def test_crashes_in_the_code(): calc.half(0)
        def test_should_raise():
            with pytest.raises(ValueError): calc.half(1)
        def test_pins(): assert calc.half(5) == 2
        class TestIn:
            @pytest.mark.parametrize("n", [1])
            def test_each(self, n): assert not n
    """
    files = {
        "test_a.py": right,
        "test_b.py": "from calc import triple\nimport pytest\n@pytest.fixture\ndef test_x(): ...\ndef test_name(): ...",
        "test_c.py": "import abacus.beads\ndef test_module(): ...",
    }
    proved, faults = bench.weigh(files, ["abacus"], {"test_pins": "must not change"})
    names = "asserts lacks_a_name lacks_a_parameter crashes_in_the_code should_raise pins each[1] name module"
    assert (proved, faults) == ({f"test_{name}" for name in names.split()}, "")

    wrong = """
        import json, pytest
        def test_green(): pass
        def test_typo(): clac.half(2)
        def test_foreign_name(): json.nothing()
        def test_foreign_module(): import no_such_package
        def test_own_crash(): 1 / 0
        def test_fixture(nothing): pass
        @pytest.mark.skip
        def test_skipped(): assert False
        @pytest.mark.xfail
        def test_expected(): assert False
    """
    files = {
        "test_a.py": wrong,
        "test_syntax.py": "def test_x(:",
        "test_package.py": "import no_such_package\ndef test_x(): ...",
        "tests/unseen.py": "def test_unseen(): assert False",
    }
    proved, faults = bench.weigh(files)
    assert proved == set() and len(faults.splitlines()) == 11, faults
    assert "test_green passes before" in faults and "'test_unseen' did not run" in faults


@pytest.mark.slow
def test_an_existing_test_that_turns_red_counts(tmp_path):
    bench = Bench(tmp_path, "python -m pytest -p no:cacheprovider", PYTHON)
    assert bench.weigh({"test_old.py": PYTHON["test_old.py"].replace("pass", "assert 0")}) == ({"test_old"}, "")


@pytest.mark.slow
def test_a_row_in_an_existing_table_makes_no_new_test_of_the_rows_after_it(tmp_path):
    table = "import pytest\n@pytest.mark.parametrize('row', [[1], [2]])\ndef test_rows(row): assert row\n"
    bench = Bench(tmp_path, "python -m pytest -p no:cacheprovider", {"test_rows.py": table})
    assert bench.weigh({"test_rows.py": table.replace("[[", "[[], [")}) == ({"test_rows[row0]"}, "")


def test_of_a_file_that_does_not_compile_only_the_edited_tests_are_proved():
    old = b"func TestA(t *T) {\n\tA()\n}\nfunc TestB(t *T) {\n\tB()\n}\n"
    titles, new = declared("a_test.go", old), old.replace(b"\tB()", b"\tB()\n\tC()")
    written = Written("a_test.go", titles, titles, True, edited(titles, old, new))
    error = Case("a_test.go", "unloaded", file="a_test.go", message="undefined: C")
    assert [test.name for test in weigh([written], [], [error], Code([], {}, []), {}).tests] == ["TestB"]


def test_unittest(tmp_path):
    bench = Bench(tmp_path, "python -m unittest", PYTHON)
    tests = '''
        import calc, unittest
        class New(unittest.TestCase):
            def test_asserts(self):
                """With a docstring."""
                print("noise")
                self.assertEqual(calc.half(1), 0)
            def test_lacks(self): calc.double(2)
            def test_rows(self):
                with self.subTest(n=1): self.fail()
            def test_typo(self): clac
            def test_green(self): pass
            @unittest.skip("later")
            def test_skipped(self): pass
    '''
    missing = "from calc import triple\nclass T(object):\n    def test_name(self): ..."
    proved, faults = bench.weigh({"test_a.py": tests, "test_b.py": missing})
    assert proved == {*(f"test_a.New.test_{name}" for name in ("asserts", "lacks", "rows")), "test_name"}
    assert len(faults.splitlines()) == 3, faults


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["vitest", "jest"])
def test_node(tmp_path, runner):
    def load(name, source):
        return f"import * as {name} from '{source}';" if runner == "vitest" else f"const {name} = require('{source}');"

    half = "(n) => { if (!n) throw new RangeError('zero'); return 10 / n }"
    script = "vitest run --globals --bail=1" if runner == "vitest" else "jest --bail -i"
    files = {
        "package.json": f'{{"scripts": {{"test": "{script}"}}}}',
        "calc.js": f"export const half = {half}" if runner == "vitest" else f"exports.half = {half}",
        "old.test.js": "test('old', () => {})",
    }
    (tmp_path / "node_modules").symlink_to(TOOLS / "node_modules")
    bench = Bench(tmp_path, "npm test", files, runner, "npm")
    right = f"""{load("calc", "./calc.js")}
        describe('calc', () => {{
          test('asserts', () => {{ expect(calc.half(4)).toBe(3) }})
          test('lacks a name', () => {{ calc.double(2) }})
          test('crashes in the code', () => {{ calc.half(0) }})
          test.each([1])('row %i', (n) => {{ expect(n).toBe(2) }})
        }})
    """
    files = {"a.test.js": right, "b.test.js": f"{load('m', './abacus.js')}\ntest('lacks a module', () => {{ m.x() }})"}
    assert bench.weigh(files) == ({"asserts", "lacks a name", "crashes in the code", "row 1", "lacks a module"}, "")
    files = {
        "a.test.js": "test('green', () => {})\ntest('typo', () => { clac })\ntest.skip('skipped', () => {})",
        "b.test.js": "test('syntax', () => {",
        "c.test.js": f"{load('m', 'no-such-package')}\ntest('package', () => {{ m.x() }})",
    }
    proved, faults = bench.weigh(files)
    assert proved == set() and len(faults.splitlines()) == 5, faults


@pytest.mark.slow
@pytest.mark.parametrize("script", ["mocha --bail *.test.js", "node --test"])
def test_runners_that_give_no_second_report(tmp_path, script):
    start = "const assert = require('assert'), calc = require('./calc.js')\n"
    start += "const {describe, it} = require('node:test')\n" * script.startswith("node")
    manifest = f'{{"scripts": {{"test": "{script}"}}}}'
    files = {"package.json": manifest, "calc.js": "", "old.test.js": f"{start}it('old', () => {{}})"}
    bench = Bench(tmp_path, "npm test", files, "mocha", "npm")
    tests = "describe('calc', () => { it('asserts', () => assert(0)); it('lacks', () => calc.f()) })\n"
    files = {
        "a.test.js": f"{start}require('./new.js')\nit('module', () => {{}})",
        "b.test.js": f"{start}{tests}it('typo', () => clac)\nit('green', () => {{}})\nit.skip('skipped', () => {{}})",
        "c.test.js": "it('syntax', () => {",
    }
    proved, faults = bench.weigh(files)
    assert proved == {"asserts", "lacks", "module"} and len(faults.splitlines()) == 4, faults


@pytest.mark.slow
def test_any_runner_that_writes_junit(tmp_path):
    start = "const {test} = require('node:test'), assert = require('assert'), calc = require('./calc.js')\n"
    command = "node --test --test-reporter=junit --test-reporter-destination=out.xml --test-reporter=spec"
    files = {"calc.js": "", "old.test.js": f"{start}test('old', () => {{}})"}
    bench = Bench(tmp_path, f"{command} --test-reporter-destination=stdout", files, "node", junit="out.xml")
    tests = "test('asserts', () => assert(0))\ntest('lacks', () => calc.f())\n"
    tests += "test('typo', () => clac)\ntest('ok', () => {})"
    files = {"a.test.js": start + tests, "b.test.js": f"{start}require('./new.js')\ntest('module', () => {{}})"}
    proved, faults = bench.weigh(files)
    assert proved == {"asserts", "lacks", "module"} and len(faults.splitlines()) == 2, faults


@pytest.mark.slow
def test_go(tmp_path):
    def tests(*bodies, imports=""):
        rows = (f"func Test{name}(t *testing.T) {{ {body} }}\n" for name, body in bodies)
        return f'package app\n\nimport "testing"\n{imports}\n{"".join(rows)}'

    files = {"go.mod": "module example.com/app\n\ngo 1.19\n", "a.go": "package app\n\nfunc One() int { return 1 }\n"}
    bench = Bench(tmp_path, "go test -failfast ./...", files | {"a_test.go": tests(("Old", ""))}, "go")
    red = tests(("Fails", 't.Errorf("no")'), ("Rows", 't.Run("x", func(t *testing.T) { t.Fail() })'))
    assert bench.weigh({"b_test.go": red}) == ({"TestFails", "TestRows", "TestRows/x"}, "")
    assert bench.weigh({"b_test.go": tests(("Name", "Two()"), ("More", "One(1)"))}) == ({"TestName", "TestMore"}, "")
    own = tests(("Package", "beads.Count()"), imports='import "example.com/app/beads"')
    assert bench.weigh({"b_test.go": own}) == ({"TestPackage"}, "")
    retyped = {"b_test.go": tests(("Type", "var s string = One(); _ = s"))}
    assert "`new_signatures`" in bench.weigh(retyped)[1]
    assert bench.weigh(retyped, new_signatures=["One"]) == ({"TestType"}, "")
    for wrong in (
        tests(("Green", "")),
        tests(("Syntax", "if {")),
        tests(("Forgot", 'fmt.Print("")')),
        tests(("Unused", "x := 1; Two()")),
        tests(("Foreign", "strings.Nothing()"), imports='import "strings"'),
        tests(("Foreign", "x.Y()"), imports='import "example.org/x"'),
    ):
        assert bench.weigh({"b_test.go": wrong})[1], wrong


@pytest.mark.slow
def test_cargo(tmp_path):
    files = {
        "Cargo.toml": '[package]\nname = "my-app"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
        "src/lib.rs": "pub fn one() -> u8 { 1 }\n#[test]\nfn old() {}\n",
    }
    bench = Bench(tmp_path, "cargo test -q", files, "cargo")
    red = "#[test]\nfn fails() { assert_eq!(my_app::one(), 2) }\n#[test]\n#[should_panic]\nfn panics() {}\n"
    assert bench.weigh({"tests/a.rs": red}) == ({"fails", "panics"}, "")
    lacking = "use my_app::beads;\n#[test]\nfn module() { beads::f() }\n#[test]\nfn name() { my_app::two(); }\n"
    assert bench.weigh({"tests/a.rs": lacking}) == ({"module", "name"}, "")
    retyped = {"tests/a.rs": "#[test]\nfn typed() { assert_eq!(my_app::one(), Some(1)) }\n"}
    assert bench.weigh(retyped, new_signatures=["one"]) == ({"typed"}, "")
    for wrong in ("fn green() {}", "fn syntax( {}", "fn foreign() { rand::random(); }", "#[ignore]\nfn skip() {}"):
        proved, faults = bench.weigh({"tests/a.rs": f"#[test]\n{wrong}\n"})
        assert faults and not proved, wrong


@pytest.mark.parametrize(
    ("command", "asked"),
    [
        ("pytest -x -q && mypy -x", "pytest -q && mypy -x"),
        ("cargo test --workspace -q", "cargo test --no-fail-fast --workspace"),
        ("cargo test --no-fail-fast", "cargo test --no-fail-fast"),
        ("make test", "make test"),
    ],
)
def test_only_what_hides_a_test_is_taken_from_a_command(command, asked):
    assert exhaustive(command) == asked


PIECES = st.sampled_from(
    [
        *("<testcase name='a'>", "</testcase>", "<failure/>", "<!DOCTYPE a>", '{"testResults":[', '{"name":1}', "]}"),
        *("--- FAIL: T (0.0s)\n", "ok  \tp\n", "test a ... FAILED\n", "Ran 1 test in 0s\n", "a (b.a) ... ", "=" * 70),
        *("#[test]\n", "fn a() {\n", "}\n", "#[inline]\n", "E   NameError: x\n", "No module named '", "\n", "\0"),
    ]
)


@given(st.lists(PIECES | st.text(max_size=5), max_size=20).map("".join))
def test_no_output_or_source_upsets_a_reader(text):
    cases = [*read_printed(text), *read_report(text.encode(), "/app", text), Case("a", "errored", message=text)]
    assert all(why_red(case, Code(["a.py"], {}, [])).text for case in cases)
    code, tests = split_inline_tests(text.split("\n"))
    assert sorted(code + tests) == sorted(text.split("\n"))
