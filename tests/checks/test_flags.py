import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from andon.checks.flags import find_flags
from andon.core.change import Edit, Flag

PY = "import a\n\ndef test_one():\n    assert a.f() == 1\n\ndef test_two():\n    assert a.g() == 2\n"
JS = "import {\n  f,\n} from './a'\ndescribe('a', () => {\n  it('one', () => {\n    expect(f()).toBe(1)\n  })\n})\n"
GO = 'package a\nimport (\n\t"testing"\n)\nfunc TestOne(t *testing.T) {\n\tcheck(1)\n}\n'
RS = "fn f() { 1 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() {\n        check(1);\n    }\n}\nfn g() {}"
SOURCES = {"tests/test_a.py": PY, "a.test.ts": JS, "a_test.go": GO, "src/a.rs": RS}
PYPROJECT = '[project]\nversion = "1"\ndependencies = ["Left_Pad>=1"]\n[tool.pytest.ini_options]\naddopts = "-q"\n'


def flags(before, after, commands=()):
    blobs, reads = {}, []

    def store(content):
        if content is None:
            return None
        content = content.encode() if isinstance(content, str) else content
        blobs[blob := hashlib.sha1(content).hexdigest()] = content
        return blob

    def read(ids):
        assert ids
        assert not reads
        reads.append(ids)
        return {blob: blobs[blob] for blob in ids}

    pairs = [(path, store(before.get(path)), store(after.get(path))) for path in before | after]
    edits = [Edit(path, *ids, *("100644" if blob else "000000" for blob in ids)) for path, *ids in pairs]
    return find_flags(edits, read, commands)


def kinds(*arguments):
    return [flag.kind for flag in flags(*arguments)]


@pytest.mark.parametrize(
    ("path", "old", "new", "kind"),
    [
        ("tests/test_a.py", "== 1", "== 2", "test-edited"),
        ("tests/test_a.py", "    assert a.f()", "    # assert a.f()", "test-edited"),
        ("tests/test_a.py", "def test_one", "def one", "test-removed"),
        ("tests/test_a.py", "def test_one", "@pytest.mark.xfail\ndef test_one", "test-skipped"),
        ("tests/test_a.py", "def test_two", "@pytest.mark.skipif(\n    True,\n)\ndef test_two", "test-skipped"),
        ("tests/test_a.py", "one():\n", "one():\n    return\n", "test-skipped"),
        ("tests/test_a.py", "import a\n", "import a\npytest.importorskip('b')\n", "test-skipped"),
        (
            "tests/test_a.py",
            "def test_two",
            "@pytest.mark.skipif(\n    WINDOWS,\n)\ndef test_new(): f()\ndef test_two",
            None,
        ),
        ("tests/test_a.py", "import a\n", "from b import (\n    a,\n)\n", None),
        ("tests/test_a.py", "== 1\n", "== 1\n    assert a.h()\n", None),
        ("a.test.ts", "toBe(1)", "toBe(2)", "test-edited"),
        ("a.test.ts", "it(", "it.skip(", "test-skipped"),
        ("a.test.ts", "it(", "xit(", "test-skipped"),
        ("a.test.ts", "describe(", "describe.only(", "test-skipped"),
        ("a.test.ts", "  f,\n} from './a'", "  f, g\n} from './b'", None),
        ("a.test.ts", "  })\n", "  })\n  it('two', () => {\n    model.fit('x')\n  })\n", None),
        ("a_test.go", "\tcheck", "\tt.Skip()\n\tcheck", "test-skipped"),
        ("a_test.go", "package a", "//go:build never\npackage a", "test-skipped"),
        ("a_test.go", "func Test", "func TestMain(m *testing.M) {}\nfunc Test", "check-definition"),
        ("a_test.go", '"testing"', '"os"; "testing"', None),
        ("src/a.rs", "check(1)", "check(2)", "test-edited"),
        ("src/a.rs", "    #[test]\n", "", "test-removed"),
        ("src/a.rs", "    #[test]\n", "    #[ignore]\n    #[test]\n", "test-skipped"),
        ("src/a.rs", "{ 1 }", "{ 2 }", None),
        ("src/a.rs", "fn g", "fn h", None),
    ],
)
def test_an_edit_to_tests(path, old, new, kind):
    assert old in SOURCES[path]
    assert kinds({path: SOURCES[path]}, {path: SOURCES[path].replace(old, new)}) == ([kind] if kind else [])


