"""Manifests and lock files as an agent may leave them. `FUZZ=20000 pytest` tries that many."""

import os
import re
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from andon.checks.flags import find_flags
from andon.core.change import Edit
from andon.ecosystems.files import Files
from andon.ecosystems.projects import find_projects
from andon.environment.units import Unit

PYPROJECT = """[project]
name = "app"
dependencies = ["alpha>=1"]
optional-dependencies = {test = ["pytest"]}
[dependency-groups]
dev = ["beta", {include-group = "lint"}]
lint = ["ruff"]
[build-system]
requires = ["hatchling"]
[tool.uv]
workspace = {members = ["packages/*"]}
[tool.poetry.group.test]
dependencies = {gamma = {version = "1"}}
"""
PACKAGE = '{"name": "app", "workspaces": ["p/*"], "scripts": {"test": "jest"}, "dependencies": {"alpha": "^1"}}\n'
LOCK = '[[package]]\nname = "alpha"\nversion = "1.0"\nsource = "registry+https://example.invalid"\nwheels = []\n'
NPM_LOCK = '{"packages": {"": {}, "node_modules/alpha": {"version": "1.0.0", "hasInstallScript": true}}}\n'
PIP = {
    "requirements.txt": "-r requirements/a.txt\nalpha==1 \\\n  --hash=sha256:0 # why\n",
    "requirements/a.txt": "beta; python_version < '3'\n",
    "setup.cfg": "[metadata]\nname = app\n[options]\ninstall_requires =\n  alpha\n[flake8]\nignore = E1\n",
    "setup.py": "setup(name='app', install_requires=['alpha'], extras_require={'test': ['beta']})\n",
}
PROJECTS = [
    PIP,
    {"pyproject.toml": PYPROJECT, "uv.lock": LOCK},
    {"pyproject.toml": PYPROJECT, "poetry.lock": LOCK},
    {"package.json": PACKAGE, "package-lock.json": NPM_LOCK, "p/a/package.json": PACKAGE},
    {"package.json": PACKAGE, "pnpm-workspace.yaml": "packages:\n  - p/*\n", "pnpm-lock.yaml": "  alpha@1.0.0:\n"},
    {"package.json": PACKAGE, "yarn.lock": '__metadata:\n\n"alpha@npm:^1":\n  resolution: "alpha@npm:1.0.0"\n'},
    {"Cargo.toml": '[package]\nname = "app"\n[dependencies]\nalpha = {git = "a"}\n', "Cargo.lock": LOCK},
    {"go.mod": "module app\nrequire (\n\ta.invalid/b v1.0.0\n)\n", "go.sum": "a v1 h1:x=\n", "go.work": "use .\n"},
]
PIECES = [
    b"[]",
    b"{}",
    b"1",
    b"null",
    b'"',
    b"\xff",
    b"\0",
    b"\n",
    b"\\ud800",
    b"2001-13-01",
    b"*",
    b"../",
    b"9" * 5000,
]


class Given(Files):
    def __init__(self, files):
        self.files = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}

    def read(self, path):
        return self.files.get(path)

    def listing(self, folder="."):
        below = (path.removeprefix(f"{folder}/") for path in self.files if folder == "." or path.startswith(folder))
        return {path.partition("/")[0]: "/" in path for path in below}


def unit(files, setup=None):
    root = Path("/absent")
    return Unit(find_projects(Given(files), root), Given(files), root, setup)


def read_every_way(before, after):
    known, now = unit(before), unit(after)
    blobs = {
        f"{side}{path}": each.files.read(path) for side, each in zip("-+", (known, now), strict=True) for path in after
    }
    edits = [Edit(path, f"-{path}", f"+{path}", "100644", "100644") for path in after if before[path] != after[path]]
    return (
        now.digest,
        now.installs(known),
        now.brings_code(known, list(after)),
        [(each.checks(), each.is_installed(), each.relock(each.seen_in(known.files))) for each in now.projects],
        [flag for flag in find_flags(edits, lambda _: blobs) if flag.kind != "line-endings"],
    )


@pytest.fixture(autouse=True)
def no_tool_is_asked(monkeypatch):
    monkeypatch.setattr("andon.ecosystems.host.ask", lambda *_, **__: "")


