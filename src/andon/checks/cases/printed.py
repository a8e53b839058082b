"""Tests as `go test -v`, `cargo test` and `unittest -v` print them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from andon.checks.cases.case import Case, bounded
from andon.checks.runners import cargo, go
from andon.checks.runners.tally import has_line, lines, within

_STATUSES: dict[str, Any] = {"PASS": "passed", "ok": "passed", "FAIL": "failed", "FAILED": "failed", "ERROR": "errored"}


def read_printed(text: str) -> list[Case]:
    return [*_go(go.as_plain(text)), *_cargo(text), *_unittest(text)]


def _go(text: str) -> Iterator[Case]:
    said, results, test = defaultdict[str, list[str]](list), dict[str, str](), ""
    for line in text.split("\n") if has_line(go.PACKAGE, text) else ():
        if started := re.fullmatch(r"=== (?:RUN|CONT|NAME) ++(\S++)", line):
            test = started[1]
        elif ended := re.fullmatch(r" *+--- (PASS|FAIL|SKIP): (\S++) \([\d.]++s\)", line):
            results[test := ended[2]] = ended[1]
        elif package := re.fullmatch(go.PACKAGE, line):
            for name, result in results.items():
                message = bounded("\n".join(said[name])) if result == "FAIL" else ""
                yield Case(within(package[2], name), _STATUSES.get(result, "skipped"), name, message=message)
            said, results, test = defaultdict(list), {}, ""
        elif test:
            said[test].append(line)
    if has_line(r"FAIL\t.*\[(?:build|setup) failed\]", text):
        for error in lines(r"(?:\./)?(\S++(?<=:)) (.++)", text):
            if place := re.fullmatch(r"(.+\.go):\d+:\d+:", error[1]):
                yield Case(place[0], "unloaded", file=place[1], message=error[2])


def _cargo(text: str) -> Iterator[Case]:
    panic = r"(?ms)^---- ([^\n]+) stdout ----$(.*?)(?=^---- |^failures:|\Z)"
    panics = {found[1]: found[2] for found in re.finditer(panic, text)}
    target = ""
    for event in lines(
        r" ++(?:Running (?:unittests )?|Doc-tests )(\S++)(?: \((?:.*/)?([\w-]+)-\w++\))?|test (.+) \.\.\. (\w++).*",
        text,
    ):
        if event[1]:
            target = " ".join(filter(None, (event[2], event[1])))
        else:
            test = event[3].removesuffix(" - should panic")
            name, status = cargo.name_of(test), _STATUSES.get(event[4], "skipped")
            yield Case(within(target, name), status, name.rpartition("::")[2], message=bounded(panics.get(test, "")))
    if has_line("error: could not compile `", text):
        for error in lines(r"(error(?:\[E\d++\])?: .++)\n ++--> (\S+?):\d++:\d++", text):
            yield Case(error[2], "unloaded", file=error[2], message=error[1])


def _unittest(text: str) -> Iterator[Case]:
    if not has_line(r"Ran \d++ tests? in ", text):
        return
    heading = r"(\w++) \(([\w.]++)\)"
    problems = {
        found[3]: (found[1], found[4])
        for found in re.finditer(rf"(?ms)^={{70}}\n(FAIL|ERROR): {heading}(.*?)(?=^={{70}}$|^Ran \d|\Z)", text)
    }
    # What a test prints comes between its name and its result, so only a skip is read from there.
    for listed in re.finditer(rf"(?m)^{heading}(?:\n.*?)?? \.\.\. (skipped|expected failure)?", text):
        title, name = listed[1], listed[2]
        kind, message = problems.get(name, ("ok" * (not listed[3]), ""))
        if name.startswith("unittest.loader."):
            continue
        yield Case(name, _STATUSES.get(kind, "skipped"), title, message=bounded(message))
    unloaded = r"(?ms)^ImportError: Failed to import test module: (\S++)$(.*?)(?=^={70}$|^Ran \d|\Z)"
    for found in re.finditer(unloaded, text):
        file = found[1].replace(".", "/") + ".py"
        yield Case(file, "unloaded", file=file, message=bounded(found[2]))
