"""No part of a change gets past its signer without being shown or flagged."""

import pytest
from support.project import APPEND, DONE

from andon.api import inbox, reading
from andon.api.session import Session


@pytest.fixture
def session(p, monkeypatch):
    monkeypatch.setattr("os.environ", p.env)
    return Session(p.folder, p.state)


def test_a_file_without_lines_is_flagged_under_the_name_that_its_diff_has(p, session):
    p.commit({"old.png": b"#\0\nold\n", "was.sh": b"#\0\n", "gone.dat": b"\0gone"})
    script = r"""
        printf '#\000\necho ran\n' > "$(printf 'a\302\240\n.sh')"; echo 'echo ran' > was.sh; mv old.png moved.sh
        printf '\000a' > logo.png; printf '\000b' > tool.png; chmod +x tool.png; rm gone.dat
    """
    p.configure(builder=script + DONE)
    p.run()
    dossier = inbox.dossier(session, "T1")
    flagged = {
        file.path for file in dossier.files for each in dossier.remarks.get(file.path, ()) if each.mark == "binary"
    }
    assert flagged == {"a⟨U+00A0⟩⟨U+000A⟩.sh", "was.sh", "moved.sh", "tool.png"}
    assert len(dossier.sections[0].remarks) == len(flagged)


def test_what_changed_since_is_not_enough_if_the_base_deleted_a_file_that_the_change_keeps(p, session):
    p.commit({"T1.txt": "".join(f"{number}\n" for number in range(30))})
    p.configure(builder=APPEND + DONE)
    p.run()
    reading.mark_shown(session, reading.read(session, "T1"))
    kept = p.read("T1.txt", "andon/T1") + "\n"
    p.git("rm", "-q", "T1.txt")
    p.git("commit", "-qm", "Delete it")
    p.git("switch", "-qC", "andon/T1")
    p.commit({"T1.txt": kept})
    p.git("switch", "-q", "main")
    dossier = inbox.dossier(session, "T1")
    assert [file.added for file in dossier.files] == [31]
    assert (dossier.revision.files, dossier.revision.was_read, dossier.revision.is_enough) == ((), True, False)
