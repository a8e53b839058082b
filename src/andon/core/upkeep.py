"""What becomes of a run that nobody drives, with no word from a human."""

from itertools import takewhile

from andon.core import stack
from andon.core.events import Resumed, Stopped
from andon.core.fallbacks import falls_back
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.stops import HandedBack, Stop
from andon.core.wave import Wave

LONGEST_WAIT = 6 * 3600
MOST_LIMITS_IN_A_ROW = 6


def follow_up(run: Standing, latest: stack.Latest, *, may_spend: bool) -> Stopped | Resumed | None:
    """Follows its dependencies' fate, and the queue's verdict. A command that signs or lands may not spend."""
    if run.stop and run.stop.is_mended:
        return Resumed() if may_spend else None
    was_handed_back = run.stop is not None and run.stop.handed_back is not None
    if not (run.stacked_on and (run.can_carry or was_handed_back)):
        return None
    if stop := stack.fallen(run, latest):
        return None if stop == run.stop else Stopped(stop)
    is_due = (was_handed_back or stack.has_shifted(run, latest)) and stack.is_sound(run.stacked_on, latest)
    if is_due and may_spend:
        return Resumed()
    if is_due:
        detail = "The work that it is built on has changed, so it has to be checked and reviewed again."
        stop = Stop("blocked", detail, handed_back=HandedBack(run.ticket, "resume", run.ticket))
        return None if stop == run.stop else Stopped(stop)
    return None


def wake_time(wave: Wave, run: Run, now: float) -> float | None:
    """When a run that met a usage limit goes on by itself; None if it stays paused."""
    resets_at = run.stop.resets_at if run.state == "paused" and run.stop and run.stop.name == "usage-limit" else None
    if resets_at is None or not wave.waits or wave.stop_requested:
        return None
    refusals = takewhile(lambda call: call.outcome == "usage-limit", reversed(run.calls))
    pauses = sum(not falls_back(run, call) for call in refusals)
    # A reset that had passed before the refusal says nothing about when to try again.
    if pauses >= MOST_LIMITS_IN_A_ROW or resets_at < run.updated_at - 60:
        return None
    return max(resets_at, run.updated_at) + 1 if resets_at <= (wave.until or now + LONGEST_WAIT) else None


def goes_on_with(wave: Wave, run: Standing) -> bool:
    """A stop is for a human to judge, so a resumed wave takes up only what was paused, cut off or sent back."""
    if not wave.has_plan and (run.state == "stopped" or run.awaits_signature):
        return True
    is_blameless = run.stop is not None and run.stop.name in ("integration", "launch")
    return is_blameless or run.state in ("paused", "interrupted", "signed")
