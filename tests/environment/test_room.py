import asyncio
import hashlib
import socket
import subprocess
import sys

import pytest

from andon.core.errors import LaunchError, UsageError


def test_a_project_without_dependencies_costs_no_process_but_the_checkout(site, monkeypatch):
    site.commit({"test_a.py": "", "package.json": {}})
    environment, span, started, popen = site.environment, site.base, [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda argv, **more: started.append(argv) or popen(argv, **more))

    async def visit():
        await environment.key()
        async with environment.enter(span, "check"):
            pass

    asyncio.run(visit())
    assert all({"config", "read-tree", "clean", "pack-objects"} & set(argv) for argv in started), started


def test_installers_are_loaded_only_for_a_project_that_has_them():
    script = "import sys, andon.environment.room; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    costly = {"tomllib", "packaging", "python", "node", "cargo", "go", "services", "layers", "stage", "builds"}
    assert costly.isdisjoint(name.rpartition(".")[2] for name in loaded)


def test_a_large_file_has_its_content_and_is_committed_as_a_pointer(site):
    def pointer(name):
        return f"version https://lfs.example/spec/v1\noid sha256:{name}\nsize 7\n"

    name = hashlib.sha256(b"content").hexdigest()
    site.commit({"data/big": pointer(name), "unfetched": pointer("0" * 64)})
    before = site.key()
    site.write({f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": "content"})
    script = "(echo x > data/big; rm data/big) 2>/dev/null; cat data/big; git status --short; head -c 7 unfetched"
    assert site.says(script, purpose="agent") == "contentversion"
    assert site.left == site.base.tip.tree and site.key() != before


def test_every_dependency_folder_is_there_and_stays_the_users(any_site):
    any_site.commit({"package.json": {}, "tools/lint/package.json": {}})
    any_site.write({".venv/a": "1", "node_modules/b": "2", "tools/lint/node_modules/c": "3", "dist/old": ""})
    script = "cat .venv/a node_modules/b tools/lint/node_modules/c; (echo x > .venv/a) 2>/dev/null; [ ! -e dist ]"
    any_site.sh("echo dist >> .git/info/exclude")
    assert any_site.says(script) == "123"
    assert (any_site.root / ".venv/a").read_text() == "1" and any_site.left == any_site.base.tip.tree


@pytest.mark.parametrize("backend", ["bubblewrap", "no-overlays"])
def test_what_tools_cached_in_node_modules_is_left_out_and_can_be_written(site, backend):
    site.backend = backend
    site.write({"node_modules/.cache/old": ""})
    assert site.says("cd node_modules/.cache; touch new; ls") == "new"


def test_a_manifest_cannot_name_one_of_the_users_files(site):
    site.commit({"pyproject.toml": "", ".gitignore": "local.py\n"})
    site.write({"local.py": "secret"})
    span = site.change({"pyproject.toml": "[tool.setuptools_scm]\nwrite_to = 'local.py'\n"})
    assert site.run("cat local.py", span, "agent").code


def test_the_version_file_of_an_install_comes_along(site):
    site.commit({"pyproject.toml": "[tool.setuptools_scm]\nwrite_to = 'a/_v.py'\n", ".gitignore": "_v.py\n"})
    site.write({"a/_v.py": "1.2"})
    assert site.says("cat a/_v.py") == "1.2"


def test_openings_reach_only_whom_they_name(site, monkeypatch):
    site.write({"notes": "n"}, site.home)
    site.write({"beside/file": "b"}, site.folder)
    site.write({".env": "e"})
    monkeypatch.setenv("TOKEN", "t")
    opened = {"read": ["~/notes", "../beside"], "checks": {"carry": [".env"], "env": ["TOKEN"]}}
    site.settings = {"env": {"MODE": "m"}, "sandbox": opened}
    site.environment.probe()
    look = "cat ~/notes ../beside/file .env 2>/dev/null; echo $TOKEN$MODE"
    assert (site.says(look), site.says(look, purpose="agent")) == ("nbetm", "nbm")


def test_a_carried_file_is_neither_written_nor_committed(site):
    site.write({".env": "e"})
    site.settings = {"sandbox": {"carry": [".env"]}}
    span = site.change({".gitignore": ""})
    assert site.run("echo x > .env", span, "agent").code and site.left == span.tip.tree


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"sandbox": {"read": ["~/gone"]}}, "does not exist"),
        ({"sandbox": {"carry": [".gitignore"]}}, "git tracks"),
        ({"sandbox": {"checks": {"carry": ["loose"]}}}, "does not ignore"),
        ({"sandbox": {"carry": [".."]}}, "outside the project"),
        ({"services": ["oracle"]}, "not the service 'oracle'"),
        ({"services": {"a": {"run": "x", "port": 81}}, "sandbox": {"ports": [81]}}, "used twice"),
    ],
)
def test_what_cannot_work_is_refused_at_once(site, settings, said):
    site.write({"loose": ""})
    site.settings = settings
    with pytest.raises(UsageError, match=said) as refusal:
        site.environment.probe()
    assert refusal.value.remedy


