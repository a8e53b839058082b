"""flow run --rehearse."""

from collections.abc import Iterator
from pathlib import Path

from andon.api import reading
from andon.api.flows import rehearsal as api
from andon.cli.progress import Progress
from andon.cli.terminal import Line, Styled, bold, paragraph, quoted, say, show, state
from andon.core.evidence import cautions
from andon.core.text import listed
from andon.core.units import count
from andon.core.wave import Overrides

_MOST_LINES = 20


def rehearse(overrides: Overrides, request: str | None, script: Path | None) -> int:
    say(Styled("This is a rehearsal: the agent is scripted, and nothing can land.", "bold yellow"))
    with api.throw_away_state() as folder:
        with Progress(state=folder).following() as session:
            outcome = api.rehearse(session, overrides, request, script)
        if not outcome.runs:
            return outcome.exit_code
        read = reading.read(session, api.TICKET)
        show([[], *_ending(read), ["Nothing was kept."]])
        return outcome.exit_code if read.run.stop else 0


def _ending(read: reading.Reading) -> Iterator[Line]:
    """All that a reader needs is said here, since no run is left to ask."""
    run, calls = read.run, count(len(read.run.calls), "agent call")
    if run.stop:
        yield [
            "A real run would be ",
            state(run.state, run.stop.name),
            " at ",
            bold(run.stop.step),
            f", after {calls}.",
        ]
        yield from paragraph(run.stop.detail, "  ")
        last = run.attempts[-1].result if run.attempts else None
        for check in last.checks if last else ():
            yield from quoted(() if check.passed else check.output.strip().splitlines()[-_MOST_LINES:])
        return
    end = "wait for your signature" if run.state == "waiting" else "be done, with nothing to land"
    yield [f"A real run would now {end}, after {calls}."]
    if files := list(read.change.files):
        yield from paragraph(f"Changed: {', '.join(listed(files, _MOST_LINES))}", "  ")
    for caution in cautions(run) if files else ():
        yield from paragraph(caution.text, "  ", "yellow")
