"""JUnit XML from any runner. The code under test can write the file, so it is streamed and trusted in nothing."""

from xml.parsers import expat

from msgspec import Struct

from andon.checks.runners.tally import Tally, is_source_file, within

_SUITES = ("testsuites", "testsuite")
# What runners call a failure that they have no test for.
_NO_TEST = ("", "initializationError", "classMethod", "TestMain", "[build failed]", "[setup failed]")


class Entry(Struct):
    """One `testcase`."""

    group: str
    title: str
    file: str
    is_skipped: bool
    problem: str = ""
    """`failure` or `error`, if it has one."""
    said: list[str] = []
    """The first problem's message, then the pieces of its text."""

    @property
    def is_unloaded(self) -> bool:
        return is_source_file(self.title) or self.said[:1] == ["collection failure"]

    @property
    def is_no_test(self) -> bool:
        return self.title in _NO_TEST or '" hook' in self.title or "Test suite failed to run" in self.title


class Report:
    def __init__(self, xml: bytes) -> None:
        self.entries: list[Entry] = []
        self.is_readable = True
        self.has_unlisted_problems = False
        self._declared = self._problems = 0
        self._suites: list[str] = []
        self._entry: Entry | None = None
        self._text: list[str] | None = None
        parser = expat.ParserCreate()
        parser.buffer_text, parser.StartDoctypeDeclHandler = True, _refuse_doctype
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._read
        try:
            parser.Parse(xml, True)
        except (expat.ExpatError, ValueError, LookupError):  # The last two come of an unusable encoding as well.
            self.is_readable = False
        self.has_unlisted_problems |= self._declared > self._problems

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        suite = self._suites[-1] if self._suites else ""
        if tag in _SUITES:
            if not self._suites or not self._declared:
                numbers = (attributes.get(key, "") for key in ("failures", "errors"))
                self._declared = sum(int(number) for number in numbers if number.isdecimal())
            self._suites.append(within(suite, attributes.get("name", "")) if tag == "testsuite" else suite)
        elif tag == "testcase":
            owner, title, file, status = (attributes.get(key, "") for key in ("classname", "name", "file", "status"))
            # Node gives every test the class `test`. Other runners put dates in their suites' names.
            group = suite if owner in ("", "test") and self._suites else owner
            self._entry = Entry(group, title, file, status in ("notrun", "disabled"))  # GoogleTest and CTest
        elif tag == "skipped" and self._entry:
            self._entry.is_skipped = True
        elif tag in ("failure", "error"):
            self._problems += 1
            self.has_unlisted_problems |= self._entry is None
            if self._entry and not self._entry.problem:
                self._entry.problem = tag
                self._entry.said = self._text = [attributes.get("message", ""), "\n"]

    def _read(self, text: str) -> None:
        if self._text:
            self._text.append(text)

    def _end(self, tag: str) -> None:
        self._text = None
        if tag in _SUITES:
            self._suites.pop()
        elif tag == "testcase" and self._entry:
            self.entries.append(self._entry)
            self._entry = None


def _refuse_doctype(*_: object) -> None:
    raise ValueError("entities can be declared only in a DOCTYPE, and no report needs one")


def read(xml: bytes) -> Tally:
    report = Report(xml)
    tally = Tally(ran=len(report.entries), stray=report.has_unlisted_problems or not report.is_readable)
    for entry in report.entries:
        if not entry.problem:
            tally.passed.append(within(entry.group, entry.title))
        elif entry.is_unloaded:
            tally.unloaded = True
        elif entry.is_no_test:
            tally.stray = True
        else:
            tally.failed.append(within(entry.group, entry.title))
    tally.counted = len(tally.failed)
    return tally
