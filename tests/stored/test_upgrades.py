"""released.tar.xz holds a repository and a journal as the first release left them, with a run in each state."""

import json
import subprocess
from pathlib import Path

import pytest

from andon.core.errors import UsageError
from andon.core.events import Dropped, Note
from andon.engine import journal
from andon.engine.records import Records
from andon.system.files import remove

STATES = {"merged": "merged", "signed": "signed", "waiting": "waiting", "stacked": "waiting", "stopped": "checks"}
STATES |= {"asks": "question", "crashed": "interrupted"}


def test_the_first_release_s_runs_go_on_to_a_merge(p):
    remove(p.path)
    archive = Path(__file__).with_name("released.tar.xz")
    subprocess.run(["tar", "--no-same-owner", "-xf", archive], cwd=p.folder, check=True)
    assert p.states() == STATES
    assert "by grant" in p.andon("resume").stdout + p.git("log", "-1")
    p.andon("revise", "stopped", "--note", "mend it", exit=3)
    p.andon("answer", "asks", "That one", exit=3)
    p.andon("show", "stacked", "stopped", "asks")
    p.andon("approve", "waiting", "stacked", "stopped", "asks")
    assert p.states() == dict.fromkeys([*STATES, "unstarted"], "merged")
    assert p.roles("crashed") == ["builder", "reviewer"]
    p.andon("verify")


def test_lists_take_in_what_a_version_with_another_projection_has_written(p):
    p.configure()
    p.run()
    first = (own := Records(p.state)).standings()[0]
    own.journal.append(f"run:{first.run}", Dropped("me"))
    assert [each.state for each in Records(p.state).standings()] == ["dropped"]
    for again in ("z", "a"):
        own.journal.append(f"run:{again}", own.runs[first.run].started)
    assert [each.run for each in Records(p.state).standings()] == ["a"]


def test_an_older_format_is_upgraded_as_it_is_read_and_stays_as_it_was_stored(tmp_path, monkeypatch):
    Records(tmp_path).add_note("project", "T1", Note("old words", "me"))
    with monkeypatch.context() as later:
        later.setattr(journal, "FORMAT", journal.FORMAT + 1)
        later.setitem(journal.UPGRADES, journal.FORMAT - 1, lambda body: body.replace(b"old", b"new"))
        records = Records(tmp_path)
        records.add_note("project", "T1", Note("old habits", "me"))
        assert [note.text for note in records.notes("project", "T1")] == ["new words", "old habits"]
        assert json.loads(records.journal.as_stored("ticket:project:T1")[0][1])["note"]["text"] == "old words"
        assert records.journal.first_broken_link() is None
    with pytest.raises(UsageError, match="newer andon"):
        Records(tmp_path)


def test_every_older_format_has_its_upgrade():
    assert sorted(journal.UPGRADES) == list(range(1, journal.FORMAT))
