"""stops: what follows each failure in a flow, in the order in which it is tried."""

from argparse import Namespace
from collections.abc import Iterator

from andon.api.flows import loading
from andon.api.session import Session
from andon.cli.flow import words
from andon.cli.flow.drawing import columns
from andon.cli.terminal import Line, bold, paragraph, show
from andon.core.flow import Flow
from andon.core.regulating import MOST_RELAUNCHES, NO_AGENT_MENDS
from andon.core.stops import STOP_STATES, State, exit_code
from andon.core.wave import Overrides

_WHO: dict[State, str] = {"stopped": "you mend it", "waiting": "you answer", "paused": "it waits, or you resume it"}


def stops(args: Namespace) -> int:
    show(_table(loading.load(Session(), Overrides(flow=args.flow))))
    return 0


def _table(flow: Flow) -> Iterator[Line]:
    yield [bold(f"1. The routes of each step of {flow.name}")]
    yield from columns(dict(_own_routes(flow, "")), widest=32)
    yield from ([], [bold("2. For an outcome that its step does not route")])
    yield from columns({f"  {outcome}": words.routes(routes, flow.params) for outcome, routes in flow.stops.items()})
    yield from paragraph("Any other failure stops under its own name.", "  ", "dim")
    yield from ([], [bold("3. The regulator")])
    yield from paragraph(_regulator(flow), "  ")
    yield from ([], [bold("4. A human")])
    for state, who in _WHO.items():
        names = ", ".join(name for name, each in STOP_STATES.items() if each == state)
        yield from paragraph(f"exit {exit_code(state)}, {who}: {names}", "    ", first="  ")


def _own_routes(flow: Flow, prefix: str) -> Iterator[tuple[str, str]]:
    for name, step in flow.every_step().items():
        if name == flow.regulator:
            continue
        for outcome, routes in step.on.items():
            yield f"  {prefix}{name}: {outcome}", words.routes(routes, flow.params)
        for child in step.flows:
            yield from _own_routes(words.as_called(child, step, flow), f"{prefix}{name}/")


def _regulator(flow: Flow) -> str:
    if not (regulated := next((each for each in loading.every_flow(flow) if each.regulator), None)):
        return "This flow has none."
    condition = regulated.repairs[regulated.regulator].condition
    is_off = condition in regulated.params and not regulated.params[condition or ""]
    return (
        f"It is off; `params: {{{condition}: true}}` in andon.yaml turns it on. "
        * is_off
        + f"It gets a stop of exit 1 other than {', '.join(NO_AGENT_MENDS)}, and restarts a writer with a note, "
        f"{MOST_RELAUNCHES} times at most for one stop. The same stop again, with content and ticket unchanged, goes "
        "to a human."
    )
