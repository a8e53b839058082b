"""What a run does next. The engine records each answer, and carries it out if it starts a step."""

from msgspec.structs import replace

from andon.core import budgets, checkpoints, children, fallbacks
from andon.core import events as e
from andon.core.conditions import holds
from andon.core.flow import GATE, HOST, Step, Tuning
from andon.core.frames import Frame, Visit, is_exclusive
from andon.core.regulating import regulate
from andon.core.results import MAIN, Address
from andon.core.routing import route, stop
from andon.core.run import Run
from andon.core.settings import TIERS, tier_or_name
from andon.core.stops import Stop
from andon.core.values import inputs_of

_CUT_SHORT = frozenset(
    {"interrupted", "usage-limit", "login", "retry-later", "budget", "no-report", "install", "dependencies"}
)
"""After these a call goes on from its conversation, which has been paid for."""


def decide(run: Run, halt: Stop | None = None) -> e.RunEvent | None:
    """None when there is nothing to do, or nothing until a live step ends. `halt` forbids new agent calls."""
    if run.stop or run.delivered or run.signature or run.dropped or run.rejection:
        return None
    if run.sent_back:
        # A writer whose call has ended is routed first, or the gate would take its work as not done yet.
        finished = (visit for visit in run.root.visits.values() if MAIN in visit.results and not visit.live)
        routes = (_Decider(run, halt).after_main(visit) for visit in finished)
        return next(filter(None, routes), None) or (None if run.live else route(run, run.root, GATE, run.sent_back))
    return _Decider(run, halt).within(run.root) or (e.Delivered() if run.root.is_done else None)


def tune(run: Run, visit: Visit, step: Step, fallback: int = 0) -> tuple[str, str]:
    """Model and effort. The user's word comes first: the command line's, then andon.yaml's, then the flow's."""
    order, agent = visit.frame.orders.get(visit.name), run.settings.agent(step.agent or "", fallback)
    is_first = step.first and visit.path not in run.latest and holds(run, visit.frame, visit.name, step.first.condition)
    wishes = (
        run.started.writer if step.is_writer else None,
        Tuning(agent.model, agent.effort),
        order.tuning if order else None,
        step.first if is_first else None,
    )
    model = next((wish.model for wish in wishes if wish and wish.model), step.model)
    if fallback:
        # A model that was named for the role's own agent would mean nothing to this one.
        model = agent.model or next(tier for tier in (model, step.model, "mid") if tier.lower() in TIERS)
    return tier_or_name(model), next((wish.effort for wish in wishes if wish and wish.effort), step.effort)


