"""The full screen and its keys."""

import asyncio
import signal
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import (
    BufferControl,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    UIContent,
    UIControl,
    VSplit,
    Window,
)
from prompt_toolkit.layout.processors import BeforeInput

from andon.api.inbox import Action
from andon.cli.review import frame
from andon.cli.review.colours import STYLE, Fragments, styled
from andon.cli.review.desk import Desk, page_of
from andon.cli.review.page import Page
from andon.cli.review.sitting import Sitting
from andon.cli.terminal import Line, Styled, bold, command, dim
from andon.core.text import one_line
from andon.engine.observer import Observer

_Keys = dict[str, Callable[[], object]]
"""By the names of the keys, with spaces between."""
_ACTION_KEYS: dict[Action, str] = {"sign": "s", "overrule": "o", "answer": "a", "revise": "r", "reject": "x"}
_ACTION_KEYS |= {"resume": "c", "top-up": "c"}
_PROMPTS = {
    "revise": "What should change in {}?",
    "reject": "Why is {} rejected? It is final.",
    "answer": "Your answer to {}:",
    "overrule": "Why sign {} against its review?",
    "top-up": "How much more for {}? Such as 500k, 2M or 5usd.",
}
_SIDEBAR, _PLACE, _WIDE = 34, 26, 146
"""In columns."""
_MOST_DOTS, _REFRESH = 24, 0.5


class _Pane(UIControl):
    def __init__(self, draw: Callable[[int, int], list[Fragments]]) -> None:
        self._draw = draw

    def is_focusable(self) -> bool:
        return True

    def create_content(self, width: int, height: int) -> UIContent:
        rows = self._draw(width, height) or [[]]
        return UIContent(lambda number: [*rows[number]], len(rows), show_cursor=False)


def _bar(line: Callable[[], Line], *, fits: bool = False) -> Window:
    control = FormattedTextControl(lambda: [*styled(line())])
    return Window(control, None if fits else Dimension(preferred=1), 1, dont_extend_width=fits)


