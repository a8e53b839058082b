"""How a front follows the engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from andon.core.events import RunEvent
from andon.core.run import Run
from andon.core.wave import Wave


class Observer:
    """Hears nothing. A front overrides what it shows."""

    def found(self, project: str, facts: Sequence[tuple[str, str]]) -> None:
        """The agent, login, checks and base that a project's runs will use."""

    def began(self, wave: Wave) -> None:
        """This process drives the wave, or some of its runs, from now on."""

    def event(self, run: Run, event: RunEvent) -> None:
        """`run` is as the event left it."""

    def activity(self, run: Run, text: str) -> None:
        """What a live step is doing."""

    def busy(self, text: str | None) -> None:
        """Work that belongs to no ticket, such as checks on the base; None once it is over."""

    def notice(self, text: str) -> None:
        """Worth a line of its own."""

    @contextmanager
    def lending_terminal(self) -> Iterator[bool]:
        """Whether another program may use the terminal meanwhile, to ask for a passphrase."""
        yield False
