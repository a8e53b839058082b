"""Finds a flow and makes it whole: its sub-flows, briefs and default routes written in, so that a run can freeze it."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.flow import HOST, Flow, Route, Routes, Step
from andon.core.graph import Graph
from andon.core.settings import Check, Param, Settings
from andon.core.values import OUTPUT
from andon.project.documents import Document, Place, did_you_mean
from andon.project.flows.inlining import written_in
from andon.project.flows.paths import blueprint_files, is_blueprint, shown
from andon.project.flows.rules import GATE_OUTCOMES, MOST_STEPS_IN_ALL, Fault, check_flow, given_to_children, outputs_of
from andon.project.needs import NEEDS, Needs
from andon.project.plugins import andons_own, load_plugin

BUILTIN = Path(__file__).parents[2] / "builtin"
DEFAULT_MARK = "{{default}}"
MOST_LEVELS = 5
_GATE_FIX, _DEFAULT_FLOW = "gate-fix", Settings().flow


def flow_files(root: Path) -> dict[str, Path]:
    """By name. The project's own take the place of the built-in ones."""
    built_in = _flows_in(BUILTIN)
    # A blueprint may have been installed from anywhere, and never becomes the default flow by its name alone.
    default = {_DEFAULT_FLOW: built_in[_DEFAULT_FLOW]}
    return built_in | blueprint_files(root) | default | _flows_in(root / ".andon")


def _is_built_in(path: Path) -> bool:
    return path.is_relative_to(BUILTIN.resolve())


def _flows_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("flows/*.yaml"))}


def read_flow(root: Path, name: str, params: Mapping[str, Param] = {}, settings: Settings | None = None) -> Flow:
    """`name` is a flow's name, or the path of its file. `settings` stand in for the project's andon.yaml."""
    return read_flow_and_files(root, name, params, settings)[0]


def read_flow_and_files(
    root: Path, name: str, params: Mapping[str, Param], settings: Settings | None
) -> tuple[Flow, tuple[str, ...]]:
    """With the project's files that it was read from."""
    known = flow_files(root)
    path = known.get(name, Path(name))
    if not path.is_file():
        raise UsageError(f"There is no flow '{name}'.", did_you_mean(name, known))
    loader = _Loader(Needs(root, settings), params)
    flow = loader.file(path.resolve(), (), ())
    if known.get(flow.name, path).resolve() != path.resolve():
        # A grant names a flow, and must not cover any file that borrows the name.
        flow = replace(flow, name=shown(path.resolve(), root))
    files = tuple(str(file.relative_to(root)) for file in sorted(loader.files) if file.is_relative_to(root))
    return _with_gate(root, flow), files


def read_brief(root: Path, name: str) -> str:
    """A project's brief replaces the built-in one, which it can take in by writing {{default}}."""
    builtin, own = (_read_text(folder / f"briefs/{name}.md") for folder in (BUILTIN, root / ".andon"))
    return (own or DEFAULT_MARK).replace(DEFAULT_MARK, builtin)


def hosted(flow: Flow) -> Flow:
    """For a host that does each step itself. A sub-flow becomes one step, whose result the host hands in."""

    def own(name: str, step: Step) -> Step:
        if step.agent:
            return replace(step, agent=HOST)
        if not step.flow:
            return step
        names = ", ".join(each.name or "its steps" for each in step.flows)
        outputs = {
            key: kind.rstrip("?") + "?"
            for each in step.flows
            for _, s in each.walk()
            for key, kind in s.outputs.items()
        }
        prompt = "\n".join(
            [f"Do the work of the flow {names}.", *(f"{key}: {text}" for key, text in step.about.items())]
        )
        kept = {key: getattr(step, key) for key in ("after", "condition", "inputs", "accept", "then", "about")}
        cautions = (each.caution for each in (step, *(s for child in step.flows for _, s in child.walk())))
        said = " ".join(dict.fromkeys(filter(None, cautions)))
        caution = OUTPUT.sub(lambda at: f"${name}.{at[2]}" if at[2] in outputs else at[0], said) or None
        return Step(agent=HOST, prompt=prompt, outputs=outputs, on={"no-change": (Route(),)}, caution=caution, **kept)

    steps, repairs = ({name: own(name, step) for name, step in each.items()} for each in (flow.steps, flow.repairs))
    return replace(flow, steps=steps, repairs=repairs)


