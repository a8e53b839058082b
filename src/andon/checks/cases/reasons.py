"""Whether a test is red for the right reason: the behaviour is missing, rather than the test broken."""

import posixpath
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from andon.checks.cases.case import Case
from andon.checks.flags import paths
from andon.core.seal import letters

_BROKEN = (
    r"(?:Syntax|Indentation|Tab|Name|UnboundLocal|Reference)Error\b(?!: (?:The requested module|Named export)).*"
    # A standard package that a Go test forgot to import.
    r"|\Aundefined: (?:bufio|bytes|context|errors|filepath|fmt|http|httptest|io|json|maps|math|os|reflect|regexp|slices"
    r"|sort|strconv|strings|sync|testing|time)$"
    r"|fixture '.+' not found|(?:Transform failed|Parse failure|Failed to parse source|Jest encountered an unexp).*"
)
_MISSING_MODULE = (
    r"No module named '([^']+)'|Cannot find (?:module|package) ['\"]([^'\"]+)"
    r"|Failed to (?:resolve import \"|load url )([^\s\"]+)"
    r"|(?:provides|providing|cannot find) package \"?([^\s;:\"]+)|package (\S+) is not in (?:std|GOROOT)"
    r"|unresolved imports? `([\w:]+)`|"
    r"(?:undeclared crate or module|unlinked crate|module or crate|can't find crate for) `(\w+)`"
)
_MISSING_FROM_MODULE = (
    r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'",
    r"module '(?P<module>[\w.]+)'(?: from '[^']+'>)? (?:has no|does not have the) attribute '(?P<name>\w+)'",
    r"['\"]+(?P<module>[^'\"]+)['\"]+ "
    r"(?:does not provide an export named|has no exported member(?: named)?) '(?P<name>\w+)'",
    r"\Aundefined: (?P<module>\w+)\.(?P<name>\w+)",
)
# What a compiler says when a name, a field or a parameter is not there yet.
_NOT_COMPILED_YET = (
    r"undefined: |\S+ undefined \(type |unknown field |(?:too many|not enough) arguments in call|assignment mismatch"
    r"|too many errors|error\[E0(?:026|061|412|422|425|405|407|433|531|532|559|560|574|599|609)\]"
    r"|.*error TS2(?:339|551|554|353|561)"
)
# What it says when a signature is to change, and just as well when the test is careless.
_OF_ANOTHER_TYPE = (
    r"cannot use |invalid operation: |.*\(no value\) used as value|error\[E0(?:023|063|107|277|308|369|603|616|624)\]"
    r"|.*error TS2(?:322|345|367|741|769)"
)
# What a test meets, in its own lines, when it uses what is not there yet.
_NOT_THERE_YET = r"\b(?:Attribute|Type|Key|Index|NotImplemented)Error\b"
_FRAME = r'(?m)^(?:[ \t]*File "|[ \t]*(?:at|❯) (?:.*[( ])?(?:file://)?)?([^\s:"()]+\.\w+)(?:", line |:)\d'  # noqa: RUF001


class Reason(NamedTuple):
    is_proof: bool
    text: str
    module: str = ""
    """The new module that excuses it."""


class Code:
    """What is the project's own, in the content that the tests ran on."""

    def __init__(
        self,
        files: Collection[str],
        manifests: Mapping[str, bytes],
        new_modules: Collection[str],
        new_signatures: Collection[str] = (),
    ) -> None:
        self._new, self.new_signatures, self._by_name = new_modules, new_signatures, dict[str, list[str]]()
        for path in files:
            self._by_name.setdefault(posixpath.basename(path), []).append(path)
        modules = [posixpath.splitext(path)[0].removesuffix("/__init__").split("/") for path in files]
        self._modules, self._names = {parts[-1] for parts in modules}, {part for parts in modules for part in parts}
        named = rb'(?m)^module (\S+)|^name *= *"([^"]+)"|^\s{0,4}"name": *"([^"]+)"'
        packages = (
            b"".join(found).decode(errors="replace") for blob in manifests.values() for found in re.findall(named, blob)
        )
        self._packages = {name for package in packages for name in (package, package.replace("-", "_"))}

    def owns(self, module: str) -> bool:
        if module.startswith((".", "/", "@/", "~", "#", "crate::", "super::", "self::")):
            return True
        is_in_package = any(f"{module}/".replace("::", "/").startswith(f"{package}/") for package in self._packages)
        return is_in_package or ("/" not in module and module.partition(".")[0] in self._names)

    def has(self, module: str) -> bool:
        return module.isidentifier() and module in self._modules

    def declared(self, module: str) -> str:
        return next((each for each in self._new if stem(each) in map(stem, re.split(r"[./]|::", module))), "")

    def raised(self, message: str) -> bool:
        """Whether the trace passes through code that is not a test's."""
        frames = (frame.split("/") for frame in re.findall(_FRAME, message))
        names = {parts[-1] for parts in frames if not {"node_modules", "site-packages"} & set(parts)}
        alike = (path for name in names for path in self._by_name.get(name, ()))
        return any(not paths.role(path) and not paths.defines_checks(path) for path in alike)


