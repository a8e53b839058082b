"""Makes a flow whole: writes in its sub-flows, briefs, needs and default routes, and refuses it if it has a fault."""

import os
from collections.abc import Collection, Mapping
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.flow import Flow, Routes, Step
from andon.core.settings import Param
from andon.project.documents import Document, did_you_mean
from andon.project.files import MOST_DEPTH, Fault, Place, shown, within
from andon.project.flows.expansion import MOST_STEPS_IN_ALL, Expansion
from andon.project.flows.inlining import written_in
from andon.project.flows.paths import BUILTIN, built_in_flows, first_there, flow_files, is_blueprint, read_brief
from andon.project.flows.rules import check_flow, given_to_children, outputs_of
from andon.project.needs import NEEDS, Needs
from andon.project.plugins import andons_own, load_plugin

MOST_LEVELS = 5
_BUILTIN = BUILTIN.resolve()


def own_stops(flow: Flow) -> Routes:
    return {outcome: routes for outcome, routes in flow.stops.items() if routes != _default_stops().get(outcome)}


def plain_brief(step: Step) -> str:
    return "reviewer" if step.report == "review" else "step"


class Loader:
    def __init__(self, needs: Needs, params: Mapping[str, Param]) -> None:
        self._root, self._needs, self._params, self._size = needs.root, needs, params, Expansion()
        self.files: set[Path] = set()
        self._inlined = 0
        """Of the flows being loaded, those that add no level."""
        self._brief, self._parsed = cache(lambda name: read_brief(needs.root, name)), cache(self._parse)
        self._found = cache(self._find)

    def file(self, path: Path, chain: tuple[Path, ...], given: Collection[str]) -> Flow:
        self.files.add(path)
        flow, fault = self._parsed(path, tuple(given) if is_blueprint(path) else ())
        self._size.add(0, os.path.getsize(path), fault)
        return self._complete(flow, fault, (*chain, path), given)

    def _parse(self, path: Path, given: tuple[str, ...]) -> tuple[Flow, Fault]:
        if is_blueprint(path):
            from andon.project.blueprint.translation import translate

            return translate(path, self._needs, self._params, given)
        document = Document.read(path, shown(path, self._root))
        flow = document.parse(Flow)
        return replace(flow, name=flow.name or path.stem), document.fault

    def _complete(self, flow: Flow, fault: Fault, chain: tuple[Path, ...], given: Collection[str]) -> Flow:
        self._size.add(len(flow.steps) + len(flow.repairs), 0, fault)
        steps, repairs = (
            {name: self._step(step, (section, name), fault, chain, given) for name, step in each.items()}
            for section, each in (("steps", flow.steps), ("repairs", flow.repairs))
        )
        flow = written_in(replace(flow, steps=steps, repairs=repairs), fault)
        check_flow(flow, fault, given)
        if _most_steps_run(flow) > MOST_STEPS_IN_ALL:
            raise fault((), f"with its items and rounds, it may run over {MOST_STEPS_IN_ALL:,} steps.", "Lower them.")
        own = {key: value for key, value in self._params.items() if key in flow.params}
        tables = (step.on for step in flow.every_step().values())
        bounds = {route.times for table in tables for routes in table.values() for route in routes}
        for key, value in own.items():
            is_no_count = key in bounds and not (str(value).isdecimal() or isinstance(value, bool))
            if is_no_count or (isinstance(value, str) and not isinstance(flow.params[key], str)):
                raise UsageError(f"The parameter {key} is '{value}'.", f"Give one such as {flow.params[key]}.")
        return replace(flow, params=flow.params | own, stops=_default_stops() | flow.stops)

    def _step(self, step: Step, place: Place, fault: Fault, chain: tuple[Path, ...], given: Collection[str]) -> Step:
        for key in ("check", "accept"):
            if any(check in NEEDS for check in getattr(step, key)):
                step = replace(step, **{key: self._needs.written_in(getattr(step, key), partial(fault, (*place, key)))})
        if step.action and chain[-1].is_relative_to(_BUILTIN):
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
            parts = (self._brief(name or plain_brief(step)), step.prompt)
            self._size.add(0, sum(map(len, parts)), fault)
            return replace(step, prompt="\n\n".join(filter(None, parts)))
        if not step.flow:
            return step
        if len(chain) - self._inlined >= MOST_LEVELS and not step.inline:
            raise fault((*place, "flow"), f"flows are nested over {MOST_LEVELS} deep.", "Flatten them.")
        if len(chain) >= MOST_DEPTH:
            raise fault((*place, "flow"), f"with `inline`, flows are nested over {MOST_DEPTH} deep.", "Flatten them.")
        passed = given_to_children(step, given)
        self._inlined += step.inline
        flows = tuple(self._child(each, (*place, "flow"), fault, chain, passed) for each in step.flow)
        self._inlined -= step.inline
        if step.inline:
            # The defaults that one sub-flow was given must not take the place of another's own routes.
            flows = tuple(replace(each, stops=own_stops(each)) for each in flows)
        judge = step.judge or (Step(agent="judge", model="strong", effort="high") if step.combine == "best" else None)
        if judge:
            judge = replace(judge, writes=(), outputs=judge.outputs or {"winner": "number"})
            judge = self._step(judge, (*place, "judge"), fault, chain, given)
        if step.until_dry and step.until_dry.partition(".")[0] not in outputs_of(Step(flow=flows)):
            raise fault((*place, "until_dry"), "no step of that flow has this output.", "Declare it under `outputs`.")
        return replace(step, flow=flows, judge=judge)

    def _child(
        self, flow: str | Flow, place: Place, fault: Fault, chain: tuple[Path, ...], given: Collection[str]
    ) -> Flow:
        if isinstance(flow, Flow):
            return self._complete(flow, within(fault, *place), (*chain, chain[-1]), given)
        known, path = self._found(flow, chain[-1])
        if not path:
            raise fault(place, f"there is no flow '{flow}'.", did_you_mean(flow, known))
        if path in chain:
            raise fault(place, f"'{flow}' contains itself.", "To repeat steps, use a route or `until_dry`.")
        key = (path, tuple(given), len(chain), self._inlined)
        return self._size.once(key, lambda: self.file(path, chain, given), within(fault, *place))

    def _find(self, name: str, parent: Path) -> tuple[dict[str, Path], Path | None]:
        # A built-in flow counts on its parts' steps, which a project's flow of the same name need not have.
        known = built_in_flows() if parent.is_relative_to(_BUILTIN) else flow_files(self._root)
        return known, first_there(known.get(name), parent.parent / name, self._root / name)


def _most_steps_run(flow: Flow) -> int:
    def turns(step: Step) -> int:
        items = len(step.each) if isinstance(step.each, tuple) else step.each if isinstance(step.each, int) else 0
        return items or step.most or step.rounds or 1

    return sum(1 + turns(step) * sum(map(_most_steps_run, step.flows)) for step in flow.every_step().values())


@cache
def _default_stops() -> Routes:
    return Document.read(BUILTIN / "stops.yaml", "stops.yaml").parse(Routes)
