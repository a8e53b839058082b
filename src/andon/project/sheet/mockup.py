"""Holds a mockup's HTML against its sheet, with no browser."""

from collections.abc import Iterator
from html.parser import HTMLParser

from andon.project.sheet.shape import Filed, Screen

_FRAME = ""
"""What stands outside every state's section, and so shows in each."""


class _Sections(HTMLParser):
    def __init__(self, ids: set[str]) -> None:
        super().__init__()
        self._ids, self._section, self._tag, self._depth = ids, _FRAME, "", 0
        self.fields: dict[str, set[str | None]] = {_FRAME: set()}
        self.texts: dict[str, list[str]] = {_FRAME: []}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if not self._section and (name := given.get("id") or "") in self._ids:
            self._section, self._tag = name, tag
            self.fields[name], self.texts[name] = set(), []
        # Only the section's own tag is counted, since HTML lets many others go unclosed.
        self._depth += tag == self._tag
        self.fields[self._section].add(given.get("data-testid"))
        self.texts[self._section] += [given.get(key) or "" for key in ("placeholder", "value")]

    def handle_endtag(self, tag: str) -> None:
        self._depth -= tag == self._tag
        if not self._depth:
            self._section = self._tag = _FRAME

    def handle_data(self, data: str) -> None:
        self.texts[self._section].append(data)


def faults_in_mockup(filed: Filed, screen: Screen, html: bytes | None) -> Iterator[str]:
    if html is None:
        yield f"{filed.mockup} is missing. A screen needs its mockup, as a plain file."
        return
    page = _Sections({filed.anchor + name for name in screen.states})
    # The parser fails on an unknown `<![`, and its `close` takes quadratic time over unfinished tags.
    page.feed(html.decode("utf-8-sig", errors="replace").replace("<![", "<!") + "<br>")
    for name, state in screen.states.items():
        section = filed.anchor + name
        if section not in page.fields:
            yield f'{filed.mockup}: the state {name} has no section. Add <section id="{section}">.'
            continue
        text = _squeezed("".join(page.texts[_FRAME] + page.texts[section]))
        for field in state.shows:
            if field not in page.fields[section] and field not in page.fields[_FRAME]:
                yield f'{filed.mockup}: #{section} has no data-testid="{field}", which that state shows.'
        for message in state.says:
            if _squeezed(message) not in text:
                yield f'{filed.mockup}: #{section} does not say "{message}", to the letter.'
    drawn = {field for fields in page.fields.values() for field in fields}
    for field in filed.fields:
        if field not in drawn:
            yield f'{filed.mockup} has no data-testid="{field}", which is one of the screen\'s fields.'


def _squeezed(text: str) -> str:
    return "".join(text.split())
