"""The environment that the user works in comes before any that andon could install."""

import os
import subprocess
import sys

import pytest

from andon.ecosystems.files import DiskFiles
from andon.ecosystems.pip import Pip

pytestmark = pytest.mark.slow

PROJECT = "[project]\nname = 'app'\nversion = '1'\ndependencies = {}\n[dependency-groups]\ndev = {}\n"


def manifest(main=("alpha",), dev=("beta", "heavy", "heavier"), more=""):
    return {"pyproject.toml": PROJECT.format(list(main), list(dev)) + more}


@pytest.fixture(autouse=True)
def _packages(registry, tmp_path):
    for name in ("alpha", "beta", "gamma", "heavy", "heavier", "undeclared"):
        registry.wheel(name)
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {registry.url}/simple\n")


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Makes an environment with some of the packages. Its pip is a copy, since installing one takes seconds."""
    first = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", first], check=True)

    def install(site, venv):
        site.monkeypatch.setenv("PIP_CONFIG_FILE", str(site.folder / "pip.conf"))
        site.sh(f"python3 -m venv --without-pip {venv} && cp -Rp {first}/lib {venv}")
        pip = site.root / venv / "bin/pip"
        pip.write_text((first / "bin/pip").read_text().replace(str(first), str(site.root / venv)))
        pip.chmod(0o755)
        site.sh(f"{pip} install alpha beta undeclared")

    return install


def activate(site, prefix):
    site.monkeypatch.setenv("VIRTUAL_ENV", str(prefix))
    site.monkeypatch.setenv("PATH", f"{prefix}/bin{os.pathsep}{os.environ['PATH']}")


def test_what_the_user_left_out_stays_out_and_what_landed_since_is_installed(site, install):
    site.monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    site.commit(manifest())
    site.monkeypatch.delenv("GIT_COMMITTER_DATE")
    install(site, ".venv")
    site.says("python -c 'import alpha, beta'")
    site.commit(manifest(more="[tool.ruff]\n"))
    site.says("python -c 'import alpha, beta'")
    assert not site.layers()
    site.commit(manifest(dev=("beta", "heavy", "heavier", "gamma")))
    site.says("python -c 'import gamma, undeclared' && ! python -c 'import heavy'")
    assert site.told == ["Installing the Python dependencies: your environment lacks gamma"]


def test_an_activated_environment_is_used_with_the_tickets_code(any_site, install):
    site, venv = any_site, any_site.folder / "envs/app"
    site.commit(manifest() | {"src/app.py": "print('base')"})
    install(site, venv)
    site.write({"app.pth": str(site.root / "src")}, next(venv.glob("lib/*/site-packages")))
    site.write({".env": "secret"}, venv)
    activate(site, venv)
    assert site.environment.probe() == [("python", f"the activated environment, {venv}")]
    script = "python -c 'import undeclared, app'" + f" && [ ! -s {venv}/.env ]" * (site.backend != "none")
    assert site.says(script, site.change({"src/app.py": "print('ticket')"})) == "ticket" and not site.layers()
    span = site.lock(site.change(manifest(main=("alpha", "gamma")) | {"src/app.py": "print('second')"}))
    assert site.says(f"{script} && pip show -q gamma", span) == "second"
    site.sh("! python -c 'import gamma'")


def test_the_projects_own_environment_comes_before_an_activated_one(site, install):
    site.commit(manifest())
    install(site, ".venv")
    site.sh(f"python3 -m venv --without-pip {site.folder}/other")
    activate(site, site.folder / "other")
    assert "not the activated" in site.environment.probe()[0][1]
    assert site.says("python -c 'import alpha'") == "" and not site.layers()


@pytest.mark.parametrize(
    "files", [{"setup.py": "setup(\n name='app')"}, {"setup.py": "", "setup.cfg": "[metadata]\nname = app"}]
)
def test_a_copy_of_the_project_is_never_taken_for_the_tickets_code(tmp_path, files):
    (tmp_path / ".venv/lib/python3/site-packages/app-1.dist-info").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    project = Pip(DiskFiles(tmp_path), ".", tmp_path)
    assert project.has_dependencies() and "editable" in project.shortfall()
