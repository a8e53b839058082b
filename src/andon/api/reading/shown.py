"""The outputs that a flow's steps show to a human, and the proposals among them."""

import shlex
from typing import Any

from andon.core.errors import UsageError
from andon.core.evidence import is_in_the_change
from andon.core.run import Run
from andon.core.text import one_line
from andon.core.units import count
from andon.core.values import as_text

PROPOSALS = "proposals"


def shown_outputs(run: Run) -> dict[str, list[Any]]:
    """By name. Lists add up over steps and attempts; of anything else the latest stands."""
    found: dict[str, dict[str, Any]] = {}
    for attempt in filter(is_in_the_change, run.attempts):
        for name in attempt.step.shows:
            value = attempt.result.outputs.get(name) if attempt.result else None
            if isinstance(value, list):
                found.setdefault(name, {}).update((as_text(item), item) for item in value)
            elif value is not None:
                found[name] = {"": value}
    return {name: list(items.values()) for name, items in found.items()}


def in_lines(item: Any) -> list[str]:
    """Of an object, its heading and then each other key."""
    if not isinstance(item, dict) or not item:
        return [as_text(item)]
    texts = {
        key: ", ".join(map(as_text, each)) if isinstance(each, list) else as_text(each) for key, each in item.items()
    }
    heading = texts.pop(next((key for key in ("title", "question") if key in texts), next(iter(texts))))
    return [heading, *(f"{key}: {text}" for key, text in texts.items() if text)]


def proposal(run: Run, number: str) -> dict[str, object]:
    """As the fields of a ticket. An agent wrote it, so it sets nothing but words and components."""
    proposals = shown_outputs(run).get(PROPOSALS, [])
    if number not in map(str, range(1, len(proposals) + 1)):
        cause = f"{run.ticket.id} has {count(len(proposals), 'proposal')}, and none numbered '{one_line(number, 40)}'."
        raise UsageError(cause, f"Give a number from: andon show {shlex.quote(run.ticket.id)}")
    item = proposals[int(number) - 1]
    fields, components = item if isinstance(item, dict) else {}, list[str]()
    if isinstance(fields.get("components"), list):
        components = [as_text(each) for each in fields["components"]]
    given = {"title": one_line(in_lines(item)[0]), "body": as_text(fields.get("body")), "components": components}
    return {key: value for key, value in given.items() if value}
