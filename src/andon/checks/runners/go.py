"""`go test`: plain, -v and -json."""

from collections import defaultdict

import msgspec

from andon.checks.runners.tally import Tally, has_line, lines, within

PACKAGE = r"(ok  |FAIL|\?   )\t(\S++)(.*)"
_JSON = r'\{"(?:Time|Action|ImportPath)":.*'
_EVENT = rf" *+--- FAIL: (\S++) \([\d.]++s\)|(FAIL)|{PACKAGE}"


class _JsonEvent(msgspec.Struct, rename="pascal"):
    package: str = ""
    output: str = ""


def read(text: str) -> Tally | None:
    tally = _read_plain(as_plain(text))
    if tally and (events := lines(_JSON, text)):
        tally.end = events[-1].end()
    return tally


def as_plain(text: str) -> str:
    return _from_json([event[0] for event in events]) if (events := lines(_JSON, text)) else text


def _read_plain(text: str) -> Tally | None:
    if not has_line(PACKAGE, text):
        return None
    tally = Tally(stray=has_line(r"panic: |fatal error: |\*\*\* Test killed", text))
    names: list[str] = []
    finished = False
    for event in lines(_EVENT, text):
        test, verdict, outcome, package, remark = event.groups()
        tally.end = event.end()
        if test:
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
