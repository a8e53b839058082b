"""What andon adds to a call: the bytes of its first request and of a fix's brief, and the proxy's delay."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import contenders
from bench import Bench
from contenders import Job
from support.clis import CLIS, RealCli
from support.model_server import MockModel, standing_part

from andon.agents.providers.anthropic import Anthropic
from andon.core.settings import SandboxSettings
from andon.sandbox import job as sandboxed
from andon.sandbox import open_sandbox

REQUEST = "Add a word count to the status bar"


def first_request(bench: Bench) -> None:
    print("\nThe first request to the model, brief and schema included, beside the plain CLI's")
    for name, cli in CLIS.items():
        # The plain one runs as a `command`, so that it too reaches nothing but the scripted model.
        plain = {"command": ["sh", "-c", f"exec < /dev/null\n{contenders.PLAIN_CLIS[name]}", "sh", REQUEST]}
        own, other = _first_requests(bench, cli, {"cli": name}, REQUEST, "Rename the export button")
        size, theirs = own["bytes"], _first_requests(bench, cli, plain, REQUEST)[0]["bytes"]
        alike = "the same" if standing_part(own) == standing_part(other) else "NOT the same"
        print(
            f"  {name:<10} {size:6} bytes, plain {theirs:6} ({size / theirs:.2f}); prompt and tools {alike} in another"
        )


def _first_requests(bench: Bench, cli: RealCli, agent: dict[str, object], *tickets: str) -> list[dict[str, Any]]:
    with MockModel([{"match": "", "steps": [{"text": "Done."}]}]) as model:
        variables, firsts = cli.vendor.variables(model), []
        sandbox = {"ports": [model.server_port], "env": list(variables)} if "command" in agent else {}
        settings = {"agents": {"default": agent}, "checks": {"test": "sh check.sh"}, "sandbox": sandbox}
        place = bench.place(Job("andon", {"andon.yaml": json.dumps(settings)}, "", ""))
        env = place.env | variables | {"PATH": f"{cli.install(place.folder / 'bin')}:{place.env['PATH']}"}
        for ticket in tickets:
            words, before = ["andon", "run", ticket], len(model.requests)
            subprocess.run(words, cwd=place.repo, env=env, stdin=subprocess.DEVNULL, capture_output=True)
            firsts.append(next(each for each in model.requests[before:] if each["tools"]))
    return firsts


def fix_brief(bench: Bench) -> None:
    print("\nA fixer's brief after 10 MB of test output")
    for failures in (20, 2000):
        place = bench.place(contenders.andon_with_failures(failures, 10_000_000))
        wall = place.time().wall
        brief = next(place.state.glob("runs/*/fix*/brief.md")).read_text()
        named, size = len(set(re.findall(r"test_case_\d+", brief))), len(brief.encode())
        print(f"  {failures:4} distinct failures: {size} bytes, {named} named; {wall:.1f} s for the whole run")
        print("".join(f"    {line.strip()}\n" for line in re.findall(r".*\b\d+ more\b.*", brief)[-1:]), end="")


def proxy(bench: Bench) -> None:
    place = bench.place(Job("", {"ask.py": Path(__file__).with_name("first_byte.py").read_text()}, "", ""))
    ask, log = (str(Path(sys.executable).resolve()), "-S", "ask.py"), place.folder / "log"
    with MockModel([]) as model:
        direct = subprocess.check_output([*ask, model.url], cwd=place.repo, text=True)
        provider = Anthropic(Mock(headers=lambda: {"x-api-key": "dummy"}), Mock(), url=model.url)
        files, network = sandboxed.Mount(place.repo, place.repo), sandboxed.Network(provider=provider)
        asyncio.run(
            open_sandbox(SandboxSettings(), place.state).run(sandboxed.Job(ask, files, log, 60, network=network))
        )
    print("\nMilliseconds to the first byte of an answer to 16 KB, from the scripted model on loopback")
    for name, figures in (("from the sandbox, by the proxy", log.read_text()), ("directly", direct)):
        first, median = map(float, figures.split())
        print(f"  {name:<32} median of 199 {median:5.2f}   the first request {first:6.2f}")
