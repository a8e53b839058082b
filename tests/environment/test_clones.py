"""Where paths cannot be moved, nothing that was installed in the checkout leads a check back to it."""

import sys

import pytest

from andon.system import cloning

TOOL = "#!{python}\nimport app\nprint(app.WHOSE)\n"
FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, {path!r}) if name == "app" else None
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("install", ["path", "finder", "link"])
def test_an_editable_install_and_its_script_run_the_ticket_s_code(unmoved_site, install):
    site = unmoved_site
    site.commit({"lib/app.py": "WHOSE = 'user'", "requirements.txt": ""})
    site.sh(f"{sys.executable} -m venv --without-pip .venv")
    packages, module = next(site.root.glob(".venv/lib/*/site-packages")), site.root / "lib/app.py"
    if install == "path":
        site.write({"app.pth": f"{module.parent}\n"}, packages)
    elif install == "finder":
        finder = FINDER.format(path=str(module))
        site.write({"app.pth": "import __editable___app_finder\n", "__editable___app_finder.py": finder}, packages)
    else:
        (packages / "app.py").symlink_to(module)
    site.write({".venv/bin/tool": TOOL.format(python=site.root / ".venv/bin/python")})
    assert site.sh("chmod 555 .venv/bin/tool; .venv/bin/tool") == "user"

    span = site.change({"lib/app.py": "WHOSE = 'ticket'"})
    assert site.says("test ! -L .venv && tool && echo > .venv/pyvenv.cfg", span) == "ticket"
    assert site.sh(".venv/bin/tool") == "user" and site.left == span.tip.tree


def test_links_and_shims_in_node_modules_lead_to_the_ticket_s_code(unmoved_site):
    site = unmoved_site
    site.commit({"packages/a/whose": "user ", "package.json": "{}"})
    site.write({"node_modules/.bin/shim": f"#!/bin/sh\ncat {site.root}/packages/a/whose", "node_modules/.cache/x": ""})
    site.sh('cd node_modules; chmod +x .bin/shim; ln -s ../packages/a near; ln -s "${PWD%/*}/packages/a" far')
    span = site.change({"packages/a/whose": "ticket "})
    command = "shim; cd node_modules; cat near/whose far/whose; ls -A .cache"
    assert site.says(command, span) == "ticket ticket ticket"


@pytest.mark.parametrize("unmoved_site", [pytest.param("runtime", marks=pytest.mark.slow)], indirect=True)
def test_what_still_names_the_checkout_finds_nothing_there(unmoved_site):
    site = unmoved_site
    site.sh('echo user > whose; ln -s "$PWD/whose" link; echo carried > .env')
    site.commit()
    site.settings = {"sandbox": {"carry": [".env"]}}
    command = f"cat link {site.root}/whose {site.root}/.env .env; echo x > .env; git tag new; cat .env; git tag"
    assert site.says(f"({command}) 2>/dev/null") == "carried\ncarried"


def test_a_link_to_a_build_folder_that_a_crash_left_is_not_work(site):
    span = site.change(script='ln -s "${PWD%/*}/builds/1" out; ln -s elsewhere kept')
    assert site.changed(span) == {"kept"}


def test_a_folder_is_cloned_where_cp_cannot_share_blocks(tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/link").symlink_to("nowhere")
    monkeypatch.setattr(cloning, "_shares_blocks", lambda _, place: place.mkdir())
    cloning.clone(tmp_path / "a", tmp_path / "b")
    assert str((tmp_path / "b/link").readlink()) == "nowhere"
