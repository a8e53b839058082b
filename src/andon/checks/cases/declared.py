"""The tests that a file's source declares, for when the file cannot run yet."""

import ast
import re
from collections.abc import Iterable, Iterator

from andon.checks.cases.case import Case
from andon.checks.flags.source import Source
from andon.core.seal import letters

_PLACEHOLDER = r"%[a-z#]|\$\{[^{}]*+\}|\$\w[\w.]*|\\."


def declared(path: str, blob: bytes | None) -> list[str]:
    if path.endswith(".py"):
        try:
            return list(_python_tests(ast.parse(blob or b"").body))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return []
    names = list(Source(path, blob).tests)
    return [name for name in names if name.startswith("Test") and name != "TestMain"] if path.endswith(".go") else names


def edited(titles: list[str], old: bytes, new: bytes) -> set[str]:
    """Those under whose name a line is new."""
    known, found, under = set(old.decode(errors="replace").splitlines()), set[str](), ""
    naming = re.compile(r"(?<!\w)(?:" + "|".join(map(re.escape, titles)) + r")(?=[('\"`])")
    for row in new.decode(errors="replace").splitlines():
        under = named[0] if (named := naming.search(row)) else under
        found.update([under] * (row not in known))
    return found


def _python_tests(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef) and (node.bases or node.name.startswith("Test")):
            yield from _python_tests(node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            is_fixture = any("fixture" in ast.unparse(each) for each in node.decorator_list)
            yield from [node.name] * (not is_fixture)


class Runs:
    """One declaration may run as several tests: with parameters, as subtests, or under a title that is filled in."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._cases = [case for case in cases if case.status != "unloaded"]
        self._by_function: dict[str, list[Case]] = {}
        self._by_file: dict[str, list[tuple[str, Case]]] = {}
        for case in self._cases:
            for name in {re.split(r"[\[/ ]", case.title)[0], *case.name.split("::")[-2:-1]}:
                self._by_function.setdefault(name, []).append(case)

    def of(self, path: str, title: str) -> list[Case]:
        if path.endswith((".py", ".go", ".rs")):
            return [case for case in self._by_function.get(title, ()) if case.may_be_in(path)]
        if path not in self._by_file:
            self._by_file[path] = [(letters(case.title), case) for case in self._cases if case.may_be_in(path)]
        parts = [letters(part) for part in re.split(_PLACEHOLDER, title)]
        if len(parts) == 1:
            # Some reports put the names of its groups before a test's own.
            return [case for own, case in self._by_file[path] if own.endswith(parts[0])]
        return [case for own, case in self._by_file[path] if all(part in own for part in parts)]
