import pytest
from support.project import APPEND, DONE, report
from waves.scripts import BUILD, by_ticket, first_call, started

CHAIN = {"B": {"after": ["A"]}, "C": {"after": ["B"]}}


@pytest.fixture
def chain(p):
    p.configure(fixer=APPEND + DONE)
    p.plan("A", "B", "C", **CHAIN)
    p.andon("wave", exit=3)
    return p


def test_a_revision_moves_the_whole_chain_and_voids_its_signatures(chain):
    chain.sign("C", exit=3)
    chain.andon("revise", "A", "--note", "More", exit=3)
    assert set(chain.states().values()) == {"waiting"}
    assert "fixer" in chain.read("A.txt", "andon/C")
    shown = chain.show("C")
    assert shown["files"] == ["C.txt"] and [call["role"] for call in shown["calls"]] == ["builder", *["reviewer"] * 2]
    chain.sign("C", "B", "A")
    assert chain.landed() == ["A", "B", "C"]


def test_a_rejection_hands_back_the_chain_until_the_ticket_is_done_anew(chain):
    said = chain.andon("reject", "A", "--note", "Not so").stdout
    assert chain.states() == {"A": "rejected", "B": "blocked", "C": "blocked"}
    assert said.count("built on A, which is rejected") >= 2
    chain.configure(builder="echo anew > A.txt\n" + DONE)
    chain.follow(said, exit=3)
    assert set(chain.states().values()) == {"waiting"} and chain.read("A.txt", "andon/C") == "anew"


def test_a_revision_of_a_ticket_that_is_handed_back_is_not_lost(chain):
    chain.andon("reject", "A", "--note", "Not so")
    chain.andon("revise", "B", "--note", "More", exit=1)
    chain.andon("wave", "A", exit=3)
    assert "fixer" in chain.read("B.txt", "andon/C")


def test_signed_work_on_a_revised_dependency_does_not_land_unmoved(chain):
    chain.sign("B", exit=3)
    chain.andon("revise", "A", "--note", "More", env={"ANDON_DIE_AT": "run.driven"}, exit=-9)
    said = chain.sign("A").stdout
    assert chain.landed() == ["A"]
    chain.follow(said, exit=3)
    assert chain.states() == {"A": "merged", "B": "waiting", "C": "waiting"}


def test_several_dependencies_are_merged_first_and_all_must_land(p):
    p.configure(builder=by_ticket(D="cat A.txt B.txt C.txt > D.txt\n" + DONE))
    p.plan(*"ABCD", B={"after": ["A"]}, C={"after": ["A"]}, D={"after": ["B", "C"]})
    p.andon("wave", exit=3)
    p.sign("D", "B", "A", exit=3)
    assert p.landed() == ["A", "B"]
    p.sign("C")
    assert p.landed() == ["A", "B", "C", "D"] and p.read("D.txt").split() == ["A", "B", "C"]


def test_a_ticket_whose_dependencies_conflict_starts_once_they_agree(p):
    clash = 'echo "$ANDON_TICKET" > README.md\n' + DONE
    p.configure(builder=by_ticket(clash, C=BUILD, H=p.until("H") + BUILD), fixer="echo AB > README.md\n" + DONE)
    p.plan("A", "B", "C", "H", C={"after": ["A", "B"]})
    wave = p.begin("wave")
    wave.says("C is passed over")
    p.sign("A", "B", exit=1)
    p.andon("resume", "B", exit=3)
    wave.says("C  sign")
    p.release("H")
    assert "did not start" not in p.end(wave, 3)


def test_a_dependency_that_the_plan_calls_done_is_not_stacked_on(p):
    p.configure(builder=by_ticket(A="echo half > A.txt\n" + report(status="blocked")))
    p.plan("A", "B", **CHAIN)
    p.andon("wave", exit=1)
    p.plan("A", "B", A={"status": "done"}, **CHAIN)
    assert started(p.andon("wave", exit=3).stdout) == ["B"]
    p.sign("B")
    assert "A.txt" not in p.files()


def test_a_dependency_revised_while_its_dependant_runs_is_followed(p):
    p.configure(builder=by_ticket(B=first_call(p.until("B") + BUILD)), fixer=APPEND + DONE)
    p.plan("A", "B", **CHAIN)
    wave = p.begin("wave")
    wave.says("B  build   builder starts")
    p.andon("revise", "A", "--note", "More", exit=3)
    p.release("B")
    p.end(wave, 3)
    assert "fixer" in p.read("A.txt", "andon/B") and p.roles("B").count("builder") == 1


def test_work_for_another_branch_holds_its_dependant_back_until_the_base_has_it(p):
    p.configure()
    p.plan("A", "B", B={"after": ["A"]})
    p.git("switch", "-qc", "side")
    p.andon("wave", "A", exit=3)
    p.git("switch", "-q", "main")
    assert "to land on side" in p.andon("wave", "B", exit=2).stderr
    p.sign("A")
    assert "No ticket is ready" in p.andon("wave").stdout and "A (landed on side)" in p.andon("plan").stdout
    p.git("merge", "-q", "side")
    p.andon("wave", exit=3)
    assert "A.txt" in p.files("andon/B")


def test_the_morning_takes_one_command_to_read_and_one_to_sign(p):
    p.configure()
    p.plan("A", "B", "C", "D", B={"after": ["A"]}, D={"repos": ["../nowhere"]})
    planned = p.andon("wave", "--dry-run", "--until", "7:15pm").stdout
    assert "19:15" in planned and "nowhere, which does not exist" in planned
    p.andon("wave", exit=3)
    said = p.andon("pending").stdout
    assert "on top of A" in said and "D did not start" in said
    p.sign("B", exit=3)
    assert "lands with A" in p.andon("pending").stdout and p.runs()["B"]["next"] == "andon show A"
    assert "andon show A C" in p.andon("approve", "A", "C", exit=1).stderr
    p.follow(p.andon("show", "--waiting").stdout, "Sign 2 changes: ", exit=0)
    assert sorted(p.landed()) == ["A", "B", "C"]


def test_a_ticket_whose_dependencies_conflict_is_told_of_truly_before_and_after(p):
    p.configure(builder='echo "$ANDON_TICKET" > shared.txt\n' + DONE)
    p.plan("A", "B", "C", C={"after": ["A", "B"]})
    assert "C did not start. Its dependency" in p.andon("wave", exit=3).stdout
    assert "conflicts with the rest in shared.txt" in p.andon("wave", "--dry-run").stdout
    assert "conflicts with the rest in shared.txt" in p.andon("wave", "C", "--dry-run", exit=2).stderr
    p.andon("wave", "C", exit=2)
    assert p.andon("pending").stdout.count("C did not start") == 1
    p.sign("B")
    said = p.andon("pending").stdout
    assert "C did not start. Other tickets have moved on since" in said and "andon plan" in said


def test_a_later_wave_of_named_tickets_does_not_hide_what_the_night_left(p):
    p.configure()
    p.plan("A", "B", B={"repos": ["../nowhere"]})
    p.andon("wave", exit=3)
    p.andon("add", "Later", "--id", "C")
    p.andon("wave", "C", exit=3)
    assert "B did not start" in p.andon("pending").stdout
