"""How jobs start, print and end, on every backend."""

import asyncio
import os
import subprocess
import sys
import time

import pytest

from andon.core.errors import LaunchError
from andon.sandbox import output, supervisor
from andon.sandbox.job import Exit, Mount, Network


def test_a_job_reads_its_input_and_writes_the_workspace(any_bench):
    (any_bench.files / "sub").mkdir()
    ended = any_bench.run("cat > copy; echo a; echo b >&2; exit 7", cwd="sub", stdin=any_bench.write("brief", "hello"))
    assert ended == Exit(7)
    assert (any_bench.files / "sub/copy").read_text() == "hello"
    assert any_bench.log.read_text() == "a\nb\n"


@pytest.mark.parametrize("network", [Network(), Network(public=True)], ids=["offline", "online"])
def test_a_failure_to_start_is_not_an_exit_code(any_bench, network):
    assert any_bench.run("exit 127", network=network) == Exit(127)
    assert any_bench.run("kill -9 $$", network=network) == Exit(137)
    with pytest.raises(LaunchError, match=r"no-such-program.*No such file"):
        any_bench.run(("no-such-program",), network=network)
    with pytest.raises(LaunchError):
        any_bench.run("true", cwd="missing", network=network)


@pytest.mark.parametrize("network", [Network(), Network(public=True)], ids=["offline", "online"])
def test_a_job_inherits_no_descriptor_and_no_ignored_signal(any_bench, network):
    assert any_bench.output("ls /proc/$$/fd", network=network).split() == ["0", "1", "2"]
    assert any_bench.output("yes | head -1", network=network) == "y"


def test_only_listed_variables_get_in(any_bench, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "dummy")
    monkeypatch.setenv("TZ", "Europe/Paris")
    variables = dict(line.split("=", 1) for line in any_bench.output(("env",), env={"ASKED": "a b"}).splitlines())
    assert "DEPLOY_TOKEN" not in variables
    assert variables.items() >= {"TZ": "Europe/Paris", "ASKED": "a b", "GIT_OPTIONAL_LOCKS": "0"}.items()


def test_home_is_fresh_each_time(any_bench):
    any_bench.write("home/.netrc")
    for _ in range(2):
        any_bench.output("test ! -e ~/.netrc && test ! -e ~/note && touch ~/note")


def test_children_that_hold_the_output_end_with_the_job(any_bench, sleeper):
    assert any_bench.output(f"nohup {sleeper.command} & setsid sh -c '{sleeper.command} & wait' & echo over")
    assert sleeper.count() == 0


@pytest.mark.parametrize(("limit", "ending"), [("timeout", "timeout"), ("idle_timeout", "idle")])
def test_a_limit_ends_everything(any_bench, sleeper, limit, ending):
    assert any_bench.run(f"setsid {sleeper.command} & {sleeper.command}", **{limit: 0.2}).ending == ending
    assert sleeper.count() == 0


def test_endless_output_is_not_idle_and_does_not_put_off_the_time_limit(any_bench):
    assert any_bench.run("yes", timeout=0.3, idle_timeout=30).ending == "timeout"
    assert any_bench.log.stat().st_size < output.HEAD + output.TAIL + 100


def test_a_job_that_has_said_all_is_ended(any_bench, sleeper, monkeypatch):
    monkeypatch.setattr(supervisor, "GRACE", 0.05)
    assert any_bench.run(f"echo result; {sleeper.command}", on_line=lambda line: line == b"result").ending == "finished"
    assert sleeper.count() == 0


def test_lines_of_standard_output_arrive_whole(any_bench):
    lines = []
    any_bench.run("echo noise >&2; head -c 5000000 /dev/zero; echo; printf last", on_line=lines.append)
    assert lines == [bytes(5_000_000), b"last"]


def test_a_fault_in_the_reader_ends_the_job(any_bench, sleeper):
    with pytest.raises(ZeroDivisionError):
        any_bench.run(f"echo; {sleeper.command}", on_line=lambda _: 1 / 0)
    assert sleeper.count() == 0


@pytest.mark.parametrize("network", [Network(), Network(public=True)], ids=["offline", "online"])
def test_cancelling_at_any_moment_leaves_nothing(any_bench, sleeper, network):
    async def cancel_after(delay):
        job = any_bench.job(f"setsid {sleeper.command} & {sleeper.command}", network=network)
        task = asyncio.create_task(any_bench.sandbox.run(job))
        await asyncio.sleep(delay)
        while task.cancel():
            await asyncio.sleep(0.0005)
        assert task.cancelled()
        assert sleeper.count() == 0

    any_bench.run("true")  # A backend may keep a helper for all its jobs.
    descriptors = len(os.listdir("/proc/self/fd"))
    for delay in (0, 0.001, 0.004, 0.008, 0.012, 0.02, 0.1):
        asyncio.run(cancel_after(delay))
    assert len(os.listdir("/proc/self/fd")) <= descriptors


DRIVER = """
import asyncio, os, sys
from pathlib import Path
from andon.core.settings import SandboxSettings
from andon.sandbox import open_sandbox
from andon.sandbox.job import Job, Mount

async def main(backend, state, checkout, command, delay, earlier):
    sandbox = open_sandbox("none" if backend == "none" else SandboxSettings(backend=backend), Path(state))
    workspace = Mount(Path(state, "workspace"), Path(checkout), "write")
    for _ in range(int(earlier)):
        await sandbox.run(Job(("true",), workspace, Path(state, "log"), 60))
    job = Job(("sh", "-c", command), workspace, Path(state, "log"), 60)
    task = asyncio.create_task(sandbox.run(job))
    await asyncio.sleep(0)
    await asyncio.sleep(float(delay))
    os.kill(os.getpid(), 9)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.parametrize("earlier", ["0", "1"], ids=["first job", "later job"])
@pytest.mark.parametrize("delay", [0, 0.001, 0.003, 0.006, 0.2])
def test_nothing_outlives_a_killed_andon(any_bench, sleeper, delay, earlier):
    command = f"setsid {sleeper.command} & {sleeper.command}"
    arguments = [any_bench.sandbox.kind, any_bench.state, any_bench.checkout, command, str(delay), earlier]
    assert (
        subprocess.run(
            [sys.executable, "-c", DRIVER, *arguments], env=os.environ | {"TMPDIR": str(any_bench.root)}
        ).returncode
        == -9
    )
    deadline = time.monotonic() + 20
    while sleeper.count() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert sleeper.count() == 0


def test_ending_one_job_spares_the_others(confined, sleeper):
    async def both():
        await confined.sandbox.run(confined.job("true"))
        other = asyncio.create_task(confined.sandbox.run(confined.job("until test -e go; do sleep 0.01; done")))
        await confined.sandbox.run(confined.job(sleeper.command, timeout=0.1, log=confined.root / "other"))
        (confined.files / "go").touch()
        return await other

    assert asyncio.run(both()) == Exit(0)


def test_a_mount_is_where_inside_says(any_bench):
    folder = any_bench.write("home/state/call/brief", "hello").parent
    mount = Mount(folder, any_bench.root / "elsewhere/call", "write")
    any_bench.output(f"cd {any_bench.sandbox.inside(mount)} && cp brief report", mounts=(mount,))
    assert (folder / "report").read_text() == "hello"
