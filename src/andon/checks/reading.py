"""What a check's exit code and output amount to."""

import re
from collections.abc import Sequence
from typing import Literal

from andon.checks.text import LEFT_OUT, plain
from andon.core.settings import Frozen

# Without one of these a run that exits 0 is green, and no runner's reader is loaded.
_HINTS_OF_NO_TEST = (
    *("no tests ran", " deselected", "Ran 0 tests", "No tests found", "No test files found", "0 passing"),
    *("[no test files]", "[no tests to run]", "running 0 tests", " tests 0", "1..0"),
)
_SOME_PASSED = r"[1-9]0*+ (?:tests? )?pass(?:ed|ing)"


class Reading(Frozen, frozen=True):
    result: Literal["green", "red", "unrunnable"]
    failed: tuple[str, ...] = ()
    """Names that stay the same from run to run, sorted."""
    unexplained: bool = False
    """Something failed that is no named test, or `failed` may be incomplete. Such a result is never excused."""
    reason: str = ""
    """Why it is unrunnable, in one line."""


def read_output(exit_code: int, output: str, junit: Sequence[bytes] = (), *, command: str = "") -> Reading:
    """`output` is both streams in the order written. `command` tells of early stops that leave no trace in it."""
    if exit_code == 0 and not junit and not _may_have_run_nothing(output):
        return Reading("green")

    from andon.checks import runners, unexplained, unrunnable

    text = plain(output)
    printed, reported = runners.read_text(text), runners.read_reports(junit)
    tallies = [*printed, *reported]
    if tallies and all(tally.is_empty for tally in tallies) and not re.search(_SOME_PASSED, text):
        cause = unrunnable.reason(exit_code, text, tallies) if exit_code else ""
        return Reading("unrunnable", unexplained=True, reason=cause or unrunnable.NO_TEST)
    if exit_code == 0:
        return Reading("green")
    if reason := unrunnable.reason(exit_code, text, tallies):
        return Reading("unrunnable", unexplained=True, reason=reason)

    naming = reported or printed
    explained = unexplained.names_account_for_all(naming, printed) and not (
        unexplained.ended_oddly(exit_code, text, printed)
        or unexplained.stops_early(command, text)
        or (not reported and re.search(LEFT_OUT, text))
    )
    return Reading("red", tuple(sorted({name for tally in naming for name in tally.failed})), not explained)


def _may_have_run_nothing(output: str) -> bool:
    return any(hint in output for hint in _HINTS_OF_NO_TEST) and not re.search(_SOME_PASSED, output)
