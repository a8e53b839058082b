"""Tests as a runner's report names them: JUnit XML, or the JSON that jest, vitest and name_tests.cjs share."""

import re
from collections.abc import Iterator
from typing import Annotated

import msgspec

from andon.checks.cases.case import Case, bounded
from andon.checks.runners.junit import Entry, Report
from andon.checks.runners.tally import is_source_file, within
from andon.checks.text import plain

_ASSERTION = (
    r"\w*Assert|Error: (?:\W*expect|Snapshot|promise re)|[^\n]*expect\("
    r"|\w*Error: Unable to find (?:an?|role)\b"  # Testing Library's queries assert too.
)
_MOST_CRASHES = 100


class _Test(msgspec.Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class _File(msgspec.Struct, rename="camel"):
    name: Annotated[str, msgspec.Meta(max_length=4096)]  # Each of its tests repeats it.
    status: str = ""
    message: str = ""
    assertion_results: list[_Test] = []


class _Run(msgspec.Struct, rename="camel"):
    test_results: list[_File]


def read_report(report: bytes, root: str, output: str) -> list[Case]:
    """The code under test can write the file. One that cannot be read names nothing."""
    if report.startswith(b"{"):
        try:
            runs = msgspec.json.Decoder(_Run).decode_lines(report)
        except (ValueError, RecursionError, msgspec.DecodeError):
            return []
        return [case for run in runs for case in _from_json(run, root)]
    xml = Report(report)
    crashes = [bounded(each) for each in output.split("\nNode.js v", _MOST_CRASHES)[:-1]]
    return [_from_xml(entry, root, crashes) for entry in xml.entries if xml.is_readable]


def _from_json(run: _Run, root: str) -> Iterator[Case]:
    for each in run.test_results:
        file = each.name.removeprefix(f"{root}/")
        for test in each.assertion_results:
            name = " > ".join(filter(None, [file, *test.ancestor_titles, test.title]))
            if test.status == "failed":
                message = bounded(plain("\n".join(test.failure_messages or ())))
                yield Case(name, "failed" if re.match(_ASSERTION, message) else "errored", test.title, file, message)
            else:
                yield Case(name, "passed" if test.status == "passed" else "skipped", test.title, file)
        if each.status == "failed" and all(test.status != "failed" for test in each.assertion_results):
            yield Case(file, "unloaded", file=file, message=bounded(plain(each.message)))


def _from_xml(entry: Entry, root: str, crashes: list[str]) -> Case:
    title, file = entry.title.removeprefix(f"{root}/"), entry.file.removeprefix(f"{root}/")
    name, module = within(entry.group, title), file.removesuffix(".py").replace("/", ".") + "."
    if file.endswith(".py") and f"{entry.group}.".startswith(module):
        name = "::".join(filter(None, [file, *entry.group[len(module) :].split("."), title]))
    elif file.endswith(".py") and not entry.is_unloaded:
        file = ""  # An inherited test, which pytest places where it was defined.
    if not entry.problem:
        return Case(name, "skipped" if entry.is_skipped else "passed", title, file)
    message = bounded(plain("".join(entry.said)))
    if is_source_file(title):
        # Node says only that the file failed. Why is in the last words of the process that loaded it.
        if crash := next((each for each in crashes if title in each[-3000:]), None):
            crashes.remove(crash)
        return Case(title, "unloaded", file=title, message=crash.rpartition("^\n")[2] if crash else message)
    if entry.is_unloaded or entry.is_no_test:
        return Case(file or name, "unloaded", file=file, message=message)
    # pytest and Node call any exception a failure.
    thrown = re.search(r"\A([\w.]+(?:Error|Exception))\b|\bcause: (\w*Error)\b", message)
    is_assertion = entry.problem == "failure" and not (thrown and "Assert" not in thrown[0])
    return Case(name, "failed" if is_assertion else "errored", title, file, message)
