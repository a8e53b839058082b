import pytest
from support.project import APPEND, DONE, WRITE, Project, report

from andon.api import inbox, reading, signing
from andon.cli.review.sitting import Sitting
from andon.core.errors import ForAHuman, Refusal


def test_namesakes_in_two_projects_are_signed_by_fingerprint_and_land_later(p, session):
    other = Project(p.folder, "elsewhere/repo")
    for project in (p, other):
        project.configure(builder=WRITE + report(summary="Did it.", unverified=["the colour"]))
        project.run()
    first, second = (inbox.dossier(session, item.id) for item in inbox.items(session))
    said = {section.key: [remark.text for remark in section.remarks] for section in first.sections}
    assert (said["proved"], said["claimed"]) == (["test green"], ["Did it.", "the colour"])
    with pytest.raises(Refusal, match="not the change that you read"):
        signing.sign(session, first.reading.run.id, "0" * 24)
    p.env["CLAUDECODE"] = "1"
    with pytest.raises(ForAHuman):
        signing.sign(session, first.reading.run.id, first.reading.fingerprint)
    del p.env["CLAUDECODE"]
    for each in (first, second):
        signing.sign(session, each.reading.run.id, each.reading.fingerprint)
    assert [item.kind for item in inbox.items(session)] == ["signed"] * 2 and "T1.txt" not in p.files()
    assert signing.land(session).exit_code == 0
    assert "T1.txt" in p.files() & other.files() and not inbox.items(session)


def test_a_change_on_unsigned_work_is_not_promised_to_land(p, session):
    p.configure()
    p.plan("T1", "T2", T2={"after": ["T1"]})
    p.andon("wave", exit=3)
    sitting = Sitting(session, None)
    below, above = sitting.entries.values()
    sitting.sign(above, above.standing.fingerprint)
    assert not sitting.signed and above.condition.text == "signed, after T1"
    sitting.sign(below, below.standing.fingerprint)
    assert sitting.signed == [below, above]


def test_a_change_sent_back_unfinished_shows_its_revision_and_is_still_to_be_read(p, session):
    p.configure(fixer=APPEND + DONE)
    p.run()
    p.andon("revise", "T1", "--note", "Say more", exit=3)
    revision = inbox.dossier(session, "T1").revision
    assert [file.added for file in revision.files] == [1] and not revision.was_read


def test_a_revision_leaves_out_what_the_base_brought(p, session):
    p.configure(fixer=APPEND + DONE)
    p.run()
    p.show()
    assert inbox.dossier(session, "T1").revision is None
    p.commit({"other.txt": "from a colleague\n"})
    p.git("rebase", "-q", "main", "andon/T1")
    p.git("switch", "-q", "main")
    p.andon("revise", "T1", "--note", "Say more", exit=3)
    reading.mark_shown(session, inbox.dossier(session, "T1").reading)
    revision = inbox.dossier(session, "T1").revision
    [file] = revision.files
    assert [line.sign + line.text for line in file.hunks[0].lines] == [" T1", "+fixer 1"] and revision.base_moved
