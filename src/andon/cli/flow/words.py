"""A flow's steps, routes and conditions in plain words."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from andon.core.flow import HOST, Flow, Route, Step, Tuning
from andon.core.settings import Check, Param
from andon.core.text import listed
from andon.core.units import count, format_usd
from andon.core.values import Condition, alternatives, reference

NODE_KEYS = ("kind", "ref", "class", "reason")
"""What `about` says of a blueprint's node."""
_FACTS = {
    "red-in-queue": ("the change", "back from a red queue"),
    "visible-ticket": ("the ticket", "visible"),
    "one-finding-left": ("the number of serious findings", "just down to one"),
    "light-ticket": ("the ticket", "a light one"),
    "worth-polishing": ("the ticket", "worth polishing"),
}
_COMBINED = {
    "all": "all must pass",
    "majority": "a majority must approve",
    "unanimous": "all must approve",
    "best": "a judge keeps the best",
    "compare": "they are compared, and the first is kept",
}


def condition(text: str) -> str:
    return "if " + ", or ".join(" and ".join(_clause(part) for part in parts if part) for parts in alternatives(text))


def _clause(part: Condition) -> str:
    negation = "not " * part.is_negated
    if part.equals is not None:
        return f"{part.name} is {negation}{part.equals or 'empty'}"
    if part.name not in _FACTS:
        return f"{part.name} {'does not hold' if part.is_negated else 'holds'}"
    subject, attribute = _FACTS[part.name]
    return f"{subject} is {negation}{attribute}"


def route(each: Route, params: Mapping[str, Param]) -> str:
    action = "again" if each.again else f"go to {each.goto}" if each.goto else "pass"
    return _joined(
        f"stop as {each.stop}" if each.stop else action,
        bound(each, params),
        each.last and f"the last on {_tuning(each.last)}",
        each.condition and condition(each.condition),
    )


def routes(table: Sequence[Route], params: Mapping[str, Param]) -> str:
    return "; else ".join(route(each, params) for each in table)


def bound(each: Route, params: Mapping[str, Param]) -> str:
    times = params.get(each.times, each.times) if isinstance(each.times, str) else each.times
    if times is None:
        return ""
    return f"{count(times, 'time') if isinstance(times, int) else f'{times} times'} at most"


def as_called(child: Flow, step: Step, parent: Flow) -> Flow:
    """With the parameters that its parent is known to pass, so that its bounds read as numbers."""
    names = {key: reference(text) for key, text in step.inputs.items()}
    passed = {key: parent.params.get(name, name) if name else step.inputs[key] for key, name in names.items()}
    return replace(child, params=child.params | passed)


def summary(step: Step, *, with_model: bool = True) -> str:
    """What it is, in a line."""
    if step.agent:
        may = "reviews" if step.report == "review" else "reads only" if not step.is_writer else "writes"
        may += f" {', '.join(step.writes)}" * (step.is_writer and step.writes != ("*",))
        if step.agent == HOST:
            return f"you: {may}"
        return f"{step.agent}: {_joined(with_model and _tuning(Tuning(step.model, step.effort)), may)}"
    if step.check:
        return f"check: {checks(step.check)}"
    if step.human:
        return f"a human {'decides' if step.checkpoint else 'answers'}: {step.human}"
    return _children(step) if step.flow else f"action: {step.action}"


def details(step: Step) -> Iterator[str]:
    """All else that shapes its run, but its routes."""
    if said := node(step):
        yield said
    if step.condition:
        yield f"runs {condition(step.condition)}"
    if step.first:
        yield _joined(f"first on {_tuning(step.first)}", step.first.condition and condition(step.first.condition))
    if step.component:
        yield f"confined to {step.component}"
    if step.inputs:
        yield "takes " + ", ".join(f"{name} = {value}" for name, value in step.inputs.items())
    if step.outputs:
        yield "gives " + ", ".join(f"{name} ({kind})" for name, kind in step.outputs.items())
    if step.accept:
        yield f"must pass: {checks(step.accept)}"
    if step.checkpoint and step.checkpoint.plan:
        yield f"authorises what this lists: {step.checkpoint.plan}"
    if step.caution:
        yield f"the signer is told: {step.caution}"
    if step.max_usd:
        yield f"costs {format_usd(step.max_usd)} at most"


def node(step: Step) -> str:
    kind, ref, grade, reason = (step.about.get(key, "") for key in NODE_KEYS)
    return _joined(f"{kind} {ref}".strip(), grade and f"class {grade}") + f": {reason}" * bool(reason)


def checks(entries: Sequence[str | Check]) -> str:
    return "; ".join(
        each.run if isinstance(each, Check) else "all the project's checks" if each == "all" else each
        for each in entries
    )


def _children(step: Step) -> str:
    if step.until_dry:
        return (
            f"round after round until {step.until_dry} is empty or repeats, {count(step.rounds or 1, 'round')} at most"
        )
    if step.each is None:
        return f"{len(step.flow)} sub-flows in turn" if len(step.flow) > 1 else "a sub-flow"
    if isinstance(step.each, tuple):
        items = f"{len(step.each)} side by side ({'; '.join(listed(step.each, 5))})"
    elif isinstance(step.each, int):
        items = f"{step.each} side by side"
    else:
        items = f"one for each of {step.each}, {step.most} at most"
    items = _joined(items.replace(" side by side", ""), "in turn") if step.in_turn else items
    return _joined(items, step.at_once and f"{step.at_once} at a time") + f"; {_COMBINED[step.combine]}"


def _tuning(tuning: Tuning) -> str:
    return _joined(tuning.model, tuning.effort and f"{tuning.effort} effort")


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)
