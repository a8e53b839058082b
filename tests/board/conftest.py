import os

import pytest
from playwright.sync_api import expect
from support.board import Board, chromium
from support.tools import TOOLS

AXE = TOOLS / "axe/node_modules/axe-core/axe.min.js"
PATIENCE = 60_000


# Playwright keeps an event loop running, which would trip other modules' tests.
@pytest.fixture(scope="module")
def tab():
    """One for many tests, since a window costs a second. Each board has its own port, and so its own storage."""
    expect.set_options(timeout=PATIENCE)
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
        tab.set_default_timeout(PATIENCE)
        tab.faults = faults = []
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: faults.append(dialog))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield tab


@pytest.fixture
def serve(p):
    boards = []

    def start(*words, **options):
        boards.append(Board(p, *words, **options))
        return boards[-1]

    yield start
    for board in boards:
        board.close()


@pytest.fixture
def page(tab):
    """It must raise no error, break no policy, and ask nothing of another address."""
    tab.faults.clear()
    yield tab
    tab.goto("about:blank")
    assert tab.faults == []


@pytest.fixture
def audit(page):
    """Has axe-core look at what is on the screen, in light and in dark, and sees that it fits a phone."""
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is missing; scripts/test installs it")

    def look():
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        for scheme, width, rules in (
            ("dark", 390, ["color-contrast", "link-name", "button-name"]),
            ("light", 1440, None),
        ):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 900})
            options = {"resultTypes": ["violations"], "preload": False} | ({"runOnly": rules} if rules else {})
            found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert [
                (each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]
            ] == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width

    return look
