"""Each project has an old failure and, behind it, a new one that the runner is set never to reach."""

import pytest

from andon.checks.unexplained import TELLTALES, is_set_to_stop_early

pytestmark = pytest.mark.slow

JS = "it('old', () => { throw new Error('x') }); it('new', () => { throw new Error('y') });"
GO = 'package a\nimport "testing"\nfunc TestOld(t *testing.T) { t.Fail() }\nfunc TestNew(t *testing.T) { t.Fail() }\n'
GO_MAIN = """package a
import ("flag"; "testing")
func TestMain(m *testing.M) { flag.Set("test.failfast", "true"); m.Run() }
"""
PY = "import unittest\nclass C(unittest.TestCase):\n    def test_a(self): 1 / 0\n    def test_b(self): 1 / 0\n"
SOURCES = {"package.json": "{}", "test/a.js": JS, "go.mod": "module a\ngo 1.19\n", "a_test.go": GO, "test_a.py": PY}
POSTTEST = '{"name": "a", "version": "1.0.0", "scripts": {"test": "mocha", "posttest": "false"}}'


def is_excused(project, command, files):
    project.needs(*(["go"] if "go test" in command else [] if "python" in command else ["node", "mocha", "npm"]))
    reading = project.write(SOURCES | files).check(command)
    assert reading.result == "red" and reading.failed
    telling = {path: text for path, text in (SOURCES | files).items() if any(word in text for word in TELLTALES)}
    return not (reading.unexplained or is_set_to_stop_early(command, project.output, telling))


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("mocha", {".mocharc.yml": "bail: true\n"}),
        ("mocha", {"package.json": '{"mocha": {"bail": true}}'}),
        ("mocha --config ci.json", {"ci.json": '{"bail": true}'}),
        ("mocha", {"test/a.js": f"describe('s', function () {{ this.bail(true); {JS} }});"}),
        ("MOCHA_OPTIONS=--bail mocha", {}),
        ("sh run.sh", {"run.sh": "exec mocha --bail\n"}),
        ("GOFLAGS=-failfast go test -vet=off .", {}),
        ("go test -vet=off .", {"main_test.go": GO_MAIN}),
        ("python test_a.py", {"test_a.py": PY + "unittest.main(failfast=True)\n"}),
        ("npm test", {"package.json": POSTTEST}),
        ("npm test --silent", {"package.json": POSTTEST}),
    ],
)
def test_what_may_hide_a_new_failure_is_not_excused(project, command, files):
    assert not is_excused(project, command, files)


def test_words_that_set_nothing_cost_no_excuse(project):
    scripts = '"test": "mocha", "quick": "mocha --bail", "postinstall": "true"'
    files = {
        "package.json": f'{{"scripts": {{{scripts}}}, "dependencies": {{"bail": "^2.0.0"}}}}',
        ".mocharc.yml": "bail: false\n",
        "other.py": "run(failfast=True)\n",
    }
    assert is_excused(project, "npm test", files)
