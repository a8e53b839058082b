"""Each kind of step and each way of combining children, through the real command."""

import json

import pytest
from support.project import APPROVE, DONE, REFUSE, report, wait_for

from andon.project.config import read_settings

OWN_FILE = 'echo "$ANDON_STEP $ANDON_ITEM" > "$ANDON_STEP$ANDON_ITEM.txt"\n'
WORK = "{agent: worker, prompt: Work.}"


def run(p, flow, exit=3, **roles):
    p.write({".andon/flows/f.yaml": flow})
    p.configure(**{"worker": OWN_FILE + DONE, **roles})
    return p.run("T1", "--flow", "f", exit=exit).stdout


def by(variable, **scripts):
    arms = "".join(f"{'*' if key == 'other' else key.lstrip('_')})\n{script}\n;;\n" for key, script in scripts.items())
    return f'case "$ANDON_{variable}" in\n{arms}esac\n'


def costing(usd, **fields):
    return report(usage={"tokens": 1, "usd": usd}, **fields)


def steps(p):
    return [call["step"] for call in p.show()["calls"]]


def branches(p):
    return p.git("branch", "--format=%(refname:short)").split()


@pytest.mark.smoke
def test_outputs_reach_conditions_briefs_and_commands_as_data(p):
    flow = """
      steps:
        scout: {agent: scout, prompt: Look., writes: [], outputs: {name: text, risky: boolean}}
        care: {human: "Sure?", if: scout.risky}
        work:
          agent: worker
          prompt: Work.
          with: {name: $scout.name}
          accept: {run: 'test "$ANDON_NAME" = "$(cat name)"'}
    """
    name = "$(touch pwned); `x` 'q'"
    run(p, flow, scout=report(name=name, risky=False), worker='printf %s "$ANDON_NAME" > name\n' + DONE)
    assert p.show()["files"] == ["name"] and p.read("name", "andon/T1") == name and name in p.brief("work-1")


def test_an_output_of_the_wrong_type_is_asked_for_again_and_then_stops(p):
    said = run(p, "steps: {a: {agent: worker, prompt: x, outputs: {n: number}}}", exit=1, worker=report(n="many"))
    assert "`n` must be given, as number" in said and p.roles() == ["worker"] * 2


def test_red_acceptance_goes_back_to_its_step_on_a_stronger_model(p):
    flow = """
      steps:
        a:
          agent: worker
          prompt: Work.
          model: cheap
          accept: {run: cat a, prints: mid}
          on: {red: {goto: a, times: 1, last: {model: mid}}}
    """
    run(p, flow, worker='echo "$ANDON_MODEL" > a\n' + DONE)
    assert [call["model"] for call in p.show()["calls"]] == ["cheap", "mid"] and "should hold: mid" in p.brief("a-2")


def test_a_tier_is_known_in_any_letter_case_and_a_models_name_stays_as_typed(p):
    steps = [f"{name}: {{agent: worker, prompt: x, model: {model}}}" for name, model in (("a", "Strong"), ("b", "GLM"))]
    run(p, f"steps: {{{', '.join(steps)}}}")
    assert [call["model"] for call in p.show()["calls"]] == ["strong", "GLM"]
    p.write({"andon.yaml": "agents: {default: {command: [x], models: {Strong: Big}}}"})
    assert read_settings(p.path)[0].agent("worker").models == {"strong": "Big"}


FORKED = f"""
  steps:
    a: {WORK}
    b: {{agent: worker, prompt: Work., after: []}}
    both: {{check: {{run: ls}}, after: [a, b]}}
"""


def test_independent_writers_run_side_by_side_each_in_its_own_workspace(p):
    p.write({".andon/flows/f.yaml": FORKED})
    p.configure(worker=p.until("go") + 'ls *.txt > "$ANDON_STEP.seen" 2>/dev/null\n' + OWN_FILE + DONE)
    with p.start("run", "x", "--id", "T1", "--flow", "f"):
        try:
            wait_for(lambda: p.runs() and len(p.roles()) == 2)
        finally:
            p.release("go")
    assert p.show()["files"] == ["a.seen", "a.txt", "b.seen", "b.txt"] and branches(p) == ["andon/T1", "main"]
    assert p.read("a.seen", "andon/T1") == p.read("b.seen", "andon/T1") == ""
    p.andon("approve", "T1")


@pytest.mark.parametrize(("fixer", "exit"), [("echo both > same\n" + DONE, 3), (DONE, 1)])
def test_a_conflict_between_them_goes_to_a_fixer_and_no_marker_goes_on(p, fixer, exit):
    run(p, FORKED, exit, worker='echo "$ANDON_STEP" > same\n' + DONE, fixer=fixer)
    assert p.roles() == ["worker", "worker", "fixer"]
    assert p.states() == {"T1": "waiting" if exit == 3 else "integration"}


