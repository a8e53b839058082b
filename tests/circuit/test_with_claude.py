"""The real Claude Code against a scripted model server, through three packages to a merge."""

import json

import pytest
from support.clis import runs_and_reports
from support.model_server import MockModel
from support.tools import need

pytestmark = pytest.mark.slow

FOLDERS = ("libs/money", "libs/cart", "apps/shop")
PEEK = "cat apps/shop/shop.py; git show HEAD:apps/shop/shop.py; git log -p -- apps"


def test_three_packages_go_to_a_merge(mono):
    p = mono.p
    mono.configure(config={"agents": {}})
    p.env["PATH"] += f":{need('claude').parent}"
    scripts = {
        "Explore this repository": runs_and_reports(plan="Each package gets half."),
        "Question the plan": runs_and_reports(questions=["Why?", "And odd cents?"]) + runs_and_reports(questions=[]),
        "You are the technical lead": runs_and_reports(answers=["It is asked.", "Down."]),
        "Write the tests for": runs_and_reports(mono.TEST) * 3,
        "Implement the ticket": runs_and_reports(mono.CODE + PEEK, summary="Halves.") * 3,
        "Review the change": runs_and_reports(verdict="approve"),
    }
    with MockModel([{"match": match, "steps": steps} for match, steps in scripts.items()]) as model:
        env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        p.run("T1", "--components", ",".join(reversed(FOLDERS)), env=env, timeout=280)
    built = [json.dumps(each["body"]) for each in model.requests if each["script"] == "Implement the ticket"]
    assert [mono.SECRET in body for body in built[1::2]] == [False, False, True]
    assert mono.writers() == [(role, folder) for folder in FOLDERS for role in ("tester", "builder")]
    p.sign("T1")
    assert all("def half" in p.read(f"{folder}/{folder[5:]}.py") for folder in FOLDERS)