def as_written(root: Path, flow: Flow) -> Flow:
    """Takes out what loading wrote in, so that loading the result gives the same flow. Sub-flows stay in place."""

    def own(step: Step) -> Step:
        prompt = step.prompt
        if step.agent and not step.brief and prompt == read_brief(root, step.agent):
            prompt = ""
        elif step.agent:
            prompt = prompt.removeprefix(read_brief(root, step.brief or _plain_brief(step))).lstrip("\n")
        flows = tuple(as_written(root, each) for each in step.flows)
        return replace(step, prompt=prompt, flow=flows, judge=step.judge and own(step.judge))

    added = _with_gate(root, replace(flow, gate={})).gate if _GATE_FIX in flow.repairs else {}
    return replace(
        flow,
        steps={name: own(step) for name, step in flow.steps.items()},
        repairs={name: own(step) for name, step in flow.repairs.items() if name != _GATE_FIX},
        gate={outcome: routes for outcome, routes in flow.gate.items() if routes != added.get(outcome)},
        stops=_own_stops(flow),
        blueprint="",
    )


def _own_stops(flow: Flow) -> Routes:
    return {outcome: routes for outcome, routes in flow.stops.items() if routes != _default_stops().get(outcome)}


def _plain_brief(step: Step) -> str:
    return "reviewer" if step.report == "review" else "step"


class _Loader:
    def __init__(self, needs: Needs, params: Mapping[str, Param]) -> None:
        self._root, self._needs, self._params, self._steps = needs.root, needs, params, 0
        self.files: set[Path] = set()
        self._inlined = 0
        """Of the flows being loaded, those that add no level."""
        self._brief, self._parsed = cache(lambda name: read_brief(needs.root, name)), cache(self._parse)

    def file(self, path: Path, within: tuple[Path, ...], given: Collection[str]) -> Flow:
        self.files.add(path)
        flow, fault = self._parsed(path, tuple(given) if is_blueprint(path) else ())
        return self._complete(flow, fault, (*within, path), given)

    def _parse(self, path: Path, given: tuple[str, ...]) -> tuple[Flow, Fault]:
        if is_blueprint(path):
            from andon.project.blueprint.translation import translate

            return translate(path, self._needs, self._params, given)
        document = Document.read(path, shown(path, self._root))
        flow = document.parse(Flow)
        return replace(flow, name=flow.name or path.stem), document.fault

    def _complete(self, flow: Flow, fault: Fault, within: tuple[Path, ...], given: Collection[str]) -> Flow:
        self._steps += len(flow.steps)
        if self._steps > MOST_STEPS_IN_ALL:
            raise fault((), f"with its sub-flows, it has over {MOST_STEPS_IN_ALL:,} steps.", "Split it into tickets.")
        steps, repairs = (
            {name: self._step(step, (section, name), fault, within, given) for name, step in each.items()}
            for section, each in (("steps", flow.steps), ("repairs", flow.repairs))
        )
        flow = written_in(replace(flow, steps=steps, repairs=repairs), fault)
        check_flow(flow, fault, given)
        if _most_steps_run(flow) > MOST_STEPS_IN_ALL:
            raise fault((), f"with its items and rounds, it may run over {MOST_STEPS_IN_ALL:,} steps.", "Lower them.")
        own = {key: value for key, value in self._params.items() if key in flow.params}
        for key, value in own.items():
            if isinstance(value, str) and not isinstance(flow.params[key], str):
                raise UsageError(f"The parameter {key} is '{value}'.", f"Give one such as {flow.params[key]}.")
        return replace(flow, params=flow.params | own, stops=_default_stops() | flow.stops)

    def _step(self, step: Step, place: Place, fault: Fault, within: tuple[Path, ...], given: Collection[str]) -> Step:
        for key in ("check", "accept"):
            if any(check in NEEDS for check in getattr(step, key)):
                step = replace(step, **{key: self._needs.written_in(getattr(step, key), partial(fault, (*place, key)))})
        if step.action and _is_built_in(within[-1]):
            step = replace(step, action=andons_own(step.action))
        elif step.action:
            try:
                load_plugin("actions", step.action)
            except UsageError as error:
                raise fault((*place, "action"), error.cause, error.remedy) from None
        if step.agent:
            name = step.brief or ("" if step.prompt else step.agent)
            if name and not self._brief(name):
                raise fault(place, f"there is no brief '{name}'.", f"Add `prompt:`, or write .andon/briefs/{name}.md.")
            parts = (self._brief(name or _plain_brief(step)), step.prompt)
            return replace(step, prompt="\n\n".join(filter(None, parts)))
        if not step.flow:
            return step
        if len(within) - self._inlined >= MOST_LEVELS and not step.inline:
            raise fault((*place, "flow"), f"flows are nested over {MOST_LEVELS} deep.", "Flatten them.")
        passed = given_to_children(step, given)
        self._inlined += step.inline
        flows = tuple(self._child(each, (*place, "flow"), fault, within, passed) for each in step.flow)
        self._inlined -= step.inline
        if step.inline:
            # The defaults that one sub-flow was given must not take the place of another's own routes.
            flows = tuple(replace(each, stops=_own_stops(each)) for each in flows)
        judge = step.judge or (Step(agent="judge", model="strong", effort="high") if step.combine == "best" else None)
        if judge:
            judge = replace(judge, writes=(), outputs=judge.outputs or {"winner": "number"})
            judge = self._step(judge, (*place, "judge"), fault, within, given)
        if step.until_dry and step.until_dry.partition(".")[0] not in outputs_of(Step(flow=flows)):
            raise fault((*place, "until_dry"), "no step of that flow has this output.", "Declare it under `outputs`.")
        return replace(step, flow=flows, judge=judge)

    def _child(
        self, flow: str | Flow, place: Place, fault: Fault, within: tuple[Path, ...], given: Collection[str]
    ) -> Flow:
        if isinstance(flow, Flow):
            inner: Fault = lambda at, cause, remedy: fault((*place, *at), cause, remedy)  # noqa: E731
            return self._complete(flow, inner, (*within, within[-1]), given)
        # A built-in flow counts on its parts' steps, which a project's flow of the same name need not have.
        known = _flows_in(BUILTIN) if _is_built_in(within[-1]) else flow_files(self._root)
        places = (known.get(flow), within[-1].parent / flow, self._root / flow)
        path = next((each.resolve() for each in places if each and each.is_file()), None)
        if not path:
            raise fault(place, f"there is no flow '{flow}'.", did_you_mean(flow, known))
        if path in within:
            raise fault(place, f"'{flow}' contains itself.", "To repeat steps, use a route or `until_dry`.")
        return self.file(path, within, given)


