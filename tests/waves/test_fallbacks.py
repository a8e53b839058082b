"""A provider's usage limit hands a call to the role's fallback, and holds up no other provider."""

import json

from support.project import APPEND, APPROVE, DONE, WRITE, report

LIMIT = report(status="limit")


def program(script, **more):
    return {"command": ["sh", "-c", f"cat > /dev/null\n{script}"], **more}


def test_a_fallback_takes_over_the_work_and_the_rest_of_the_run(p):
    stand_in = program(f'echo "$ANDON_MODEL" >> model.txt\n{APPEND}{DONE}')
    own = program(f"echo half > half.txt\n{LIMIT}", model="own-model", fallback=stand_in)
    p.configure(
        check="! test -e T1.txt || grep -q fixer T1.txt",
        config={"agents": {"default": own, "reviewer": program(APPROVE)}},
    )
    p.run()
    calls = [(call["role"], call["outcome"]) for call in p.show()["calls"]]
    assert calls == [("builder", "usage-limit"), ("builder", "done"), ("fixer", "done"), ("reviewer", "approved")]
    assert "half.txt" in p.files("andon/T1") and "own-model" not in p.read("model.txt", "andon/T1")
    assert "half.txt" in p.brief("build-2")


def test_a_run_pauses_once_every_agent_is_at_its_limit_and_resume_tries_each_again(p):
    recovers = program(f'if [ "$ANDON_CALL" = 2 ]; then\n{LIMIT}else\n{WRITE}{DONE}fi')
    p.configure(config={"agents": {"default": program(LIMIT, fallback=recovers), "reviewer": program(APPROVE)}})
    p.run(exit=4)
    assert p.states() == {"T1": "usage-limit"} and p.roles() == ["builder"] * 2
    p.andon("resume", exit=3)
    assert p.roles() == ["builder"] * 4 + ["reviewer"]


def test_a_wave_goes_on_building_while_the_reviewer_s_provider_is_at_its_limit(p):
    p.configure(config={"agents": {"default": program(WRITE + DONE), "reviewer": program(LIMIT)}})
    p.plan("A", "B")
    p.andon("wave", "--jobs", "1", exit=4)
    assert p.states() == {"A": "usage-limit", "B": "usage-limit"} and "B.txt" in p.files("andon/B")


def test_a_fault_in_a_fallback_is_named_where_it_is(p):
    p.commit({"andon.yaml": json.dumps({"agents": {"default": {"fallback": {"cli": "pi", "command": ["x"]}}}})})
    assert "agents.default.fallback: has both" in p.run(exit=2).stderr
