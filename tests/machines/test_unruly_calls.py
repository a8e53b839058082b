import pytest
from support.project import DONE

pytestmark = pytest.mark.slow


def test_a_worker_sends_neither_its_secret_nor_a_flood_and_the_flood_stops_the_run(team):
    p = team.p
    builder = 'echo "$TOKEN" > notes; truncate -s 1T hollow\n' + DONE
    p.configure(builder=builder, config={"sandbox": {"env": ["TOKEN"]}})
    team.worker("one", "--allow", "env:TOKEN", env={"TOKEN": "made-up-0001"})
    said = p.run("T1", "--temporal", team.server.address, exit=1).stdout
    assert "Left out for their size: hollow" in said and p.states() == {"T1": "resources"}
    assert p.read("notes", "andon/T1") == "SECRET-REMOVED"
    assert "made-up" not in p.git("log", "--all", "--patch")
