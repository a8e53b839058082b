"""JUnit XML from any runner. The code under test can write the file, so it is streamed and trusted in nothing."""

from xml.parsers import expat

from andon.checks.runners.tally import Tally, is_source_file, within

_SUITES = ("testsuites", "testsuite")
# What runners call a failure that they have no test for.
_NO_TEST = ("", "initializationError", "classMethod", "TestMain", "[build failed]", "[setup failed]")


def read(report: bytes) -> Tally:
    reader = _Reader()
    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = _refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    try:
        parser.Parse(report, True)
    except (expat.ExpatError, ValueError, LookupError):  # The last two come of an unusable encoding as well.
        reader.tally.stray = True
    reader.tally.counted = len(reader.tally.failed)
    reader.tally.stray |= reader.declared > reader.problems
    return reader.tally


def names_no_test(title: str) -> bool:
    return title in _NO_TEST or '" hook' in title or "Test suite failed to run" in title


def _refuse_doctype(*_: object) -> None:
    raise ValueError("entities can be declared only in a DOCTYPE, and no report needs one")


class _Reader:
    def __init__(self) -> None:
        self.tally = Tally()
        self.declared = self.problems = 0
        self._suites: list[str] = []
        self._case: dict[str, str] | None = None
        self._failed = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _SUITES:
            if not self._suites or not self.declared:
                numbers = (attributes.get(key, "") for key in ("failures", "errors"))
                self.declared = sum(int(number) for number in numbers if number.isdecimal())
            outer = self._suites[-1] if self._suites else ""
            self._suites.append(within(outer, attributes.get("name", "")) if tag == "testsuite" else outer)
        elif tag == "testcase":
            self._case, self._failed = attributes, False
        elif tag in ("failure", "error"):
            self.problems += 1
            self._failed = True
            self.tally.stray |= self._case is None
            self.tally.unloaded |= attributes.get("message") == "collection failure"

    def end(self, tag: str) -> None:
        if tag in _SUITES:
            self._suites.pop()
        elif tag == "testcase" and self._case is not None:
            self._record(self._case.get("classname", ""), self._case.get("name", ""))
            self._case = None

    def _record(self, owner: str, title: str) -> None:
        # Node gives every test the class `test`. Other runners put dates in their suites' names.
        group = self._suites[-1] if owner in ("", "test") and self._suites else owner
        self.tally.ran += 1
        if not self._failed:
            self.tally.passed.append(within(group, title))
        elif is_source_file(title):
            self.tally.unloaded = True
        elif names_no_test(title):
            self.tally.stray = True
        else:
            self.tally.failed.append(within(group, title))
