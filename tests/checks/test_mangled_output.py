"""What real runners said (see record_outputs.py), damaged as pipes, terminals and noisy tests damage it.

`FUZZ=20000 pytest` tries that many of each.
"""

import json
import os
import re
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from andon.checks.cases.printed import read_printed
from andon.checks.cases.reasons import Code, why_red
from andon.checks.cases.reports import read_report
from andon.checks.digest import digest
from andon.checks.reading import read_output
from andon.checks.text import plain
from andon.checks.unexplained import is_set_to_stop_early
from andon.sandbox.output import BoundedLog
from andon.steps.observe import _read_reports

RUNS = json.loads(Path(__file__).with_name("outputs.json").read_text())
SUITES = [command for command in RUNS if "unbuilt" not in command]
NOISE = [
    "ok",
    "ok\n",
    "\n",
    "FAIL",
    "log\n",
    "\ufffd\ufffd",
    "\0",
    "\x1b[2K\r",
    "\x1b]0;title",
    "\x1b[",
    " " * 9,
    "x" * 5000,
]
fuzz = settings(max_examples=int(os.environ.get("FUZZ", 60)))


def cases(output, report=""):
    return read_printed(plain(output)) + read_report(report.encode(), "/app", plain(output))


def hold_verdicts(command, output, report=""):
    """With `old` red on the base, `fresh` is what must not go unseen."""
    reports = [report.encode()] * report.startswith("<")
    reading = read_output(RUNS[command]["exit"], output, reports)
    assert reading.result != "green"
    assert reading.unexplained or not all(name.lower().endswith("old") for name in reading.failed)
    passed = {case.title for case in cases(output, report) if case.status == "passed"}
    assert not {title for title in passed if re.search("(?i)(old|fresh|later)$", title)}


@st.composite
def mangled(draw, text):
    """A runner writes a line at a time, so what others print comes between its lines."""
    rows = text.splitlines(keepends=True)
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(rows)))
        rows.insert(at, draw(st.sampled_from(NOISE)))
    if draw(st.booleans()):
        other = RUNS[draw(st.sampled_from(list(RUNS)))]["output"].splitlines(keepends=True)
        for row in other[: draw(st.integers(0, 4))]:
            rows.insert(draw(st.integers(0, len(rows))), row)
    text = "".join(rows)
    return text[: draw(st.just(len(text)) | st.integers(0, len(text)))]


@pytest.mark.parametrize("command", SUITES)
def test_unharmed_output_gives_every_result(command):
    run = RUNS[command]
    reading = read_output(run["exit"], run["output"])
    assert not reading.unexplained and any("fresh" in name.lower() for name in reading.failed)
    found = {re.sub("test_?", "", case.title.lower()): case.status for case in cases(run["output"], run["report"])}
    assert {found["old"], found["fresh"]} <= {"failed", "errored"}
    assert command.startswith("GOFLAGS=") or (found["fine"], found["later"]) == ("passed", "skipped")


@pytest.mark.parametrize("command", RUNS)
def test_colours_and_line_ends_change_nothing(command):
    code, output = RUNS[command]["exit"], RUNS[command]["output"]
    dressed = re.sub(r"(?i)fail\w*|ok|\d+", "\x1b[1;31m\\g<0>\x1b(B\x1b[m", output).replace("\n", "\r\n")
    assert (read_output(code, dressed), cases(dressed)) == (read_output(code, output), cases(output))


@pytest.mark.parametrize("command", SUITES)
def test_output_that_ends_at_any_line(command):
    output = RUNS[command]["output"]
    for end in re.finditer("\n", output):
        hold_verdicts(command, output[: end.end()])


@fuzz
@given(st.sampled_from(SUITES), st.data())
def test_mangled_output_excuses_nothing_new_and_proves_nothing(command, data):
    hold_verdicts(command, *(data.draw(mangled(RUNS[command][part])) for part in ("output", "report")))


