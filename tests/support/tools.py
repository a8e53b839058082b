"""Outside programs that tests drive."""

import os
import shutil
import sys
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("ANDON_TEST_TOOLS") or Path(__file__).parents[2] / ".tools")
GO_CACHE = TOOLS / "go-cache"
AGENT_CLIS = ("claude", "codex", "gemini", "opencode", "pi")


def need(program):
    """The program's path, from the tests' own install first. A missing one skips the test, or fails it in CI."""
    folders = [TOOLS / "node_modules/.bin", TOOLS / "bin", TOOLS / "conda/bin", TOOLS / "srt/node_modules/.bin"]
    folders += [TOOLS / "agents/node_modules/.bin"]
    # An agent CLI that the user installed is theirs, with their settings: never drive it.
    on_path = [] if program in AGENT_CLIS else os.get_exec_path()
    found = shutil.which(program, path=os.pathsep.join(map(str, [*folders, *on_path])))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is missing; scripts/test installs it")
    return Path(found)


def runners_variables(*programs):
    """For a real test runner outside the sandbox: offline, and with nothing of this pytest's."""
    # Node would read the extra certificates at every start, which triples its cost.
    left_out = ("PYTEST_", "CARGO_TARGET", "NODE_EXTRA_CA_CERTS")
    path = [Path(sys.executable).parent, *(need(program).parent for program in programs), os.environ["PATH"]]
    return {name: value for name, value in os.environ.items() if not name.startswith(left_out)} | {
        "PATH": os.pathsep.join(map(str, path)),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "GOPROXY": "off",
        "CARGO_NET_OFFLINE": "true",
        "npm_config_update_notifier": "false",
    }
