"""Draws a flow in the terminal: a step to a row, beside rails such as `git log --graph` has."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from andon.cli.flow import words
from andon.cli.terminal import Line, Styled, bold, dim, paragraph
from andon.core.flow import Flow, Routes, Step
from andon.core.settings import Param
from andon.core.text import one_line

_START, _END = ":start", ":end"
"""No step can have these names."""
_MOST_RAILS, _WIDEST_NAME = 8, 16
_JUNCTIONS = {"ur": "╰", "ul": "╯", "ulr": "┴", "dr": "╭", "dl": "╮", "dlr": "┬", "udr": "├", "udl": "┤", "udlr": "┼"}
"""By the arms that meet there: up, down, left, right."""


class Row(NamedTuple):
    name: str
    above: str
    """The junction that leads to it, if its rail does not simply go on."""
    beside: str
    """The rails on its own row, with {} where its mark goes."""
    below: str


def draw(flow: Flow, *, with_models: bool = True) -> Iterator[Line]:
    """The whole way of a ticket, from its start to the base."""
    return _Drawing(flow, "", with_models).whole()


def stops(flow: Flow) -> Iterator[Line]:
    if flow.stops:
        yield [dim("for an outcome that its step does not route")]
    yield from columns({outcome: words.routes(routes, flow.params) for outcome, routes in flow.stops.items()})
    yield [dim("Any other failure takes the built-in table of stops.")]


def remarks(flow: Flow) -> Iterator[Line]:
    for key, text in flow.about.items():
        if (kind := key.partition("-")[0]) in ("warning", "hint"):
            label = f"{kind}: "
            yield from paragraph(text, " " * len(label), first=Styled(label, "yellow" if kind == "warning" else "dim"))


def nodes(flow: Flow) -> Iterator[Line]:
    """What a blueprint's nodes were taken for."""
    return columns({name: text for name, step in flow.steps.items() if (text := words.node(step))})


def columns(said: Mapping[str, str], widest: int = _WIDEST_NAME) -> Iterator[Line]:
    """Unlike a table, it wraps what is too long."""
    room = min(widest, max(map(len, said), default=0))
    for name, text in said.items():
        yield from paragraph(text, " " * (room + 2), first=bold(f"{name:{room}}  "))


def _rows(after: Mapping[str, Sequence[str]]) -> Iterator[Row]:
    """A step keeps its rail until the last of those that come after it is drawn."""
    owed = Counter(earlier for each in after.values() for earlier in each)
    rails: list[str | None] = []
    for name, earlier in after.items():
        before, sources = list(rails), [rails.index(each) for each in earlier]
        owed.subtract(earlier)
        rails = [each if each and owed[each] else None for each in rails]
        column = min((each for each in sources if not rails[each]), default=[*rails, None].index(None))
        joined = {*sources, column}
        rails[column : column + 1] = [name]
        if len(sources) == 1 and column > sources[0]:
            # The first branch goes straight on, and the rail for the others steps aside.
            rails[column], rails[sources[0]], column = earlier[0], name, sources[0]
        beside = "".join("{} " if each == name else "│ " if each else "  " for each in rails)
        above = _junction(before, rails, joined)
        rails[column] = name if owed[name] else None
        yield Row(name, above, beside, "".join("│ " if each else "  " for each in rails))
        while rails and not rails[-1]:
            rails.pop()


def _junction(before: Sequence[str | None], now: Sequence[str | None], joined: set[int]) -> str:
    first, last, cells = min(joined), max(joined), []
    for column, rail in enumerate(now if first < last else ()):
        is_up = column < len(before) and before[column]
        arms = "u" * bool(is_up) + "d" * bool(rail) + "l" * (column > first) + "r" * (column < last)
        passing = "│" if rail else "─" if first < column < last else " "
        cells += [_JUNCTIONS[arms] if column in joined else passing, "─" if first <= column < last else " "]
    return "".join(cells).rstrip()


