import re
import signal
import subprocess

import pytest
from support.project import APPEND, APPROVE, DONE, REFUSE, WRITE, Project, report
from support.tools import need

pytestmark = pytest.mark.slow


def test_a_revision_comes_back_while_the_others_are_read_and_all_lands_as_one_batch(p, review):
    p.configure(fixer=p.until("fix") + APPEND + DONE)
    p.run("T1"), p.run("T2")
    other = Project(p.folder, "other")
    other.configure()
    other.run("T3")
    terminal = review()
    terminal.wait_for("What was proved")
    terminal.type("G", then="ready to sign")
    terminal.type("r--say more\r", then="Sent back T1")
    terminal.sign(then="Signed T2")
    terminal.sign(then="at work")
    assert p.states()["T2"] == "signed" and "T2.txt" not in p.files()
    p.release("fix")
    terminal.wait_for("T1 waits for you")
    terminal.type("n", then="Since you read it")
    assert "--say more" in terminal.text and re.search(r"2 \+ fixer 1", terminal.text)
    terminal.sign(then="q lands 3 signed changes")
    checks = p.check_runs()
    terminal.type("q")
    assert terminal.exit_code() == 0
    assert {"T1.txt", "T2.txt"} <= p.files() and "T3.txt" in other.files() and p.check_runs() == checks + 1


def test_keys_typed_ahead_sign_nothing_and_an_interruption_loses_nothing(p, review):
    p.configure()
    p.run("T1"), p.run("T2")
    terminal = review()
    terminal.type("Gs")
    terminal.wait_for("ready to sign")
    assert p.states() == {"T1": "waiting", "T2": "waiting"}
    terminal.type("sssssxno\r", then="too soon")
    terminal.wait_for("T2  Add T2")
    terminal.type("?", then="Esc back")
    terminal.type("?", then="ready to sign")
    terminal.type("\x1b[200~s\x1b[201~uses", then="too soon")
    terminal.type("\x03")
    assert terminal.exit_code() == 4 and "1 signature kept" in terminal.text
    assert p.states() == {"T1": "signed", "T2": "waiting"}


def test_a_long_hostile_diff_is_read_to_its_end_at_any_size_and_without_colour(p, review):
    files = r"""printf 'x = 1  # \033]0;owned\007 \342\200\256\n' > a.py; seq 5000 > b.py; printf '%0200dEND\n' 0 > c"""
    p.configure(builder=f"{files}\n" + report(summary="\x1b[2J[bold]<b>"))
    p.run()
    terminal = review(NO_COLOR="1")
    terminal.wait_for(r"\x1b[2J[bold]<b>")
    terminal.type("s", then="more to read")
    terminal.type("]", then="⟨U+001B⟩]0;owned⟨U+0007⟩ ⟨U+202E⟩")
    terminal.type("]]", then="END")
    terminal.resize(160, 50)
    terminal.wait_for("Files")
    terminal.type("[", then="40 + 40")
    terminal.type("?", then="overrule a reviewer's refusal")
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.exit_code() == 4 and not terminal.screen.title
    codes = {code for found in re.findall(rb"\x1b\[([\d;]*)m", terminal.written) for code in found.split(b";")}
    assert codes <= {b"0", b"1", b"2", b"3", b"7"}


def test_a_branch_that_moves_under_the_reader_is_not_signed(p, review):
    p.configure()
    p.run()
    terminal = review()
    terminal.wait_for("ready to sign")
    p.git("switch", "-q", "andon/T1")
    p.commit({"sneaked.txt": "in\n"})
    terminal.type("s", then="changed by hand")
    terminal.wait_for("⚑ edited")
    terminal.type("q")
    assert terminal.exit_code() == 0 and p.states() == {"T1": "waiting"}


def test_answering_overruling_and_rejecting(p, review):
    asks = (
        f'if [ "$ANDON_TICKET $ANDON_CALL" = "T1 1" ]; then\n{report(status="question", question="Which?")}exit\nfi\n'
    )
    p.configure(builder=asks + WRITE + DONE, reviewer=f"if [ -e T2.txt ]; then\n{REFUSE}else\n{APPROVE}fi")
    p.run("T1"), p.run("T2", exit=1)
    terminal = review()
    terminal.wait_for("ready to answer")
    terminal.type("a-blue\r", then="Answered T1")
    terminal.type("G", then="ready to overrule")
    terminal.type("oIt is dead code\r", then="Signed T2")
    terminal.type("i", then="to sign")
    terminal.type("n", then="-blue")
    terminal.type("G", then="ready to sign")
    terminal.type("xNot this\rq")
    assert terminal.exit_code() == 0 and p.states() == {"T1": "rejected", "T2": "merged"}
    assert p.show("T2")["signature"]["overrule"] == "It is dead code"


def test_a_paused_run_is_topped_up_and_unsent_words_are_handed_back(p, review):
    builder = "touch red\n" + report(usage={"tokens": 800_000})
    p.configure(check="test ! -e red", builder=builder, fixer="mv red ok\n" + DONE)
    p.run(exit=4)
    terminal = review()
    terminal.type("G", then="ready to top-up")
    terminal.type("c", then="› +300k")
    terminal.type("\r", then="to sign")
    terminal.type("nrHalf a thought\x03q")
    assert terminal.exit_code() == 0 and "You wrote: Half a thought" in terminal.text
    assert p.states() == {"T1": "waiting"}


def test_a_locked_key_gets_the_terminal_to_ask_for_its_passphrase(p, review):
    key = p.home / "key"
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-a", "1", "-N", "open sesame", "-f", key], check=True)
    p.configure()
    p.run()
    p.git("config", "gpg.format", "ssh")
    p.git("config", "user.signingkey", str(key))
    terminal = review()
    terminal.sign(then="passphrase")
    terminal.type("open sesame\r", then="Signed T1")
    terminal.type("\x03")
    assert terminal.exit_code() == 4 and p.show()["signature"]["attestation"]


def test_it_says_when_nothing_waits_and_refuses_whoever_cannot_read(p, review):
    assert "andon show --waiting" in p.andon("review", exit=2).stderr
    agent, human = review(CLAUDECODE="1"), review()
    assert agent.exit_code() == 3 and "A coding agent cannot review" in agent.text
    assert human.exit_code() == 0 and "Nothing waits for you" in human.text
