"""What other packages add to andon, by entry point."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from andon.core.errors import UsageError
from andon.core.flow import Step
from andon.core.values import ITEM, reference
from andon.project.documents import did_you_mean
from andon.project.files import Fault

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

Kind = Literal["actions", "agents"]
_OWN = "andon:"


class Plugins(Mapping[str, Any]):
    """By name. None is imported until it is asked for."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(_entry_points(self._kind).names))

    def __len__(self) -> int:
        return len(_entry_points(self._kind).names)

    def __getitem__(self, name: str) -> Any:
        entries = _entry_points(self._kind).select(name=name.removeprefix(_OWN))
        if not entries:
            raise KeyError(name)
        entry = max(entries, key=lambda each: each.module.startswith("andon.") == name.startswith(_OWN))
        try:
            return entry.load()
        except Exception as error:
            raise UsageError(f"The plug-in {entry.value} cannot be loaded: {error}.", "Reinstall it.") from error


def andons_own(action: str) -> str:
    """A plug-in's action takes the name of a built-in one, which then answers to a longer name."""
    return _OWN + action if len(_entry_points("actions").select(name=action)) > 1 else action


def load_plugin(kind: Kind, name: str) -> Any:
    found = Plugins(kind)
    if name not in found:
        remedy = did_you_mean(name, found) if found else "Install the package that has it beside andon."
        raise UsageError(f"No installed package has '{name}' among its andon.{kind}.", remedy)
    if kind == "actions" and not inspect.iscoroutinefunction(found[name]):
        raise UsageError(f"The action '{name}' is not an async function.", "Its package must declare it `async def`.")
    return found[name]


def parameters_of(action: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """Those after its context, which a step's `with` fills by name."""
    parameters = list(inspect.signature(action, eval_str=True).parameters.values())[1:]
    return {each.name: each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}


def converted(value: object, parameter: inspect.Parameter) -> Any:
    kind = Any if parameter.annotation is parameter.empty else parameter.annotation
    return msgspec.convert(value, kind, strict=False)


def check_inputs(step: Step, has_item: bool, fault: Fault) -> None:
    """Holds an action step's `with` against the action's signature."""
    try:
        parameters = parameters_of(load_plugin("actions", step.action or ""))
    except NameError as error:
        raise fault(("action",), f"its types cannot be read: {error}.", "Its package must import them.") from None
    for name, text in step.inputs.items():
        if name not in parameters:
            remedy = did_you_mean(name, parameters) if parameters else "Remove it."
            raise fault(("with", name), f"the action {step.action} takes no '{name}'.", remedy)
        try:
            if reference(text) is None:
                converted(text.removeprefix("$"), parameters[name])
        except (msgspec.ValidationError, TypeError) as error:
            cause = f"the action {step.action} cannot take '{text}': {error}."
            raise fault(("with", name), cause, "Give a value of that type, or a step's output.") from None
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in step.inputs and not (has_item and name == ITEM):
            raise fault(("with",), f"the action {step.action} needs '{name}'.", f"Add with: {{{name}: …}}.")


@cache
def _entry_points(kind: Kind) -> "EntryPoints":
    # Reading every installed package's metadata is slow, so it waits until a plug-in is asked for.
    from importlib.metadata import entry_points

    return entry_points(group=f"andon.{kind}")
