"""Which ticket a wave starts next."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from andon.core import budgets, stack
from andon.core.standing import Standing
from andon.core.stops import exit_code
from andon.core.ticket import Ticket
from andon.core.units import Usage, count, format_tokens
from andon.core.wave import PassedOver, Pick, Wave, WaveEnded

MOST_STOPS_IN_A_ROW = 3


class Backlog(Struct, dict=True):
    """One project's tickets, and how far each has come."""

    tickets: Mapping[str, Ticket]
    landed: frozenset[str] = frozenset()
    """Those whose trailer is on the base."""
    runs: Mapping[str, Standing] = {}
    """The latest, in any wave."""
    base: str = ""

    def is_done(self, name: str) -> bool:
        ticket, run = self.tickets.get(name), self.runs.get(name)
        if ticket and ticket.status == "done":
            return True
        if run and run.reopened:
            return False
        return name in self.landed or (run is not None and run.state == "done")

    def elsewhere(self, name: str) -> str | None:
        """Where a ticket's finished work is, if this base cannot build on it."""
        run = self.runs.get(name)
        if not run or run.reopened or self.is_done(name):
            return None
        if run.state == "merged":
            return f"landed on {run.base}" + ", which no longer has it" * (run.base == self.base)
        return f"{run.state} to land on {run.base}" if run.can_carry and run.base != self.base else None

    def in_words(self, unmet: Sequence[str]) -> str:
        return ", ".join(f"{name} ({where})" if (where := self.elsewhere(name)) else name for name in unmet)

    def status(self, ticket: Ticket) -> str:
        if self.is_done(ticket.id):
            return "done"
        run = self.runs.get(ticket.id)
        is_taken = run and run.state != "dropped" and not run.reopened
        return "doing" if is_taken and ticket.status != "dropped" else ticket.status

    def unmet(self, ticket: Ticket) -> list[str]:
        """Its dependencies that have no work to start on."""
        return [name for name in ticket.after if not (self.is_done(name) or self._can_carry(name))]

    def footing(self, ticket: Ticket) -> dict[str, str]:
        """The dependencies on whose unlanded work it would start, with their fingerprints."""
        unlanded = (name for name in ticket.after if name in self.runs and not self.is_done(name))
        return {name: self.runs[name].fingerprint for name in unlanded}

    def obstacle_if_named(self, ticket: Ticket) -> str | None:
        """Why it cannot start even if it is named, its dependencies aside."""
        if (status := self.status(ticket)) in ("done", "dropped"):
            return status
        if not ticket.vetted:
            return ticket.held
        run = self.runs.get(ticket.id)
        return f"{run.state} already" if run and (run.is_active or run.can_carry) else None

    def obstacle(self, ticket: Ticket) -> str | None:
        """Why no wave would draw this ticket unless it is named."""
        if (status := self.status(ticket)) != "todo":
            run = self.runs.get(ticket.id) if status == "doing" else None
            return (self.elsewhere(ticket.id) or run.state) if run else status
        if ticket.held:
            return ticket.held
        if ticket.gate and not (ticket.gate.kind and self._done_by_kind[ticket.gate.kind] >= ticket.gate.count):
            kind = ticket.gate.kind
            return (
                f"gated until {count(ticket.gate.count, f'{kind} ticket')} are done"
                if kind
                else "its gate is malformed"
            )
        if unmet := self.unmet(ticket):
            return f"after {self.in_words(unmet)}"
        return None

    def in_order(self) -> list[Ticket]:
        return sorted(self.tickets.values(), key=lambda ticket: -ticket.priority)

    def _can_carry(self, name: str) -> bool:
        run = self.runs.get(name)
        return run is not None and run.can_carry and run.base == self.base and stack.is_sound([name], self.runs)

    @cached_property
    def _done_by_kind(self) -> dict[str, int]:
        done = [ticket for ticket in self.tickets.values() if self.is_done(ticket.id)]
        return {"spec": sum(each.spec for each in done), "page": sum(each.screen == "page" for each in done)}


def spent_by(runs: Sequence[Standing]) -> Usage:
    return sum((run.usage for run in runs), Usage())


def draw(wave: Wave, runs: Sequence[Standing], backlogs: Mapping[str, Backlog], now: float) -> Pick | WaveEnded | None:
    """A ticket to start; or why none can, which holds unless a run changes; or None while every slot is taken."""
    if sum(run.is_active for run in runs) >= wave.jobs:
        return None
    spent, too_dear = spent_by(runs), list[int]()
    end = _reason_to_end(wave, runs, backlogs, spent, now)
    for pick, ticket, is_named in _candidates(wave, runs, backlogs):
        if end:
            return end
        cost = (wave.started.overrides.ticket_budget or budgets.for_ticket(ticket)).tokens or 0
        if is_named or wave.budget.tokens is None or cost <= wave.budget.tokens - spent.tokens:
            return pick
        too_dear.append(cost)
    if not too_dear:
        return WaveEnded("finished")
    return WaveEnded(
        "budget",
        "No ready ticket fits in the rest of the budget: the least costly of them "
        f"may take {format_tokens(min(too_dear))}. A ticket that you name starts regardless.",
        budgets.wave_top_up(wave.budget, spent, min(too_dear)),
    )