def stem(module: str) -> str:
    """Its last name, whether it is written as `a.b`, `./a/b.js` or `a::b`."""
    bare = re.sub(r"(?:/(?:index|__init__|mod))?\.(?:py|go|rs|[cm]?[jt]sx?)$", "", module.rstrip("/"))
    return letters(re.split(r"[./]|::", bare)[-1])


def why_red(case: Case, code: Code) -> Reason:
    said = _cause(case.message)
    if case.status == "failed":
        return Reason(True, said or "an assertion failed")
    for pattern in _MISSING_FROM_MODULE:
        if found := re.search(pattern, said):
            is_own = code.owns(found["module"])
            return Reason(is_own, f"{found['module']}{'' if is_own else ', which is not yours,'} lacks {found['name']}")
    if found := re.search(_MISSING_MODULE, said):
        return _missing(found[found.lastindex or 0], code)
    if re.search(_BROKEN, said) and not code.raised(case.message.rpartition("\nE ")[0][-300:]):
        return Reason(False, f"the test is broken: {said}")
    if re.match(_NOT_COMPILED_YET, said):
        return Reason(True, f"it does not compile yet: {said}")
    if case.status == "unloaded" and re.match(_OF_ANOTHER_TYPE, said):
        if changing := ", ".join(code.new_signatures):
            return Reason(True, f"it does not compile until the signature of {changing} changes: {said}")
        return Reason(False, f"{said}. Mend it or, if the ticket changes that type, say whose under `new_signatures`")
    if re.search(_NOT_THERE_YET, said) or (case.status == "errored" and code.raised(case.message)):
        return Reason(True, said)
    if case.status == "unloaded":
        return Reason(False, f"it does not load: {said}")
    return Reason(False, f"it fails in its own lines, on no assertion: {said}. Assert first what that line relies on")


def _missing(module: str, code: Code) -> Reason:
    if code.has(module):
        return Reason(False, f"{module} is in the repository, and the test cannot import it from where it runs")
    if new := code.declared(module):
        return Reason(True, f"{module} does not exist yet", new)
    if code.owns(module):
        return Reason(True, f"{module} does not exist yet")
    return Reason(False, f"{module} is neither installed nor the project's, and `new_modules` does not declare it")


def _cause(message: str) -> str:
    """The one line that says what went wrong. Python gives it last, and the others first."""
    rows = [row.strip() for row in message.splitlines()]
    if (raised := re.findall(r"(?m)^E +([\w.]+(?:Error|Exception)\b.*|fixture '.*)", message)) or (
        "Traceback (most recent" in message and (raised := re.findall(r"(?m)^[\w.]+(?:Error|Exception)\b.*", message))
    ):
        line = raised[-1]
    else:
        telling = (
            row
            for row in rows
            if re.search(f"{_MISSING_MODULE}|{_BROKEN}|^(?:cause: )?\\w*Error\\b(?!.*ERR_TEST)", row)
        )
        plain = (row for row in rows if row and not re.match(r"thread '|● |collection failure", row))
        line = next(telling, None) or next(plain, "")
        # jest's first line names only the matcher.
        if "expect(" in line and (compared := [row for row in rows if re.match("(?:Expected|Received)[ :]", row)]):
            line = ", ".join(compared[:2])
    return str(line).removeprefix("cause: ")[:300]
