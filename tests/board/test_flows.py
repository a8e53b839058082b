"""What other flows, real agents and the demo put on a page."""

import json
import re
import time

import pytest
from support.model_server import MockModel
from support.project import DONE, WRITE, report, wait_for
from support.tools import need

pytestmark = pytest.mark.slow

EACH = """
steps:
  parts: {each: [left, right], flow: ./part.yaml}
  checks: {check: all}
"""


def words(board, path):
    return " ".join(re.sub("<.*?>", " ", board.get(path).text.partition("<main")[2]).split())


def test_a_stop_within_a_sub_flow_is_drawn_under_its_step(p, serve):
    p.commit({"each.yaml": EACH, "part.yaml": "params: {item: ''}\nsteps: {write: {agent: builder}}"})
    ask = report(status="question", question="Which way?")
    p.configure(builder=f'if [ "$ANDON_CALL" = 2 ]; then\n{ask}else\n{WRITE}{DONE}fi')
    p.run("T1", "--flow", "each.yaml")
    said = words(serve(), f"/runs/{p.runs()['T1']['run']}")
    assert "parts you: answer checks sign land parts[0] left write parts[1] right write you: answer Which way?" in said


def test_what_claude_code_does_is_seen_from_the_board_s_process(p, serve):
    p.env["PATH"] += f":{need('claude').parent}"
    p.commit({"andon.yaml": json.dumps({"checks": {"test": "true"}})})
    tool = {"name": "Bash", "input": {"command": "sleep 100"}}
    with MockModel([{"match": "Implement the ticket", "steps": [{"tools": [tool]}]}]) as model:
        p.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        driver = p.start("run", "Add T1", "--id", "T1")
        try:
            board = serve()
            wait_for(lambda: time.sleep(0.5) or "build · Bash sleep 100" in words(board, "/"))
        finally:
            driver.kill()
            driver.wait()
    assert "build you: resume" in words(board, f"/runs/{p.runs()['T1']['run']}")


def test_the_demo_is_lively_and_leaves_nothing(p, serve):
    (scratch := p.folder / "scratch").mkdir()
    board = serve("demo", "--board", env={"TMPDIR": str(scratch)})
    signs = ("4 waiting", "1 stopped", "2 running", "test-removed", "on top of ED-1", "you: answer", "you: revise")
    wait_for(lambda: time.sleep(1) or all(map(words(board, "/waves/tonight").__contains__, signs)), 120)
    board.close()
    assert list(scratch.iterdir()) == []
