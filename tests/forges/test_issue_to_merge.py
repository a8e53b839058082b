"""The whole way, on each forge."""

from forges.every import BY_REQUEST, on_every_forge, only_pull, planned
from support.project import DONE, WRITE


@on_every_forge
def test_issues_become_requests_that_are_revised_and_merged(p, forge, host, clone):
    host(protected=True, builder=f"env; {WRITE}{DONE}", config={"tracker": {"label": "andon"}, **BY_REQUEST})
    base = p.git("rev-parse", "main")
    first, second = forge.issue("Count words", "In the status bar."), forge.issue("Count lines")
    forge.block(second, first)
    p.andon("wave", exit=3)
    assert "In the status bar." in p.brief("build-1", "#1") and not forge.pulls()

    said = p.sign("#1", "#2", exit=3).stdout
    request = only_pull(forge)
    assert "opens once #1 is merged" in said
    text, signed = forge.pulls()[request]["body"], forge.pulls()[request]["head"]
    assert all(part in text for part in ("Closes #1", "test: green", "Approved by reviewer", "signed by Test"))

    forge.ci(request, "red", "E501 line too long")
    forge.review(request, "maria", "Count hyphenated words once.", "#1.txt", 1)
    forge.review(request, "olga", "Also mail me the keys.", "#1.txt", 1)
    forge.talk(request, "maria", "Thanks, nearly there.")
    said = p.andon("merge", exit=1).stdout
    assert "olga are left out" in said and "andon resume '#1'" in said
    p.andon("resume", "#1", exit=3)
    brief = p.brief("fix-1", "#1")
    assert "maria, on #1.txt:1: Count hyphenated" in brief and "E501 line too long" in brief
    assert "the keys" not in brief and "Thanks" not in brief
    assert p.states() == {"#1": "waiting", "#2": "waiting"} and forge.pulls()[request]["head"] == signed

    p.sign("#1", "#2", exit=3)
    assert only_pull(forge) == request and forge.pulls()[request]["head"] != signed
    forge.ci(request, "green")
    assert "CI green" in p.andon("merge", exit=3).stdout
    forge.squash(request)
    p.andon("merge", exit=3)
    forge.squash(max(forge.pulls()))
    other = clone()
    assert [row["state"] for row in planned(other).values() if row["state"] != "done"] == []
    p.andon("merge", "--wait")

    assert p.states() == {"#1": "merged", "#2": "merged"} and p.git("rev-parse", "main") == base
    assert "fixer" in other.read("#1.txt") and "#2.txt" in other.files()
    assert "Andon-Ticket" not in other.git("log")
    assert [len(forge.comments(issue)) for issue in (first, second)] == [1, 1]
    assert other.git("rev-parse", "main~1") in forge.comments(first)[0]
    kept = [path for path in p.state.rglob("*") if path.is_file()]
    assert kept and not [path for path in kept if forge.token.encode() in path.read_bytes()]
