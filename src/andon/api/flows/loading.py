"""Loads a flow as a run would."""

from pathlib import Path

from andon.api.session import Session
from andon.core.errors import UsageError
from andon.core.flow import Flow
from andon.core.text import listed
from andon.core.wave import Overrides
from andon.project.documents import did_you_mean
from andon.project.flows import read_flow
from andon.project.survey import read_rules


def root_of(session: Session) -> Path:
    """Flows can be written and read outside a repository too."""
    return Path(session.project) if session.is_in_project else session.folder


def load(session: Session, overrides: Overrides) -> Flow:
    """Raises what a run would. Outside a repository, there are no checks to hold it against."""
    if session.is_in_project:
        flow = read_rules(Path(session.project), overrides).flow
    else:
        flow = read_flow(session.folder, overrides.flow or "", overrides.params)
    # For a host the sub-flows are gone, and their parameters with them.
    known = [name for each in every_flow(flow) for name in each.params]
    for name in () if overrides.is_hosted else overrides.params.keys() - known:
        remedy = did_you_mean(name, dict.fromkeys(known)) if known else "Declare it under `params`, or leave it out."
        raise UsageError(f"The flow {flow.name} has no parameter '{name}'.", remedy)
    return flow


def every_flow(flow: Flow) -> list[Flow]:
    return [flow, *(child for _, step in flow.walk() for child in step.flows)]


def purpose(flow: Flow) -> str:
    """The request of a run that was given none, and so the title of its commit."""
    name = flow.name.replace("-", " ").replace("_", " ")
    return flow.description.strip() or f"{name[:1].upper()}{name[1:]}: {', '.join(listed(list(flow.steps), 4))}"
