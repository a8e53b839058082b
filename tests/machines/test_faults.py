"""Workers on hosts of their own, and all that can break between them."""

import time

import pytest
from support.project import APPEND, report, wait_for

pytestmark = pytest.mark.slow

PAID = report(usage={"tokens": 100, "usd": 1})
APPROVED = report(verdict="approve", usage={"tokens": 10, "usd": 0})


def landed_once(p, *tickets):
    trailers = p.git("log", "--format=%(trailers:key=Andon-Ticket,valueonly)", "main").split()
    assert sorted(trailers) == sorted(tickets)
    assert {p.read(f"{ticket}.txt") for ticket in tickets} == {"builder 1"}
    assert list(p.state.glob("errands/*")) == []


def held_wave(team, *tickets, workers=("one", "two")):
    """Under a grant, with each builder held until `go`."""
    p = team.p
    p.configure(builder=APPEND + "echo begun\n" + p.until("go") + PAID, reviewer=APPROVED)
    p.plan(*tickets)
    for name in workers:
        team.worker(name, "--jobs", "1")
    p.andon("grant", "--scope", "wave", "--max-tokens", "1M", "--until", "+1h")
    wave = team.wave()
    wait_for(lambda: sum(each.has_begun() for each in team.workers.values()) == len(tickets))
    return wave, team.at_work("builder", len(tickets))


def test_a_wave_runs_on_workers_that_have_neither_a_clone_nor_the_disk(apart):
    p, first = apart.p, 'test "$ANDON_TICKET" != C || test -e A.txt || exit 1\n'
    check = "echo 1..1; test ! -e litter && echo 'ok 1 - no_litter' || { echo 'not ok 1 - no_litter'; false; }"
    litter = 'test "$ANDON_TICKET" != B || touch litter\n'
    builder = first + litter + APPEND + "echo hammering\n" + p.until("go") + PAID
    p.configure(check=check, builder=builder, fixer="rm litter\n" + PAID, reviewer=APPROVED)
    p.plan("A", "B", "C", C={"after": ["A"]})
    p.andon("grant", "--scope", "wave", "--max-tokens", "1M", "--until", "+1h")
    big, wave = apart.worker("big", "--offer", "checks"), apart.wave()

    wait_for(lambda: any(each.trouble for each in apart.errands() if each.ticket))
    status = p.andon("status").stdout
    assert "no worker is listening for command agents" in status
    assert f"andon worker --temporal {apart.server.address}" in status

    agents = [apart.worker(name, "--offer", "agents", "--jobs", "1") for name in ("one", "two")]
    assert set(apart.at_work("builder", 2)) == set(agents)
    rows = [line.split() for line in p.andon("status").stdout.splitlines() if line.endswith("builder")]
    assert ({row[0] for row in rows}, {row[1] for row in rows}) == ({"one", "two"}, {"A", "B"})
    p.release("go")

    assert wave.wait(120) == 0
    landed_once(p, "A", "B", "C")
    assert "litter" not in p.files()
    assert p.roles("B") == ["builder", "fixer", "reviewer"]
    assert "not ok 1 - no_litter" in p.brief("fix-1", "B")
    assert [p.runs()[ticket]["tokens"] for ticket in "ABC"] == [110, 210, 110]
    assert "on big" in p.andon("log", "B").stdout
    assert "hammering" in (p.state / "runs" / p.runs()["A"]["run"] / "build-1/output.log").read_text()
    assert "build-1" not in big.said
    assert not any("1..1" in each.said for each in agents)
    assert not list(p.state.glob("projects/*/workspaces/*")), "something ran on the coordinator"


def test_a_killed_worker_is_noticed_within_15_seconds_by_default(apart):
    apart.settle()
    wave, [doomed] = held_wave(apart, "A")
    doomed.kill()
    killed_at = time.monotonic()
    [heir] = [each for each in apart.workers.values() if each is not doomed]
    heir.hears("build-1  starts")
    assert time.monotonic() - killed_at < 15
    apart.p.release("go")

    assert wave.wait(120) == 0
    landed_once(apart.p, "A")
    assert f"{doomed.name} was lost; on {heir.name}" in apart.p.andon("log", "A").stdout


def test_an_answer_from_behind_a_partition_is_ignored_and_its_spend_counted(apart):
    p, hub = apart.p, apart.server.hub
    p.configure(
        builder=f'echo "$WHO" > who.txt\necho begun\n{p.until("go")}{PAID}',
        reviewer=p.until("mended") + APPROVED,
        config={"sandbox": {"read": [str(p.signals)], "env": ["WHO"]}},
    )
    p.plan("A")
    cut_off, wave = apart.worker("cut-off", "--allow", "env:WHO", env={"WHO": "late"}), apart.wave()
    wait_for(cut_off.has_begun)
    hub.cut(cut_off.host)
    p.release("go")
    cut_off.hears("build-1  reported")
    apart.worker("near", "--allow", "env:WHO", env={"WHO": "near"}).hears("review-1  starts")
    assert p.runs()["A"]["tokens"] == 100

    hub.mend(cut_off.host)
    wait_for(lambda: time.sleep(0.5) or p.runs()["A"]["tokens"] == 200)
    p.release("mended")
    assert wave.wait(120) == 3
    p.sign("A")
    assert p.read("who.txt") == "near"
    assert (p.runs()["A"]["tokens"], p.runs()["A"]["usd"]) == (210, 2)
    assert p.roles("A") == ["builder", "reviewer"]


def test_a_wave_outlives_a_restart_of_the_server(apart):
    wave, _ = held_wave(apart, "A", "B")
    apart.server.kill()
    wait_for(lambda: any("does not answer" in each.trouble for each in apart.errands()))
    apart.server.start()
    apart.p.release("go")
    assert wave.wait(120) == 0
    landed_once(apart.p, "A", "B")


def test_a_killed_coordinator_collects_its_calls_and_pays_for_each_once(apart):
    p = apart.p
    wave, workers = held_wave(apart, "A", "B")
    wave.kill()
    wave.wait()
    assert p.states() == {"A": "interrupted", "B": "interrupted"}
    p.release("go")
    for worker in workers:
        worker.hears("build-1  reported")

    for point in ("answer.received", "answer.taken"):
        p.env["ANDON_DIE_AT"] = point
        assert apart.start("resume").wait(120) == -9
    del p.env["ANDON_DIE_AT"]
    p.andon("resume")
    landed_once(p, "A", "B")
    assert sum(worker.said.count("build-1  starts") for worker in workers) == 2
    assert "build-2" not in "".join(worker.said for worker in workers)
    assert [run["tokens"] for run in p.runs().values()] == [110, 110]
