"""Where a run stands within its flow, step by step."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from andon.api.session import Session
from andon.core.errors import UsageError
from andon.core.flow import GATE, HOST, PASSING, Step
from andon.core.frames import Attempt, Frame
from andon.core.results import MAIN
from andon.core.run import Run
from andon.core.settings import Check
from andon.core.stats import escalations, tries
from andon.core.stops import ENDED
from andon.core.text import listed
from andon.core.units import Usage
from andon.core.values import inputs_of

_NO_VERDICT = (None, "question", "interrupted")


class StepStatus(Struct):
    step: str
    state: str
    """`done`, `left out`, `current`, `ready` or `to do`."""
    role: str | None
    agent: str | None
    attempts: int
    models: list[str]
    escalations: int
    verdict: str | None
    tokens: int
    usd: float | None
    """These two count its children."""
    doubts: list[str]
    acceptance: str | None
    """`executed`, `unrunnable`, or `judged` when only an agent's or a human's word is behind it."""
    needs_review: bool
    component: str | None


class Contract(Struct):
    step: str
    kind: str
    role: str | None
    task: str
    inputs: dict[str, Any]
    writes: tuple[str, ...]
    acceptance: list[str]
    outputs: dict[str, str]
    matches: dict[str, str]
    about: dict[str, str]
    folder: str | None = None
    file: str | None = None
    """These two are a host's: where to work, and all that an agent would have been told."""


class LastRefusal(Struct):
    step: str
    outcome: str
    detail: str


def name_of_open_run(session: Session, *, or_last: bool = False) -> str:
    """For a command that was given no id."""
    standings = session.standings()
    found = [each for each in standings if each.state not in ENDED] or standings[-1:] * or_last
    names = [session.name_of(each) for each in found]
    if not names:
        raise UsageError("No run is open.", "Start one: andon flow run NAME")
    if len(names) > 1:
        raise UsageError(f"Several runs are open: {', '.join(listed(names, 10))}.", "Give the id of one.")
    return names[0]


def steps(run: Run) -> list[StepStatus]:
    own, spent = defaultdict[str, list[Attempt]](list), defaultdict[str, Usage](Usage)
    for attempt in run.attempts:
        own[attempt.address.path].append(attempt)
        for visit in attempt.visit.lineage():
            spent[visit.path] += attempt.usage
    children = defaultdict[str, list[Frame]](list)
    for frame in run.frames.values():
        children[frame.parent.path if frame.parent else ""].append(frame)
    current = set(_under_way(run))

    def within(parent: str) -> Iterator[StepStatus]:
        for frame in children[parent]:
            for name, step in frame.flow.every_step().items():
                path = frame.prefix + name
                if name in frame.flow.steps or own[path]:
                    state = "current" if path in current else _state(frame, name)
                    yield _status(run, path, step, state, own[path], spent[path])
                    yield from within(path)

    return list(within(""))


def _state(frame: Frame, name: str) -> str:
    if name in frame.visits and frame.visits[name].children:
        return "current"
    if name in frame.passed:
        return "done" if name in frame.outputs else "left out"
    return (
        "ready" if name in frame.ready or name in frame.orders else "done" if name not in frame.flow.steps else "to do"
    )


def _status(run: Run, path: str, step: Step, state: str, attempts: list[Attempt], spent: Usage) -> StepStatus:
    main = tries(attempts)
    # That a list was made or a merge went well says nothing of the step itself.
    telling = (each for each in reversed(attempts) if each.address.phase in (MAIN, "accept") or each.outcome != "done")
    verdict = next((each.outcome for each in telling if each.outcome not in _NO_VERDICT), None)
    report = main[-1].result.report if main and main[-1].result else None
    program = run.settings.agent(step.agent or "", main[-1].fallback if main else 0).program
    return StepStatus(
        step=path,
        state=state,
        role=step.agent,
        agent=program if step.is_call else step.agent,
        attempts=len(main),
        models=[each.model for each in main if each.model],
        escalations=escalations(attempts),
        verdict=verdict,
        tokens=spent.tokens,
        usd=spent.usd,
        doubts=list(report.unverified) if report else [],
        acceptance=_acceptance(attempts) if verdict and not (step.flow and not step.accept) else None,
        needs_review=bool(step.caution and verdict),
        component=attempts[-1].component if attempts else None,
    )


def _acceptance(attempts: list[Attempt]) -> str | None:
    checks = next((each.result.checks for each in reversed(attempts) if each.result and each.result.checks), ())
    if checks:
        return "unrunnable" if any(check.result == "unrunnable" for check in checks) else "executed"
    return None if attempts[-1].visit.step.accept else "judged"


def last_refusal(run: Run) -> LastRefusal | None:
    for attempt in reversed(run.attempts):
        if attempt.result and attempt.outcome not in (*PASSING, *_NO_VERDICT, "assigned"):
            return LastRefusal(attempt.address.path, attempt.result.outcome, attempt.result.detail)
    return None


def contracts(run: Run) -> list[Contract]:
    """Of each step that is under way or could start, the current one first."""
    ready = () if run.state in ENDED else (*run.root.repairs_due, *run.root.ready)
    under_way = _under_way(run)
    enclosing = {path.partition("/")[0].partition("[")[0] for path in under_way}
    return [_contract(run, path) for path in (*under_way, *(name for name in ready if name not in enclosing))]


def _under_way(run: Run) -> list[str]:
    paths = [run.stop.step if run.stop else "", *(each.address.path for each in run.live.values())]
    return [path for path in dict.fromkeys(paths) if path not in ("", GATE) and run.state not in ENDED]


def _contract(run: Run, path: str) -> Contract:
    frame, name = run.locate(path)
    step = frame.flow.step(name)
    results = (each.result for each in run.attempts if each.address.path == path and step.agent == HOST)
    handed = next((each.outputs for each in results if each and each.outcome == "question" and each.outputs), {})
    return Contract(
        step=path,
        kind=step.kind,
        role=step.agent,
        task=step.human or step.prompt,
        inputs=inputs_of(frame, step),
        writes=step.writes if step.is_writer else (),
        acceptance=[each.run if isinstance(each, Check) else each for each in step.check + step.accept],
        outputs=step.outputs,
        matches=step.matches,
        about=step.about,
        folder=handed.get("folder"),
        file=handed.get("contract"),
    )