def test_the_key_follows_what_a_check_depends_on(site, monkeypatch):
    site.write({".env": "1", ".venv/lib/python3/site-packages/a.py": ""})
    site.settings = {"sandbox": {"carry": [".env"], "env": ["TOKEN"]}}
    keys = [site.key()]
    site.write({"README": "unrelated"})
    assert site.key() == keys[0]
    for edit in ("touch -d 2001-01-01 .env", "touch -d 2001-01-01 .venv/lib/python3/site-packages"):
        site.sh(edit)
        keys.append(site.key())
    monkeypatch.setenv("TOKEN", "t")
    assert len({*keys, site.key()}) == 4


def test_submodules_are_at_the_trees_commits(any_site):
    commit = "git -c user.name=T -c user.email=t@example.invalid commit -qam Edit"
    any_site.sh(f"git init -q ../lib; cd ../lib; echo 1 > value; git add value; {commit}")
    any_site.sh("git -c protocol.file.allow=always submodule -q add ../lib lib")
    any_site.commit()
    any_site.sh(f"cd lib; echo 2 > value; {commit}; echo 3 > value")
    assert any_site.says("cat lib/value") == "1" and any_site.left == any_site.base.tip.tree


def test_nvmrc_gets_the_highest_working_match_and_nothing_beside_it(any_site):
    for version, script in {
        "v7.9.0": "echo v7.9.0",
        "v7.10.0": "echo v7.10.0",
        "v7.11.0": "exit 1",
        "v70.0.0": "echo",
    }.items():
        any_site.write(
            dict.fromkeys(("node", "beside"), f"#!/bin/sh\n{script}\n"),
            any_site.home / f".nvm/versions/node/{version}/bin",
        )
    any_site.sh("chmod -R +x ~/.nvm")
    any_site.commit({".nvmrc": "7\n"})
    assert any_site.says("node; ! command -v beside") == "v7.10.0"


@pytest.mark.parametrize("wish", ["lts/*", "v3.1"])
def test_an_nvmrc_without_a_match_is_refused(site, wish):
    site.commit({".nvmrc": wish})
    with pytest.raises(UsageError, match=r"\.nvm/versions/node"):
        site.environment.probe()


def test_checks_that_share_a_host_port_take_turns(site):
    async def both():
        active, most = [], []

        async def serve(reader, writer):
            active.append(writer)
            most.append(len(active))
            await asyncio.sleep(0.3)
            active.remove(writer)
            writer.close()

        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            site.settings = {"sandbox": {"ports": [port]}}
            await asyncio.gather(*(site.start(f"bash -c 'cat < /dev/tcp/127.0.0.1/{port}'") for _ in "ab"))
        return most

    assert asyncio.run(both()) == [1, 1]


def test_a_service_that_does_not_start_is_no_red_check(site):
    site.settings = {"services": {"queue": {"run": "echo no-licence; exit 3", "port": 7000}}}
    with pytest.raises(LaunchError, match="'queue' exited with 3") as failure:
        site.run("true")
    assert "no-licence" in failure.value.output


def test_without_a_sandbox_the_users_server_is_not_taken_for_a_service(site):
    with socket.create_server(("127.0.0.1", 0)) as server:
        site.settings = {"sandbox": "none", "services": {"db": {"run": "sleep 9", "port": server.getsockname()[1]}}}
        with pytest.raises(LaunchError, match="another program holds"):
            site.run("true")


@pytest.mark.slow
def test_services_are_fresh_in_each_job(site):
    site.use("psql", "redis-cli")
    site.settings = {"services": ["postgres", "redis"], "env": {"URL": "postgres://shop:pw@127.0.0.1/my-shop"}}
    script = "psql -qAt $URL -c 'create table t ()' -c \"select lower('É')\" && redis-cli incr visits"
    assert [site.says(script).split() for _ in "ab"] == [["é", "1"]] * 2