@pytest.mark.parametrize("point", ["call.replied", "merge.branch_moved"])
def test_a_crash_among_them_repeats_no_finished_call(p, point):
    p.write({".andon/flows/f.yaml": FORKED})
    p.configure(worker=OWN_FILE + DONE)
    p.run("T1", "--flow", "f", exit=-9, env={"ANDON_DIE_AT": point, "ANDON_JOBS": "1"})
    p.andon("resume", exit=3)
    finished = [call["step"] for call in p.show()["calls"] if call["outcome"] != "interrupted"]
    assert sorted(finished) == ["a", "b"] and p.show()["files"] == ["a.txt", "b.txt"]


FAN = f"""
  steps:
    list: {{agent: scout, prompt: List., writes: [], outputs: {{parts: list}}}}
    fan: {{flow: {{steps: {{w: {WORK}}}}}, each: $list.parts, most: 3}}
"""


def test_each_child_of_a_fan_out_gets_its_item(p):
    run(p, FAN, scout=report(parts=["x", "y", "z"]))
    assert p.show()["files"] == ["wx.txt", "wy.txt", "wz.txt"] and '"item": "y"' in p.brief("fan[1]/w-1")


def test_too_many_items_are_asked_for_once_more_and_then_refused(p):
    assert "takes 1 to 3" in run(p, FAN, exit=1, scout=report(parts=list("wxyz")))
    assert p.roles() == ["scout", "scout"] and "takes 1 to 3" in p.brief("list-2")


def test_no_item_is_nothing_to_do(p):
    run(p, FAN, exit=0, scout=report(parts=[]))
    assert p.states() == {"T1": "done"}


def test_a_failed_child_stops_the_run_and_only_it_is_resumed(p):
    worker = by("ITEM", y=f"test -e {p.signals}/mended || exit 1", other=":") + OWN_FILE + DONE
    assert "fan[1]/w" in run(p, FAN, exit=1, scout=report(parts=["x", "y"]), worker=worker)
    p.release("mended")
    p.andon("resume", exit=3)
    assert sorted(steps(p)) == ["fan[0]/w", "fan[1]/w", "fan[1]/w", "list"] and len(p.show()["files"]) == 2


def test_a_childs_question_is_the_runs(p):
    flow = f"steps: {{outer: {{flow: {{steps: {{ask: {{human: Colour?}}, w: {WORK}}}}}}}}}".replace(
        "Colour?", '"Colour?"'
    )
    assert "Colour?" in run(p, flow)
    p.andon("answer", "T1", "vermilion", exit=3)
    assert "vermilion" in p.brief("outer/w-1")


def test_the_built_in_flow_is_a_sub_flow_like_any_other(p):
    run(p, "steps: {all: {flow: change}}", reviewer=by("CALL", _1=REFUSE, other=APPROVE), fixer=OWN_FILE + DONE)
    assert steps(p) == ["all/build", "all/review", "all/fix", "all/review"] and not p.show()["cautions"]


@pytest.mark.parametrize(
    ("rule", "votes", "said"),
    [
        ("majority", (APPROVE, APPROVE, REFUSE), "approved"),
        ("majority", (APPROVE, REFUSE, ":"), "refuses"),
        ("unanimous", (APPROVE, APPROVE, REFUSE), "refuses"),
        ("unanimous", (APPROVE, APPROVE, ":"), "approved"),
        ("unanimous", (APPROVE, ":", ":"), "inconclusive"),
    ],
    ids=range(5),
)
def test_a_panel_counts_the_votes_cast(p, rule, votes, said):
    voter = "{steps: {v: {agent: reviewer, report: review}}}"
    flow = f"steps: {{w: {WORK}, panel: {{flow: {voter}, each: [a, b, c], combine: {rule}}}}}"
    assert said in run(
        p, flow, 3 if said == "approved" else 1, reviewer=by("ITEM", **dict(zip("abc", votes, strict=True)))
    )
    assert {step.split("/")[0] for step in steps(p)} == {"w", "panel[0]", "panel[1]", "panel[2]"}
    assert said != "approved" or bool(p.show()["cautions"]) == (":" in votes)


def test_a_panel_whose_voter_wrote_is_invalid(p):
    voter = "{steps: {v: {agent: worker, prompt: Vote., outputs: {verdict: text}}}}"
    flow = f"steps: {{panel: {{flow: {voter}, each: 2, combine: majority}}}}"
    assert "same tree" in run(p, flow, exit=1, worker=OWN_FILE + report(verdict="READY"))


BEST = f"steps: {{pick: {{flow: {{steps: {{w: {WORK}}}}}, each: [x, y, z], combine: best}}}}"


def test_a_judge_keeps_only_the_winners_work_and_history_keeps_the_rest(p):
    run(p, BEST, judge=report(winner=2), worker=by("ITEM", x="exit 1", other=OWN_FILE + DONE))
    brief = p.brief("pick.judge-1")
    assert p.show()["files"] == ["wz.txt"] and "+w y" in brief and "Candidate 0" not in brief
    assert "wy.txt" in p.git("log", "--name-only", "--full-history", "andon/T1") and branches(p) == ["andon/T1", "main"]


