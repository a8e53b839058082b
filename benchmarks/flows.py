"""Agent calls, check runs and andon's overhead for each built-in flow, from request to merge, when all goes well.

    python benchmarks/flows.py [ROUNDS]

Each flow runs its demo's ticket with the demo's detours taken out. The agent is an instant script, and the tests take
a few hundredths of a second, so nearly all of the time is overhead; in `spec` it is mostly the browser.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from andon.project.demo import lay_out

ANDON = Path(sys.executable).with_name("andon")


def straighten(flow, script):
    def in_one(*scenes):
        edits = [edit for scene in scenes for edit in scene.get("edits", [])]
        return {"files": scenes[0].get("files", {}), "edits": edits, "report": scenes[-1]["report"]}

    if flow == "change":
        script["builder"] = in_one(script["builder"], script["fixer"])
    elif flow == "tdd":
        script |= {role: in_one(*script[role]) for role in ("tester", "builder")}
    elif flow == "circuit":
        script["reviewer"] = script["reviewer"][-1]
    return script


def measure(flow, folder):
    root = folder / "project"
    ticket, request, components = lay_out(root, 0, flow)
    script = root / "script.json"
    script.write_text(json.dumps(straighten(flow, json.loads(script.read_text()))))
    subprocess.run(["git", "commit", "-qam", "Go straight"], cwd=root, check=True)
    env = os.environ | {"ANDON_HOME": str(folder / "state"), "ANDON_SETTINGS": os.devnull}
    env = {name: env[name] for name in ("PATH", "ANDON_HOME", "ANDON_SETTINGS")} | {"HOME": str(folder)}

    def andon(*args, exit=0):
        done = subprocess.run([ANDON, *args], cwd=root, env=env, capture_output=True, text=True)
        assert done.returncode == exit, done.stdout + done.stderr
        return done.stdout

    began = time.perf_counter()
    andon("run", request, "--id", ticket, *["--components", ",".join(components)] * bool(components), exit=3)
    calls = json.loads(andon("show", ticket, "--json"))["calls"]
    andon("approve", ticket)
    return len(calls), len(list(folder.glob("state/checks/*.log"))), time.perf_counter() - began


print("| Flow | Agent calls | Check runs, the base's included | Time |\n|---|---|---|---|")
for flow in ("change", "tdd", "sdlc", "spec", "circuit"):
    rounds = []
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 5):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(measure(flow, Path(folder)))
    calls, checks, _ = rounds[0]
    print(f"| `{flow}` | {calls} | {checks} | {statistics.median(each[2] for each in rounds):.2f} s |")
