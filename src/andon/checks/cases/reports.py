"""Tests as a runner's report names them: JUnit XML, or the JSON that jest and vitest share."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

import msgspec

from andon.checks.cases.case import Case, bounded
from andon.checks.runners.junit import names_no_test
from andon.checks.runners.tally import is_source_file, within
from andon.checks.text import plain

_ASSERTION = (
    r"\w*Assert|Error: (?:\W*expect|Snapshot|promise re)|[^\n]*expect\("
    r"|\w*Error: Unable to find (?:an?|role)\b"  # Testing Library's queries assert too.
)


class _Test(msgspec.Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class _File(msgspec.Struct, rename="camel"):
    name: str
    status: str = ""
    message: str = ""
    assertion_results: list[_Test] = []


class _Run(msgspec.Struct, rename="camel"):
    test_results: list[_File]


class _WithoutDoctype(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("entities can be declared only in a DOCTYPE, and no report needs one")


def read_report(report: bytes, root: str, output: str) -> list[Case]:
    """The code under test can write the file. One that cannot be read names nothing."""
    try:
        if report.startswith(b"{"):
            return list(_from_json(msgspec.json.decode(report, type=_Run), root))
        tree = ElementTree.fromstring(report, ElementTree.XMLParser(target=_WithoutDoctype()))
        return list(_from_xml(tree, "", root, output))
    except (ValueError, LookupError, RecursionError, ElementTree.ParseError, msgspec.DecodeError):
        return []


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


def _from_xml(element: ElementTree.Element, suite: str, root: str, output: str) -> Iterator[Case]:
    if element.tag != "testcase":
        suite = within(suite, element.get("name", "")) if element.tag == "testsuite" else suite
        for child in element:
            yield from _from_xml(child, suite, root, output)
        return
    title, owner = element.get("name", "").removeprefix(f"{root}/"), element.get("classname", "")
    file = element.get("file", "").removeprefix(f"{root}/")
    # Node gives every test the class `test`.
    name = within(suite if owner in ("", "test") else owner, title)
    if file.endswith(".py") and f"{owner}.".startswith(module := file.removesuffix(".py").replace("/", ".") + "."):
        name = "::".join(filter(None, [file, *owner[len(module) :].split("."), title]))
    elif file.endswith(".py") and owner:
        file = ""  # An inherited test, which pytest places where it was defined.
    problem = next((child for child in element if child.tag in ("failure", "error")), None)
    if problem is None:
        yield Case(name, "passed" if element.find("skipped") is None else "skipped", title, file)
        return
    said = problem.get("message", "")
    message = bounded(plain(f"{said}\n{problem.text or ''}"))
    if is_source_file(title):
        # Node says only that the file failed. Why is in the last words of the process that loaded it.
        crashes = (each.rpartition("^\n")[2] for each in output.split("\nNode.js v")[:-1] if title in each[-3000:])
        yield Case(title, "unloaded", file=title, message=bounded(next(crashes, message)))
    elif said == "collection failure" or names_no_test(title):
        yield Case(file or name, "unloaded", file=file, message=message)
    else:
        # pytest and Node call any exception a failure.
        thrown = re.search(r"\A([\w.]+(?:Error|Exception))\b|\bcause: (\w*Error)\b", message)
        is_assertion = problem.tag == "failure" and not (thrown and "Assert" not in thrown[0])
        yield Case(name, "failed" if is_assertion else "errored", title, file, message)
