"""Each job here passes a small limit by a bounded amount, and then waits to be ended."""

import pytest

from andon.core.errors import OverLimit
from andon.core.settings import SandboxSettings
from andon.sandbox import limits

pytestmark = pytest.mark.slow

GREEDY = {
    "processes": ("processes", "for n in $(seq 30); do setsid sleep 60 & done; wait"),
    "memory": ("memory", "python3 -c 'import time; held = b\"x\" * 90_000_000; time.sleep(60)'"),
    "files in memory": ("memory", "head -c 90000000 /dev/zero > /dev/shm/file; sleep 60"),
    # In steps, since what others free on the disk meanwhile hides as much.
    "disk": ("disk", "for n in $(seq 100); do head -c 1000000 /dev/zero > $n; sleep 0.05; done; sleep 60"),
}


@pytest.fixture(params=["bubblewrap", "runtime"])
def limited(request, make_bench, monkeypatch):
    monkeypatch.setattr(limits, "INTERVAL", 0.05)
    return make_bench(SandboxSettings(backend=request.param, memory="64 mb", processes=20, disk="2MB"))


@pytest.mark.parametrize("name", GREEDY)
def test_a_job_past_a_limit_is_ended(limited, name):
    setting, command = GREEDY[name]
    with pytest.raises(OverLimit) as raised:
        limited.run(command)
    assert f"`sandbox.{setting}`" in raised.value.remedy


def test_what_was_there_before_and_what_others_write_does_not_count(limited):
    limited.write("home/state/workspace/old", "x" * 3_000_000)

    def write_elsewhere(_line):
        limited.write("elsewhere", "x" * 3_000_000)

    assert limited.output("echo started; sleep 0.3", on_line=write_elsewhere) == "started"


def test_the_run_stops_by_name_and_keeps_its_work(p):
    builder = "echo kept > work; for n in $(seq 30); do sleep 60 & done; wait\n"
    p.configure(builder=builder, config={"sandbox": {"processes": 20}})
    assert "more than 20 processes" in p.run(exit=1).stdout
    assert p.states() == {"T1": "resources"} and p.read("work", "andon/T1") == "kept"
