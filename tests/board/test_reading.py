"""Reading, commenting and signing, in Chromium."""

import re
import shlex

import pytest
from playwright.sync_api import expect
from support.project import DONE, REFUSE, WRITE, finding, report, wait_for

from andon.board import drafts
from andon.core.events import StepFinished, StepStarted
from andon.core.results import Address, Capture, Result
from andon.engine.records import Records

pytestmark = pytest.mark.slow

OLD = "def area(width, height):\n    return width + height\n"
BUILD = "sed -i 's/+/*/' shapes.py; echo '# New.' > conftest.py\n" + report(summary="It multiplies.", unverified=["0"])
MINOR = report(verdict="approve", findings=[finding("minor", "no test") | {"file": "shapes.py", "line": 2}])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def read_to_the_end(page):
    page.locator("#enough").evaluate("(end) => end.scrollIntoView()")


def open_first(page, board):
    page.goto(board.link)
    press(page, "n")
    page.locator("#verdict").wait_for()


def test_a_change_is_read_commented_on_revised_and_signed(p, serve, page, audit):
    p.commit({"shapes.py": OLD})
    p.configure(builder=BUILD, reviewer=MINOR, fixer="echo 'UNIT = 1' >> shapes.py\n" + DONE)
    p.run()
    page.goto((board := serve()).link)
    expect(page.locator(".row")).to_contain_text("+2 −1 in 2 files")
    expect(page.locator(".row .chip.bad")).to_have_count(1)
    assert "secret" not in page.url
    assert page.context.cookies() == []
    audit()

    press(page, "j", "Enter")
    expect(page.locator(".section h2")).to_have_text(
        ["Flags", re.compile("proved"), re.compile("claimed"), "Review", "Cost"]
    )
    file = page.locator("[data-path='shapes.py']")
    expect(file.locator(".add .keyword")).to_have_text("return")
    expect(file.locator(".em")).to_have_text(["+", "*"])
    expect(file.locator(".add + .finding")).to_have_text("minor no test")
    press(page, "]", "]", "z")
    expect(file.locator(".add")).to_be_hidden()
    press(page, "z", "j", "j", "c")
    page.keyboard.insert_text("Keep the sum")
    press(page, "Escape", "v")
    expect(file.locator(".pair").last.locator("code")).to_have_text([re.compile(r"\+"), re.compile(r"\*")])
    file.locator(".add i").last.click()
    page.keyboard.insert_text("Name the unit")
    audit()

    press(page, "Escape", "r")
    page.keyboard.insert_text("--two things")
    wait_for(lambda: "--two things" in drafts.kept(p.state).values())
    # This is all that a board on another port would have.
    page.evaluate("localStorage.clear()")
    page.goto(f"{page.url}?secret={board.secret}")
    expect(page.locator(".draft textarea")).to_have_count(2)
    press(page, "End", "r")
    expect(page.locator(".drafts li")).to_have_count(2)
    expect(page.locator("dialog textarea")).to_have_value("--two things")
    audit()
    press(page, "Control+Enter")
    expect(page.locator("#toast")).to_have_text("T1 is sent back.")
    expect(page.locator(".row")).to_contain_text("+3 −1")
    brief = " ".join(p.brief("fix-1").split())
    assert "--two things At shapes.py, removed line 2 > return width + height Keep the sum" in brief
    assert "shapes.py:2 > return width * height Name the unit" in brief

    press(page, "n")
    expect(page.locator("#since .add")).to_have_text(re.compile("UNIT = 1"))
    expect(page.locator(".draft")).to_have_count(0)
    fingerprint = page.locator("#verdict > code").inner_text()
    read_to_the_end(page)
    page.keyboard.type("some stray words\n")
    expect(page.locator("dialog[open] form")).not_to_have_attribute("aria-busy", "true")
    press(page, "Control+Enter")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert f"Andon-Change: {fingerprint}" in p.git("log", "-1", "main")
    assert not drafts.kept(p.state)


def test_a_stale_page_keeps_its_diff_and_cannot_sign(p, serve, page):
    p.configure(fixer="echo unread >> T1.txt\n" + DONE)
    p.run()
    open_first(page, board := serve())
    read = page.locator("#verdict > code").inner_text()
    press(page, "s")
    p.andon("revise", "T1", "--note", "More", exit=3)
    expect(page.locator("#stale")).to_be_visible()
    press(page, "Control+Enter")
    expect(page.locator("dialog .fault")).to_contain_text("T1 has changed since this page showed it")
    expect(page.locator("#whole")).not_to_contain_text("unread")

    press(page, "Escape", "g")
    expect(page.locator("#whole")).to_contain_text("unread")
    run, version = (page.locator("#dossier").get_attribute(f"data-{name}") for name in ("run", "version"))
    for fingerprint in (read, ""):
        assert board.post(f"/runs/{run}/sign", version=version, fingerprint=fingerprint).is_client_error

    p.git("switch", "-q", "andon/T1")
    p.commit({"by-hand.txt": "unchecked\n"})
    p.git("switch", "-q", "main")
    press(page, "s", "Control+Enter")
    expect(page.locator("dialog .fault")).to_contain_text("was changed by hand")
    assert p.states() == {"T1": "waiting"}

    page.reload()
    page.get_by_role("button", name="Check it").click()
    expect(page.locator("#toast")).to_have_text("T1 goes on.")
    expect(page.locator("#run .chip")).to_have_text("to sign")
    expect(page.get_by_role("button", name="Sign")).to_be_visible()
    assert p.roles().count("reviewer") == 3


