"""Plays its role from a script, with no model. It is also the shortest example of a `command` agent."""

import json
import os
import sys
import time
from pathlib import Path

script = json.loads(Path(sys.argv[1]).read_text())
scene = script.get(os.environ["ANDON_STEP"]) or script[os.environ["ANDON_ROLE"]]
if isinstance(scene, list):
    scene = scene[min(int(os.environ["ANDON_CALL"]), len(scene)) - 1]
time.sleep(float(sys.argv[2]))
for name, text in scene.get("files", {}).items():
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
for edit in scene.get("edits", []):
    file = Path(edit["file"])
    file.write_text(file.read_text().replace(edit["old"], edit["new"]))
Path(os.environ["ANDON_REPORT"]).write_text(json.dumps(scene["report"] | {"usage": {"tokens": 0, "usd": 0}}))
