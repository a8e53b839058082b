import pytest
from support.real_project import RealProject

pytestmark = pytest.mark.slow

RUST = {
    ".gitignore": "/target\n",
    "Cargo.toml": "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\nbig.path = 'big'\n",
    "big/Cargo.toml": "[package]\nname = 'big'\nversion = '0.1.0'\n",
    "big/src/lib.rs": "pub const ONE: u8 = 1;\n",
    "src/lib.rs": "#[test]\nfn sum() { assert_eq!(big::ONE + 1, 2); }\n",
}
GO = {
    "go.mod": "module app\n\ngo 1.19\n",
    "sum.go": "package app\n\nconst Sum = 1 + 1\n",
    "sum_test.go": 'package app\n\nimport "testing"\n\nfunc TestSum(t *testing.T) { if Sum != 2 { t.Fail() } }\n',
}


def lands_what_works_and_stops_what_is_broken(project, source):
    """The broken file keeps its size, and is older than any build."""
    project.init(
        first=f"echo '// First.' >> {source}",
        second=f"echo '// Second.' >> {source}",
        broken=f"sed -i 's/+ 1/+ 2/' {source}; touch -d 2001-01-01 {source}",
    )
    for ticket in ("first", "second"):
        project.run(ticket)
        project.sign(ticket)
    project.run("broken", exit=1)
    assert project.states() == {"first": "merged", "second": "merged", "broken": "checks"}
    assert set(project.results("broken")) == {"red"}


def test_rust(tmp_path):
    project = RealProject(tmp_path, "cargo")
    project.write(RUST)
    project.sh("cargo test && find target -exec touch -d tomorrow {} +")
    lands_what_works_and_stops_what_is_broken(project, "src/lib.rs")
    assert sum("Compiling big" in log.read_text() for log in project.state.glob("checks/*.log")) == 1


def test_go(tmp_path):
    project = RealProject(tmp_path, "go")
    project.spare_go_its_library()
    project.write(GO)
    lands_what_works_and_stops_what_is_broken(project, "sum.go")
    assert list(project.state.glob("projects/*/builds/*/files/*/00/*"))
