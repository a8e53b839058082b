"""Tests as `go test -v`, `cargo test` and `unittest -v` print them.

What a test prints may come before its result, on the same line. A test has passed only where its runner says so.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from andon.checks.cases.case import Case, bounded
from andon.checks.runners import cargo, go, unittest
from andon.checks.runners.tally import has_line, lines, within
from andon.checks.text import LEFT_OUT

_STATUSES: dict[str, Any] = {"PASS": "passed", "FAIL": "failed", "ERROR": "errored"}
_CARGO_NEXT = r"(?:test |failures:| ++(?:Running|Doc-tests) )"
_CARGO_EVENT = (
    r" ++(?:Running (?:unittests )?|Doc-tests )(\S++)(?: \((?:.*/)?([\w-]+)-\w++\))?"
    rf"|test (?>(.+?) \.\.\. )(.*+(?:\n(?!{_CARGO_NEXT}).*+)*+)(?=\n{_CARGO_NEXT})"
)
_UNITTEST = r"\w++ \([\w.]++\)"


def read_printed(text: str) -> list[Case]:
    # The line that says whose results these are may be among those that were left out.
    parts = re.split(LEFT_OUT, text)
    return [*(case for part in parts for case in (*_go(go.as_plain(part)), *_cargo(part))), *_unittest(text)]


def _go(text: str) -> Iterator[Case]:
    said, results, test = defaultdict[str, list[str]](list), dict[str, str](), ""
    for line in text.split("\n") if has_line(go.PACKAGE, text) else ():
        if started := re.fullmatch(r"=== (?:RUN|CONT|NAME) ++(\S++)", line):
            test = started[1]
        elif ended := re.fullmatch(go.RESULT, line):
            if results.get(test := ended[2], "PASS") == "PASS":  # With -count, one bad round is enough.
                results[test] = ended[1]
        elif package := re.fullmatch(go.PACKAGE, line):
            for name, result in results.items():
                message = bounded("\n".join(said[name])) if result == "FAIL" else ""
                if name.partition("/")[0] in results:
                    yield Case(within(package[2], name), _STATUSES.get(result, "skipped"), name, message=message)
            said, results, test = defaultdict(list), {}, ""
        elif test:
            said[test].append(line)
    if has_line(r"FAIL\t.*\[(?:build|setup) failed\]", text):
        for error in lines(r"(?:\./)?((\S+\.go):\d++:\d++:) (.++)", text):
            yield Case(error[1], "unloaded", file=error[2], message=bounded(error[3]))


def _cargo(text: str) -> Iterator[Case]:
    panic = r"(?ms)^---- ([^\n]+) stdout ----$(.*?)(?=^---- |^failures:|\Z)"
    panics, target = dict(re.findall(panic, text)), ""
    for event in lines(_CARGO_EVENT, text):
        if event[1]:
            target = " ".join(filter(None, (event[2], event[1])))
            continue
        test, ends = event[3].removesuffix(" - should panic"), re.findall(r"(?m)(ok|FAILED)(?: <[\d.]++s>)?$", event[4])
        name, is_ignored = cargo.name_of(test), has_line("ignored(?:, |$)", event[4])
        status: Any = "failed" if "FAILED" in ends else "passed" if ends and not is_ignored else "skipped"
        message = bounded(panics.pop(test, "")) if status == "failed" else ""
        yield Case(within(target, name), status, name.rpartition("::")[2], message=message)
    if has_line("error: could not compile `", text):
        for error in lines(r"(error(?:\[E\d++\])?: .++)\n ++--> (\S+?):\d++:\d++", text):
            yield Case(error[2], "unloaded", file=error[2], message=bounded(error[1]))


def _unittest(text: str) -> Iterator[Case]:
    if not (tally := unittest.read(text)):
        return
    has_all_problems = len(lines(unittest.HEADING, text)) >= tally.counted
    until_next = r"(.*?)(?=^={70}$|^Ran \d|\Z)"
    found = re.findall(rf"(?ms)^={{70}}\n(FAIL|ERROR): ({_UNITTEST}){until_next}", text)
    problems = {heading: (kind, bounded(message)) for kind, heading, message in found}
    _, *listed = re.split(rf"(?m)(?:^|(?<= \.\.\. ))({_UNITTEST})(?:\n.*?)?? \.\.\. ", text)
    for heading, rest in zip(listed[::2], listed[1::2], strict=True):
        if "(unittest.loader." in heading:
            continue
        name, title, said = unittest.name_of(heading), heading.partition(" ")[0], rest.partition("=" * 70)[0]
        if heading in problems:
            kind, message = problems[heading]
            problems[heading] = kind, ""  # Once is enough, however often it is listed.
            yield Case(name, _STATUSES[kind], title, message=message)
        elif re.search(r"""(?m)skipped ['"]|(?:expected failure|unexpected success)$""", said):
            yield Case(name, "skipped", title)
        elif has_all_problems and "ok\n" in said:
            yield Case(name, "passed", title)
    for module, message in re.findall(rf"(?ms)^ImportError: Failed to import test module: (\S++)${until_next}", text):
        file = module.replace(".", "/") + ".py"
        yield Case(file, "unloaded", file=file, message=bounded(message))
