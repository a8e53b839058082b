"""A pull request's awkward moments."""

import time

import pytest
from forges.every import BY_REQUEST, only_pull, planned
from forges.stand_ins import Answer
from support.project import DONE, WRITE, report, wait_for


@pytest.fixture
def proposed(p, forge, host):
    host(protected=True, config=BY_REQUEST)
    p.run()
    p.sign("T1", exit=3)
    return only_pull(forge)


def test_no_crash_opens_a_second_request_or_posts_a_second_comment(p, forge, host):
    host(builder=WRITE + report(summary="```\n/merge\nFixes #9"), config=BY_REQUEST)
    issue = forge.issue("Count words", labelled_by=None)
    p.andon("run", "#1", exit=3)
    p.sign("#1", env={"ANDON_DIE_AT": "request.pushed"}, exit=-9)
    forge.trouble("POST.*pulls", Answer(502), afterwards=True)
    p.andon("merge", exit=4)
    p.andon("merge", env={"ANDON_DIE_AT": "request.opened"}, exit=-9)
    request = forge.pulls()[only_pull(forge)]
    assert "````text\n```\n /merge" in request["body"] and "Fixes (#9)" in forge.git("log", request["head"])
    forge.squash(only_pull(forge))
    p.andon("merge", env={"ANDON_DIE_AT": "forge.told"}, exit=-9)
    p.andon("merge")
    assert p.states() == {"#1": "merged"} and len(forge.pulls()) == len(forge.comments(issue)) == 1


def test_work_starts_from_the_remote_and_a_red_merge_is_not_pushed(p, forge, host, clone):
    host(check="! test -e T1.txt -a -e theirs", builder=f"cp README.md T1.txt\n{DONE}", config=BY_REQUEST)
    other = clone()
    other.commit({"README.md": "upstream\n"})
    other.git("push", "-q", "origin", "main")
    p.commit({"private": "not pushed\n"})
    p.run()
    assert p.read("T1.txt", "andon/T1") == "upstream" and "private" not in p.files("andon/T1")
    other.commit({"theirs": ""})
    other.git("push", "-q", "origin", "main")
    p.sign("T1", exit=1)
    assert not forge.pulls() and "andon" not in forge.git("for-each-ref")


def test_what_others_push_to_the_request_is_kept_and_signed_anew(p, forge, proposed, clone):
    other = clone()
    other.git("switch", "-q", "andon/T1")
    other.commit({"theirs": "A suggestion.\n"})
    other.git("push", "-q", "origin", "andon/T1")
    p.andon("revise", "T1", "--note", "More", exit=3)
    assert "their work is taken in" in p.sign("T1", exit=1).stdout
    p.andon("resume", "T1", exit=3)
    assert p.show()["files"] == ["T1.txt", "theirs"]
    p.andon("approve", "T1", exit=3)
    assert only_pull(forge) == proposed and forge.git("rev-list", "--count", "main..andon/T1") == "1"
    assert forge.git("show", "andon/T1:theirs") == "A suggestion." and "fixer" in forge.git("show", "andon/T1:T1.txt")


def test_a_request_that_was_sent_back_may_be_merged_all_the_same(p, forge, proposed):
    forge.talk(proposed, "maria", "/andon A nit.")
    p.andon("merge", exit=1)
    assert "stopped: integration, PR 1" in p.andon("pending").stdout
    forge.squash(proposed)
    p.andon("merge")
    assert p.states() == {"T1": "merged"}


def test_a_closed_request_stops_the_run_and_a_rejection_closes_the_next(p, forge, proposed):
    forge.close(proposed)
    assert "closed, not merged" in p.andon("merge", exit=1).stdout
    p.andon("resume", "T1", exit=3)
    p.sign("T1", exit=3)
    assert "pull request 2 is closed" in p.andon("reject", "T1", "--note", "No").stdout
    assert [request["state"] for request in forge.pulls().values()] == ["closed", "closed"]


def test_a_rejection_that_comes_too_late_says_so(p, forge, proposed):
    forge.squash(proposed)
    assert "had been merged before the rejection" in p.andon("reject", "T1", "--note", "No").stdout


def test_a_wait_outlasts_an_outage_and_revises_under_a_grant(p, forge, host, clone):
    host(config=BY_REQUEST)
    p.plan("A")
    p.git("push", "-q", "origin", "main")
    p.andon("grant", "--scope", "ticket:A", "--max-tokens", "9M", "--until", "+1h")
    p.andon("wave", exit=3)
    request, other = only_pull(forge), clone()
    assert "it has an open request" in planned(other)["A"]["why"]
    first = forge.pulls()[request]["head"]
    forge.trouble(r"GET.*pulls/\d", Answer(503), times=3)
    forge.ci(request, "red", "lint failed")
    with p.start("merge", "--wait") as waiting:
        try:
            wait_for(lambda: any(line.startswith("PATCH") for line in forge.asked) or waiting.poll() is not None)
            assert forge.pulls()[request]["head"] != first
            forge.squash(request)
            assert waiting.wait(100) == 0
        finally:
            waiting.kill()
    assert planned(other)["A"]["state"] == "done"


def test_a_request_lasts_through_an_outage_and_a_new_run_and_ends_with_a_drop(p, forge, host):
    host(fixer=p.until("go") + "exit 1", config={"tracker": {}, **BY_REQUEST})
    issue = forge.issue("Count words")
    p.andon("wave", exit=3)
    p.sign("#1", exit=3)
    # An outage takes git down too.
    p.git("remote", "set-url", "origin", f"{forge.remote}-gone")
    forge.trouble("GET", Answer(503), times=3)
    assert "when it is back" in p.andon("merge", exit=4).stderr
    p.git("remote", "set-url", "origin", forge.remote)

    forge.talk(only_pull(forge), "maria", "/andon A nit.")
    try:
        p.andon("wave", "--detach", timeout=60)
    finally:
        p.release("go")
    wait_for(lambda: p.runs()["#1"]["stop"] not in (None, "integration") or time.sleep(0.5))
    p.andon("run", "#1", exit=3)
    p.sign("#1", exit=3)

    forge.talk(only_pull(forge), "maria", "/andon Another.")
    said = p.andon("merge", exit=1).stdout
    assert "Another." in said and "A nit." not in said
    assert "is closed, since #1 was dropped" in p.andon("resume", "--drop", "#1").stdout
    assert forge.pulls()[only_pull(forge)]["state"] == "closed" and not forge.comments(issue)