def test_a_long_diff_is_signed_against_a_refusal_and_a_blocked_landing_is_told(p, serve, page):
    builder = "seq 450 | sed 's/^/return /' > long.py\n" + WRITE + DONE
    p.configure(builder=builder, reviewer=REFUSE, config={"params": {"review_loops": 0}})
    p.run(exit=1)
    p.write({"T1.txt": "mine\n"})
    open_first(page, serve())
    expect(page.locator(".l .keyword")).to_have_count(450)
    press(page, "j", "j", "s", "Control+Enter")
    expect(page.locator("#toast")).to_contain_text("more to read")
    assert "not been shown" in p.andon("approve", "T1", "--overrule", "Unseen", exit=1).stderr
    read_to_the_end(page)
    press(page, "j", "j", "s")
    assert int(page.locator(".cursor i").last.inner_text()) > 400
    page.keyboard.insert_text("The unit is right")
    press(page, "Control+Enter")
    expect(page.locator("#notices")).to_contain_text("T1.txt")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#notices")).to_have_text("")

    (p.path / "T1.txt").unlink()
    press(page, "n")
    page.get_by_role("button", name="Land").click()
    expect(page.locator("#run .chip")).to_have_text("merged")
    assert p.show()["signature"]["overrule"] == "The unit is right"


def test_hostile_text_stays_text(p, serve, page):
    markup = "\"'><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7*7 }}"
    name = '"><img src=x onerror=alert(3)>\u202etxt.html'
    content = f"{markup}\nadmin\u200b = '\u202e\u2066'\n"
    said = {"summary": markup + "\u202e", "choices": [markup]}
    p.configure(
        builder=f"printf %s {shlex.quote(content)} | tee {shlex.quote(name)}\n" + report(**said),
        reviewer=report(verdict="approve", findings=[finding("minor", markup) | {"file": name, "line": 1}]),
    )
    p.andon("run", markup, "--id", "T1", exit=3)
    board, run = serve(), p.runs()["T1"]
    page.goto(board.link)
    wave, own = f"/waves/{run['wave']}", f"/runs/{run['run']}"
    for path in ("/", wave, f"{wave}?tab=timeline", f"{wave}?tab=log", f"{own}/log?of=build-1", own):
        page.goto(f"{board.origin}{path}{'&' if '?' in path else '?'}secret={board.secret}")
        expect(page.locator("main")).to_contain_text(markup[:40])
        assert page.locator("body img, body script").count() == 0
        assert not re.search("[\u200b\u202e\u2066]", page.locator("main").text_content())
    expect(page.locator(".file summary code")).to_have_text(name.replace("\u202e", "⟨U+202E⟩"))
    expect(page.locator(".l code").first).to_have_text(markup)
    expect(page.locator(".l mark")).to_have_text(["⟨U+200B⟩", "⟨U+202E⟩", "⟨U+2066⟩"])

    page.locator(".l i").nth(1).click()
    page.keyboard.insert_text(markup)
    press(page, "Escape", "r")
    expect(page.locator(".drafts span")).to_have_text(markup)
    press(page, "Escape", "x")
    page.keyboard.insert_text("$(false) `false`")
    press(page, "Control+Enter")
    expect(page.locator("#toast")).to_contain_text("rejected")
    assert "$(false) `false`" in p.andon("log", "T1").stdout


def test_a_mockup_stands_beside_the_app_as_a_picture(p, serve, page, audit):
    """tests/spec takes real captures. These are put in the journal, which spares two more browsers."""
    p.configure(builder="echo '<p id=state-empty>Hello</p>' > mockup.html\n" + DONE)
    p.run()
    run, address = p.runs()["T1"]["run"], Address("checks", 2)
    captures = (Capture("mockup", "empty", 390, "m.png"), Capture("app", "empty", 390, "a.png", ("Hello is missing",)))
    for each in captures:
        page.screenshot(path=p.state / "runs" / run / each.file, clip={"x": 0, "y": 0, "width": 390, "height": 99})
    Records(p.state).record(run, StepStarted(address), StepFinished(address, Result("green", captures=captures)))
    page.goto((board := serve()).link)
    page.keyboard.press("n")
    mockup, app = page.locator("figure").first, page.locator("figure").last
    for figure, source in ((mockup, "mockup"), (app, "app")):
        expect(figure.get_by_alt_text(f"The {source}: empty")).to_have_js_property("naturalWidth", 390)
    assert mockup.bounding_box()["y"] == app.bounding_box()["y"]
    expect(app).to_contain_text("Hello is missing")
    assert page.locator("iframe, #state-empty").count() == 0
    audit()
    address = app.locator("img").get_attribute("data-source")
    assert board.client.get(address).status_code == 401
    assert board.get(address.partition("=")[0] + "=../../journal.sqlite").status_code == 404
    assert board.get(address.replace(run, "no-such-run")).status_code == 404
