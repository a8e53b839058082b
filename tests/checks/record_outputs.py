"""Writes outputs.json: what the real runners say of one small suite. Run it with `PYTHONPATH=tests python`.

In each language `old` and `fresh` fail, `fine` passes and `later` is skipped. Most print with no line end first.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support.tools import TOOLS, need

from andon.checks.cases.asking import naming_tests

PYTHON = """import os, unittest
class Case(unittest.TestCase):
    def test_old(self): self.fail()
    def test_fresh(self): os.write(1, b"so far ok"); self.fail()
    def test_fine(self): os.write(1, b"noise")
    def test_later(self): os.write(1, b"noise"); self.skipTest("not yet")
"""
SCRIPT = """Error.stackTraceLimit = 1;
describe('group', () => {
  it('old', () => { throw new Error('x') });
  it('fresh', () => { process.stdout.write('so far ok'); throw new Error('y') });
  it('fine', () => { process.stdout.write('noise') });
  it.skip('later', () => {});
});
"""
QUIET = SCRIPT.replace("process.stdout.write", "void")
GO = """package a
import ("fmt"; "testing")
func TestFine(t *testing.T) { fmt.Print("noise") }
func TestLater(t *testing.T) { fmt.Print("noise"); t.Skip() }
func TestFresh(t *testing.T) { t.Run("row", func(t *testing.T) {}); fmt.Print("so far ok"); t.Fail() }
func TestOld(t *testing.T) { t.Fail() }
"""
RUST = """#[test] fn old() { panic!() }
#[test] fn fresh() { print!("ok so far"); panic!() }
#[test] fn fine() {}
#[test] #[ignore] fn later() {}
"""
FILES = {
    "test_a.py": PYTHON,
    "package.json": "{}",
    "a.test.js": SCRIPT,
    "b.test.js": QUIET,
    "n.cjs": "const {describe, it} = require('node:test');" + QUIET,
    "go.mod": "module m\ngo 1.19\n",
    "a/a_test.go": GO,
    "b/b_test.go": 'package b\nimport "testing"\nfunc TestOld(t *testing.T) { t.Fail() }\n',
    "unbuilt/a_test.go": 'package a\nimport "testing"\nfunc TestOld(t *testing.T) { Absent() }\n',
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": RUST,
    "tests/outer.rs": "#[test] fn old() { panic!() }\n",
    "examples/unbuilt.rs": "#[cfg(test)] fn old() { absent() }\nfn main() {}\n",
}
COMMANDS = (
    *("pytest --tb=short", "pytest -qq --tb=line", "python -m unittest", "jest b.test.js", "mocha a.test.js"),
    *("vitest run --globals a.test", "node --test --test-reporter=tap n.cjs", "node --test --test-reporter=spec n.cjs"),
    "GOFLAGS= go test ./a ./b",
    *("go test ./a ./b", "go test -json ./a", "go test ./unbuilt", "cargo test --example unbuilt"),
    *("cargo test --no-fail-fast", "cargo test --no-fail-fast -- --nocapture --test-threads=1"),
)


def record(command, root):
    folders = [Path(sys.executable).parent, *(need(program).parent for program in ("jest", "go", "cargo"))]
    env = os.environ | {"PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]), "NO_COLOR": "1"}
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "RUST_BACKTRACE": "0"}
    with tempfile.TemporaryDirectory() as name:
        asked = naming_tests(command, Path(name), Path(name))
        done = subprocess.run(asked, shell=True, cwd=root, env=env, text=True, stdout=-1, stderr=subprocess.STDOUT)
        reports = [file.read_text() for file in Path(name).iterdir() if file.suffix != ".cjs"]
        text = json.dumps({"exit": done.returncode, "output": done.stdout, "report": "".join(reports)})
    places = {name: "/reports", root: "/app", TOOLS.resolve(): "/app", sys.prefix: "/app/.venv", Path.cwd(): "/app"}
    for place, shown in (places | {sys.base_prefix: "/usr", os.uname().nodename: "host"}).items():
        text = text.replace(str(place), shown)
    return json.loads(text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        for name, text in FILES.items():
            Path(root, name).parent.mkdir(exist_ok=True)
            Path(root, name).write_text(text)
        runs = {command: record(command, root) for command in COMMANDS}
    Path(__file__).with_name("outputs.json").write_text(json.dumps(runs, indent=1, ensure_ascii=False) + "\n")
