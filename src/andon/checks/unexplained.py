"""Reasons to doubt that the named tests are all that is wrong. Doubt costs a fix call; a wrong excuse lands a fault."""

import re
from collections.abc import Mapping, Sequence

from andon.checks.runners.tally import Tally
from andon.checks.text import ALARM

_BEYOND_THE_TESTS = (
    r"(?m)^(?:FAIL Required test coverage|(?:ERROR: )?Coverage (?:failure|for )|Jest: .*(?:threshold|not found)"
    r"|Fatal Python error|FATAL ERROR: |Segmentation fault"
    # These stop at the first failing step, and do not say whether others were to follow.
    r"|g?make(?:\[\d+\])?: \*\*\* |\W?ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|\[ERROR\] +mvn <\w+> -rf )"
)
# A package manager repeating that the script failed, or a row of a coverage table.
_HARMLESS = r'npm (?:error|ERR!)|\W*ELIFECYCLE|error Command failed with exit code|error: script "|.* \| '
_SCRIPT_FAILED = r"(?m)^npm (?:error|ERR!) Lifecycle script"

# Also as a variable's value, as in GOFLAGS=-failfast.
_BAIL = r"(?<![\w-])(?:--bail|--?(?:test\.)?failfast|--fail-fast)(?!=(?:0|false))\b"
_SHORT_BAIL = {"mocha": r"\s-b\b", "unittest": r"\s-[bcqv]{0,4}f[bcqv]{0,4}\b"}
_RUNS_TESTS = (
    r"(?<![\w.-])(?:pytest|unittest|jest|vitest|mocha|tape?|ava"
    r"|(?:npm|pnpm|yarn|bun|go|cargo|make|manage\.py|django|node)(?: run)? (?:--)?test)(?![\w.-])"
)

TELLTALES = ("bail", "failfast", "fail-fast", '"post')
"""A file without any of these words sets nothing that `is_set_to_stop_early` looks for."""
_IS_ON = r"""["']?\s*+[:=]\s*+(?!false\b|False\b|0\b|["'][\^~\d])"""
_MOCHA = r"(?m)^  \d++ passing \("
# For the runners that do not say that they stopped: their output, the files that can set it, and the setting.
_SETTINGS = (
    (_MOCHA, r"(?i)mocha[^/]*$|(?:^|/)package\.json$", rf"(?<![\w:-])bail{_IS_ON}"),
    (_MOCHA, r"(?:mocha\.opts|\.mocharc\.\w+)$", _BAIL),
    (_MOCHA, r"\.[cm]?[jt]sx?$", rf"\.bail\((?!false)|(?s:new Mocha\(.{{0,500}}?)\bbail{_IS_ON}"),
    (r"(?m)(?:^|\")FAIL(?:\t|\\t)", r"\.go$", r"test\.failfast"),
    (r"(?m)^Ran \d++ tests? in ", r"\.py$", rf"""\bfailfast(?:["']\])?{_IS_ON}|{_BAIL}"""),
)
_SCRIPT = r"(?m)^> [^\s@]*+@\S*+ (\S++)|^> (\S++)\n> "


def names_account_for_all(naming: Sequence[Tally], printed: Sequence[Tally]) -> bool:
    """`naming` are the tallies that the names come from: the JUnit reports if there are any, else `printed`."""
    names = [name for tally in naming for name in tally.failed]
    return (
        bool(names)
        and not any(tally.stray or tally.unloaded for tally in [*naming, *printed])
        and all(len(tally.failed) == tally.counted for tally in naming)
        and len(names) >= sum(tally.counted for tally in printed)
        # Of two tests with one name, either could stand in for the other.
        and len(set(names)) == len(names)
        and set(names).isdisjoint(name for tally in naming for name in tally.passed)
    )


def ended_oddly(exit_code: int, text: str, printed: Sequence[Tally]) -> bool:
    """Whether something other than a test runner had a say in the failure."""
    if re.search(_BEYOND_THE_TESTS, text) or len(re.findall(_SCRIPT_FAILED, text)) > 1:
        return True
    if not printed:
        return not 0 < exit_code < 124  # From 124 up: a time limit or a signal.
    if exit_code != 1 and all(tally.exit_code != exit_code for tally in printed):
        return True
    alarm, harmless = re.compile(ALARM), re.compile(_HARMLESS)
    afterwards = text[max(tally.end for tally in printed) :]
    return any(alarm.search(line) and not harmless.match(line) for line in afterwards.split("\n"))


def stops_early(command: str, text: str) -> bool:
    """Whether the command, or a script that a package manager echoed, leaves work undone after a failing test."""
    return any(_bails(script) or _goes_on_after_tests(script) for script in [command, *_echoed(text)])


def is_set_to_stop_early(command: str, text: str, files: Mapping[str, str]) -> bool:
    """Whether the project's own files leave work undone after a failing test. `files` is their text, by path."""
    words = set(re.findall(r"[\w:.-]+", command))
    scripts = words | {name for found in re.findall(_SCRIPT, text) for name in found if name}
    has_manager = scripts != words or not words.isdisjoint(("npm", "pnpm", "yarn", "bun"))
    named = words.union(*(re.findall(r"[\w.-]+", script) for script in _echoed(text)))
    settings = [(where, setting) for runner, where, setting in _SETTINGS if files and re.search(runner, text)]
    for path, content in files.items():
        name = path.rpartition("/")[2]
        if name == "package.json":
            # A package manager runs `posttest` only after a `test` that passed.
            if has_manager and not scripts.isdisjoint(re.findall(r'"post([^"]++)"\s*+:', content)):
                return True
        elif name in named and (_bails(content) or re.search(rf"\bbail{_IS_ON}", content)):
            return True
        if any(re.search(where, path) and re.search(setting, content) for where, setting in settings):
            return True
    return False


def _echoed(text: str) -> list[str]:
    scripts = re.findall(r"(?m)^> (?!\S++ pre).++\n> (.+)", text)
    return scripts + re.findall(r"(?m)^\$ (.+)", text) if "yarn run v" in text else scripts


def _bails(script: str) -> bool:
    short = any(runner in script and re.search(flag, script) for runner, flag in _SHORT_BAIL.items())
    return short or bool(re.search(_BAIL, script))


def _goes_on_after_tests(script: str) -> bool:
    """In `pytest && mypy`, an excused pytest would leave mypy unrun for good."""
    *earlier, last = re.split(r"&&|;|\n", script.replace("\\\n", " ").strip("; \n"))
    if not earlier:
        return False
    return any(re.search(_RUNS_TESTS, step) for step in earlier) or not ("test" in last or re.search(_RUNS_TESTS, last))
