import json

from support.project import DONE, WRITE


def gc(p, *args):
    said = json.loads(p.andon("gc", "--json", *args).stdout)
    return {each["kind"] for each in said["freed"]}, " ".join(said["kept"])


def test_only_what_is_old_and_of_no_more_use_goes(p):
    builder = f'if [ "$ANDON_TICKET" = live ]; then {p.until("go")}fi\n'
    config = {"setup": "mkdir .venv && touch .venv/installed"}
    p.configure("test -e .venv/installed", builder + WRITE + DONE, config=config)
    p.run("landed")
    for ticket, attempt in (("landed", 1), ("open", 1), ("landed", 2)):
        p.git("branch", f"andon-archive/{ticket}/{attempt}", "andon/landed")
    by_hand = p.git("commit-tree", "-m", "Mine", "-p", "andon/landed", "andon/landed^{tree}")
    p.git("branch", "-f", "andon-archive/landed/2", by_hand)
    p.sign("landed")
    p.run("open")
    p.run("crashed", env={"ANDON_DIE_AT": "call.replied"}, exit=-9)
    runs, before = p.runs(), set(p.state.rglob("*"))

    assert gc(p)[0] == set() and "not an age" in p.andon("gc", "--older-than", "30", exit=2).stderr
    assert "Briefs and raw output" in p.andon("log", "landed").stdout
    assert "Nothing was removed" in p.andon("gc", "--older-than", "0", "--dry-run").stdout
    assert before <= set(p.state.rglob("*")) and p.git("branch", "--list", "andon-archive/landed/1")

    with p.start("run", "Add live", "--id", "live"):
        try:
            p.wait_for_step("build", "live")
            kinds, kept = gc(p, "--older-than", "0")
        finally:
            p.release("go")
    assert kinds == {"logs", "archived branches"} and "at work" in kept and "landed/2" in kept
    kinds, kept = gc(p, "--older-than", "0")
    assert {"workspaces", "dependency layers", "history copies"} <= kinds and "interrupted call" in kept
    assert p.git("branch", "--list", "andon-archive/*").split() == ["andon-archive/landed/2", "andon-archive/open/1"]
    assert {name for name, run in runs.items() if (p.state / "runs" / run["run"]).exists()} == {"open", "crashed"}

    assert "Briefs and raw output" not in p.andon("log", "landed").stdout
    p.andon("resume", "crashed", exit=3)
    assert p.roles("crashed") == ["builder", "reviewer"]
    p.sign("open", "crashed", "live")
    assert {"open.txt", "crashed.txt", "live.txt"} <= p.files()
