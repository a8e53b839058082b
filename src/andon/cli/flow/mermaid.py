"""A flow as a Mermaid chart."""

import itertools
import re
from collections.abc import Iterator

from andon.cli.flow import words
from andon.core.flow import Flow, Routes
from andon.core.text import one_line


def chart(flow: Flow) -> str:
    numbers = itertools.count(1)
    ids = _ids(flow, numbers)
    followed = {earlier for _, after in flow.dependencies() for earlier in after}
    lines = [
        *_steps(flow, ids, numbers),
        'sign{{"sign"}} --> land(["land"])',
        *(f"{ids[name]} --> sign" for name in flow.steps if name not in followed),
        *_routes("sign", flow.gate, flow, ids, numbers),
    ]
    return "\n  ".join(["flowchart TD", *lines])


def _ids(flow: Flow, numbers: Iterator[int]) -> dict[str, str]:
    """Numbered, since a step's name may be one of Mermaid's own words."""
    return {name: f"n{next(numbers)}" for name in flow.every_step()}


def _steps(flow: Flow, ids: dict[str, str], numbers: Iterator[int]) -> Iterator[str]:
    for name, step in flow.every_step().items():
        label = _text(
            name, words.summary(step), *([f"runs {words.condition(step.condition)}"] if step.condition else [])
        )
        if step.flows:
            yield f"subgraph {ids[name]}[{label}]"
            for child in (words.as_called(each, step, flow) for each in step.flows):
                yield from (f"  {line}" for line in _steps(child, _ids(child, numbers), numbers))
            yield "end"
        else:
            yield ids[name] + ("{{" + label + "}}" if step.human else f"[{label}]")
    for name, after in flow.dependencies():
        yield from (f"{ids[earlier]} --> {ids[name]}" for earlier in after)
    for name, step in flow.every_step().items():
        yield from _routes(ids[name], step.on, flow, ids, numbers)
        if step.then:
            yield f"{ids[name]} -.-> {ids[step.then]}"


def _routes(source: str, table: Routes, flow: Flow, ids: dict[str, str], numbers: Iterator[int]) -> Iterator[str]:
    for outcome, routes in table.items():
        for route in routes:
            terms = (outcome, words.bound(route, flow.params), route.condition and words.condition(route.condition))
            arrow = f"{source} -.->|{_text(', '.join(filter(None, terms)))}|"
            if route.stop:
                yield f"{arrow} n{next(numbers)}([{_text(f'stop: {route.stop}')}])"
            elif route.goto or route.again:
                yield f"{arrow} {ids[route.goto] if route.goto else source}"


def _text(*lines: str) -> str:
    """Every sign that Mermaid, HTML or Markdown could read becomes a character's number."""
    escaped = (re.sub(r"[^\w ,.'?/-]|_", lambda sign: f"#{ord(sign[0])};", one_line(line, 120)) for line in lines)
    return f'"{"<br>".join(escaped)}"'
