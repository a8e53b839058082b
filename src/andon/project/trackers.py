"""Plans that are no file: a forge's issues, or what a command prints."""

import asyncio
import re
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.settings import Settings, Tracker
from andon.core.ticket import issue_number
from andon.git.repository import Repository
from andon.project.documents import Document
from andon.project.files import MOST_BYTES
from andon.project.forges import open_forge
from andon.project.forges.forge import Forge
from andon.project.issues import Issues
from andon.project.plan import OWN_PLACE, Plan, checked, parse_plan
from andon.system.commands import run_users_command

_PRINTED = "the output of tracker.command"
_SURROGATES = re.compile(rb"(?i)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})")
_issues: dict[tuple[Forge, str], Issues] = {}
"""Kept, so that a live wave asks only about what has changed."""


def with_issues(plan: Plan, root: Path, settings: Settings, named: Iterable[str], only_named: bool) -> Plan:
    """Those that have the tracker's label, and those that are named as `#123`."""
    label, numbers = (settings.tracker or Tracker()).label, filter(None, map(issue_number, named))
    forge = open_forge(Repository.find(root), settings)
    issues = _issues.setdefault((forge, label), Issues(forge, label))
    plan = replace(
        plan, tickets=issues.tickets(numbers, by_label=bool(settings.tracker) and not only_named) | plan.tickets
    )
    return replace(plan, form="issues", source=f"issues labelled {label}") if settings.tracker else plan


def printed_plan(root: Path, command: str, timeout: float) -> Plan:
    with tempfile.TemporaryFile() as output, ThreadPoolExecutor(1) as thread:
        # The caller's thread may be running an event loop already.
        code, errors = thread.submit(asyncio.run, run_users_command(command, root, {}, timeout, output)).result()
        output.seek(0)
        printed = output.read(MOST_BYTES + 1)
    if code != 0:
        ending = f"gave no answer in {timeout:g}s" if code is None else f"exited {code}"
        raise UsageError(f"andon.yaml: tracker.command {ending}.", f"Try it by hand: {command}", output=errors)
    if len(printed) > MOST_BYTES:
        raise UsageError(f"tracker.command printed more than {MOST_BYTES // 2**20} MB.", "Leave out what is done.")
    document = Document.of(_SURROGATES.sub(_joined, printed), _PRINTED)
    if isinstance(document.root, yaml.SequenceNode):
        pair = yaml.ScalarNode("", "tickets", document.root.start_mark), document.root
        document.root = yaml.MappingNode("", [pair], document.root.start_mark)
    return replace(checked(*parse_plan(root, root / OWN_PLACE, document)), form="command", source=command, files=())


def _joined(pair: re.Match[bytes]) -> bytes:
    """JSON writes an emoji as two escapes, which YAML refuses."""
    return bytes.fromhex((pair[1] + pair[2]).decode()).decode("utf-16-be").encode()
