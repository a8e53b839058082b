import asyncio
import os
from pathlib import Path

import pytest

from andon.core.errors import LaunchError
from andon.sandbox.bubblewrap import etc
from andon.sandbox.job import Mount


def needs_overlays(bench):
    if "read-only" in bench.sandbox.probe():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this bubblewrap has no overlays")


def test_the_user_s_files_and_andon_s_are_out_of_sight(confined):
    paths = [confined.write(name) for name in ("home/.gitconfig", "home/project/draft", "home/state/journal", "other")]
    paths += ["/etc/shadow", "/etc/gitconfig", "/etc/pip.conf", "/etc/ssl/private"]
    assert confined.output(
        f"for path in {' '.join(map(str, paths))}; do test -e $path && echo $path; done; pwd"
    ) == str(confined.sandbox.inside(confined.workspace))


def test_the_job_has_no_privilege(confined):
    confined.output("test $(id -u) != 0 && id -un && getent hosts localhost")
    confined.output("grep -q 'CapEff:.0*$' /proc/self/status")
    confined.output("test ! -w /usr && test ! -w /etc && test ! -w /proc/sys/kernel/core_pattern")


def test_state_stays_hidden_under_a_folder_that_is_read(confined):
    confined.write("home/state/journal")
    confined.write("home/notes", "hello")
    confined.write("home/project/draft")
    command = f"cd {confined.home}; test ! -e state/journal && test ! -e project/draft && cat notes"
    assert confined.output(command, mounts=(Mount(confined.home, confined.home),)) == "hello"


def test_values_are_not_on_the_command_line(confined):
    assert "dummy-value" not in confined.output("cat /proc/1/cmdline /proc/1/environ", env={"TOKEN": "dummy-value"})


def test_nested_mounts_appear_and_leave_no_trace(any_bench):
    view = any_bench.write("home/state/view/HEAD", "head ").parent
    objects = any_bench.write("objects/pack", "pack ").parent
    carried = any_bench.write("home/project/config/local/.env", "env")
    git = any_bench.checkout / ".git"
    mounts = (Mount(objects, git / "objects"), Mount(view, git), Mount(carried, carried, "copy"))
    assert any_bench.output("cat .git/HEAD .git/objects/pack config/local/.env", mounts=mounts) == "head pack env"
    assert os.listdir(any_bench.files) == []
    assert os.listdir(view) == ["HEAD"]


def test_a_copy_never_writes_through(any_bench):
    needs_overlays(any_bench)
    module = any_bench.write("home/project/deps/module", "old")
    carried = any_bench.write("home/project/.env", "old")
    mounts = (Mount(module.parent, module.parent, "copy"), Mount(carried, carried, "copy"))
    any_bench.output("echo new > deps/module && touch deps/more && echo new > .env", mounts=mounts)
    assert (module.read_text(), carried.read_text(), os.listdir(module.parent)) == ("old", "old", ["module"])


def test_a_copy_is_read_only_without_overlays(bench):
    bench.sandbox.has_overlays = False
    folder = bench.write("home/project/deps/module", "old").parent
    assert "read-only" in bench.sandbox.probe()
    assert bench.output("test ! -w deps && cat deps/module", mounts=(Mount(folder, folder, "copy"),)) == "old"


def test_a_read_only_workspace_takes_mounts(confined):
    folder = confined.write("deps/module", "here").parent
    options = {
        "workspace": Mount(confined.files, confined.checkout),
        "mounts": (Mount(folder, confined.checkout / "deps"),),
    }
    assert confined.output("test ! -w . && cat deps/module", **options) == "here"


@pytest.mark.parametrize("target", ["link", "link/deps", "file/deps"])
def test_no_mount_is_made_through_a_link(any_bench, target):
    outside = any_bench.root / "outside"
    outside.mkdir()
    (any_bench.files / "link").symlink_to(outside)
    (any_bench.files / "file").touch()
    folder = any_bench.write("deps/module").parent
    any_bench.output(f"test ! -e {target}/module", mounts=(Mount(folder, any_bench.checkout / target),))
    assert os.listdir(outside) == []
    assert sorted(os.listdir(any_bench.files)) == ["file", "link"]


