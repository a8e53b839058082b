"""No part of a change gets past its signer without being shown or flagged."""

from support.project import APPEND, DONE

from andon.api import inbox, reading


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


def test_past_the_limit_the_longest_files_lose_their_lines_and_are_flagged(p, session, monkeypatch):
    p.commit({"gone.txt": "old\n" * 90})
    script = r"""
        rm gone.txt; seq 70 > 'a "long" one'; seq 40 > fits.txt; echo mine > small.py; printf '%020000d' 0 > wide.js
    """
    p.configure(builder=script + DONE)
    p.run()
    monkeypatch.setattr("andon.git.patches._MOST_WEIGHT", 100 * 100)
    dossier = inbox.dossier(session, "T1")
    left_out = {file.path: (file.added, file.removed) for file in dossier.files if "too long to show" in file.notes}
    assert left_out == {'a "long" one': (70, 0), "gone.txt": (0, 90), "wide.js": (1, 0)}
    assert [(flag.kind, flag.path) for flag in dossier.reading.change.flags] == [("too-long", x) for x in left_out]
    assert {file.path: file.added for file in dossier.files if file.hunks} == {"fits.txt": 40, "small.py": 1}