@pytest.mark.parametrize("files", PROJECTS)
def test_a_byte_order_mark_and_crlf_change_nothing(files):
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}
    assert read_every_way(saved, saved) == read_every_way(files, files)


@settings(max_examples=int(os.environ.get("FUZZ", 60)), suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(PROJECTS), st.data())
def test_a_mangled_file_upsets_no_reader(files, data):
    path = data.draw(st.sampled_from(list(files)))
    blob = files[path].encode()
    # Whole values and keys, so that many of the results still parse.
    for _ in range(data.draw(st.integers(1, 3))):
        parts = re.split(rb'("[^"]*"|\[[^][]*\]|\{[^{}]*\}|\w+)', blob)
        parts[data.draw(st.integers(0, len(parts) - 1))] = data.draw(st.sampled_from(PIECES + parts))
        blob = b"".join(parts)
    flags = read_every_way(files, files | {path: blob[: data.draw(st.none() | st.integers(0, len(blob)))]})[-1]
    assert {flag.path for flag in flags} <= {path}


N = 30_000
BOMBS = {
    "pnpm-workspace.yaml": "a0: &a0 {k: v}\n"
    + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)),
    "pyproject.toml": "[dependency-groups]\n"
    + "".join(f"g{n} = [{{include-group = 'g{n + 1}'}}, {{include-group = 'g{n + 1}'}}]\n" for n in range(40)),
    "Cargo.toml": "dependencies.a.git" + ".a" * N + " = 1\n",
    "package.json": '{"scripts": ' + "[" * 900 + "]" * 900 + "}",
    "setup.cfg": "[metadata]\n" * (N // 10) + "=\n" * 2 * N + "a" + " " * N + "b\n",
    "setup.py": "-" * N + "1",
    "go.mod": "\n" * N,
    "yarn.lock": "__metadata:\n" + 'resolution: "' * N,
}


@pytest.mark.slow
@pytest.mark.parametrize("path", BOMBS)
def test_a_file_that_is_made_to_be_slow(path):
    files, started = next(each for each in PROJECTS if path in each), time.process_time()
    read_every_way(files, files | {path: BOMBS[path]})
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("path", "old", "new", "setup", "brings_code"),
    [
        ("pyproject.toml", "alpha>=1", "delta", None, False),
        ("pyproject.toml", "[tool.uv]", "[tool.ruff]\nexclude = ['@']\n[tool.uv]", None, False),
        ("pyproject.toml", "alpha>=1", "alpha \\u0040 git+ssh:host", None, True),
        ("pyproject.toml", "hatchling", "other", None, True),
        ("pyproject.toml", "[tool.uv]", "[tool.hatch.build.hooks.custom]\npath = 'a.txt'\n[tool.uv]", None, True),
        ("pyproject.toml", '{version = "1"}', '{git = "https://example.invalid"}', None, True),
        ("setup.py", "alpha", "delta", None, True),
        ("requirements/a.txt", "beta", "delta", None, False),
        ("requirements/a.txt", "beta", "--no-binary :all:\nbeta", None, True),
        ("requirements/a.txt", "beta", "./vendor/beta", None, True),
        ("requirements.txt", "alpha", "delta", "pip install -r requirements.txt", False),
        ("deps.sh", "", "id", "sh deps.sh", True),
        ("package.json", "jest", "id", "npm ci", False),
        ("package.json", "jest", "id", "npm ci && npm test", True),
        ("package.json", '"alpha": "^1"', '"@scope/alpha": "npm:@scope/beta@1"', None, False),
        ("package.json", "^1", "owner/alpha", None, True),
        ("package-lock.json", '"version"', '"resolved": "git+ssh://example.invalid/a", "version"', None, True),
        ("p/a/package.json", "test", "prepare", None, True),
        ("pnpm-workspace.yaml", "packages", "pnpmfile: a.patch\npackages", None, True),
    ],
)
def test_which_changes_choose_code_for_an_install_to_run(path, old, new, setup, brings_code):
    files = next((each for each in PROJECTS if path in each), {path: ""})
    changed = unit(files | {path: files[path].replace(old, new)}, setup)
    assert changed.brings_code(unit(files, setup), [path]) == brings_code
