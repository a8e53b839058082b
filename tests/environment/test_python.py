import asyncio

import pytest

from andon.core.change import Span
from andon.environment import stage
from andon.environment.room import DependencyError
from andon.sandbox.job import Job

pytestmark = pytest.mark.slow


def pyproject(*dependencies, more=""):
    listed = "".join(f"    '{each}',\n" for each in dependencies)
    head = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.11'\n"
    return {"pyproject.toml": f"{head}dependencies = [\n{listed}]\n{more}"}


def with_uv(site, registry):
    site.use("uv")
    for name in ("alpha", "beta", "gamma"):
        registry.wheel(name)
    site.write({".config/uv/uv.toml": f"[[index]]\nurl = '{registry.url}/simple'\ndefault = true\n"}, site.home)
    site.write(pyproject("alpha"))
    site.sh("uv sync")
    site.commit()


def test_a_new_dependency_is_locked_and_later_tickets_get_it_despite_a_stale_venv(any_site, registry):
    with_uv(any_site, registry)
    any_site.says("uv run python -c 'import alpha'")
    assert any_site.layers() == 0
    span = any_site.lock(any_site.change(pyproject("alpha", "beta")))
    assert any_site.changed(span) == {"pyproject.toml", "uv.lock"} and any_site.lock(span) == span
    assert any_site.sh("git rev-parse andon/T1") == span.tip.commit
    any_site.says("python -c 'import alpha, beta'", span)
    any_site.land(span)
    any_site.says("python -c 'import alpha, beta'")
    any_site.sh("! .venv/bin/python -c 'import beta'")
    assert list(dict.fromkeys(any_site.told)) == [
        "Updating uv.lock: a ticket changes the dependencies",
        "Installing the Python dependencies: a ticket changes the dependencies",
        "Installing the Python dependencies: your environment lacks beta",
    ]


def test_a_removed_dependency_is_gone(site, registry):
    with_uv(site, registry)
    assert "No module named 'alpha'" in site.run("python -c 'import alpha'", site.lock(site.change(pyproject()))).output


def test_other_settings_in_the_manifest_install_nothing(site, registry):
    with_uv(site, registry)
    span = site.change(pyproject("alpha", more="[tool.ruff]\nline-length = 99\n"))
    assert site.lock(span) == span and site.says("python -c 'import alpha'", span) == "" and not site.layers()


def test_a_package_that_does_not_exist_is_the_changes_fault(site, registry):
    with_uv(site, registry)
    span = site.change(pyproject("alpha", "nowhere"))
    with pytest.raises(DependencyError) as failure:
        site.lock(span)
    assert "nowhere" in failure.value.output
    site.says("python -c 'import alpha'", span, "agent")


def test_a_new_package_runs_no_code_while_the_network_is_open(site, registry):
    with_uv(site, registry)
    registry.sdist("eager", "raise SystemExit('it-' + 'ran')")
    with pytest.raises(DependencyError) as failure:
        site.lock(site.change(pyproject("alpha", "eager")))
    assert "it-ran" not in failure.value.output


def test_a_change_to_the_build_reaches_the_indexes_and_no_further(site, registry, monkeypatch):
    with_uv(site, registry)
    networks = []
    monkeypatch.setattr(stage, "Job", lambda *words, **more: networks.append(more["network"]) or Job(*words, **more))
    site.lock(site.change(pyproject("alpha", "beta")))
    span = site.lock(site.change(pyproject("alpha", "gamma", more="[tool.hatch.build.hooks.custom]\n")))
    assert [network.public for network in networks] == [True, True, False, False]
    site.says("python -c 'import gamma'", span)


def test_the_login_of_an_index_stays_outside(site, registry, monkeypatch):
    with_uv(site, registry)
    site.sh("rm -r ~/.config/uv .venv ~/.cache/uv")
    monkeypatch.setenv("UV_DEFAULT_INDEX", registry.url.replace("//", "//me:secret@") + "/simple")
    registry.logins.clear()
    site.says("python -c 'import beta'", site.lock(site.change(pyproject("beta"))))
    assert set(registry.logins) == {None}


def test_conflicting_lock_files_are_regenerated(site, registry):
    with_uv(site, registry)
    old = site.base.start
    ours = site.lock(site.change(pyproject("alpha", "beta")))
    theirs = site.lock(site.change(pyproject("gamma", "alpha")))
    site.land(theirs)
    merge = site.checkout.store.merge(old.tree, theirs.tip.tree, ours.tip.tree)
    assert merge.conflicts == ("uv.lock",)
    torn = Span(theirs.tip, site.checkout.store.commit(merge.tree, [theirs.tip.commit], "Merge"))
    assert asyncio.run(site.environment.resolve_locks(torn, ["uv.lock", "app.py"])) is None
    tree = asyncio.run(site.environment.resolve_locks(torn, merge.conflicts))
    mended = Span(theirs.tip, site.checkout.store.commit(tree, [torn.tip.commit], "Mend"))
    site.says("python -c 'import alpha, beta, gamma'", mended)
    assert "Updating uv.lock: it conflicts with the base's" in site.told


def test_pip_installs_what_is_absent_and_follows_the_requirements(any_site, registry):
    for name, version in (("alpha", "1.0"), ("alpha", "2.0"), ("beta", "1.0")):
        registry.wheel(name, version)
    any_site.write({".config/pip/pip.conf": f"[global]\nindex-url = {registry.url}/simple\n"}, any_site.home)
    any_site.commit({"requirements.txt": "alpha==1.0\nbeta\n"})
    show = "python -c 'import alpha; print(alpha.VERSION); import beta'"
    assert any_site.says(show) == "1.0"
    output = any_site.run(show, any_site.lock(any_site.change({"requirements.txt": "alpha>=2\n"}))).output
    assert "2.0" in output and "No module named 'beta'" in output


def test_poetry_locks_and_installs_beside_the_environment_in_its_cache(any_site, registry):
    any_site.use("poetry")
    registry.wheel("alpha")
    registry.wheel("beta")
    more = (
        f"[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = 'ours'\nurl = '{registry.url}/simple'\n"
    )
    any_site.write(pyproject("alpha", more=more))
    any_site.write({"poetry.toml": "[virtualenvs.options]\nno-pip = true\n"})
    any_site.sh("poetry install")
    any_site.commit()
    any_site.says("python -c 'import alpha' && poetry run python -c 'import alpha'")
    assert any_site.layers() == 0
    span = any_site.lock(any_site.change(pyproject("alpha", "beta", more=more)))
    assert any_site.changed(span) == {"pyproject.toml", "poetry.lock"}
    any_site.says("python -c 'import alpha, beta'", span)
    any_site.sh("! poetry run python -c 'import beta'")
