import os

import msgspec
import pytest
from forges import real_gitea, stand_ins
from support.project import APPEND, DONE, Project
from support.tools import need

from andon.core.settings import Settings
from andon.git.repository import Repository
from andon.project.forges import open_forge


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with real_gitea.serving(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def forge(request, tmp_path):
    """GitHub, unless the test asks for others."""
    kind = getattr(request, "param", "github")
    if kind == "gitea":
        yield real_gitea.Gitea(request.getfixturevalue("gitea_server"))
        return
    stand_in = {"github": stand_ins.GitHub, "gitlab": stand_ins.GitLab}[kind](tmp_path)
    yield stand_in
    stand_in.end()


@pytest.fixture
def host(p, forge):
    """Configures the project and puts it on the forge."""

    def put(*, protected=False, fixer=APPEND + DONE, config=None, **roles):
        p.configure(fixer=fixer, config={"forge": forge.config, **(config or {})}, **roles)
        p.env |= forge.env
        p.git("remote", "add", "origin", forge.remote)
        p.git("push", "-q", "origin", "main")
        if protected:
            forge.protect()

    return put


@pytest.fixture
def clone(tmp_path, forge):
    """A teammate's, with a journal of its own."""

    def make():
        other = Project(tmp_path / "teammate")
        other.env |= forge.env
        other.git("remote", "add", "origin", forge.remote)
        other.git("fetch", "-q", "origin")
        other.git("reset", "-q", "--hard", "origin/main")
        return other

    return make


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """With none of the user's variables, and no `gh` or `glab` but those that a test puts into `bin`."""
    project = Project(tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(need("git"))
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in (project.env | {"PATH": str(tmp_path / "bin")}).items():
        monkeypatch.setenv(name, value)
    return Repository.find(project.path)


@pytest.fixture
def api(repository, forge, monkeypatch):
    """andon's side of the forge, in this process."""
    for name, value in forge.env.items():
        monkeypatch.setenv(name, value)
    repository.git("remote", "add", "origin", forge.remote)
    return open_forge(repository, msgspec.convert({"forge": forge.config}, Settings))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "forges/" in item.nodeid and "forge" in item.fixturenames:
            item.add_marker("slow")
