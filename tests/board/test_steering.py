"""Live waves, in Chromium."""

import pytest
from playwright.sync_api import expect
from support.project import DONE, WRITE, report

pytestmark = pytest.mark.slow


def confirm(page, name):
    page.locator("dialog[open]").get_by_role("button", name=name).click()
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_a_wave_is_started_watched_and_steered(p, serve, page, audit):
    builder = f"""case $ANDON_TICKET$ANDON_CALL in
    ASK1) {report(status="question", question="Which zone?")};;
    RED1) touch red\n{DONE};;
    *) echo "Reading $ANDON_TICKET"\n{p.until("go")}{WRITE}{DONE};;
    esac"""
    p.configure(check="test ! -e red", builder=builder, fixer="date +%N >> red\n" + DONE)
    p.plan("ASK", "RED", "SLOW", "GONE", "LATER")
    page.goto(serve().link)
    page.keyboard.press("4")
    page.get_by_label("LATER").uncheck()
    page.get_by_label("Budget").first.fill("lots")
    page.get_by_role("button", name="Start the wave").click()
    expect(page.locator(".fault").first).to_contain_text("'lots' is not an amount")
    audit()
    page.get_by_label("Budget").first.fill("3M")
    page.get_by_role("button", name="Start the wave").click()

    ask, red, slow, gone = (
        page.locator(".ticket-card", has_text=f"Add {name}") for name in ("ASK", "RED", "SLOW", "GONE")
    )
    try:
        expect(slow.locator(".station.running")).to_have_text("build builder")
        expect(slow.locator(".doing code")).to_have_text("Reading SLOW")
        expect(red.locator(".station.stopped")).to_have_text("checks you: revise fix 2/2")
        expect(ask.locator(".station.waiting")).to_have_text("build you: answer")
        audit()

        ask.locator("a.title").focus()
        page.keyboard.press("a")
        page.keyboard.type("-UTC")
        confirm(page, "Answer")
        expect(page.locator("h1")).to_contain_text("live")
        expect(ask.locator(".doing code")).to_have_text("Reading ASK")
        gone.get_by_role("button", name="Drop").click()
        confirm(page, "Drop")
        page.keyboard.press("b")
        confirm(page, "Top up")
        expect(page.locator(".overview")).to_contain_text("of 4M tokens")
        page.keyboard.press("p")
        confirm(page, "Stop")
        expect(page.locator("h1")).to_contain_text("stopping")
    finally:
        p.release("go")
    expect(slow.locator(".station.paused")).to_be_visible()
    expect(page.locator("h1")).to_contain_text("paused")
    expect(ask.locator(".station.paused")).to_be_visible()
    page.keyboard.press("p")
    expect(page.locator("h1")).to_contain_text("ended")
    assert p.states() == {"ASK": "waiting", "RED": "checks", "SLOW": "waiting", "GONE": "dropped"}
    assert "-UTC" in p.brief("build-2", "ASK")

    page.keyboard.press("t")
    expect(page.locator(".track", has_text="RED").locator("rect.fix")).to_have_count(2)
    expect(page.locator(".chart.fixes .figure")).to_have_text("2")
    audit()
    page.keyboard.press("l")
    expect(page.locator(".log")).to_contain_text("fixer starts")
    page.keyboard.press("3")
    expect(page.locator(".days .fixes .figure")).to_have_text("2")
    audit()


def test_work_outlives_the_board_and_the_page_says_that_it_has_gone(p, serve, page, audit):
    p.configure(builder="echo Thinking\n" + p.until("go") + WRITE + DONE)
    page.goto((board := serve()).link)
    page.get_by_role("link", name="Start some work").click()
    page.get_by_label("Request").fill("Add T1")
    page.keyboard.press("Control+Enter")
    try:
        page.get_by_role("link", name="Logs of").click()
        expect(page.get_by_role("group", name="Output")).to_have_text("Thinking")
        board.close()
        expect(page.locator("#offline")).to_be_visible()
        audit()
    finally:
        p.release("go")
    p.andon("status", "--watch")
    assert list(p.states().values()) == ["waiting"]

    serve("board", "--port", str(board.port))
    page.reload()
    expect(page.get_by_text("This board needs its link")).to_be_visible()


def test_a_ticket_is_topped_up(p, serve, page):
    p.configure(
        check="test ! -e red", builder="touch red\n" + report(usage={"tokens": 800_000}), fixer="mv red ok\n" + DONE
    )
    p.run(exit=4)
    page.goto(serve().link)
    page.keyboard.press("n")
    expect(page.locator(".station.paused")).to_have_text("fix you: top up")
    page.keyboard.press("g")
    confirm(page, "Top up")
    expect(page.locator("#run .chip")).to_have_text("to sign")
