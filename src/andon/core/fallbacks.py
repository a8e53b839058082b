"""Which of a role's agents takes a call: its own, or a fallback while that one is at its usage limit."""

from andon.core.frames import Attempt
from andon.core.results import Result
from andon.core.run import Run
from andon.core.settings import AgentSettings


def agent_of(run: Run, call: Attempt) -> AgentSettings:
    return run.settings.agent(call.role or "", call.fallback)


def cli_and_model(run: Run, call: Attempt) -> str:
    """A tier alone would not tell whose model it was."""
    return " ".join(filter(None, (agent_of(run, call).cli, call.model)))


def falls_back(run: Run, call: Attempt) -> bool:
    """Whether it met a limit, and its role has another agent to try."""
    return call.outcome == "usage-limit" and agent_of(run, call).fallback is not None


def choose(run: Run, role: str, previous: Attempt | None) -> int:
    """How many fallbacks deep to go. `previous` is the last try at this very call, which bounds the tries."""
    if previous and falls_back(run, previous):
        return previous.fallback + 1
    if not run.settings.agent(role).fallback:
        return 0
    limits = (_limit(run, agent) for agent in run.settings.line_up(role))
    is_free = [not limit or (limit.resets_at is not None and limit.resets_at <= run.updated_at) for limit in limits]
    return is_free.index(True) if any(is_free) else 0


def first_reset(run: Run, call: Attempt) -> float | None:
    """When the first of a role's agents can be called again, once all are at their limits."""
    limits = (_limit(run, agent) for agent in run.settings.line_up(call.role or ""))
    return min((limit.resets_at for limit in limits if limit and limit.resets_at), default=None)


def holds_up_new_runs(run: Run) -> bool:
    """Whether a new run's first call would go to the provider whose limit this run has met."""
    limited = next((call for call in reversed(run.calls) if call.outcome == "usage-limit"), None)
    if not limited:
        return True
    refusing = {agent.account for agent in run.settings.line_up(limited.role or "")}
    return all(agent.account in refusing for agent in run.settings.line_up(run.calls[0].role or ""))


def _limit(run: Run, agent: AgentSettings) -> Result | None:
    """What its latest call ended with, if that was a usage limit."""
    ended = (call for call in reversed(run.attempts) if call.role and call.result and agent_of(run, call) == agent)
    latest = next(ended, None)
    return latest.result if latest and latest.outcome == "usage-limit" else None
