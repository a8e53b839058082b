"""What is particular to the sandbox runtime. Its Seatbelt rules are made and read here, and not enforced."""

import json
import os
import re
import signal
import subprocess
import sys
import types

import pytest
from support.tools import need

from andon.core.errors import LaunchError, UsageError
from andon.core.settings import SandboxSettings
from andon.sandbox import open_sandbox
from andon.sandbox.in_place import keeper, runtime, runtime_package, runtime_rules, stand_ins
from andon.sandbox.job import Mount, Network
from andon.sandbox.proxy.egress import board_lock

pytestmark = pytest.mark.slow


@pytest.fixture
def bench(make_bench):
    return make_bench(SandboxSettings(backend="runtime"))


def test_a_job_writes_only_its_workspace_home_and_temporary_folder(bench):
    view = bench.write("home/state/view/HEAD").parent
    mounts = (Mount(view, bench.checkout / ".git"),)
    places = f". ~ $TMPDIR .git /tmp {bench.state} {bench.home} {bench.checkout}"
    command = (
        f"for place in {places}; do touch $place/new 2>/dev/null && printf y || printf n; done; echo; echo $TMPDIR"
    )
    written, temporary = bench.output(command, mounts=mounts).split()
    assert written == "yyynnnnn" and not os.path.exists(temporary)


def test_a_job_s_variables_choose_nothing_that_runs_outside(bench):
    for name in ("bwrap", "env", "sh", "rm"):
        bench.write(f"home/state/workspace/bin/{name}", f"#!/bin/sh\necho > {bench.root}/escaped", 0o755)
    assert bench.output(("/bin/echo", "in"), path=(bench.checkout / "bin",), env={"LD_DEBUG": "none"})
    assert not (bench.root / "escaped").exists()


def test_a_path_that_would_be_read_as_a_pattern_is_refused(bench):
    folder = bench.write("data[0-9]/file").parent
    with pytest.raises(LaunchError, match="square bracket"):
        bench.run("true", mounts=(Mount(folder, folder),))


def test_the_trial_names_the_version(bench):
    assert re.fullmatch(r"Anthropic's sandbox runtime [\d.]+", bench.sandbox.probe())


@pytest.fixture
def mac(bench, monkeypatch):
    """The real runtime, told that it is on macOS. A script in the place of sandbox-exec saves the rules."""
    pretend = bench.write("pretend.cjs", "Object.defineProperty(process, 'platform', {value: 'darwin'})")
    monkeypatch.setenv("NODE_OPTIONS", f"--require {pretend}")
    monkeypatch.setattr(runtime_package, "_package", runtime_package.Package)
    script = f'#!/bin/sh\nprintf %s "$2" > {bench.root}/rules; shift 2; exec "$@"'
    monkeypatch.setattr(runtime_rules, "SEATBELT", str(bench.write("sandbox-exec", script, 0o755)))
    monkeypatch.setattr(stand_ins, "clone", lambda *paths: subprocess.run(["cp", "-R", *paths]))
    keep = runtime.keep
    monkeypatch.setattr(runtime, "keep", lambda job, watch, argv, _, *rest: keep(job, watch, argv, {}, *rest))
    monkeypatch.setattr(sys, "platform", "darwin")
    bench.sandbox = open_sandbox(SandboxSettings(), bench.state)
    return bench


def paths(rules, head):
    blocks = re.findall(rf"^\({re.escape(head)}\n(.*?)\(with message", rules, re.M | re.S)
    return {json.loads(path) for block in blocks for path in re.findall(r'\(subpath (".*")\)', block)}


def test_on_macos_the_rules_open_the_workspace_and_andon_s_proxy(mac, server):
    need("curl")
    mounts = (Mount(mac.write("home/state/view/HEAD").parent, mac.checkout / ".git"), Mount(mac.home, mac.home))
    notes = mac.write("home/notes")
    command = f"curl -sS --noproxy '' http://localhost:{server.port}/a; echo; echo ${{http_proxy##*:}}"
    network = Network(hosts=("localhost",), ports=(8080,), serves=(5432,))
    with board_lock(mac.state, 7000):
        answer, proxy = mac.output(command, network=network, mounts=mounts).splitlines()
    rules = (mac.root / "rules").read_text()
    assert answer == "GET /a 0" and rules.count("(") == rules.count(")")

    readable, writable = paths(rules, "allow file-read*"), paths(rules, "allow file-write*")
    assert "/" in paths(rules, "deny file-read*") and {str(mac.files), str(notes), "/usr"} <= readable
    for private in (mac.checkout / "file", mac.state / "journal.sqlite", mac.root / "other"):
        assert not any(map(private.is_relative_to, readable | writable))
    assert str(mac.files) in writable and f'(deny file-write-unlink (literal "{mac.files}"))' in rules
    assert "(allow network*)" not in rules
    assert set(re.findall(r"\(allow network-outbound \(remote ip (.*)\)\)", rules)) == {
        f'"localhost:{port}"' for port in (proxy, 8080, 5432)
    }
    assert re.findall(r"\(allow network-bind.* \(local ip (.*)\)\)", rules) == ['"localhost:5432"']
    assert '(deny network-outbound (remote ip "localhost:7000"))' in rules


def test_on_macos_the_whole_loopback_must_be_asked_for(mac):
    mac.sandbox = open_sandbox(SandboxSettings(loopback="shared"), mac.state)
    mac.output("true")
    assert '(allow network-outbound (remote ip "localhost:*"))' in (mac.root / "rules").read_text()


def test_a_sandbox_that_confines_nothing_fails_its_trial(mac):
    with pytest.raises(UsageError, match="fails its trial") as raised:
        mac.sandbox.probe()
    assert raised.value.output == "a job could read andon's folder"


def test_on_macos_the_remedies_are_those_of_macos(mac, monkeypatch):
    monkeypatch.setenv("PATH", str(mac.root))
    with pytest.raises(UsageError) as raised:
        mac.sandbox.probe()
    assert "`brew install node`, then `npm install -g @anthropic-ai/sandbox-runtime" in raised.value.remedy
    with pytest.raises(UsageError, match="bubblewrap needs Linux"):
        open_sandbox(SandboxSettings(backend="bubblewrap"), mac.state).probe()


def test_on_macos_strays_are_told_by_their_sandbox():
    """With a stand-in for the system's library, in which 0 allows and 1 denies."""
    stray, free, foreign = processes = [subprocess.Popen(["sleep", "200"]) for _ in range(3)]
    answers = {stray.pid: (0, 1), free.pid: (0, 0), foreign.pid: (1, 1)}

    def list_all(pids, _size):
        pids[:3] = list(answers)
        return 3

    def check(pid, _operation, _flags, path):
        return answers[pid][path == b"/jobs"]

    keeper.end_the_marked(types.SimpleNamespace(proc_listallpids=list_all, sandbox_check=check), "/jobs/one")
    for process in processes:
        process.terminate()
    assert [process.wait() for process in processes] == [-signal.SIGKILL, -signal.SIGTERM, -signal.SIGTERM]


def test_a_runtime_that_never_answers_is_ended(tmp_path, monkeypatch):
    (tmp_path / "package.json").write_text('{"version": "1"}')
    (node := tmp_path / "node").write_text("#!/bin/sh\nread line; exec cat 3>&1 >&2\n")
    node.chmod(0o755)
    monkeypatch.setattr(runtime_package, "_PATIENCE", 0.2)
    with pytest.raises(OSError, match="no answer"):
        runtime_package.Package(str(node), tmp_path).wrap({}, "true")
