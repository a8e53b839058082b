import signal

import pytest
from support.project import report
from waves.scripts import BUILD, by_ticket, first_call, started

ASK = first_call(report(status="question", question="Which unit?"), 'echo "$brief" > brief\n' + BUILD)


def test_stop_lets_the_call_finish_and_resume_repeats_nothing(p):
    p.configure(builder=p.until("go") + BUILD)
    p.plan("A", "B")
    p.andon("stop", exit=2)
    wave = p.begin("wave", "--jobs", "1")
    wave.says("builder starts")
    p.andon("stop")
    wave.says("asked to stop")
    p.release("go")
    p.end(wave, 4)
    assert p.states() == {"A": "requested"}
    assert "named twice" in p.andon("resume", "--detach", "--drop", "A", "--drop", "A", exit=2).stderr
    assert "in the background" in p.andon("resume", "--detach").stdout
    p.andon("status", "--watch")
    assert "nothing to resume" in p.andon("resume", exit=3).stdout
    assert "is asked to stop by" in p.andon("log", p.runs()["A"]["wave"]).stdout
    assert p.roles("A") == p.roles("B") == ["builder", "reviewer"]


def test_drop_keeps_a_ticket_from_starting_or_hands_it_back_with_its_work(p):
    p.configure(builder=by_ticket(A=p.until("A") + BUILD, Q=ASK))
    p.plan("Q", "C", "A", "B")
    wave = p.begin("wave", "--jobs", "1")
    wave.says("A  build   builder starts")
    p.andon("drop", "B", "nope", exit=2)
    p.andon("drop", "C", exit=2)
    p.andon("drop", "A", "B", "Q")
    p.release("A")
    assert "B is dropped" in p.end(wave, 3)
    assert p.states() == {"Q": "dropped", "C": "waiting", "A": "dropped"}
    assert p.roles("A") == ["builder"] and "A.txt" in p.files("andon/A")
    assert "andon wave B" in p.andon("resume", "B", exit=2).stderr
    p.andon("resume", "A", exit=3)
    assert p.roles("A") == ["builder", "reviewer"]


def test_an_answer_from_another_process_frees_the_dependants_in_the_live_wave(p):
    p.configure(builder=by_ticket(A=ASK, C=p.until("C") + BUILD))
    p.plan("A", "B", "C", B={"after": ["A"]})
    wave = p.begin("wave")
    wave.says("waiting: question")
    assert "Which unit?" in p.andon("pending").stdout
    p.andon("answer", "A", "Metres", exit=3)
    wave.says("B  sign")
    p.release("C")
    p.end(wave, 3)
    assert "Metres" in p.read("brief", "andon/B")


def test_resume_answers_and_drops_and_a_refused_one_writes_nothing(p):
    p.configure(builder=ASK)
    p.plan("A", "B", "C")
    p.andon("wave", "A", "B", exit=3)
    before = p.runs()
    p.andon("resume", "--answer", "A=Metres", "--drop", "A", exit=2)
    p.andon("resume", "--answer", "A=Metres", "--budget", "B=+300k", exit=2)
    assert p.runs() == before
    p.andon("resume", "--answer", "A=Metres", "--drop", "B", "--continue", exit=3)
    assert p.states() == {"A": "waiting", "B": "dropped", "C": "question"}


@pytest.mark.parametrize(("how", "state"), [(signal.SIGINT, "requested"), (signal.SIGKILL, "interrupted")])
def test_a_wave_that_is_cut_off_goes_on_with_what_pending_suggests(p, how, state):
    p.configure(builder=by_ticket(B=p.until("B") + BUILD))
    p.plan("A", "B", "C")
    wave = p.begin("wave", "--jobs", "1")
    wave.says("B  build   builder starts")
    wave.send_signal(how)
    wave.wait()
    assert p.states() == {"A": "waiting", "B": state}
    p.release("B")
    said = p.andon("pending").stdout
    assert ": B." in said and said.count("andon resume") == 1 and "To go on: " in p.andon("status").stdout
    assert started(p.follow(said, "To go on: ", exit=3)) == ["C"]
    assert p.roles("A") == ["builder", "reviewer"]


def test_what_an_earlier_wave_left_cannot_be_dropped_and_the_way_to_end_it_is_named(p):
    p.configure(builder=by_ticket(C=p.until("C") + BUILD, Q=ASK))
    p.plan("A", "Q", "C")
    p.andon("wave", "A", "Q", exit=3)
    assert "andon reject Q" in p.andon("drop", "Q", exit=2).stderr
    wave = p.begin("wave")
    wave.says("builder starts")
    assert "andon reject A" in p.andon("drop", "A", exit=2).stderr
    p.release("C")
    p.end(wave, 3)
    p.plan("A", "Q", "C", Q={"status": "dropped"})
    assert "andon answer" not in p.andon("pending").stdout


def test_resuming_the_last_wave_restarts_no_ticket_of_an_earlier_one_and_names_what_is_left(p):
    p.configure(builder=by_ticket(A=p.until("go") + BUILD, B=p.until("go") + BUILD))
    p.plan("A", "B", "C")
    first = p.begin("wave", "A", "B")
    first.says("A  build   builder starts")
    first.says("B  build   builder starts")
    p.andon("wave", exit=3)
    p.andon("drop", "A")
    first.send_signal(signal.SIGINT)
    p.end(first, 4)
    p.release("go")
    assert f"andon resume {p.runs()['B']['wave']}" in p.andon("resume", exit=3).stdout
    assert p.states() == {"A": "dropped", "B": "requested", "C": "waiting"}
