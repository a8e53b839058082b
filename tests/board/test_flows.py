"""What other flows and real agents put on the page."""

import json

import pytest
from playwright.sync_api import expect
from support.model_server import MockModel
from support.project import DONE, WRITE, report
from support.tools import need

pytestmark = pytest.mark.slow

SCREEN = """
steps:
  sheet: {action: check-sheet, outputs: {path: text, mockup: text}}
  mockup: {action: capture-mockup, outputs: {uncaptured: "text?"}}
  build: {agent: builder}
  app: {action: capture-app, outputs: {seen: boolean, doubt: "text?"}}
"""
EACH = """
steps:
  parts: {each: [left, right], flow: ./part.yaml}
  checks: {check: all}
"""


def test_a_mockup_stands_beside_the_app_as_a_picture(p, serve, page, audit):
    rule = {"id": "R1", "statement": "It greets.", "source": "ticket", "tests": ["R1 greets"]}
    screen = {"route": "/", "widths": [390], "states": {"empty": {"says": ["Hello"]}}}
    p.commit({"docs/specs/T1/sheet.yaml": json.dumps({"ticket": "T1", "rules": [rule], "screen": screen})})
    p.commit({"docs/specs/T1/mockup.html": "<p id=state-empty>Hello</p>", "screen.yaml": SCREEN})
    p.configure(builder="echo '<p>Bye' > index.html\n" + DONE, config={"app": "python -um http.server -b 127.0.0.1"})
    p.run("T1", "--flow", "screen.yaml")
    page.goto((board := serve()).link)
    page.keyboard.press("n")
    mockup, app = page.locator("figure").first, page.locator("figure").last
    for figure, source in ((mockup, "mockup"), (app, "app")):
        expect(figure.get_by_alt_text(f"The {source}: empty")).to_have_js_property("naturalWidth", 390)
    assert mockup.bounding_box()["y"] == app.bounding_box()["y"]
    expect(app).to_contain_text("Hello")
    assert page.locator("iframe, #state-empty").count() == 0
    audit()
    address = app.locator("img").get_attribute("data-source")
    assert board.client.get(address).status_code == 401
    assert board.get(address.partition("=")[0] + "=../../journal.sqlite").status_code == 404


def test_a_stop_within_a_sub_flow_is_drawn_under_its_step(p, serve, page):
    p.commit({"each.yaml": EACH, "part.yaml": "params: {item: ''}\nsteps: {write: {agent: builder}}"})
    ask = report(status="question", question="Which way?")
    p.configure(builder=f'if [ "$ANDON_CALL" = 2 ]; then\n{ask}else\n{WRITE}{DONE}fi')
    p.run("T1", "--flow", "each.yaml")
    page.goto(serve().link)
    page.keyboard.press("n")
    expect(page.locator(".within")).to_have_text(["parts[0] left", "parts[1] right"])
    expect(page.locator(".station.waiting")).to_have_text(["parts you: answer", "write you: answer"])
    expect(page.locator(".station.done")).to_have_text("write")


def test_what_claude_code_does_is_seen_from_the_board_s_process(p, serve, page):
    p.env["PATH"] += f":{need('claude').parent}"
    p.commit({"andon.yaml": json.dumps({"checks": {"test": "true"}})})
    tool = {"name": "Bash", "input": {"command": "sleep 100"}}
    with MockModel([{"match": "Implement the ticket", "steps": [{"tools": [tool]}]}]) as model:
        p.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        driver = p.start("run", "Add T1", "--id", "T1")
        try:
            page.goto(serve().link)
            page.locator("aside .row").click()
            expect(page.locator(".doing code")).to_have_text("Bash sleep 100")
        finally:
            driver.kill()
            driver.wait()
    expect(page.locator(".station.interrupted")).to_have_text("build you: resume")
