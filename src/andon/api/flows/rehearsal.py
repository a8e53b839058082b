"""A flow run for real, but for a scripted agent, a throw-away journal and a throw-away clone."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import yaml
from msgspec.structs import replace

from andon.agents import SCRIPTED
from andon.agents.rehearsal import Scene, Script
from andon.api import signing, starting
from andon.api.driving import Outcome
from andon.api.flows import loading
from andon.api.session import Session
from andon.core.flow import Flow, Step
from andon.core.seal import SHEET, SPECS
from andon.core.settings import AgentSettings
from andon.core.user_settings import UserSettings
from andon.core.wave import Overrides
from andon.git.repository import Repository
from andon.git.understudy import Understudy
from andon.project.config import read_settings
from andon.project.documents import Document, did_you_mean
from andon.project.survey import base_branch
from andon.system.files import remove

TICKET = "rehearsal"
_MOST_ANSWERS = 10


@contextmanager
def throw_away_state() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="andon-rehearsal-")).resolve()
    try:
        yield folder
    finally:
        remove(folder)


def rehearse(session: Session, overrides: Overrides, request: str | None, script_file: Path | None) -> Outcome:
    """`session` is a new one, on a `throw_away_state`."""
    # Neither the user's notices nor their workers have any part in it.
    session.user_settings = UserSettings(signing_key="none")
    real = Repository.find(session.folder)
    settings = read_settings(real.root, overrides.config)[0]
    session.checkouts.add(Understudy(real, base_branch(real, settings), session.state / "clone.git"))
    flow = loading.load(session, overrides)
    script = _script(flow, script_file)
    played, config = session.state / "script.json", session.state / "andon.yaml"
    played.write_bytes(msgspec.json.encode(script))
    agents = {"default": AgentSettings(cli=SCRIPTED, profile=str(played))}
    stand_ins = replace(settings, agents=agents, push=None, tell=None)
    config.write_text(yaml.safe_dump(msgspec.to_builtins(stand_ins), sort_keys=False), encoding="utf-8")
    # With an id of its own it is no ticket of the plan, and so reaches no other repository.
    overrides = replace(overrides, config=str(config))
    outcome = starting.run(session, request or loading.purpose(flow), name=TICKET, overrides=overrides)
    return _answer_all(session, outcome, script)


def _answer_all(session: Session, outcome: Outcome, script: Script) -> Outcome:
    turns = Counter[str]()
    while outcome.exit_code == 3 and (stop := (run := session.find(TICKET)).stop):
        visit = run.visit_at(stop.step)
        if not visit or not visit.step.human or turns[visit.path] == _MOST_ANSWERS:
            break
        answer = script.scene(visit.name, turns[visit.path]).answer
        turns[visit.path] += 1
        default = "approve" if visit.step.checkpoint else "Scripted."
        outcome = signing.answer(session, TICKET, answer or default, author="the script")
    return outcome


def _script(flow: Flow, file: Path | None) -> Script:
    steps = {path.removesuffix(":judge").rpartition("/")[2]: step for path, step in flow.walk()}
    scratch = {name: _scratch_path(step) for name, step in steps.items() if step.is_writer}
    return Script(_read_scenes(file, list(steps)) if file else {}, scratch)


def _scratch_path(step: Step) -> str:
    return re.sub(r"\[([^]])[^]]*\]", r"\1", step.writes[0].replace(SHEET, f"{SPECS}/*")).replace("?", "x")


def _read_scenes(file: Path, steps: list[str]) -> dict[str, list[Scene]]:
    document = Document.read(file, str(file))
    written = document.parse(dict[str, Scene | tuple[Scene, ...]])
    for name in written:
        if name not in steps:
            raise document.fault((name,), "the flow has no such step.", did_you_mean(name, steps))
    return {name: [turns] if isinstance(turns, Scene) else list(turns) for name, turns in written.items()}
