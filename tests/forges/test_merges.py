"""What a forge calls merged is not always the signed change on the base."""

from forges.every import BY_REQUEST, only_pull
from support.project import WRITE, report


def test_a_merge_elsewhere_is_none_and_one_with_others_work_says_so(p, forge, host, clone):
    host(builder=WRITE + report(summary="Done. [CI skip]"), config=BY_REQUEST)
    issue = forge.issue("Count words [skip ci]")
    p.andon("run", "#1", exit=3)
    p.sign("#1", exit=3)
    assert "[" not in forge.git("log", "-1", "--format=%B", "andon/issue-1") + forge.pulls()[only_pull(forge)]["body"]
    forge.git("branch", "release", "main")
    forge.items[only_pull(forge)].base = "release"
    forge.squash(only_pull(forge))
    assert "merged into release instead" in p.andon("merge", exit=1).stdout
    p.andon("resume", "#1", exit=3)
    p.sign("#1", exit=3)

    other = clone()
    other.git("switch", "-q", "andon/issue-1")
    other.commit({"theirs": "Unread.\n"})
    other.git("push", "-q", "origin", "andon/issue-1")
    forge.squash(max(forge.pulls()))
    assert "changes that nobody signed" in p.andon("merge").stdout and p.states() == {"#1": "merged"}
    (told,) = forge.comments(issue)
    assert "nobody signed" in told and "Signed by" not in told


def test_an_earlier_merge_is_not_taken_for_a_revision_that_a_crash_cut_off(p, forge, host):
    host(config=BY_REQUEST)
    p.run()
    p.sign("T1", exit=3)
    request, first = forge.items[only_pull(forge)], forge.git("rev-parse", "andon/T1")
    p.andon("revise", "T1", "--note", "More", exit=3)
    p.sign("T1", env={"ANDON_DIE_AT": "request.pushed"}, exit=-9)
    # The merge came just before that push. Gitea then gives the branch's new tip as the request's head.
    request.head, request.state, request.merged_as = forge.head(request), "merged", first
    forge.git("update-ref", "refs/heads/main", first)
    assert "merged without the revision" in p.andon("merge", exit=1).stdout
    assert p.states() != {"T1": "merged"} and "fixer" in p.read("T1.txt", "andon/T1")