class _Drawing:
    def __init__(self, flow: Flow, margin: str, with_models: bool) -> None:
        self._flow, self._margin, self._with_models = flow, margin, with_models
        self._room = min(_WIDEST_NAME, max(map(len, [*flow.every_step(), "sign" * (not margin)])))
        self._rails = 2
        self._after = {name: tuple(dict.fromkeys(after)) or (_START,) for name, after in flow.dependencies()}

    def whole(self) -> Iterator[Line]:
        followed = {earlier for after in self._after.values() for earlier in after}
        last = tuple(name for name in self._after if name not in followed)
        yield from self._steps({_START: (), **self._after, _END: last}, "start")
        yield from self._labelled("◆ ", "│ ", "sign", "a human, or a grant")
        yield from self._routes("│ ", self._flow.gate, self._flow.params)
        yield from self._labelled("◆ ", "  ", "land", "the checks pass on the merged tree, then the base moves")
        yield from self._repairs([])

    def nested(self) -> Iterator[Line]:
        yield from self._steps({_START: (), **self._after}, self._flow.name)
        yield from self._repairs([self._margin.rstrip()])

    def _steps(self, after: Mapping[str, Sequence[str]], title: str) -> Iterator[Line]:
        rows = list(_rows(after))
        if is_tangled := max(len(row.below) for row in rows) > 2 * _MOST_RAILS:
            rows = [Row(name, "", "{} ", "┆ ") for name in after]
        self._rails = max(len(row.below) for row in rows)
        for row in rows:
            if row.above:
                yield [self._margin + row.above]
            if row.name == _START and (title or sum(_START in each for each in after.values()) > 1):
                yield [self._margin + row.beside.format("○"), dim(one_line(title))]
            elif row.name in self._flow.steps:
                follows = [f"after {', '.join(after[row.name]).replace(_START, 'the start')}"] * is_tangled
                yield from self._step(row, self._flow.steps[row.name], follows)

    def _repairs(self, gap: Line) -> Iterator[Line]:
        if self._flow.repairs:
            yield gap
            yield [self._margin, dim("only when a route goes there")]
        for name, step in self._flow.repairs.items():
            then = f"then on from {step.then}" if step.then else "then back to the step that called for it"
            yield from self._step(Row(name, "", "{} ", "  "), step, [then])

    def _step(self, row: Row, step: Step, more: Sequence[str]) -> Iterator[Line]:
        said = words.summary(step, with_model=self._with_models)
        yield from self._labelled(row.beside.format("◆" if step.human else "●"), row.below, row.name, said)
        for text in (*words.details(step), *more):
            yield from self._note(row.below, "", text)
        if step.judge:
            yield from self._note(row.below, "", words.summary(step.judge, with_model=self._with_models))
        for child in step.flows:
            margin = self._margin + row.below.ljust(self._rails) + "  "
            yield from _Drawing(words.as_called(child, step, self._flow), margin, self._with_models).nested()
        yield from self._routes(row.below, step.on, self._flow.params)

    def _routes(self, rails: str, table: Routes, params: Mapping[str, Param]) -> Iterator[Line]:
        for outcome, routes in table.items():
            for number, route in enumerate(routes):
                mark = "↺ " if route.goto or route.again else "■ " if route.stop else "↓ "
                yield from self._note(
                    rails, mark, f"{'else' if number else f'on {outcome}'}: {words.route(route, params)}"
                )

    def _labelled(self, beside: str, below: str, name: str, text: str) -> Iterator[Line]:
        first, *rest = paragraph(text, self._indent(below), first="")
        yield from ([self._margin + beside.ljust(self._rails), bold(f"{name:{self._room}}  "), *first], *rest)

    def _note(self, rails: str, mark: str, text: str) -> Iterator[Line]:
        indent = self._indent(rails)
        return paragraph(text, indent + " " * len(mark), "yellow" if mark else "dim", first=indent + mark)

    def _indent(self, rails: str) -> str:
        return self._margin + rails.ljust(self._rails) + " " * (self._room + 2)