def _candidates(
    wave: Wave, runs: Sequence[Standing], backlogs: Mapping[str, Backlog]
) -> Iterator[tuple[Pick, Ticket, bool]]:
    taken = _taken(wave, runs)
    in_use = {name for run in runs if run.is_active for name in run.uses}

    def is_free(pick: Pick, ticket: Ticket) -> bool:
        passed = wave.passed_over.get(pick)
        is_passed_over = passed is not None and passed.footing == backlogs[pick.project].footing(ticket)
        return pick not in taken and not is_passed_over and in_use.isdisjoint(ticket.uses)

    for pick in (named.pick for named in wave.started.named):
        backlog = backlogs[pick.project]
        ticket = backlog.tickets.get(pick.ticket)
        if ticket and is_free(pick, ticket) and not backlog.obstacle_if_named(ticket) and not backlog.unmet(ticket):
            yield pick, ticket, True
    if wave.draws:
        busy = Counter(run.project for run in runs if run.is_active)
        for project in sorted(backlogs, key=busy.__getitem__):
            for ticket in backlogs[project].in_order():
                last = backlogs[project].runs.get(ticket.id)
                # Dropped from another wave meanwhile, it is not this one's to start afresh.
                if last and last.state == "dropped" and last.updated_at > wave.started_at:
                    continue
                if is_free(pick := Pick(project, ticket.id), ticket) and not backlogs[project].obstacle(ticket):
                    yield pick, ticket, False


def _taken(wave: Wave, runs: Sequence[Standing]) -> set[Pick]:
    return {Pick(run.project, run.ticket) for run in runs} | wave.dropped


def _reason_to_end(
    wave: Wave, runs: Sequence[Standing], backlogs: Mapping[str, Backlog], spent: Usage, now: float
) -> WaveEnded | None:
    if halt := wave.halt(spent):
        return WaveEnded(halt.name, halt.detail, halt.top_up)
    if wave.until and now >= wave.until:
        return WaveEnded("until", "It drew no more once the time given to --until had come.")
    for run in runs:
        # The next ticket would meet the same provider.
        is_recent = run.updated_at >= wave.resumed_at
        if run.stop and run.stop.name in ("usage-limit", "login") and is_recent and not run.is_limited_alone:
            return WaveEnded(run.stop.name, run.stop.detail)
    awaited = (run.awaits_signature for backlog in backlogs.values() for run in backlog.runs.values())
    if wave.started.most_waiting is not None and (waiting := sum(awaited)) >= wave.started.most_waiting:
        return WaveEnded("waiting", f"It draws no ticket with {count(waiting, 'change')} waiting for a signature.")
    settled = [run for run in runs if not (run.is_active or run.goes_on_by_itself or run.state == "dropped")]
    latest = sorted((run for run in settled if run.updated_at >= wave.resumed_at), key=lambda run: run.updated_at)
    if sum(map(_has_failed, latest[-MOST_STOPS_IN_A_ROW:])) == MOST_STOPS_IN_A_ROW:
        return WaveEnded("stops", f"It drew no more after {MOST_STOPS_IN_A_ROW} tickets stopped in a row.")
    return None


def _has_failed(run: Standing) -> bool:
    """A provider that is down only pauses a ticket, but it would pause the whole plan, one ticket after another."""
    return run.state == "stopped" or (run.stop is not None and run.stop.name == "retry-later")


def with_leftovers(end: WaveEnded, wave: Wave, runs: Sequence[Standing], backlogs: Mapping[str, Backlog]) -> WaveEnded:
    """Adds the tickets that the user expects of this wave and that did not start, each with its cause."""
    taken, named = _taken(wave, runs), {named.pick for named in wave.started.named}
    left = [passed for pick, passed in wave.passed_over.items() if pick not in taken]
    for project, backlog in backlogs.items():
        for ticket in backlog.tickets.values():
            pick = Pick(project, ticket.id)
            is_drawable = wave.draws and not ticket.held and backlog.status(ticket) == "todo"
            if pick in taken or pick in wave.passed_over or not (pick in named or is_drawable):
                continue
            unmet = backlog.unmet(ticket)
            tried = (Pick(project, name) for name in unmet)
            is_held_up = any(each in taken or each in wave.passed_over for each in tried)
            if pick in named or is_held_up or any(map(backlog.elsewhere, unmet)) or not backlog.obstacle(ticket):
                cause = f"It comes after {backlog.in_words(unmet)}." if unmet else "The wave ended first."
                obstacle = backlog.obstacle_if_named(ticket)
                left.append(PassedOver(pick, f"It is {obstacle}." if obstacle else cause))
    return replace(end, left=tuple(left))


def way_on(wave: Wave, runs: Sequence[Standing]) -> str | None:
    """The command that takes up what a wave has left undone."""
    is_held_up = any(run.state in ("paused", "interrupted") and not (run.stop and run.stop.own_budget) for run in runs)
    if wave.ended and wave.ended.reason == "finished" and not is_held_up:
        return None
    spent, top_up = spent_by(runs), wave.ended.top_up if wave.ended else ""
    if not top_up and wave.budget.is_reached(spent):
        top_up = budgets.wave_top_up(wave.budget, spent)
    return f"andon resume {wave.id}" + f" --budget {top_up}" * bool(top_up)


def wave_exit_code(wave: Wave, runs: Sequence[Standing]) -> int:
    left_unstarted = wave.ended and wave.ended.reason in ("budget", "requested")
    if wave.passed_over and not runs:
        return 2
    refused = (wave.passed_over.keys() - _taken(wave, runs)) & {named.pick for named in wave.started.named}
    return 1 if refused else exit_code(*(run.state for run in runs), "paused" if left_unstarted else "done")
