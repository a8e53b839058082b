"""Mockups and the running app, in real Chromium within the sandbox, on the web app of the demo."""

import base64
import json
import socket
import struct
from pathlib import Path

import pytest
import yaml
from support.model_server import MockModel
from support.project import APPROVE, DONE, PYTEST, REFUSE, is_running, unique_sleep
from support.tools import need

from andon.api import Session, reading
from andon.project.flows import BUILTIN

pytestmark = pytest.mark.slow

DEMO = yaml.safe_load((BUILTIN / "demo/spec.yaml").read_text())
FOLDER = "docs/specs/shelf"
TOLD = {
    "prechecker": "Before any work is paid for",
    "specifier": "Write the sheet of the ticket",
    "sheet-reviewer": "Review the sheet that",
    "mockup-reviewer": "Review the mockup that",
    "tester": (BUILTIN / "briefs/tester.md").read_text()[:40],
    "builder": "Implement the ticket",
    "reviewer": "Review the change",
    "ux-reviewer": "Review the screen that was built",
}
ONLY_THE_APP = """
steps:
  build: {agent: builder}
  app: {action: capture-app, outputs: {seen: boolean, doubt: "text?"}, caution: $app.doubt}
"""


def tool(name, **given):
    return {"tools": [{"name": name, "input": given}]}


def size(png):
    return struct.unpack(">II", png[16:24])


def sheet(ticket, **screen):
    rule = {"id": "R1", "statement": "It greets.", "source": "ticket", "tests": ["R1 greets"]}
    return json.dumps({"ticket": ticket, "rules": [rule], "screen": {"route": "/", "widths": [390], **screen}})


@pytest.fixture(autouse=True)
def chromium(p):
    p.env["PATH"] += f":{need('chromium').parent}"


