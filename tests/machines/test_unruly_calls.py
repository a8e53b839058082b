import pytest
from support.project import DONE

pytestmark = pytest.mark.slow


def test_a_worker_sends_neither_its_secret_nor_a_flood_and_each_stops_the_run(team):
    p = team.p
    builder = 'if [ "$ANDON_TICKET" = T1 ]; then truncate -s 1T hollow; else echo "$TOKEN" > notes; fi\n' + DONE
    p.configure(builder=builder, config={"sandbox": {"env": ["TOKEN"]}, "checks": "none"})
    worker = team.worker("one", "--allow", "env:TOKEN", env={"TOKEN": "made-up-0001"})
    said = p.run("T1", "--temporal", team.server.address, exit=1).stdout
    assert "Left out for their size: hollow" in said and p.states() == {"T1": "resources"}
    said = p.run("T2", "--temporal", team.server.address, exit=1).stdout
    assert "notes (a secret of $TOKEN)" in " ".join(said.split()) and p.states()["T2"] == "perimeter"
    assert p.read("notes", "andon/T2") == "SECRET-REMOVED"
    assert "made-up" not in p.git("log", "--all", "--patch")

    def gc():
        return p.andon("gc", "--older-than", "0", env={"ANDON_HOME": str(state.parent)}).stdout

    state = worker.folder / ".local/state/andon/worker"
    assert "A worker is running" in gc()
    worker.interrupt()
    (note := state / "turn.unsent").write_text("It is on a branch")
    assert "too large to send" in gc() and (state / "clones").exists()
    note.unlink()
    assert "a worker's clones" in gc() and not [*state.glob("clones"), *state.glob("projects")]
