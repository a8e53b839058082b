import pytest
from msgspec.structs import replace

from andon.core.events import Dropped
from andon.engine.records import Records


def test_the_latest_runs_that_a_process_remembers_follow_every_write(p):
    p.configure()
    p.run("A")
    own, other = Records(p.state), Records(p.state)
    (first,) = own.standings()
    started = next(event for _, event, _ in own.runs.replay(first.run))

    def states():
        remembered = own.latest(first.project)
        assert list(remembered.values()) == other.standings(first.project)
        return {ticket: each.state for ticket, each in remembered.items()}

    assert states() == {"A": "waiting"}
    with own.lock(first.project, "B"):
        own.record("b", replace(started, ticket=replace(started.ticket, id="B")))
        assert states() == {"A": "waiting", "B": "queued"}
    own.record("again", started)
    own.record(first.run, Dropped())
    assert states() == {"B": "interrupted", "A": "interrupted"}
    with pytest.raises(KeyboardInterrupt), own.transaction():
        own.record("b", Dropped())
        raise KeyboardInterrupt
    assert states()["B"] == "interrupted"
    other.record("b", Dropped())
    assert states()["B"] == "dropped"


def test_a_stream_that_was_read_to_its_end_still_shows_what_is_added_by_anyone(tmp_path):
    own, other = Records(tmp_path).journal, Records(tmp_path).journal
    with own.transaction():
        assert own.read("notes") == []
        own.append("notes", Dropped())
        ((first, _, _),) = own.read("notes")
        assert own.read("notes", first) == [] and len(own.read("notes")) == 1
    other.append("notes", Dropped())
    with own.transaction():
        assert len(own.read("notes", first)) == 1
