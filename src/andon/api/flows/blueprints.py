"""What is done with a blueprint besides running it, and the needs that it may ask for."""

from pathlib import Path

import msgspec

from andon.api.flows.loading import load, root_of
from andon.api.session import Session
from andon.core.errors import UsageError
from andon.core.wave import Overrides
from andon.project.blueprint import drafts, prompt
from andon.project.blueprint.evals import Score, score
from andon.project.blueprint.shape import Blueprint
from andon.project.blueprint.source import Source
from andon.project.flows import as_written
from andon.project.flows.paths import is_blueprint
from andon.project.needs import NEEDS, Need, Needs


def compiled(session: Session, name: str) -> str:
    """The flow as one Markdown prompt."""
    root, flow = root_of(session), load(session, Overrides(flow=name))
    prompt.require_extensions(root, flow)
    return prompt.as_markdown(as_written(root, flow))


def scores(session: Session, name: str, record: Path) -> list[Score]:
    flow = load(session, Overrides(flow=name))
    if not flow.blueprint:
        raise UsageError(f"{flow.name} is no blueprint, so it declares no cases.", "Name a .blueprint.json file.")
    return list(score(msgspec.json.decode(flow.blueprint, type=Blueprint), Source(record, str(record))))


def extracted(session: Session, name: str, out: Path | None = None) -> str:
    """A draft of what the run did. `out` is where it will be saved, whose name must say its format."""
    run = session.find(name)
    root = Path(run.project)
    if out and is_blueprint(out) != bool(run.flow.blueprint):
        kind, ending = ("a blueprint", "blueprint.json") if run.flow.blueprint else ("YAML", "yaml")
        raise UsageError(f"The draft of {name} is {kind}, as its flow was.", f"Give --out draft.{ending}")
    return (
        drafts.as_blueprint(run, Needs(root)) if run.flow.blueprint else drafts.as_yaml(run, as_written(root, run.flow))
    )


def needs(session: Session) -> dict[str, Need | None]:
    return dict.fromkeys(NEEDS) | Needs(root_of(session)).resolved
