"""Plays the demo's wave from a script, with no model. The tokens and dollars that it reports are made up."""

import json
import os
import sys
import time
from pathlib import Path

role, call = os.environ["ANDON_ROLE"], int(os.environ["ANDON_CALL"])
script = json.loads(Path(sys.argv[1]).read_text())
scenes = script.get(os.environ["ANDON_TICKET"], {}).get(role, [])
scene = scenes[call - 1] if call <= len(scenes) else script["otherwise"][role]
steps = scene.get("does", script["otherwise"][role]["does"]) * scene.get("times", 1)
for step in steps:
    print(step, flush=True)
    time.sleep(scene.get("pace", 1.2))
for name, (old, new) in scene.get("edits", {}).items():
    file = Path(name.format(ticket=os.environ["ANDON_TICKET"]))
    text = file.read_text() if file.exists() else ""
    file.parent.mkdir(exist_ok=True)
    file.write_text(text.replace(old, new) if old else text + new)
tokens = 9_000 * len(steps) // scene.get("times", 1) + 23 * len(json.dumps(scene))
report = {"status": "done", **scene["report"], "usage": {"tokens": tokens, "usd": tokens * 6e-6}}
Path(os.environ["ANDON_REPORT"]).write_text(json.dumps(report))