class Screen(Observer):
    def __init__(self, sitting: Sitting) -> None:
        self._sitting, self._desk = sitting, Desk(sitting, lambda: self._app.invalidate())
        sitting.session.observer = self
        self._help: Page | None = None
        self._asking: Action | None = None
        self._last_place: Line = []
        self._note = Buffer(multiline=False)
        self._body = Window(_Pane(lambda width, height: self._page.view(width, height)))
        self._app: Application[bool] = Application(
            self._layout(),
            STYLE,
            include_default_pygments_style=False,
            key_bindings=self._keys(),
            full_screen=True,
            after_render=self._drawn,
        )
        self._app.ttimeoutlen = self._app.timeoutlen = 0.05
        self._app.key_processor.before_key_press += self._clear_message

    async def run(self) -> bool:
        """Whether the reader finished, as opposed to being interrupted."""
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._leave, False)
        try:
            return await self._app.run_async(self._begin)
        except EOFError:
            return False
        finally:
            await self._sitting.settle()

    @contextmanager
    def lending_terminal(self) -> Iterator[bool]:
        self._app.renderer.erase()
        try:
            with self._app.input.cooked_mode():
                yield True
        finally:
            self._app.invalidate()

    def _begin(self) -> None:
        self._app.create_background_task(self._keep_fresh())

    async def _keep_fresh(self) -> None:
        while await asyncio.sleep(_REFRESH, True):
            if not self._asking:
                self._desk.refresh()
                self._app.invalidate()

    def _leave(self, is_finished: bool) -> None:
        if not self._app.is_done:
            self._app.exit(result=is_finished)

    def _drawn(self, _: object) -> None:
        # The bars are measured before the page is, so they hear of a new page or size one drawing late.
        if self._last_place != (place := self._place()):
            self._last_place = place
            self._app.invalidate()
        if self._help:
            self._desk.unsettle()
        else:
            self._desk.drawn()

    def _clear_message(self, _: object) -> None:
        self._desk.message = None

    @property
    def _page(self) -> Page:
        return self._help or self._desk.page

    def _layout(self) -> Layout:
        def listing(width: int, height: int) -> list[Fragments]:
            return [*map(styled, frame.sidebar(self._sitting, self._desk.entry, self._page, width, height))]

        rule = partial(Window, style="dim")
        is_wide = Condition(lambda: self._app.output.get_size().columns >= _WIDE)
        sidebar = VSplit([rule(width=1, char="│"), Window(_Pane(listing), width=_SIDEBAR)])
        status = Window(FormattedTextControl(self._status), Dimension(preferred=1), dont_extend_height=True)
        note = Window(
            BufferControl(self._note, [BeforeInput(" › ", "class:cyan bold")]),
            height=Dimension(min=1, max=6),
            dont_extend_height=True,
            wrap_lines=True,
        )
        rows = [
            VSplit([_bar(self._title), _bar(self._progress, fits=True)]),
            rule(height=1, char="─"),
            VSplit([self._body, ConditionalContainer(sidebar, is_wide)]),
            rule(height=1, char="─"),
            VSplit([status, _bar(self._place, fits=True)]),
            ConditionalContainer(note, Condition(lambda: bool(self._asking))),
            _bar(self._hints),
        ]
        return Layout(HSplit(rows), self._body)

    def _title(self) -> Line:
        entry = self._desk.entry
        name, title = (entry.name, entry.standing.title) if entry and self._desk.page.top else ("", "")
        return [command(" andon review"), "  ", bold(name), f"  {title}"]

    def _progress(self) -> Line:
        entry, entries = self._desk.entry, list(self._sitting.entries.values())
        dots = frame.dots(self._sitting, entry) if len(entries) <= _MOST_DOTS else []
        return ["  ", *dots, dim(f" {entries.index(entry) + 1} of {len(entries)} " if entry else " ")]

    def _status(self) -> StyleAndTextTuples:
        desk, start = self._desk, self._page.file_start
        said = dim("" if start is None else self._page.files[start].path)
        if self._asking and desk.entry:
            said = bold(_PROMPTS[self._asking].format(desk.entry.name))
        text, style = desk.message or said
        room = max(20, self._app.output.get_size().columns - _PLACE)
        rows = textwrap.wrap(one_line(text), room, max_lines=4, placeholder=" …")
        parts: StyleAndTextTuples = [part for row in rows for part in (("", "\n "), *styled([Styled(row, style)]))]
        return [("", " "), *parts[1:]]

    def _place(self) -> Line:
        desk = self._desk
        is_ready = desk.can_sign and not self._asking and not self._help
        ready = [f"  ready to {action}" for action in desk.actions if is_ready and action not in ("revise", "reject")][
            -1:
        ]
        return [Styled("".join(ready), "green"), dim(f"  {self._page.progress} ")]

    def _hints(self) -> Line:
        hints: list[tuple[str, str]]
        if self._asking:
            hints = [("Enter", self._asking), ("Alt-Enter", "new line"), ("Esc", "back, keeping your words")]
        elif self._help:
            hints = [("Esc", "back")]
        else:
            signed, is_open = len(self._sitting.signed), bool(self._desk.entry)
            hints = [(_ACTION_KEYS[action], action) for action in self._desk.actions]
            hints += (
                [("n", "skip"), *[("]", "file")] * bool(self._page.files)]
                if is_open
                else [("n", "next"), ("p", "back")]
            )
            hints += [("q", f"land {signed}" if signed else "leave"), ("?", "help")]
        return [part for key, text in hints for part in (" ", command(key), f" {text} ")]

    def _keys(self) -> KeyBindings:
        keys, desk = KeyBindings(), self._desk
        asking, helping = Condition(lambda: bool(self._asking)), Condition(lambda: bool(self._help))
        moving: _Keys = {
            "down j enter": lambda: self._page.scroll(1),
            "up k": lambda: self._page.scroll(-1),
            "space pagedown c-f": lambda: self._page.scroll(max(1, self._page.height - 1)),
            "b pageup c-b": lambda: self._page.scroll(-max(1, self._page.height - 1)),
            "g home": lambda: self._page.scroll(-self._page.top),
            "G end": lambda: self._page.scroll_to_end(),
            "] tab": lambda: self._page.next_file(),
            "[ s-tab": lambda: self._page.previous_file(),
            "c-c <sigint>": partial(self._leave, False),
            "c-z": self._suspend,
            # Words that are typed with no prompt open must not sign on reaching an `s`.
            f"<any> {Keys.BracketedPaste.value}": desk.unsettle,
        }
        reading: _Keys = {key: partial(self._act, action) for action, key in _ACTION_KEYS.items()}
        reading |= {
            "n": desk.skip,
            "right": partial(desk.step, 1),
            "p left": partial(desk.step, -1),
            "i": partial(desk.open, None),
            "?": self._toggle_help,
            "q": partial(self._leave, True),
        }
        for table, when in (
            (moving, ~asking),
            (reading, ~asking & ~helping),
            ({"escape ? q": self._toggle_help}, helping),
            ({"enter": self._submit, "escape c-c <sigint>": self._close_prompt}, asking),
        ):
            for names, action in table.items():
                for name in names.split():
                    keys.add(name, filter=when)(partial(_call, action))
        keys.add("escape", "enter", filter=asking)(lambda _: self._note.insert_text("\n"))
        return keys

    def _suspend(self) -> None:
        self._desk.unsettle()
        self._app.suspend_to_background()

    def _toggle_help(self) -> None:
        self._help = None if self._help else page_of(frame.help_lines)

    def _act(self, action: Action) -> None:
        desk = self._desk
        if action == "top-up" and action not in desk.actions:
            action = "resume"
        if action not in _PROMPTS:
            desk.decide(action)
        elif desk.offers(action) and desk.entry:
            words = desk.way.top_up if action == "top-up" and desk.way else desk.entry.draft
            self._asking, self._note.document = action, Document(words)
            self._app.layout.focus(self._note)

    def _submit(self) -> None:
        action, text = self._asking, self._note.text.strip()
        if action and text:
            self._close_prompt()
            self._desk.decide(action, text)

    def _close_prompt(self) -> None:
        if self._desk.entry and self._asking != "top-up":
            self._desk.entry.draft = self._note.text
        self._asking = None
        self._app.layout.focus(self._body)


def _call(action: Callable[[], object], _: KeyPressEvent) -> None:
    action()
