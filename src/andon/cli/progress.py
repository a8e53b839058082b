"""Follows the engine: a line for each transition and, on a terminal, a live table below them."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from andon.api.session import Session
from andon.api.status import grants_of
from andon.cli import story
from andon.cli.terminal import Line, Styled, bold, clipped, dim, has_colour, show, table
from andon.cli.wave_end import grant_lines
from andon.core.events import RunEvent, StepFinished, StepStarted
from andon.core.run import Run
from andon.core.text import listed
from andon.core.units import Usage, cost, format_seconds, format_tokens
from andon.core.wave import Wave
from andon.engine.observer import Observer

if TYPE_CHECKING:
    from andon.cli.live import LiveView

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Progress(Observer):
    def __init__(self, folder: Path | None = None, state: Path | None = None) -> None:
        self.session = Session(folder, state, self)
        self._runs: dict[str, Run] = {}
        self._doing: dict[str, str] = {}
        self._busy: tuple[str, float] | None = None
        self._wave: Wave | None = None
        self._name_width = 0
        self._introduced: set[str] = set()
        self._view: LiveView | None = None

    @contextlib.contextmanager
    def following(self) -> Iterator[Session]:
        if not has_colour(sys.stdout):
            yield self.session
            return
        from andon.cli.live import LiveView

        with LiveView(self._table) as self._view:
            yield self.session
        self._view = None

    def found(self, project: str, facts: Sequence[tuple[str, str]]) -> None:
        if project not in self._introduced:
            self._introduced.add(project)
            title = [] if self.session.is_in_project else [[bold(Path(project).name)]]
            self.print(*title, *table([[dim(label), text] for label, text in facts]), [])

    def began(self, wave: Wave) -> None:
        if wave.has_plan:
            self._wave = wave
            self._name_width = max((len(named.pick.ticket) for named in wave.started.named), default=0)
            self.print(*grant_lines(self.session, grants_of(self.session, wave)))

    def event(self, run: Run, event: RunEvent) -> None:
        self._runs[run.id] = run
        if isinstance(event, StepStarted | StepFinished):
            self._doing.pop(run.id, None)
        if told := story.tell(run, event):
            name = self.session.name_of(run)
            self._name_width = max(self._name_width, len(name))
            self._tell(name, told, run.started.wave)

    def activity(self, run: Run, text: str) -> None:
        self._doing[run.id] = text

    def busy(self, text: str | None) -> None:
        self._busy = (text, time.time()) if text else None
        if text and not self._view:
            self.print(story.entry("", time.time(), [text]))

    def notice(self, text: str) -> None:
        self._tell("", [Styled(text, "yellow")], self._wave.id if self._wave else None)

    @contextlib.contextmanager
    def lending_terminal(self) -> Iterator[bool]:
        with self._view.paused() if self._view else contextlib.nullcontext():
            yield os.isatty(0)

    def _tell(self, name: str, told: Line, wave: str | None) -> None:
        def write() -> None:
            is_alone = not self._wave and len(self._runs) == 1 and self._view is not None
            line = story.entry("" if is_alone or not name else name.ljust(self._name_width), time.time(), told)
            self.print(clipped(line) if name else line)
            if wave:
                add_to_log(self.session, wave, [story.entry(name, time.time(), told)])

        # A terminal that nobody scrolls can block, and must not hold the journal meanwhile.
        self.session.records.journal.afterwards(write)

    def print(self, *lines: Line) -> None:
        try:
            if self._view:
                self._view.print(lines)
            else:
                show(lines)
        except OSError:
            # Nobody reads any more. The work goes on, and the journal has it all.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def _table(self) -> Iterator[Line]:
        """Called from the thread that redraws, so it reads what is in memory and never the journal."""
        now, runs = time.time(), list(self._runs.values())
        spinner = Styled(_SPINNER[int(now * 8) % len(_SPINNER)], "blue")
        rows: list[Line] = [
            [
                spinner,
                bold(self.session.name_of(run)),
                _live_steps(run),
                format_seconds(now - _step_began(run)),
                f"{format_tokens(run.usage.tokens)} tokens",
                dim(self._doing.get(run.id, "")),
            ]
            for run in runs
            if run.state in ("queued", "running")
        ]
        yield from table(rows, right=(3, 4))
        if busy := self._busy:
            yield [spinner, f"  {busy[0]}  ", dim(format_seconds(now - busy[1]))]
        if wave := self._wave:
            spent = sum((run.usage for run in runs), Usage())
            yield [dim(f"{wave.id}: {cost(spent)}, of {wave.budget}. Ctrl-C pauses.")]


def add_to_log(session: Session, wave: str, lines: Sequence[Line] = ()) -> Path:
    (path := session.wave_log(wave)).parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8") as log:
        show(lines, log)
    return path


def _live_steps(run: Run) -> str:
    # A copy, since the engine's thread changes it meanwhile.
    return ", ".join(listed([each.address.path for each in list(run.live.values())], 3)) or run.step


def _step_began(run: Run) -> float:
    return run.attempts[-1].started_at if run.live else run.updated_at
