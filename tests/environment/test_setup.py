import pytest

from andon.core.errors import LaunchError
from andon.environment.room import DependencyError


def test_a_declared_setup_runs_once_for_each_lock_file(any_site):
    any_site.commit({"deps.lock": "1"})
    any_site.settings = {"setup": "mkdir deps dist 2>/dev/null; cp deps.lock deps/got; echo x >> .gitignore"}
    assert any_site.says("cat deps/got; [ ! -e dist ]") == "1"
    assert any_site.says("cat deps/got", any_site.change({"a": ""})) == "1" and any_site.layers() == 1
    assert any_site.says("cat deps/got", span := any_site.change({"deps.lock": "2"})) == "2"
    assert any_site.left == span.tip.tree


def test_a_declared_setup_is_not_run_while_the_users_folders_fit(site):
    site.commit({"deps.lock": "1"})
    site.write({".venv/got": "users"})
    site.settings = {"setup": "exit 1"}
    assert site.says("cat .venv/got") == "users"


def test_a_failed_setup_points_to_its_log(site):
    site.settings = {"setup": "echo broke-$((6*7)); exit 1"}
    with pytest.raises(LaunchError) as failure:
        site.run("true")
    (log,) = site.checkout.folder.glob("layers/*.log")
    assert not isinstance(failure.value, DependencyError)
    assert str(log) in failure.value.remedy and "broke-42" in log.read_text()


def test_a_failed_install_names_no_setting_that_the_user_never_wrote(site):
    site.commit({"requirements.txt": "--no-index\nnowhere\n"})
    site.sh("python3 -m venv --without-pip .venv")
    with pytest.raises(LaunchError) as failure:
        site.run("true")
    assert "setup" not in failure.value.cause and "Correct" not in failure.value.remedy
    assert "in your checkout" in failure.value.remedy


def test_setup_sees_no_secret_and_none_of_the_tickets_other_files(site, monkeypatch):
    monkeypatch.setenv("TOKEN", "from-env")
    site.write({".env": "from-dotenv"})
    site.settings = {"setup": "(env; cat .e* *.py) > seen || true", "sandbox": {"env": ["TOKEN"], "carry": [".env"]}}
    seen = site.says("cat seen", site.change({"deps.lock": "2", "work.py": "from-ticket"}))
    assert "PATH=" in seen and "from-" not in seen


def test_a_build_that_imports_the_package_gets_the_signed_one(site):
    site.commit({"setup.py": "", "app/__init__.py": "signed"})
    site.settings = {"setup": "cat app/*.py > seen"}
    assert site.says("cat seen", site.change({"deps.lock": "2", "app/__init__.py": "edited"})) == "signed"


def test_a_link_left_by_setup_is_not_followed_to_the_users_files(site):
    site.write({"private/key": "secret"}, site.home)
    site.settings = {"setup": f"ln -s {site.home}/private .venv"}
    assert site.run("cat .venv/key").code


def test_a_layer_that_a_ticket_had_a_hand_in_does_not_serve_the_base(site):
    site.commit({"package.json": {"description": "signed"}, "deps.lock": "1"})
    site.settings = {"setup": "mkdir -p deps; cat package*json > deps/got"}
    site.says("true", site.change({"package.json": {"description": "unsigned"}, "deps.lock": "2"}))
    site.commit({"deps.lock": "2"})
    assert "unsigned" not in site.says("cat deps/got")
