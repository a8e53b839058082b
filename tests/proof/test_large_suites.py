"""Weighing takes time in proportion to the suite and to what it prints. Compared pair by pair, each took seconds."""

import time

import pytest

from andon.checks.cases.case import Case
from andon.checks.cases.printed import read_printed
from andon.checks.cases.reasons import Code
from andon.checks.cases.weighing import Written, weigh


@pytest.mark.parametrize(("path", "has_file"), [("a_test.go", False), ("a.test.js", True)])
def test_a_long_file_in_a_large_suite(path, has_file):
    files = [f"src/f{number}.js" for number in range(5000)]
    old = [Case(f"Old{n}", "passed", f"Old{n}", (path if n >= 9500 else "b.js") * has_file) for n in range(10_000)]
    new = [Case(f"New{n}", "errored", f"New{n}", message="Error: no\n  at src/f4999.js:1") for n in range(50)]
    titles, started = [case.title for case in old[9500:]], time.process_time()
    written = Written(path, titles, titles + [case.title for case in new], True)
    weighed = weigh([written], old, old + new, Code(files, {}, ()), {})
    assert time.process_time() - started < 1
    assert not weighed.faults and [test.file for test in weighed.tests] == [path] * 50


@pytest.mark.parametrize("line", ["---- part\n", "ImportError: Failed to import test module: a\n"])
def test_output_that_opens_sections_and_closes_none(line):
    started = time.process_time()
    read_printed("Ran 1 test in 1s\n" + line * 6000)
    assert time.process_time() - started < 1
