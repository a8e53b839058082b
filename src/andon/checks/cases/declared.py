"""The tests that a file's source declares, for when the file cannot run yet."""

import ast
import re
from collections.abc import Iterator

from andon.checks.cases.case import Case
from andon.checks.flags.source import Source
from andon.core.seal import letters

_PLACEHOLDER = r"%[a-z#]|\$\{[^}]*\}|\$\w[\w.]*|\\."


def declared(path: str, blob: bytes | None) -> list[str]:
    if path.endswith(".py"):
        try:
            return list(_python_tests(ast.parse(blob or b"").body))
        except (SyntaxError, ValueError, RecursionError):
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


def is_run_of(case: Case, path: str, title: str) -> bool:
    """One declaration may run as several tests: with parameters, as subtests, or under a title that is filled in."""
    if case.status == "unloaded" or not case.may_be_in(path):
        return False
    if path.endswith((".py", ".go", ".rs")):
        return title in (re.split(r"[\[/ ]", case.title)[0], *case.name.split("::")[-2:-1])
    parts = [letters(part) for part in re.split(_PLACEHOLDER, title)]
    own = letters(case.title)
    # Some reports put the names of its groups before a test's own.
    return own.endswith(parts[0]) if len(parts) == 1 else all(part in own for part in parts)
