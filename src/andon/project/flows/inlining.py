"""Writes a sub-flow into its parent, so that the two share their steps, routes and gate."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import product

from msgspec.structs import replace

from andon.core.flow import Flow, Route, Routes, Step
from andon.core.values import reference
from andon.project.documents import did_you_mean
from andon.project.files import Fault, Refuse

_LONGEST_CONDITION = 2000


def written_in(flow: Flow, fault: Fault) -> Flow:
    """Whatever the parent names too, be it a step, a repair, a route or a parameter, is the parent's."""
    own = {name: step for name, step in flow.steps.items() if not step.inline}
    merged = replace(flow, steps={})
    for name, step in flow.steps.items():
        if not step.inline:
            merged.steps[name] = step
            continue
        rest = replace(step, flow=(), only=(), inputs={}, condition=None, after=None)
        if len(step.flows) != 1 or rest != Step(inline=True):
            cause = "it goes with one `flow`, `only`, `with`, `if` and `after`."
            raise fault(("steps", name, "inline"), cause, "Remove the rest.")
        for key in set(step.only) - (known := step.flows[0].steps).keys():
            raise fault(("steps", name, "only"), f"'{key}' is not a step there.", did_you_mean(key, known))
        child = _given(_only(step.flows[0], step.only), step.inputs)
        if clash := child.steps.keys() & merged.steps.keys() - own.keys():
            raise fault(("steps", name), f"two flows bring a step '{min(clash)}'.", "Run one without `inline`.")
        before = tuple(merged.steps)[-1:] if step.after is None else step.after
        for number, (key, each) in enumerate(child.steps.items()):
            after = before if each.after == () or (not number and step.after is not None) else each.after
            condition = _both(step.condition, each.condition, partial(fault, ("steps", name, "if")))
            merged.steps[key] = own.get(key) or replace(each, after=after, condition=condition)
        merged = replace(
            merged,
            params=child.params | merged.params,
            repairs=child.repairs | merged.repairs,
            regulator=merged.regulator or child.regulator,
            gate=child.gate | merged.gate,
            stops=child.stops | merged.stops,
        )
    return merged


def _only(flow: Flow, names: tuple[str, ...]) -> Flow:
    """Those steps, and the repairs that they go to."""
    if not names:
        return flow
    steps = {name: step for name, step in flow.steps.items() if name in names}
    tables = [flow.stops, *(step.on for step in steps.values())]
    targets = {flow.regulator, *(route.goto for table in tables for routes in table.values() for route in routes)}
    return replace(
        flow, steps=steps, repairs={key: each for key, each in flow.repairs.items() if key in targets}, gate={}
    )


def _both(outer: str | None, inner: str | None, refuse: Refuse) -> str | None:
    texts = [text.split("||") for text in (outer, inner) if text]
    if outer and len(outer) * len((inner or "").split("||")) + len(inner or "") * len(texts[0]) > _LONGEST_CONDITION:
        cause = f"joined with the conditions within, it has over {_LONGEST_CONDITION:,} characters."
        raise refuse(cause, "Use fewer `||`, or no `inline`.")
    return " || ".join(" && ".join(part.strip() for part in parts) for parts in product(*texts)) or None


def _given(flow: Flow, inputs: Mapping[str, str]) -> Flow:
    """A parameter that is given one of the parent's values stands for that value, wherever it is used.

    A value that is no parameter goes to each of its agents.
    """
    extra = {name: text for name, text in inputs.items() if name not in flow.params}
    aliases = {name: value for name, text in inputs.items() if (value := reference(text))}

    def renamed(text: str, start: str) -> str:
        return re.sub(rf"({start})([\w-]+)", lambda at: at[1] + aliases.get(at[2], at[2]), text)

    def condition(text: str | None) -> str | None:
        return text and renamed(text, r"(?:^|&&|\|\|)\s*(?:not\s+)?\$?")

    def route(each: Route) -> Route:
        times = aliases.get(each.times, each.times) if isinstance(each.times, str) else each.times
        return replace(each, condition=condition(each.condition), times=times)

    def routes(table: Routes) -> Routes:
        return {outcome: tuple(map(route, each)) for outcome, each in table.items()}

    def step(each: Step) -> Step:
        return replace(
            each,
            condition=condition(each.condition),
            inputs={name: renamed(text, r"^\$") for name, text in each.inputs.items()} | (extra if each.agent else {}),
            each=renamed(each.each, r"^\$") if isinstance(each.each, str) else each.each,
            component=each.component and renamed(each.component, r"^\$"),
            first=each.first and replace(each.first, condition=condition(each.first.condition)),
            on=routes(each.on),
        )

    typed = {name: text.removeprefix("$") for name, text in inputs.items() if name not in aliases | extra}
    return replace(
        flow,
        params={name: value for name, value in flow.params.items() if name not in aliases} | typed,
        steps={name: step(each) for name, each in flow.steps.items()},
        repairs={name: step(each) for name, each in flow.repairs.items()},
        gate=routes(flow.gate),
        stops=routes(flow.stops),
    )
