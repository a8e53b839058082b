"""Makes a project's own command name every test, and go on after a failure.

Most runners are asked through their environment, which reaches them behind make, npm or uv.
"""

import re
import shlex
import shutil
from pathlib import Path

_HOOK = Path(__file__).with_name("name_tests.cjs")
_REWRITES = (
    (r"(\bcargo(?: \+\S+)? test\b)(?![^;&|]*--no-fail-fast)", r"\1 --no-fail-fast"),
    (r"(\bcargo(?: \+\S+)? test\b[^;&|]*?) (?:-q|--quiet)(?!\S)", r"\1"),
    (r"(\bpytest\b[^;&|]*?) (?:-x|--exitfirst|--maxfail[= ]\d+)(?!\S)", r"\1"),
    (r"(\bpytest\b[^;&|]*? -)(?:x([qv]+)|([qv]+)x)(?!\S)", r"\1\2\3"),
    (r"(\bgo test\b[^;&|]*?) --?failfast(?!\S)", r"\1"),
    (r"(-m unittest(?: discover)?)(?!\S)", r"\1 -v"),
    (r"(\bmanage\.py test)(?!\S)", r"\1 -v2"),
)


def exhaustive(command: str) -> str:
    """Each of these changes only how much is run and said: where the result is green, so is the command's own."""
    for pattern, replacement in _REWRITES:
        command = re.sub(pattern, replacement, command)
    return command


def naming_tests(command: str, folder: Path, inside: Path) -> str:
    """The reports go to `folder`, which the command finds at `inside`."""
    shutil.copy(_HOOK, folder)
    added = {
        "PYTEST_ADDOPTS": f"--junitxml={shlex.quote(str(inside / 'pytest.xml'))} -o junit_family=xunit1 "
        "--continue-on-collection-errors --maxfail=0",
        "GOFLAGS": "-v",
        "NODE_OPTIONS": f'--require "{inside / _HOOK.name}"',
    }
    exports = (f'export {name}="${{{name}:+${name} }}"{shlex.quote(value)}' for name, value in added.items())
    return "\n".join([*exports, exhaustive(command)])