@pytest.mark.parametrize("path", SOURCES)
def test_whole_files(path):
    source = {path: SOURCES[path]}
    assert kinds({}, source) == []
    assert kinds(source, {}) == ["test-removed"]
    assert kinds(source, {f"moved/{path}": SOURCES[path]}) == []
    assert kinds(source, {f"moved/{path}": "import b\n" + SOURCES[path]}) == []
    assert kinds(source, {f"moved/{path}": SOURCES[path].replace("1", "2")}) == ["test-edited"]
    assert kinds(source, {f"{path}.off": SOURCES[path]}) == ["test-removed"]


def test_a_rename_out_of_the_runners_sight_removes_the_tests():
    found = flags({"tests/test_a.py": PY}, {"tests/a.py": PY})
    assert found == [Flag("test-removed", "tests/test_a.py", "test_one, test_two")]


@pytest.mark.parametrize(
    "path", ["tests/data/out.json", "testdata/in.txt", "__snapshots__/a.snap", "tests/shot.png", "src/test-utils.tsx"]
)
def test_fixtures(path):
    assert kinds({path: b"\xff1\n"}, {path: b"\xfe1\n"}) == ["test-edited"]
    assert kinds({}, {path: "1\n"}) == []


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        (
            "check-definition",
            "a/conftest.py pytest.py Makefile .github/workflows/ci.yml vitest.config.ts .eslintrc.json",
        ),
        ("instructions", "CLAUDE.md web/AGENTS.md .claude/settings.json .cursor/rules/a.mdc .cursorrules"),
        (None, "src/testing.py src/pytest.py docs/agents.md testdata/app/Makefile .github/CODEOWNERS logo.png"),
    ],
)
def test_the_path_is_enough(kind, paths):
    found = flags({}, dict.fromkeys(paths.split(), "x"))
    assert found == [Flag(kind, path) for path in sorted(paths.split()) if kind]


@pytest.mark.parametrize(
    ("command", "is_script"),
    [
        ("./tools/x.py --all", True),
        ("cd tools && uv run python -u x.py", True),
        ("python -m tools.x", True),
        ("MODE=ci tools/x.py", True),
        ("lint --config=tools/x.py 'unclosed", True),
        ("mypy --strict tools/x.py", False),
        ("python -m mypy tools/x.py", False),
    ],
)
def test_scripts_that_commands_name(command, is_script):
    assert kinds({"tools/x.py": "1"}, {"tools/x.py": "2"}, [command]) == ["check-definition"] * is_script


def test_only_the_check_keys_of_a_manifest_count():
    def edited(old, new):
        return flags({"pyproject.toml": PYPROJECT}, {"pyproject.toml": PYPROJECT.replace(old, new)})

    assert edited('"1"', '"2"') == edited("Left_Pad>=1", "left-pad>=2") == []
    assert edited("-q", "-k fine") == [Flag("check-definition", "pyproject.toml", "tool.pytest")]
    assert [flag.kind for flag in edited("]", "")] == ["check-definition"]
    before, after = ({"package.json": json.dumps({"scripts": {"test": run}})} for run in ("jest", "true"))
    assert flags(before, after) == [Flag("check-definition", "package.json", "scripts.test")]


def test_what_every_section_of_setup_cfg_inherits_counts():
    assert kinds({"setup.cfg": "[flake8]\n"}, {"setup.cfg": "[DEFAULT]\nignore = E\n[flake8]\n"}) == [
        "check-definition"
    ]


def test_only_the_test_block_of_vites_settings_counts():
    text = "export default {\n  base: '/a',\n  test: {\n    globals: true,\n\n    css: true,\n  },\n  mode: 'x',\n}\n"

    def edited(old, new):
        return kinds({"vite.config.ts": text}, {"vite.config.ts": text.replace(old, new)})

    assert edited("/a", "/b") == edited("'x'", "'y'") == [] and edited("css", "bail") == ["check-definition"]