def _most_steps_run(flow: Flow) -> int:
    def turns(step: Step) -> int:
        items = len(step.each) if isinstance(step.each, tuple) else step.each if isinstance(step.each, int) else 0
        return items or step.most or step.rounds or 1

    return sum(1 + turns(step) * sum(map(_most_steps_run, step.flows)) for step in flow.every_step().values())


def _closing_acceptance(flow: Flow) -> Iterator[str | Check]:
    """What the last writers' work was accepted on, where it takes no value of theirs."""
    graph = Graph(flow)
    closing = {*graph.closing_readers()}
    for name, step in flow.steps.items():
        if step.may_write and all(later in closing for later in graph.next[name]):
            inner = (check for child in step.flows[-1:] for check in _closing_acceptance(child))
            yield from (each for each in (*step.accept, *inner) if isinstance(each, str) or "ANDON_" not in each.run)


def _with_gate(root: Path, flow: Flow) -> Flow:
    """Any flow's change can be revised or meet a conflict. A fixer sees to it, and the closing steps read it anew."""
    if all(outcome in flow.gate for outcome in GATE_OUTCOMES):
        return flow
    back_to = next(iter(Graph(flow).closing_readers()), None)
    fix = Step(agent="fixer", prompt=read_brief(root, "fixer"), then=back_to)
    if accept := tuple(dict.fromkeys(_closing_acceptance(flow))):
        fix = replace(fix, accept=accept, on={"red": (Route(_GATE_FIX, times=1), Route(stop="checks"))})
    gate = {"revised": (Route(_GATE_FIX),), "conflict": (Route(_GATE_FIX),), "moved": (Route(back_to),)}
    return replace(flow, repairs={**flow.repairs, _GATE_FIX: fix}, gate=gate | flow.gate)


@cache
def _default_stops() -> Routes:
    return Document.read(BUILTIN / "stops.yaml", "stops.yaml").parse(Routes)


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} cannot be read: {error}.", "Save it as UTF-8 text.") from None
