"""A rough, line-based reading of test code. It needs no parser, so broken code and other languages do no harm."""

import re
from collections import Counter

from andon.checks.flags import paths
from andon.ecosystems.manifests import as_text

_CODE = {".py", ".go", ".rs", ".java", ".kt", ".rb", *paths.SCRIPTS}

_IMPORTS = re.compile(
    r"(?m)^[ \t]*+(?:"
    r"(?:from \S++ )?import \([^()]{0,5000}+\)|from \S++ import [\w, *]++"
    r"|import (?:type )?(?:\w++, )?\{[^{}]{0,5000}+\} from [^\s;]++|import [^;(\n]++"
    r"""|(?:const|let|var) (?:\w++|\{[^{}]{0,5000}+\}) = require\(['"][^()\n]++\)[\w.]*+"""
    r"|(?:pub )?use [\w:{}*,\s]{1,5000}+(?=;)"
    r");?[ \t]*+(?:(?:#|//).*+)?$"
)
_DECLARATION = re.compile(
    r"\s*+(?:(?:async )?def (test\w*+)|func (?:\([^()]*+\) )?((?:Test|Fuzz|Example)\w*+)\("
    r"""|(?:await )?(?:[xf]?it|x?test|t\.test)(?:\.\w++){0,3}(?:\([^()]*+\))?\(\s*+"""
    r"""(?:'([^']*+)'|"([^"]*+)"|`([^`]*+)`))"""
)
_COMMENT = re.compile(r"\s*+(?:# |//(?!go:build))")
_TEST_ATTRIBUTE = re.compile(r"\s*+(?:#\[(?:\w++::)?(?:test|rstest)\b|@Test\b)")
_FUNCTION = re.compile(r"\b(?:fn|void|fun) (\w++)")
_RUST_TEST_ITEM = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w++::)?(?:test|rstest)\b)")

_ALWAYS_SKIPS = re.compile(
    r"\bmark\.(?:skip|xfail)\b|@(?:unittest\.)?(?:skip|expectedFailure)\b|__test__ = False"
    r"|\b(?:it|test|describe|suite|context)(?:\.\w++)?\.(?:skip|only|todo|fails|failing|fixme)\b"
    r"|(?<![\w.])(?:x(?:it|test|describe)|f(?:it|describe))\(\s*+['\"`]|, \{ ?(?:skip|only|todo): (?:true|['\"`])"
    r"|#\[ignore\b|@(?:Disabled|Ignore)\b"
)
# Ordinary in a new test, and a way to silence one that exists.
_MAY_SKIP = re.compile(
    r"\b(?:skipif|skipIf|skipUnless|runIf|importorskip|skipTest|SkipTest)\b|\b(?:pytest|this|t|ctx)\.(?:skip|xfail|todo)\("
    r"|\.Skip(?:f|Now)?\(|, \{ ?skip:|#\[cfg_attr\(.{0,200}\bignore\b|#\[should_panic|^//go:build |#!?\[cfg\((?!test\))"
    r"|^\s*+/\*$|\b(?:os\._exit|os\.Exit|process\.exit)\(0?\)"
)
# Ordinary anywhere but in a test that exists.
_LEAVES_EARLY = re.compile(r"\s*+(?:return(?: None)?;?$|if \(?(?:False|false|0)\)?(?::| \{))")


class Source:
    """The test code in a file: all of it, except in Rust outside test folders. Blank lines and imports are left out."""

    def __init__(self, path: str, blob: bytes | None) -> None:
        suffix, text = paths.suffix(path), as_text(blob)
        is_code = suffix in _CODE and not paths.is_sample(path)
        rows = (_IMPORTS.sub("", text) if is_code else text).split("\n")
        if not paths.role(path):
            _, rows = split_inline_tests(rows)
        # Adding to a list puts a comma on the line before. Indentation means something in Python and in data.
        keeps_indent = suffix == ".py" or not is_code
        self.lines = [(row if keeps_indent else row.lstrip()).rstrip(" \t,;") for row in rows if row.strip()]
        self.tests: Counter[str] = Counter()
        self.skips: Counter[tuple[str, bool]] = Counter()
        """By what they apply to (a test, another decorated line, or "" for the file), and whether they always do."""
        if is_code:
            self._scan([row.rstrip() for row in rows if row.strip() and not _COMMENT.match(row)])

    def survives_in(self, later: "Source") -> bool:
        remaining = iter(later.lines)
        return all(line in remaining for line in self.lines)

    def _scan(self, rows: list[str]) -> None:
        test, test_indent, decorator_indent = "", 0, 0
        decorators: list[str] = []
        for index, row in enumerate(rows):
            code = row.lstrip()
            if _indent(row) <= test_indent and not code.startswith(")"):
                test = ""
            continues_decorator = decorators and (_indent(row) > decorator_indent or code.startswith((")", "]")))
            if continues_decorator or (code.startswith(("@", "#[")) and " fn " not in code):
                decorator_indent = decorator_indent if decorators else _indent(row)
                decorators.append(row)
                continue
            # A formatter may put a long title on the line after `it(`.
            found = _DECLARATION.match("".join(rows[index : index + 2]) if row.endswith("(") else row)
            if not found and any(map(_TEST_ATTRIBUTE.match, [*decorators, row])):
                found = _FUNCTION.search(row)
            if found:
                test, test_indent = found[found.lastindex or 0], _indent(row)
                self.tests[test] += 1
            owner = test or (code.rstrip(",;") if decorators else "")
            for line in [*decorators, row]:
                always = bool(_ALWAYS_SKIPS.search(line))
                if always or _MAY_SKIP.search(line) or (test and _LEAVES_EARLY.match(line)):
                    self.skips[owner, always] += 1
            decorators = []


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())


def split_inline_tests(rows: list[str]) -> tuple[list[str], list[str]]:
    """The code, and the Rust items marked as tests, each up to the line that closes it at its own indentation."""
    rest, tests, attributes = list[str](), list[str](), list[str]()
    indent = None
    for row in rows:
        code = row.strip()
        if indent is None and _RUST_TEST_ITEM.match(code):
            indent = _indent(row)
        if indent is None and code.startswith("#["):
            attributes.append(row)
            continue
        (rest if indent is None else tests).extend([*attributes, row])
        attributes = []
        if indent is not None and _indent(row) <= indent and code.partition(" //")[0].endswith(("}", ";", ",")):
            indent = None
    return rest + attributes, tests