def test_claude_code_takes_a_page_from_its_sheet_to_a_merge(p):
    p.env["PATH"] += f":{need('claude').parent}"
    p.commit(DEMO["files"] | {"andon.yaml": "checks: {test: python -m unittest}\napp: python pantry.py\n"})
    p.plan("shelf", shelf={"title": DEMO["request"], "visible": True, "screen": "page"})
    looks = {"mockup-reviewer": "mockup/loaded-390.png", "ux-reviewer": "app/empty-390.png"}
    scripts = []
    for role, scene in DEMO["script"].items():
        steps = [tool("Write", file_path=str(p.path / k), content=v) for k, v in scene.get("files", {}).items()]
        for edit in scene.get("edits", ()):
            file = str(p.path / edit["file"])
            steps += [
                tool("Read", file_path=file),
                tool("Edit", file_path=file, old_string=edit["old"], new_string=edit["new"]),
            ]
        steps += [tool("Read", file_path=f"/run/andon/captures/{looks[role]}")] if role in looks else []
        scripts.append({"match": TOLD[role], "steps": [*steps, tool("StructuredOutput", **scene["report"])]})
    with MockModel(scripts) as model:
        p.andon("wave", exit=3, env={"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}, timeout=290)
    shown = p.show("shelf")
    assert sorted(call["role"] for call in shown["calls"]) == sorted(TOLD) and not shown["stop"]
    assert (shown["flags"], shown["cautions"]) == ([], [])
    pictures = {(c["source"], c["state"], c["width"]): Path(c["file"]).read_bytes() for c in shown["captures"]}
    assert len(pictures) == 12 and not any(each["faults"] for each in shown["captures"])
    assert all(size(png) == (width, 800) for (_, _, width), png in pictures.items())
    assert len({png for (source, _, _), png in pictures.items() if source == "app"}) == 6
    sent = json.dumps([request["body"] for request in model.requests])
    for key in (("mockup", "loaded", 390), ("app", "empty", 390)):
        assert base64.b64encode(pictures[key]).decode() in sent, "the model saw the very capture"
    read = reading.read(session := Session(p.path, p.state), "shelf")
    assert [reading.picture(session, read.run, each.file) for each in read.captures] == list(pictures.values())
    assert "app: loaded, empty, error" in p.andon("show", "shelf").stdout
    p.sign("shelf")
    assert {f"{FOLDER}/mockup-empty-1440.png", f"{FOLDER}/sheet.yaml", "web/shelf.html"} <= p.files()
    assert sum(name.endswith(".png") for name in p.files()) == 6


def test_the_browser_sends_a_mockup_back_and_two_refusals_share_one_rewrite(p):
    page = '<p id="state-empty" style="width: 900px">Hello <i data-testid="list">x</i></p>'
    states = {"empty": {"says": ["Hello"], "hides": ["list"]}}
    p.commit({"docs/specs/T1/sheet.yaml": sheet("T1", states=states), "docs/specs/T1/mockup.html": page})
    p.commit({"test_old.py": "def test_old(): pass\n"})
    mend = 'cd docs/specs/T1; echo "<p id=state-empty>Hello" > mockup.html; echo x > mockup-old-390.png\n'
    refusing = {"sheet-reviewer": REFUSE, "mockup-reviewer": REFUSE.replace("wrong unit", "low contrast")}
    p.configure(
        PYTEST,
        specifier=f'[ "$ANDON_CALL" = 1 ] || exit\n{mend}{DONE}',
        config={"params": {"screen": True}},
        **refusing,
    )
    p.run("T1", "--flow", "spec", exit=1)
    first, second = p.brief("respecify-1"), p.brief("respecify-2")
    assert "empty at 390 px: list is not hidden" in first and "908 px wide" in first
    assert "wrong unit" in second and "low contrast" in second
    assert [name for name in p.files("andon/T1") if name.endswith(".png")] == ["docs/specs/T1/mockup-empty-390.png"]


def test_the_app_is_brought_to_each_state_measured_and_stopped_with_playwrights_own_browser(p):
    shell = p.home / ".cache/ms-playwright/chromium_headless_shell-1/chrome-linux/chrome-headless-shell"
    shell.parent.mkdir(parents=True)
    shell.write_text(f'#!/bin/sh\nexec {need("chromium")} "$@"\n')
    p.write({"bin/chromium": "#!/bin/sh\nexit 1\n"})
    (p.path / "bin/chromium").chmod(0o755)
    p.env["PATH"] = f"{p.path / 'bin'}:{p.env['PATH']}"
    shell.chmod(0o755)
    page = """<input data-testid=name><button data-testid=add>Add</button><p>Loading</p><script>
    const [field, button, note] = document.querySelectorAll("input, button, p");
    fetch("/api").then(() => note.textContent = "Ready");
    if (localStorage.seen || sessionStorage.seen || document.cookie) throw new Error("an earlier shot shows");
    localStorage.seen = sessionStorage.seen = document.cookie = "seen=1";
    button.onclick = () => { note.textContent = "Added " + field.value; undefinedName; };
    </script>"""
    states = {
        "loading": {"says": ["Loading"]},
        "added": {"says": ["Added rice"], "steps": [{"fill": {"name": "rice"}}, {"click": "add"}]},
    }
    p.commit({"docs/specs/T1/sheet.yaml": sheet("T1", states=states), "index.html": page, "f.yaml": ONLY_THE_APP})
    sleep = unique_sleep()
    p.configure(config={"app": f"{sleep} & python -m http.server 0 --bind 127.0.0.1"})
    p.run("T1", "--flow", "f.yaml")
    assert {each["state"]: each["faults"] for each in p.show()["captures"]} == {
        "loading": [],
        "added": ["a script failed: undefinedName is not defined"],
    }
    assert not is_running(sleep)


@pytest.mark.parametrize(
    ("app", "cause"),
    [
        (None, "does not say how to start the app"),
        ("echo no database; exit 7", "the app exited with 7 before it answered.\nno database"),
        ({"command": "sleep 60", "timeout": "1s"}, "printed no local URL within 1s"),
    ],
)
def test_an_app_that_cannot_be_seen_is_told_to_the_signer_and_fails_nothing(p, app, cause):
    p.commit({"f.yaml": ONLY_THE_APP})
    p.plan("T1", T1={"visible": True, "flow": "f.yaml"})
    p.configure(reviewer=APPROVE, config={"app": app})
    p.andon("wave", exit=3)
    shown = p.show()
    assert not shown["stop"] and not shown["captures"]
    assert any(each["text"].startswith("app: UX not verified") and cause in each["text"] for each in shown["cautions"])


def test_with_no_sandbox_what_holds_the_apps_port_is_not_taken_for_the_app(p):
    with socket.create_server(("127.0.0.1", 0)) as other:
        app = {"command": "sleep 60", "url": f"http://127.0.0.1:{other.getsockname()[1]}"}
        p.commit({"f.yaml": ONLY_THE_APP})
        p.plan("T1", T1={"visible": True, "flow": "f.yaml"})
        p.configure(config={"app": app, "sandbox": "none"})
        p.andon("wave", exit=3)
    assert "another program holds the port" in json.dumps(p.show()["cautions"])