LISTS = {
    "pyproject.toml": '[dependency-groups]\ndev = ["NAME[extra]>=VERSION"]',
    "requirements-dev.txt": "# tools\n-r base.txt\nNAME==VERSION \\\n  --hash=sha256:VERSION",
    "setup.py": "setup(install_requires=['NAME>=VERSION'], name='a')",
    "setup.cfg": "[options]\ninstall_requires =\n  NAME>=VERSION",
    "Pipfile": '[packages]\nNAME = "VERSION"',
    "uv.lock": '[[package]]\nname = "NAME"\nversion = "VERSION"',
    "web/package.json": '{"devDependencies": {"NAME": "^VERSION", "ownVERSION": "workspace:*"}}',
    "package-lock.json": '{"packages": {"": {}, "node_modules/a/node_modules/NAME": {"version": "VERSION"}}}',
    "yarn.lock": '"NAME@^VERSION":\n  version "VERSION"',
    "pnpm-lock.yaml": "packages:\n  NAME@VERSION:\n    resolution: {}",
    "Cargo.toml": "[target.'cfg(unix)'.dependencies]\nNAME = {version = \"VERSION\"}",
    "go.mod": "module a\nrequire (\n\tNAME vVERSION // indirect\n)",
    "go.sum": "NAME vVERSION h1:x=\nNAME vVERSION/go.mod h1:y=",
}


@pytest.mark.parametrize("path", LISTS)
def test_a_new_package_is_flagged_and_a_new_version_is_not(path):
    def listing(name, version):
        return {path: LISTS[path].replace("NAME", name).replace("VERSION", version)}

    assert flags(listing("known", "1"), listing("known", "2")) == []
    assert flags(listing("known", "1"), listing("fresh", "1")) == [Flag("dependency", path, "fresh")]


def test_a_known_name_from_another_origin_is_new():
    before, after = ({"package.json": json.dumps({"dependencies": {"a": spec}})} for spec in ("1", "npm:b@1"))
    assert flags(before, after) == [Flag("dependency", "package.json", "a from npm:b")]


def test_line_endings():
    assert flags({"a.c": "a\r\nb\r\n"}, {"a.c": "a\nc\n"}) == [Flag("line-endings", "a.c", "CRLF to LF")]
    assert kinds({"test_a.py": PY}, {"test_a.py": PY.replace("\n", "\r\n")}) == ["line-endings"]
    assert kinds({"a.c": "a\r\nb\r\n"}, {"a.c": "a\r\nc\r\n"}) == []


@pytest.mark.parametrize("control", "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
def test_a_control_that_reorders_text(control):
    text = f"a\nb # {control}\n"
    assert flags({}, {"a.c": text}) == flags({"a.c": "a"}, {"a.c": text}) == [Flag("text-direction", "a.c", "line 2")]
    assert flags({}, {f"a{control}.c": ""}) == [Flag("text-direction", f"a{control}.c", "its name")]
    assert kinds({}, {"Makefile": text}) == ["text-direction", "check-definition"]
    assert kinds({"a.c": text}, {"a.c": f"new\n{text}"}) == kinds({"a.c": text}, {"b.c": text}) == []


def test_plain_right_to_left_text_is_not_flagged():
    assert kinds({}, {"he.po": "\u05e9\u05dc\u05d5\u05dd\u200f!"}) == []


def test_submodules_are_never_read():
    edits = [Edit("lib", None, "1", "000000", "160000"), Edit("tests/data", "2", "3", "160000", "160000")]
    assert find_flags(edits, pytest.fail) == [Flag("dependency", "lib", "a new submodule")]


KEYS = st.sampled_from(["scripts", "dependencies", "packages", "node_modules/a", "name", "default"])
shapes = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)
TOML_KEYS = ["project", "project.dependencies", "tool", "tool.poetry.group.a", "target.a", "patch.a", "dependencies.a"]
tomls = st.builds("{} = {}".format, st.sampled_from(TOML_KEYS), st.sampled_from(["1", "[1, {}]", "'a'", "{git = 1}"]))
contents = (
    st.binary() | shapes.map(json.dumps) | tomls | st.sampled_from([*LISTS.values(), *SOURCES.values(), "[" * 5000])
)
trees = st.dictionaries(st.sampled_from([*LISTS, *SOURCES]), contents)


@given(trees, trees, st.lists(st.text()))
def test_any_content_gives_flags_on_its_own_paths(before, after, commands):
    assert {flag.path for flag in flags(before, after, commands)} <= before.keys() | after.keys()
