"""How much a ticket may spend."""

import math

from andon.core.run import Run
from andon.core.settings import Frozen
from andon.core.stops import Stop
from andon.core.ticket import Ticket
from andon.core.units import Budget, Usage, format_tokens, format_usd

WAVE = Budget(tokens=2_000_000)
FIX_RESERVE = 155_000
"""A fix and its review. Starting with less would pay for work that cannot be finished."""
OVERRUN = 1.1
"""A call under way may finish, up to this share of the budget. Past it the proxy refuses its requests."""
_SHEET, _PAGE = 450_000, 1_300_000


def for_ticket(ticket: Ticket) -> Budget:
    if ticket.budget:
        return Budget.parse(ticket.budget)
    days = ticket.estimate or 1
    tokens = 540_000 if days <= 0.5 else max(750_000, round(570_000 * days))
    if ticket.screen == "page":
        return Budget(max(_PAGE, tokens + _SHEET))
    return Budget(tokens + _SHEET * ticket.spec)


def basis(ticket: Ticket) -> str:
    if ticket.budget:
        return "the ticket's own"
    return f"for an estimate of {ticket.estimate:g} day(s)" if ticket.estimate else "the default with no estimate"


def shortfall(run: Run, step: str = "", *, reserve: bool) -> Stop | None:
    """Why the ticket cannot pay for a writing call. Reviews are never held back: finished work gets read."""
    spent = run.usage
    if not run.budget.is_reached(spent + Usage(FIX_RESERVE * reserve)):
        return None
    detail = explain("ticket", run.budget, spent)
    if not run.budget.is_reached(spent):
        detail += f" A fix and its review need {format_tokens(FIX_RESERVE)}."
    return Stop("budget", detail, step, own_budget=True, top_up=_in_money(run.budget, spent) or "+300k")


def is_overrun(run: Run, is_writer: bool, wave: Budget, wave_spent: Usage) -> bool:
    """Whether a call under way may ask for nothing more."""
    is_own = is_writer and run.budget.is_reached(run.usage, OVERRUN)
    return is_own or wave.is_reached(wave_spent, OVERRUN)


class Allowance(Frozen, frozen=True):
    """`is_overrun`, for a call on a machine that cannot see the journal."""

    ceilings: tuple[tuple[Budget, Usage], ...] = ()
    """Each with what had been spent of it."""
    calls: int = 1
    """How many may be under way."""
    counted: frozenset[int] = frozenset()
    """The call's own receipts that are part of those sums."""

    def is_overrun(self, since: Usage, *, by_every_call: bool = False) -> bool:
        """With no word from the coordinator, each call must suppose that the others spend as it does."""
        more = sum([since] * (self.calls if by_every_call else 1), Usage())
        return any(budget.is_reached(spent + more, OVERRUN) for budget, spent in self.ceilings)


def wave_top_up(budget: Budget, spent: Usage, needed: int = 1) -> str:
    """An amount to suggest, which leaves the wave at least `needed` tokens."""
    return _in_money(budget, spent) or f"+{math.ceil(needed / 1_000_000)}M"


def _in_money(budget: Budget, spent: Usage) -> str | None:
    """None for a budget in tokens. One that only an unknown cost has halted needs no more than a human's word."""
    if budget.usd is None:
        return None
    return "+1usd" if budget.is_blind(spent) and spent.known_usd < budget.usd else f"+{math.ceil(budget.usd)}usd"


def explain(whose: str, budget: Budget, spent: Usage) -> str:
    if budget.is_blind(spent):
        return (
            f"A call reported no cost, so the {whose}'s budget of {budget} cannot be kept. A new amount in money goes "
            f"on from the {format_usd(spent.known_usd)} that is known; one in tokens removes the cap in money."
        )
    amount = format_tokens(spent.tokens) if budget.usd is None else spent.in_money("an unknown part")
    return f"The {whose} has spent {amount} of its {budget}."


def renewed(ceiling: Budget, spent: Usage) -> Budget:
    """A human's new amount goes on from what is known to be spent. The next unknown cost halts it again."""
    return Budget(ceiling.tokens, ceiling.usd, spent.unknowns)


def raised(budget: Budget, spent: Usage, by: Budget) -> Budget:
    """A wave's top-up comes on top of its budget, or of what it overspent, so all of it is there to use."""
    tokens, usd = max(budget.tokens or 0, spent.tokens), max(budget.usd or 0, spent.known_usd)
    return renewed(Budget(by.tokens and tokens + by.tokens, by.usd and usd + by.usd), spent)


def revived(run: Run, by: Budget) -> Budget:
    """A ticket's top-up counts from what it has spent. It never takes away what the ticket had left."""
    new, old = raised(Budget(), run.usage, by), run.budget
    tokens, usd = new.tokens and max(new.tokens, old.tokens or 0), new.usd and max(new.usd, old.usd or 0)
    return renewed(Budget(tokens, usd), run.usage)
