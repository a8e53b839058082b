"""Values that steps pass to one another, and conditions on them. They are data, and never evaluated."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from andon.core.flow import Step
from andon.core.frames import Frame, Visit
from andon.core.text import one_line

ITEM = "item"
OUTPUT = re.compile(r"(?<!\$)\$\{?([\w-]+)\.([\w-]*\w)\}?")
"""`$step.output`, within a text."""
_CONDITION = re.compile(r"(not\s+)?\$?([\w.-]+)(?:\s*([=!]=)\s*(.*))?", re.S)


class Condition(NamedTuple):
    name: str
    is_negated: bool
    equals: str | None

    @classmethod
    def parse(cls, text: str) -> "Condition | None":
        match = _CONDITION.fullmatch(text.strip())
        return match and cls(match[2], bool(match[1]) != (match[3] == "!="), match[4] and match[4].strip("'\""))

    def holds_for(self, value: object) -> bool:
        return (_is_true(value) if self.equals is None else as_text(value) == self.equals) != self.is_negated


def alternatives(text: str) -> list[list[Condition | None]]:
    """`a && b || c`, with None for a part that is no condition."""
    return [[Condition.parse(part) for part in each.split("&&")] for each in text.split("||")]


def _is_true(value: object) -> bool:
    """What `with` passes is text as typed, and `false` must not be true for that."""
    return bool(value) and not (isinstance(value, str) and value.lower() in ("false", "no", "off", "0"))


def reference(text: object) -> str | None:
    """`$name` or `$step.output`. Any other text stands for itself, and `$$` for a dollar."""
    return text[1:] if isinstance(text, str) and text.startswith("$") and not text.startswith("$$") else None


def value_named(frame: Frame, name: str) -> Any:
    """None for an output that was not given, as a skipped step's."""
    first, dot, rest = name.partition(".")
    if dot and first in frame.outputs:
        return dig(frame.outputs[first], rest)
    return dig(frame.params, name)


def lookup(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def dig(value: Any, path: str) -> Any:
    return lookup(value, *path.split("."))


def resolve(frame: Frame, text: str) -> Any:
    name = reference(text)
    return text.removeprefix("$") if name is None else value_named(frame, name)


def filled_in(frame: Frame, text: str) -> str:
    """Only what names a step is a value, so `$5.00 spent` stands for itself."""

    def value(at: re.Match[str]) -> str:
        is_a_step = at[1] in frame.flow.steps or at[1] in frame.flow.repairs
        return as_text(value_named(frame, f"{at[1]}.{at[2]}")) if is_a_step else at[0]

    return OUTPUT.sub(value, text)


def inputs_of(frame: Frame, step: Step) -> dict[str, Any]:
    """A child's item reaches each of its steps without being asked for."""
    item = {ITEM: frame.params[ITEM]} if frame.params.get(ITEM) is not None else {}
    return item | {name: resolve(frame, text) for name, text in step.inputs.items()}


def component_of(visit: Visit) -> str | None:
    """That of the innermost step which names one. A step with `each` names one for each child, and has none itself.

    A regulator reads the whole repository, wherever the stop is.
    """
    child: Frame | None = None
    for each in visit.lineage():
        if each.name == each.frame.flow.regulator:
            return None
        is_by_item = each.step.each is not None and (reference(each.step.component) or "").partition(".")[0] == ITEM
        if each.step.component and (frame := child if is_by_item else each.frame):
            return as_text(resolve(frame, each.step.component))
        child = each.frame
    return None


def as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def variables(inputs: Mapping[str, Any]) -> dict[str, str]:
    """Values reach a command through its environment, so that none is ever read as shell source."""
    return {f"ANDON_{name.upper()}": as_text(value).replace("\0", "") for name, value in inputs.items()}


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `json.loads`. Of a key that stands twice, nobody can tell which value is meant."""
    if len(members := dict(pairs)) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(one_line(f"'{twice}' is given twice" + f" in {members.get('id')}" * ("id" in members), 200))
    return members