def test_a_judge_must_choose_a_candidate(p):
    assert "chose 7" in run(p, BEST, exit=1, judge=report(winner=7))
    assert p.roles().count("judge") == 2 and p.roles().count("worker") == 3


@pytest.mark.parametrize(("keys", "rounds", "ended"), [("aba", 3, "dry"), ("abcd", 4, "max-rounds")])
def test_a_loop_runs_until_it_finds_nothing_new(p, keys, rounds, ended):
    hunt = "{steps: {w: {agent: worker, prompt: Hunt., outputs: {found: text}}}}"
    worker = "echo x >> log\n" + by("CALL", **{f"_{n}": report(found=key) for n, key in enumerate(keys, 1)})
    assert ended in run(p, f"steps: {{loop: {{flow: {hunt}, until_dry: found, rounds: 4}}}}", worker=worker)
    assert p.read("log", "andon/T1").count("x") == rounds


@pytest.mark.parametrize(("usd", "calls"), [(0.4, 3), (0.6, 2), (None, 1)])
def test_later_passes_are_left_out_at_the_cap(p, usd, calls):
    passes = ", ".join(f"{{steps: {{{name}: {WORK}}}}}" for name in "abc")
    run(p, f"steps: {{spend: {{flow: [{passes}], max_usd: 1}}}}", worker=OWN_FILE + costing(usd))
    assert len(p.roles()) == calls


def test_a_cap_covers_a_steps_children_and_a_resume_renews_it(p):
    child = f"{{steps: {{a: {WORK}, b: {WORK}}}}}"
    assert "cost_capped" in run(p, f"steps: {{s: {{flow: {child}, max_usd: 1}}}}", exit=4, worker=OWN_FILE + costing(2))
    assert steps(p) == ["s/a"]
    p.andon("resume", "T1", exit=3)
    assert steps(p) == ["s/a", "s/b"]


def test_two_runs_of_one_child_are_compared_and_the_first_is_kept(p):
    flow = f"steps: {{twice: {{flow: {{steps: {{w: {WORK}}}}}, each: 2, combine: compare}}}}"
    assert "same steps" in run(p, flow)
    assert p.show()["files"] == ["w.txt"] and len(p.roles()) == 2


CHECKPOINT = "steps:\n  w: " + WORK + "\n  ok: {human: Ship it, checkpoint: {amendments: 2%s}}"


def test_a_checkpoint_takes_only_a_decision_and_a_risk_only_after_amendments(p):
    run(p, CHECKPOINT % "")
    p.andon("answer", "T1", "looks approved to me", exit=2)
    p.andon("answer", "T1", "accept-as-is: it is slow", exit=1)
    for _ in range(2):
        p.andon("answer", "T1", "amend: too slow", exit=3)
        assert p.states() == {"T1": "question"}
    p.andon("answer", "T1", "accept-as-is: it is slow", exit=3)
    assert p.states() == {"T1": "waiting"} and "risk" in [caution["kind"] for caution in p.show()["cautions"]]


def test_a_rejected_checkpoint_reopens_only_for_changed_content(p):
    run(p, CHECKPOINT % "", fixer="echo more > more\n" + DONE)
    p.andon("answer", "T1", "reject: wrong way", exit=1)
    assert "wrong way" in p.andon("resume", "T1", exit=1).stdout
    p.andon("revise", "T1", "--note", "the other way", exit=3)
    assert p.states() == {"T1": "question"}


def test_an_approval_is_for_the_list_that_was_shown(p):
    (p.signals / "list").write_text("drop table a\n")
    assert "drop table a" in run(p, CHECKPOINT % f", plan: cat {p.signals}/list")
    (p.signals / "list").write_text("drop table b\n")
    said = p.andon("answer", "T1", "approve", exit=3).stdout
    assert "plan_drifted" in said and "+ drop table b" in said and p.states() == {"T1": "question"}
    p.andon("answer", "T1", "approve", exit=3)
    assert p.states() == {"T1": "waiting"}


def test_the_host_does_a_step_in_a_folder_of_its_own(p):
    flow = "steps: {a: {agent: host, prompt: By hand., outputs: {pin: text}, matches: {pin: c}, accept: {run: cat x}}}"
    run(p, flow)
    (folder,) = p.state.glob("runs/*/a.host/0/files")
    assert "By hand." in (folder.parents[1] / "contract.md").read_text()
    (folder / "x").write_text("mine")
    assert "`pin` must be 'c'" in p.andon("answer", "T1", json.dumps({"pin": "d"}), exit=1).stdout
    p.andon("answer", "T1", json.dumps({"pin": "c"}), exit=3)
    assert p.show()["files"] == ["x"] and p.roles() == []


def test_any_flow_can_be_revised(p):
    run(p, f"steps: {{w: {WORK}, r: {{agent: reviewer, report: review}}}}", fixer=OWN_FILE + DONE)
    p.andon("revise", "T1", "--note", "more", exit=3)
    assert p.roles() == ["worker", "reviewer", "fixer", "reviewer"]
