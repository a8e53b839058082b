"""The part of a run's fold that follows its flow: attempts, routes and children."""

from collections import Counter

from andon.core import events as e
from andon.core.change import Change, fingerprint
from andon.core.flow import GATE, HOST, PASSING, VERDICTS, Step
from andon.core.frames import Attempt, Frame, Lane, Order, Visit
from andon.core.results import MAIN, Address, CheckResult, Result
from andon.core.seal import joined
from andon.core.stops import STOP_STATES, Stop
from andon.core.units import Budget, Usage
from andon.core.values import ITEM, component_of, inputs_of

REGULATOR = "regulator"
_DECIDED = Step(action="decide")
"""Stands for the step in an attempt whose result the core gave itself."""


class Progress:
    def __init__(self, run_id: str, started: e.Started) -> None:
        self.id, self.flow, self.branch = run_id, started.flow, started.branch
        self.root = Frame(self.flow, Lane(self.branch, started.change), started.resolver)
        self.frames = {"": self.root}
        self.notes = list(started.notes)
        self.risks: list[e.Note] = []
        self.step = next(iter(self.flow.steps))
        self.sent_back: Result | None = None
        """What the gate has to say, until it is routed."""

        self.attempts: list[Attempt] = []
        self.latest: dict[str, Attempt] = {}
        self.live: dict[str, Attempt] = {}
        """These two are by the address's key."""
        self.calls_by_role: Counter[str | None] = Counter()
        self.given: dict[tuple[str, str], Attempt] = {}
        """Verdicts and rejections, by step and by the fingerprint that they are for."""
        self.distrusted: set[str] = set()
        """Steps whose earlier evidence a human has set aside by resuming them."""
        self.checks: list[CheckResult] = []
        self.queue_checks: tuple[CheckResult, ...] = ()
        self.receipts: dict[tuple[Address, str], set[int]] = {}
        """Those that are counted, by step and by a worker's turn at it."""
        self._settled_usage, self._lanes = Usage(), 0

    @property
    def change(self) -> Change:
        return self.root.lane.change

    @property
    def fingerprint(self) -> str:
        return self.root.lane.fingerprint

    @property
    def calls(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.role]

    @property
    def usage(self) -> Usage:
        return sum((attempt.usage for attempt in self.live.values()), self._settled_usage)

    def verdicts(self, *, of_code: bool = True) -> list[Attempt]:
        """On the ticket's own content, or else on a `subject` such as its sheet. A voter's is its panel's to weigh."""
        given = (each for each in self.attempts if each.outcome in VERDICTS and each.lane is self.root.lane)
        return [each for each in given if bool(each.step.subject) != of_code]

    def locate(self, path: str) -> tuple[Frame, str]:
        prefix, slash, name = path.rpartition("/")
        return self.frames[prefix + slash], name

    def visit_at(self, path: str) -> Visit | None:
        if path in ("", GATE):
            return None
        frame, name = self.locate(path)
        return frame.visits.get(name)

    def advance(self, event: e.RunEvent, at: float) -> bool:
        """False for an event that is not about the flow."""
        match event:
            case e.StepStarted(address, model, effort, continues):
                attempt = self._begin(address, at)
                attempt.model, attempt.effort, attempt.continues = model, effort, continues
                attempt.fallback = event.fallback
            case e.Spent():
                self._count(event)
            case e.StepFinished(address, result):
                if live := self._live_at(address):
                    self._finish(live, result, at)
            case e.Concluded(path, result, kept):
                visit = self._open(path)
                for number, child in enumerate(visit.children):
                    child.is_discarded = child.lane is not visit.lane and number not in kept
                decided = self._begin(self.next_address(path), at, is_call=False)
                if visit.step.is_panel and visit.children:
                    # A writer beside the panel may have moved the content since the voters were given it.
                    decided.read = fingerprint(visit.children[0].lane.origin)
                self._finish(decided, result, at)
            case e.Reused(address):
                visit = self._open(address.path)
                if result_given := self.given[address.path, visit.lane.fingerprint].result:
                    self._take(visit, MAIN, result_given)
            case e.ChildStarted(path, item):
                self._start_child(self._open(path), item)
            case e.Skipped(path):
                frame, name = self.locate(path)
                frame.orders.pop(name, None)
                frame.outputs.pop(name, None)
                frame.let_pass(name)
            case e.Consulted(path, facts):
                frame, name = self.locate(path)
                frame.consulted.add(self.situation(frame.visits[name], facts["name"]))
                frame.held, frame.params["stop"], frame.orders[frame.flow.regulator] = name, facts, Order()
                frame.outputs.pop(frame.flow.regulator, None)
            case e.Ruled(path, restart, note):
                frame, name = self.locate(path)
                frame.release()
                frame.rulings.setdefault(frame.params["stop"]["name"], []).append(f"{restart}: {note}")
                self.notes.append(e.Note(note, REGULATOR))
                frame.lane.referral = f"The regulator decided: {note}"
                self._route(e.Routed(path, again=True) if restart == name else e.Routed(path, goto=restart))
            case e.Routed():
                self._route(event)
            case _:
                return False
        return True

    def situation(self, visit: Visit, stop: str) -> tuple[object, ...]:
        """A stop, with the content and the ticket as they stand."""
        return stop, visit.name, visit.lane.fingerprint, sum(note.by != REGULATOR for note in self.notes)

    def next_address(self, path: str, phase: str = MAIN) -> Address:
        previous = self.latest.get(Address(path, 0, phase).key)
        return Address(path, previous.address.attempt + 1 if previous else 1, phase)

    def move(self, lane: Lane, change: Change) -> None:
        lane.move(change)
        if lane is self.root.lane:
            self.queue_checks = ()

    def stop_at(self, stop: Stop) -> bool:
        """Whether it stops the whole run. A child's failure does not; a pause or a question does."""
        if stop.step in ("", GATE):
            self.sent_back = None if stop.step else self.sent_back
            return True
        visit = self._open(stop.step)
        if visit.frame.held == visit.name:
            visit.frame.release()
        if phase := visit.failed_phase:
            del visit.results[phase]
        if visit.frame.parent and STOP_STATES[stop.name] == "stopped":
            visit.frame.stop = stop
        return not visit.frame.stop

    def resume_at(self, stop: Stop) -> None:
        """A human who resumes a stop gives the flow its bounds anew."""
        visit = self.visit_at(stop.step)
        if visit and visit.step.max_usd and Budget(usd=visit.step.max_usd).is_reached(visit.usage):
            visit.usage = Usage()
        if STOP_STATES[stop.name] == "stopped":
            self.distrusted.update([stop.step, *self.root.lift_stops()])

    def answer_at(self, path: str, answered: e.Answered, at: float) -> None:
        visit, text = self.visit_at(path), answered.note.text
        if visit and visit.step.agent == HOST:
            visit.answer = text
            return
        if text:
            self.notes.append(answered.note)
            self.risks += [answered.note] * answered.is_risk
        if visit and visit.step.human:
            result = Result(answered.outcome, text, outputs={"answer": text})
            self._finish(self._begin(self.next_address(path), at), result, at)
        elif visit:
            # The answer may be what the loops lacked, or settle what a reviewer refused.
            visit.frame.loops.clear()
            self.distrusted.add(path)

    def _open(self, path: str) -> Visit:
        frame, name = self.locate(path)
        self.step = path
        if name not in frame.visits:
            frame.visits[name] = Visit(
                frame, name, self._fork(frame.lane, frame.lane.change) if frame.graph.forks(name) else frame.lane
            )
        return frame.visits[name]

    def _fork(self, parent: Lane, change: Change) -> Lane:
        self._lanes += 1
        lane = Lane(f"andon-step/{self.branch.partition('/')[2]}-{self.id[-6:]}/{self._lanes}", change)
        lane.rules, lane.seal = parent.rules, parent.seal
        return lane

    def _start_child(self, visit: Visit, item: object) -> None:
        step, number = visit.step, len(visit.children)
        is_one_of_several = step.each is not None or step.until_dry or len(step.flows) > 1
        prefix = f"{visit.path}[{number}]/" if is_one_of_several else f"{visit.path}/"
        start = visit.children[0].lane.origin if visit.children else visit.lane.change
        lane = visit.lane if step.each is None or step.in_turn else self._fork(visit.lane, start)
        child = Frame(step.flows[min(number, len(step.flows) - 1)], lane, visit.frame.resolver, prefix, visit)
        child.params |= inputs_of(visit.frame, step) | ({} if item is None else {ITEM: item})
        visit.children.append(child)
        self.frames[prefix] = child

    def has_counted(self, spent: e.Spent) -> bool:
        return spent.receipt in self.receipts.get((spent.address, spent.turn), ())

    def _count(self, spent: e.Spent) -> None:
        if spent.receipt:
            self.receipts.setdefault((spent.address, spent.turn), set()).add(spent.receipt)
        if live := self._live_at(spent.address):
            live.usage += spent.usage
        elif spent.receipt and (ended := next((each for each in self.attempts if each.address == spent.address), None)):
            ended.usage += spent.usage
            self._settled_usage += spent.usage
            for visit in ended.visit.lineage():
                visit.usage += spent.usage

    def _live_at(self, address: Address) -> Attempt | None:
        """None for an attempt that was given up, whose late result must not count."""
        attempt = self.live.get(address.key)
        return attempt if attempt and attempt.address == address else None

    def _begin(self, address: Address, at: float, *, is_call: bool = True) -> Attempt:
        visit = self._open(address.path)
        step, lane = visit.step_of(address.phase), visit.lane_of(address.phase)
        inputs = inputs_of(visit.frame, visit.step)
        attempt = Attempt(address, step if is_call else _DECIDED, visit, lane, lane.fingerprint, inputs, at)
        attempt.component = component_of(visit)
        attempt.notes_told, visit.is_working = len(self.notes), True
        self.calls_by_role[attempt.role] += 1
        attempt.number = self.calls_by_role[attempt.role]
        attempt.previous = self.latest[address.key].result if address.key in self.latest else None
        self.attempts.append(attempt)
        self.live[address.key] = self.latest[address.key] = attempt
        lane.live.append(attempt)
        for each in visit.lineage():
            each.live += 1
        return attempt

    def _finish(self, attempt: Attempt, result: Result, at: float) -> None:
        visit, address = attempt.visit, attempt.address
        usage = attempt.usage + (result.usage or Usage())
        attempt.usage = usage if result.usd is None else Usage(usage.tokens, usage.cache_reads, result.usd)
        attempt.result, attempt.finished_at, visit.is_working = result, at, False
        del self.live[address.key]
        attempt.lane.live.remove(attempt)
        self._settled_usage += attempt.usage
        for each in visit.lineage():
            each.live, each.usage = each.live - 1, each.usage + attempt.usage
        self.checks += result.checks
        if result.change:
            self.move(attempt.lane, result.change)
        _take_proofs(attempt, result)
        if result.outcome != "interrupted":
            visit.answer = None
            self.distrusted.discard(address.path)
            self._take(visit, address.phase, result)
        if result.outcome in PASSING and attempt.has_lane_to_itself:
            attempt.lane.conflicts = result.conflicts
        if result.outcome in VERDICTS or result.outcome == "rejected":
            self.given[address.path, attempt.read] = attempt

    def _take(self, visit: Visit, phase: str, result: Result) -> None:
        if result.outcome == "misjudged":
            del visit.results["judge"]
        if result.outcome == "drifted":
            visit.results["plan"] = visit.results.pop("replan")
        visit.results.pop(phase, None)
        visit.results[phase] = result
        if phase == MAIN:
            summary = result.report.summary if result.report else ""
            visit.frame.outputs.pop(visit.name, None)
            visit.frame.outputs[visit.name] = {"summary": summary, "outcome": result.outcome, **result.outputs}
            visit.frame.reports[visit.name] = result

    def _route(self, event: e.Routed) -> None:
        frame, name = self.locate(event.step)
        if event.rule:
            frame.loops[event.rule] += 1
        if name == GATE:
            result, self.sent_back = self.sent_back or Result("moved"), None
        else:
            visit = frame.visits[name]
            phase = visit.failed_phase or MAIN
            result = visit.results[phase]
            if (
                event.again
                and phase != "accept"
                and (phase != MAIN or not visit.children or result.outcome == "misjudged")
            ):
                del visit.results[phase]
                return
            visit.start_over()
            if not (event.again or event.goto) and result.outcome not in PASSING:
                failure = {"outcome": result.outcome, "failure": result.detail or result.outcome}
                frame.outputs[name] = frame.outputs.get(name, {}) | failure
            if not event.again:
                self._leave(visit, event.goto)
        if event.goto:
            self._order(frame, event, result)

    def _leave(self, visit: Visit, goto: str | None) -> None:
        frame, name = visit.frame, visit.name
        # Each call has its own second chances.
        for rule in [rule for rule in frame.loops if rule.startswith(f"again {name} ")]:
            del frame.loops[rule]
        frame.orders.pop(name, None)
        if goto != name:
            del frame.visits[name]
        if not goto:
            frame.let_pass(name)

    def _order(self, frame: Frame, event: e.Routed, result: Result) -> None:
        name, goto = self.locate(event.step)[1], event.goto or ""
        if goto in frame.flow.steps and goto != name:
            frame.go_back_to(goto, content_changed=name not in frame.flow.steps)
        if result.outcome not in PASSING or goto in frame.flow.repairs:
            order = frame.orders.setdefault(goto, Order())
            if name == GATE and goto in frame.flow.repairs:
                # One call does it all, rather than a repair that was stuck being tried again first.
                for stuck in [other for other in frame.repairs_due if other != goto]:
                    order.causes += frame.orders.pop(stuck).causes
                    frame.visits.pop(stuck, None)
            order.causes.append(result)
            order.tuning = event.tuning


def _take_proofs(attempt: Attempt, result: Result) -> None:
    """Rules and a seal follow the content that they are about, into whichever line it is merged."""
    lane, visit = attempt.lane, attempt.visit
    lane.rules, lane.seal = lane.rules if result.rules is None else result.rules, result.seal or lane.seal
    if result.outcome in ("referred", "assigned") or (result.outcome == "unproved" and attempt.step.check):
        lane.referral = result.detail
    kept = [child.lane for child in visit.children if not child.is_discarded]
    for source in {"join": [visit.lane], "gather": kept}.get(attempt.address.phase, ()):
        lane.rules, lane.seal = tuple(dict.fromkeys(lane.rules + source.rules)), joined(lane.seal, source.seal)