def test_clean_up_follows_no_link_that_the_job_made(any_bench):
    kept = any_bench.root / "outside/deps"
    kept.mkdir(parents=True)
    mount = Mount(any_bench.write("deps/module").parent, any_bench.checkout / "web/deps")
    any_bench.output(f"mv web moved && ln -s {kept.parent} web", mounts=(mount,))
    assert kept.is_dir()


def test_a_job_keeps_its_mounts_when_another_in_the_workspace_ends(any_bench):
    mounts = (Mount(any_bench.write("deps/module", "here").parent, any_bench.checkout / "deps"),)

    async def both():
        first = any_bench.job("until test -e started; do sleep 0.01; done", mounts=mounts, log=any_bench.root / "first")
        second = any_bench.job("touch started; until test -e go; do sleep 0.01; done; cat deps/module", mounts=mounts)
        tasks = [asyncio.create_task(any_bench.sandbox.run(job)) for job in (first, second)]
        await tasks[0]
        (any_bench.files / "go").touch()
        await tasks[1]

    asyncio.run(both())
    assert any_bench.log.read_text() == "here"
    assert not os.path.lexists(any_bench.files / "deps")


def test_a_missing_source_is_named(confined):
    with pytest.raises(LaunchError, match="gone"):
        confined.run("true", mounts=(Mount(confined.root / "gone", Path("/data")),))


def test_a_home_behind_a_link_works(confined, monkeypatch):
    (confined.root / "alias").symlink_to(confined.home)
    monkeypatch.setenv("HOME", str(confined.root / "alias"))
    confined.write("home/notes", "hello")
    notes = confined.root / "alias/notes"
    assert confined.output("touch ~/new && cat ~/notes", mounts=(Mount(notes, notes),)) == "hello"


def test_without_a_sandbox_an_editable_install_is_the_workspace_s(make_bench):
    bench = make_bench("none")
    environment = bench.write("home/project/.venv/pyvenv.cfg").parent
    pth = bench.write("home/project/.venv/lib/python3/site-packages/app.pth", f"{bench.checkout}/src\n")
    bench.write("home/project/.venv/bin/show", "#!/bin/sh\ncat .venv/lib/*/*/app.pth", 0o755)
    options = {"mounts": (Mount(environment, environment, "copy"),), "path": (environment / "bin",)}
    assert bench.output(("show",), **options) == f"{bench.files}/src"
    assert pth.read_text() == f"{bench.checkout}/src\n"


def test_etc_is_the_same_whether_or_not_a_job_mounts_something_there(bench):
    listing = "find /etc ! -name extra -printf '%p %y %l\\n' -type f -exec cksum {} + 2>&1 | sort"
    extra = Mount(bench.write("extra", "here"), Path("/etc/extra"))
    assert bench.output("cat /etc/extra", mounts=(extra,)) == "here"
    assert bench.output(listing) == bench.output(listing, mounts=(extra,))
    assert bench.output("grep -c ' /etc ' /proc/self/mountinfo") == "1"


def test_prepared_settings_follow_their_sources_and_hold_nothing_private(bench):
    store, public, private = bench.state / "etc", bench.write("a/public", "old"), bench.write("b/key", "x", 0o600)
    paths = [str(public), str(private.parent)]
    first, mounted = etc.prepare(store, paths, {}, {})
    assert mounted == [str(private.parent)] and os.listdir(first + mounted[0]) == []
    assert etc.prepare(store, paths, {}, {})[0] == first

    public.write_text("newer")
    second, _ = etc.prepare(store, paths, {}, {})
    assert (Path(f"{first}{public}").read_text(), Path(f"{second}{public}").read_text()) == ("old", "newer")

    os.utime(first, (0, 0))
    etc.prepare(store, [], {}, {"/hosts": ""})
    assert not os.path.exists(first) and os.path.exists(second)


def test_a_python_without_memfd_and_pidfd_will_do(bench, monkeypatch):
    for name in ("memfd_create", "pidfd_open"):
        monkeypatch.delattr(os, name, raising=False)
    assert bench.output("echo works") == "works"
