"""Lines that are redrawn in place."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from andon.cli.terminal import Line, render


class LiveView:
    def __init__(self, lines: Callable[[], Iterable[Line]]) -> None:
        self._live = Live(
            console=Console(highlight=False),
            get_renderable=lambda: _text(lines()),
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        # The terminal may be gone, which is one of the ways in which a run is paused.
        with contextlib.suppress(OSError):
            self._live.stop()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """A redraw would wipe out another program's prompt."""
        self._live.stop()
        try:
            yield
        finally:
            self._live.start()

    def print(self, lines: Iterable[Line]) -> None:
        """Above the live lines, for good."""
        self._live.console.print(_text(lines), soft_wrap=True)


def _text(lines: Iterable[Line]) -> Text:
    return Text("\n", no_wrap=True, overflow="ellipsis").join(Text.from_ansi(render(line, True)) for line in lines)