class _Decider:
    def __init__(self, run: Run, halt: Stop | None) -> None:
        self.run, self.halt = run, halt

    def within(self, frame: Frame) -> e.RunEvent | None:
        """Results are routed before anything starts, and a repair goes before the steps that would read its work."""
        if frame.stop:
            return None
        repairs = frame.repairs_due
        under_way = [visit for visit in frame.visits.values() if visit.results or visit.children]
        for visit in under_way:
            is_held = repairs and visit.step.in_turn and not (visit.is_repair or visit.results)
            if not is_held and (event := self._go_on(visit)):
                return event
        for name in repairs or frame.ready:
            begun = frame.visits.get(name)
            if not begun and not holds(self.run, frame, name, frame.flow.step(name).condition):
                return e.Skipped(frame.prefix + name)
            if begun not in under_way and (event := self._go_on(begun or Visit(frame, name, frame.lane))):
                return event
        return None

    def _go_on(self, visit: Visit) -> e.RunEvent | None:
        if visit.is_working:
            return None
        if MAIN in visit.results or visit.failed_phase:
            return self.after_main(visit)
        if visit.step.flow:
            return self._children(visit)
        if not visit.step.human:
            return self._reuse(visit) or self._start(visit, MAIN)
        if visit.step.checkpoint and visit.step.checkpoint.plan and "plan" not in visit.results:
            return self._start(visit, "plan")
        # Whoever is asked should see the content at rest.
        return None if visit.lane.live else checkpoints.ask(self.run, visit)

    def _children(self, visit: Visit) -> e.RunEvent | None:
        is_capped = children.is_capped(visit) and not children.is_sequence(visit)
        if event := children.next_child(visit):
            if not is_capped:
                return event if visit.children or _may_read(visit) else None
        elif all(map(children.is_settled, visit.children)):
            return self._start(visit, "judge") if children.needs_judge(visit) else children.combine(visit)
        moves = (self.within(child) for child in visit.children)
        return next(filter(None, moves), None) or (children.cut_off(visit) if is_capped and not visit.live else None)

    def after_main(self, visit: Visit) -> e.RunEvent | None:
        run, frame, failed = self.run, visit.frame, visit.failed_phase
        if not failed and (phase := _next_phase(visit)):
            return self._start(visit, phase)
        if "replan" in visit.results and (drifted := checkpoints.drift(visit)):
            return drifted
        result = visit.results[failed or MAIN]
        if result.outcome == "budget":
            # The proxy cut a call short. Trying to start it again names the budget at fault.
            is_spent = self.halt or (visit.step.is_writer and budgets.shortfall(run, reserve=False))
            return e.Routed(visit.path, again=True) if is_spent else stop("budget", visit.path, result)
        if result.outcome == "usage-limit" and (call := run.latest.get(Address(visit.path, 0, failed or MAIN).key)):
            if fallbacks.falls_back(run, call):
                return e.Routed(visit.path, again=True)
            result = replace(result, resets_at=fallbacks.first_reset(run, call) or result.resets_at)
        event = route(run, frame, visit.name, result)
        if isinstance(event, e.Stopped):
            if visit.step.human and (event.stop.name == "question" or result.outcome == "rejected"):
                return checkpoints.ask(run, visit, result.detail if result.outcome == "drifted" else "")
            if visit.step.agent == HOST and result.outcome in ("question", "mismatch"):
                return e.Stopped(replace(event.stop, wants_result=True))
            if visit.is_forked and visit.lane.change != visit.lane.origin and "join" not in visit.results:
                return e.Stopped(replace(event.stop, detail=f"{event.stop.detail} Its work is on {visit.lane.branch}."))
            return regulate(run, visit, result, event.stop)
        if not event.again and event.goto != visit.name:
            if phase := _joining_phase(visit):
                return self._start(visit, phase)
            # Going back undoes steps, which must not be in the middle of their work.
            if event.goto in frame.flow.steps and (frame.has_live or any(map(_is_yet_to_join, frame.visits.values()))):
                return None
        return event

    def _reuse(self, visit: Visit) -> e.Reused | None:
        given = self.run.given.get((visit.path, visit.lane.fingerprint))
        is_same = given and given.inputs == inputs_of(visit.frame, visit.step) and _may_read(visit)
        return e.Reused(given.address) if given and is_same and visit.path not in self.run.distrusted else None

    def _start(self, visit: Visit, phase: str) -> e.RunEvent | None:
        run, step, lane = self.run, visit.step_of(phase), visit.lane_of(phase)
        is_apart = visit.frame.graph.forks(visit.name) and not visit.is_forked
        if is_exclusive(step) and not is_apart:
            if lane.live or (lane.conflicts and not phase.endswith("resolve")):
                return None
        elif not _may_read(visit):
            return None
        # A host has one step at a time, or its result for one would wait unread behind the next one's question.
        if step.agent == HOST and any(each.step.agent == HOST for each in run.live.values()):
            return None
        address = run.next_address(visit.path, phase)
        if not step.is_call:
            return e.StepStarted(address)
        capped = [each for each in visit.lineage() if children.is_capped(each) and not children.is_sequence(each)]
        # Work that has passed is merged whatever it costs. An enclosing step ends itself once its children rest.
        if capped and not phase.endswith("resolve"):
            return children.cut_off(visit) if capped[0] is visit else None
        if self.halt:
            return e.Stopped(replace(self.halt, step=visit.path))
        previous = run.latest.get(address.key)
        is_same_task = previous is not None and previous.visit is visit and previous.notes_told == len(run.notes)
        goes_on = previous is not None and is_same_task and previous.outcome in _CUT_SHORT
        if step.is_writer and (short := budgets.shortfall(run, visit.path, reserve=visit.is_repair and not goes_on)):
            return e.Stopped(short)
        fallback = fallbacks.choose(run, step.agent or "", previous if previous and previous.visit is visit else None)
        goes_on = goes_on and previous is not None and previous.fallback == fallback
        tuned, order = tune(run, visit, step, fallback), visit.frame.orders.get(visit.name)
        is_handed_on = previous and order and order.tuning and tuned[0] != previous.model
        if previous and goes_on and not is_handed_on and (step.is_writer or previous.read == lane.fingerprint):
            opener = previous.continues or previous.address
            return e.StepStarted(address, previous.model, previous.effort, opener, True, fallback)
        return e.StepStarted(address, *tuned, is_call=True, fallback=fallback)


def _may_read(visit: Visit) -> bool:
    return not visit.lane.conflicts and not any(attempt.has_lane_to_itself for attempt in visit.lane.live)


def _is_yet_to_join(visit: Visit) -> bool:
    is_under_way = MAIN not in visit.results and bool(visit.children) and visit.is_forked
    return is_under_way or (bool(visit.results) and _joining_phase(visit) is not None)


def _next_phase(visit: Visit) -> str | None:
    """What is left once the main work has passed."""
    done = visit.results
    if "plan" in done and "replan" not in done:
        return "replan"
    if "gather" not in done and any(
        child.lane.change != child.lane.origin for child in visit.children if child.lane is not visit.lane
    ):
        return "gather"
    if "gather" in done and done["gather"].conflicts and "gather-resolve" not in done:
        return "gather-resolve"
    return "accept" if visit.step.accept and "accept" not in done else None


def _joining_phase(visit: Visit) -> str | None:
    done = visit.results
    if visit.is_forked and visit.lane.change != visit.lane.origin and "join" not in done:
        return "join"
    return "join-resolve" if "join" in done and done["join"].conflicts and "join-resolve" not in done else None
