"""Runs in the sandbox: launches the app if there is one, then photographs and measures each page in Chromium.

Its argument is a folder that holds plan.json. It leaves there N.png for the Nth shot, and seen.json.
"""

import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

HEIGHT, TALLEST = 800, 4000
SETTLING, GRACE = 5, 10
LOCAL_URL = re.compile(r"(https?)://(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
LOOK = """() => {
  const seen = selector => [...document.querySelectorAll(selector)]
    .filter(each => each.checkVisibility({visibilityProperty: true}));
  return {
    fields: seen("[data-testid]").map(each => each.dataset.testid),
    text: [document.body?.innerText, ...seen("input, textarea").map(each => each.placeholder + each.value)].join(""),
    width: document.documentElement.scrollWidth,
    height: document.documentElement.scrollHeight,
  };
}"""


class NotSeen(Exception):
    pass


def main() -> None:
    folder = Path(sys.argv[1])
    plan = json.loads((folder / "plan.json").read_bytes())
    sys.path += plan["packages"]
    from playwright.sync_api import Error, sync_playwright

    app, seen = plan["app"], dict[str, Any]()
    try:
        with launched(app) if app["command"] else nullcontext(app["url"]) as url, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=plan["browser"], args=["--disable-gpu"])
            page = browser.new_page(ignore_https_errors=True, service_workers="block")
            seen["faults"] = [shoot(page, url, each, folder / f"{n}.png") for n, each in enumerate(plan["shots"])]
    except (Error, NotSeen) as error:
        print(error, flush=True)
        seen["failure"] = str(error).splitlines()[0]
    (folder / "seen.json").write_text(json.dumps(seen))


@contextmanager
def launched(app: dict[str, Any]) -> Iterator[str]:
    """Gives its URL once it answers: the declared one, or else one that it has printed."""
    urls = [app["url"]] if app["url"] else []
    if urls and is_listening(urls[0]):
        raise NotSeen(f"another program holds the port of {urls[0]}")
    process = subprocess.Popen(
        app["command"],
        shell=True,
        env={"PYTHONUNBUFFERED": "1", "BROWSER": "none", **os.environ},
        # Some development servers quit when their input ends.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
    )

    def relay() -> None:
        while process.stdout and (line := process.stdout.readline(1 << 16)):
            os.write(1, line)
            if not app["url"] and (found := LOCAL_URL.search(COLOUR.sub("", line.decode(errors="replace")))):
                urls.append(found[0].replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]"))

    reader, deadline = threading.Thread(target=relay, daemon=True), time.monotonic() + app["timeout"]
    reader.start()
    try:
        while not (url := next((url for url in urls[:5] if 0 < status_of(url) < 500), None)):
            if process.poll() is not None:
                raise NotSeen(f"the app exited with {process.returncode} before it answered")
            if time.monotonic() > deadline:
                what = f"gave no status under 500 at {urls[0]}" if urls else "printed no local URL"
                raise NotSeen(f"the app {what} within {app['timeout']:g}s")
            time.sleep(0.1)
        yield url
    finally:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with suppress(OSError):
                os.killpg(process.pid, ending)
            # Its output ends when its last process does, which may be after the shell.
            reader.join(GRACE if ending == signal.SIGTERM else 1)


def is_listening(url: str) -> bool:
    parts = urlsplit(url)
    try:
        socket.create_connection((parts.hostname, parts.port or socket.getservbyname(parts.scheme)), GRACE).close()
    except OSError:
        return False
    return True


def status_of(url: str) -> int:
    """0 if nothing answers."""
    parts = urlsplit(url)
    server = (
        http.client.HTTPSConnection(parts.netloc, timeout=GRACE, context=ssl._create_unverified_context())
        if parts.scheme == "https"
        else http.client.HTTPConnection(parts.netloc, timeout=GRACE)
    )
    try:
        server.request("GET", parts.path or "/")
        return server.getresponse().status
    except (OSError, http.client.HTTPException):
        return 0
    finally:
        server.close()


def shoot(page: Any, url: str, shot: dict[str, Any], file: Path) -> list[str]:
    """Gives the ways in which the page is not what the sheet says."""
    from playwright.sync_api import Error, TimeoutError

    width, faults, held = shot["width"], list[str](), list[Any]()
    page.set_viewport_size({"width": width, "height": HEIGHT})
    page.on("pageerror", lambda error: faults.append(f"a script failed: {error.message[:200]}"))
    if shot["api"]:
        page.route("**/*", lambda route: answer(route, shot["api"], held))
    base = url.rstrip("/") if url else Path.cwd().as_uri()
    response = page.goto(base + shot["route"], timeout=60_000)
    if response and response.status >= 400:
        faults.append(f"{shot['route']} answers {response.status}")
    if shot["style"]:
        page.add_style_tag(content=shot["style"])
    for step in shot["steps"]:
        try:
            for field, text in step.get("fill", {}).items():
                page.get_by_test_id(field).first.fill(text, timeout=SETTLING * 2000)
            if "click" in step:
                page.get_by_test_id(step["click"]).first.click(timeout=SETTLING * 2000)
        except Error:
            faults.append(f"the step {json.dumps(step, ensure_ascii=False)} could not be done")
            break
    deadline = time.monotonic() + SETTLING * bool(url)
    while time.monotonic() < deadline:
        # A click may have led to another page, which cannot be looked at while it loads.
        with suppress(Error):
            if not any(mismatches(page.evaluate(LOOK), shot)):
                break
        page.wait_for_timeout(100)
    with suppress(TimeoutError):
        page.wait_for_load_state("networkidle" if url and not held else "load", timeout=SETTLING * 1000)
    look = page.evaluate(LOOK)
    faults += mismatches(look, shot)
    if look["width"] > width:
        faults.append(f"the page is {look['width']} px wide, so it scrolls sideways")
    clip = {"x": 0, "y": 0, "width": width, "height": min(max(look["height"], HEIGHT), TALLEST)}
    page.screenshot(path=file, full_page=True, clip=clip, animations="disabled")
    found = list(dict.fromkeys(faults))
    for route in held:
        route.abort()
    forget(page)
    return found


def forget(page: Any) -> None:
    """Leaves no trace of one shot in the next. A new browser window for each costs more than the shot."""
    origin = page.evaluate("() => { try { sessionStorage.clear() } catch {} return location.origin }")
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")
    page.context.clear_cookies()
    page.context.new_cdp_session(page).send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})


def answer(route: Any, api: dict[str, str], held: list[Any]) -> None:
    """Stands in for the server, on the calls of the page's scripts that the state names."""
    request = route.request
    path = urlsplit(request.url).path
    is_call = request.resource_type in ("fetch", "xhr")
    given = next(
        (
            api[key]
            for key in api
            if is_call and (fnmatchcase(path, key) or fnmatchcase(f"{request.method} {path}", key))
        ),
        None,
    )
    if given is None:
        route.continue_()
    elif given == "pending":
        held.append(route)
    elif re.fullmatch(r"[2-5]\d\d", given):
        route.fulfill(status=int(given), json={})
    else:
        route.fulfill(body=given, content_type="application/json")


def mismatches(look: dict[str, Any], shot: dict[str, Any]) -> Iterator[str]:
    def plain(text: str) -> str:
        """A style may change the case of what is written."""
        return "".join(text.casefold().split())

    yield from (f"{field} is not shown" for field in shot["shows"] if field not in look["fields"])
    yield from (f"{field} is not hidden" for field in shot["hides"] if field in look["fields"])
    yield from (f'it does not say "{text}"' for text in shot["says"] if plain(text) not in plain(look["text"]))


if __name__ == "__main__":
    main()
