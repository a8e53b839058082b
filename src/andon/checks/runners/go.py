"""`go test`: plain, -v and -json."""

import re
from collections import defaultdict

import msgspec

from andon.checks.runners.tally import Tally, has_line, lines, within

PACKAGE = r"(ok  |FAIL|\?   )\t(\S++)(.*)"
# It follows whatever the test printed last, on the same line.
RESULT = r".*--- (PASS|FAIL|SKIP): (\S++) \([\d.]++s\)"
_JSON = r'\{(?:"(?:Time|ImportPath)":"[^"\n]*+",)?"Action":.*'
_EVENT = rf"{RESULT}|(FAIL)|{PACKAGE}"


class _JsonEvent(msgspec.Struct, rename="pascal"):
    package: str = ""
    output: str = ""


def read(text: str) -> Tally | None:
    tally = _read_plain(as_plain(text))
    if tally and (events := list(re.finditer(_JSON, text))):
        tally.end = events[-1].end()
    elif tally and tally.failed:
        # After a list of packages comes one more FAIL. With no list there is one package, and its exit status is shown.
        tally.stray |= not text.endswith("\nFAIL", 0, tally.end) and not has_line("exit status 1$", text)
    return tally


def as_plain(text: str) -> str:
    return _from_json(events) if (events := re.findall(_JSON, text)) else text


def _read_plain(text: str) -> Tally | None:
    if not has_line(PACKAGE, text):
        return None
    tally = Tally(stray=has_line(r"panic: |fatal error: |\*\*\* Test killed", text))
    names: list[str] = []
    finished = False
    for event in lines(_EVENT, text):
        result, test, verdict, outcome, package, remark = event.groups()
        tally.end = event.end()
        if result == "FAIL":
            names.append(test)
        if not outcome:
            finished = bool(verdict)
            continue
        tally.ran += "[no test" not in remark
        if remark.endswith(("[build failed]", "[setup failed]")):
            tally.unloaded = True
        elif outcome == "FAIL":
            # A test binary that reaches its end prints a bare FAIL. One that calls os.Exit does not.
            tally.stray |= not (names and finished)
            parents = {name.rpartition("/")[0] for name in names}
            tally.failed += [within(package, name) for name in names if name not in parents]
        names, finished = [], False
    tally.stray |= bool(names)
    tally.counted = len(tally.failed)
    return tally


def _from_json(rows: list[str]) -> str:
    """Packages run side by side, so their events are interleaved."""
    by_package = defaultdict(list)
    for row in rows:
        try:
            event = msgspec.json.decode(row, type=_JsonEvent)
        except (ValueError, msgspec.DecodeError, RecursionError):
            continue
        by_package[event.package].append(event.output)
    return "".join(piece for pieces in by_package.values() for piece in pieces)