@fuzz
@given(command=st.sampled_from(SUITES), head=st.integers(1, 500), tail=st.integers(1, 500))
def test_a_log_whose_middle_was_left_out(tmp_path_factory, command, head, tail):
    log = BoundedLog(path := tmp_path_factory.getbasetemp() / "cut.log", head, tail)
    log.write(RUNS[command]["output"].encode())
    log.close()
    hold_verdicts(command, path.read_text(errors="replace"))


def read_every_way(code, output, report=""):
    reading = read_output(code, output, [report.encode()] * bool(report))
    assert len(digest(output, reading.failed, 500).encode()) <= 500
    is_set_to_stop_early("npm test", plain(output), {"package.json": output, "a.js": output})
    assert all(why_red(case, Code(["a.py"], {}, [])).text for case in cases(output, report))


@fuzz
@given(st.sampled_from(list(RUNS.values())), st.data())
def test_any_bytes_anywhere_upset_no_reader(run, data):
    def spliced(text):
        blob = text.encode()
        for start, size in data.draw(st.lists(st.tuples(st.integers(0, len(blob)), st.integers(0, 30)), max_size=4)):
            new = data.draw(st.binary(max_size=4) | st.sampled_from([b"9" * 5000, blob[start : start + size] * 3]))
            blob = blob[:start] + new + blob[start + size :]
        return blob.decode(errors="replace")

    read_every_way(run["exit"], spliced(run["output"]), spliced(run["report"]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_never_expanded(encoding):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    bomb = f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><testsuite><testcase name="&e9;"/></testsuite>'.encode(encoding)
    assert read_output(1, "", [bomb]).unexplained and not read_report(bomb, "/app", "")


def test_a_test_that_a_report_lists_as_not_run_has_not_passed():
    report = '<testsuite><testcase name="a" status="notrun"/><testcase name="b" status="disabled"/></testsuite>'
    assert {case.status for case in cases("", report)} == {"skipped"}


@pytest.mark.parametrize("start", ["\x1b]0;title", "\x1b[", "\x1b[1;"])
def test_an_unfinished_escape_hides_no_failure(start):
    command = "go test ./a ./b"
    hold_verdicts(command, RUNS[command]["output"].replace("so far ok", start))


def test_a_report_that_was_left_empty_is_not_passed_over(tmp_path):
    (tmp_path / "a.xml").write_text(RUNS["pytest --tb=short"]["report"])
    (tmp_path / "b.xml").touch()
    assert read_output(1, "", _read_reports([(tmp_path, file) for file in tmp_path.iterdir()])).unexplained


def test_a_go_test_that_fails_in_one_of_its_rounds_has_failed():
    assert [case.status for case in cases("--- FAIL: T (0s)\n--- PASS: T (0s)\nFAIL\nFAIL\tp\n")] == ["failed"]


def test_before_python_3_11_a_class_names_all_its_tests():
    output = RUNS["python -m unittest"]["output"]
    assert cases(re.sub(r"Case\.test_\w+", "Case", output))[0].name == cases(output)[0].name


N = 20_000
FAILED_FILE = '<testcase name="a.js"><failure/></testcase>'
FLOODS = {
    "recaps": ("✖ failing tests:\n" * N + RUNS["node --test --test-reporter=spec n.cjs"]["output"], ""),
    "script": ("> " + "@" * 5 * N, ""),
    "crashes": ("\nNode.js v" * N, f"<a>{FAILED_FILE * (N // 10)}</a>"),
    "nesting": ("", "<testsuite>" * N + "</testsuite>" * N),
}


@pytest.mark.slow
@pytest.mark.parametrize("flood", FLOODS)
def test_floods_that_a_quadratic_reader_takes_many_seconds_for(flood):
    started = time.process_time()
    read_every_way(1, *FLOODS[flood])
    assert time.process_time() - started < 2


def test_what_is_kept_of_the_tests_is_in_proportion_to_the_output():
    output = "test a ... FAILED\n" * 500 + "---- a stdout ----\n" + "x" * 10_000
    assert sum(len(case.message) for case in cases(output)) < len(output)
