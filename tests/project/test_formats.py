"""Each kind of file that users write: however it was saved, whatever it holds, and whatever lies in its place."""

import json
import os
import resource
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from andon.core.errors import UsageError
from andon.core.units import format_seconds, seconds
from andon.project.blueprint.policy import PILOT, read_policy
from andon.project.config import read_settings
from andon.project.flows import BUILTIN, read_brief, read_flow
from andon.project.needs import CONTEXT, Needs
from andon.project.plan import plan_of
from andon.project.sheet.reading import read_sheet
from andon.project.user_settings import read_user_settings

PLAN, FLOW, BRIEF = ".andon/plan.yaml", ".andon/flows/f.yaml", ".andon/briefs/builder.md"
BLUEPRINT, SHEET, FICHE = ".andon/flows/f.blueprint.json", "docs/specs/T1/sheet.yaml", "docs/specs/a/fiche.yaml"
TICKETS = """
- {id: A, title: Café, status: done, started: 2030-01-02, gate: {count: 1, spec: true}, tasks: [{id: t1}]}
- {id: B, title: Two, after: [A], estimate: 2d, budget: 5usd, priority: high, notes: [{text: x}], repos: [../x]}
"""
CADENCE = "plan:\n  path: theirs.yaml\n  lots: items\n  fields: {title: name}\n  statuses: {done: [shipped]}\n"
THEIRS = "items:\n- {id: A, name: Café, status: shipped}\n- {id: A/1, parent: A, estimate: 1}\n"
load = partial(read_flow, name="f")
FORMATS = {
    "andon.yaml": (
        lambda root: read_settings(root)[0],
        "agents:\n  default: {command: [a, é], fallback: {cli: x}}\nchecks: {a: {run: x, timeout: 1m}}\n",
    ),
    "own.yaml": (lambda root: read_user_settings(root / "own.yaml"), "notices:\n- {command: é, when: [ends]}\n"),
    PLAN: (plan_of, f"since: 2030-01-01\ntickets:{TICKETS}"),
    ".cadence/raf.yaml": (plan_of, f"lots:{TICKETS}"),
    "cadence.yaml": (plan_of, CADENCE),
    "theirs.yaml": (plan_of, THEIRS),
    FLOW: (load, (BUILTIN / "starters/flow.yaml").read_text()),
    BLUEPRINT: (load, (BUILTIN / "starters/flow.blueprint.json").read_text().replace("NAME", "f")),
    BRIEF: (partial(read_brief, name="builder"), "Be\nbrief, café.\n{{default}}\n"),
    CONTEXT: (lambda root: Needs(root).resolved, "needs:\n  commands: {lint: ruff é}\n"),
    PILOT: (lambda root: read_policy(Needs(root), {}), "max_fanout_n: 3\nother: é\n"),
    SHEET: (partial(read_sheet, path=SHEET), "ticket: T1\nrules: [{id: R1, statement: é, source: a, tests: [b]}]\n"),
    FICHE: (
        partial(read_sheet, path=FICHE),
        "ecran: {id: a, lot: T1, route: /}\netats: [vide]\nregles: [{id: R1, enonce: é, statut: sourcee}]\n",
    ),
}


def read(root, name, content=None, others=None):
    """`content` is text, bytes, or what makes the file."""
    mapped = {"cadence.yaml": CADENCE, "theirs.yaml": THEIRS}
    own = {name: FORMATS[name][1] if content is None else content}
    for path, each in ((mapped if name in mapped else {}) | own | (others or {})).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).unlink(missing_ok=True)
        if callable(each):
            each(root / path)
        else:
            (root / path).write_bytes(each.encode() if isinstance(each, str) else each)
    return FORMATS[name][0](root)


def refusal(*arguments):
    with pytest.raises(UsageError) as caught:
        read(*arguments)
    assert caught.value.remedy
    return caught.value.in_full()


@pytest.mark.parametrize("name", FORMATS)
def test_encodings_and_line_ends_change_nothing(tmp_path, name):
    clean, text = read(tmp_path, name), FORMATS[name][1]
    for saved in (text.encode("utf-8-sig"), text.replace("\n", "\r\n").encode("utf-16"), text.replace("\n", "\r")):
        assert read(tmp_path, name, saved) == clean


@pytest.mark.parametrize("name", [name for name in FORMATS if name not in ("cadence.yaml", SHEET, FICHE)])
def test_what_is_no_text_file_is_refused(tmp_path, name):
    assert "a pipe" in refusal(tmp_path, name, os.mkfifo)
    assert "a device" in refusal(tmp_path, name, lambda path: path.symlink_to("/dev/zero"))
    assert "No such file" in refusal(tmp_path, name, lambda path: path.symlink_to("gone"))
    assert "symbolic links" in refusal(tmp_path, name, lambda path: path.symlink_to(path.name))
    assert "larger than 4 MB" in refusal(tmp_path, name, " " * (5 << 20))
    assert f"{name}:2: not UTF-8" in refusal(tmp_path, name, "\ncafé ".encode("cp1252"))


@pytest.mark.parametrize(
    ("name", "saved"),
    [(FLOW, "f.yml"), (FLOW, "f.YAML"), (BLUEPRINT, "f.Blueprint.JSON"), (BRIEF, "Builder.MD"), (PLAN, "Plan.yml")],
)
def test_a_file_is_found_under_the_name_that_it_was_saved_with(tmp_path, name, saved):
    clean = repr(read(tmp_path, name))
    (tmp_path / name).rename((tmp_path / name).with_name(saved))
    assert repr(FORMATS[name][0](tmp_path)).replace(saved, Path(name).name) == clean


@pytest.mark.parametrize("name", [PLAN, ".cadence/raf.yaml", "theirs.yaml", "cadence.yaml", PILOT])
def test_keys_ignore_letter_case(tmp_path, name):
    text = FORMATS[name][1]
    for key in ("tickets:", "lots:", "items:", "status:", "name:", "plan:", "max_fanout_n:", "gate:"):
        text = text.replace(key, key.capitalize())
    assert read(tmp_path, name, text) == read(tmp_path, name)


def test_of_merged_mappings_the_first_wins_and_own_keys_win_over_all(tmp_path):
    text = "agents: {a: &a {model: a, max-usd: 1}, b: &b {model: b, cli: b}, c: {<<: [*a, *b], max_usd: 2}}"
    merged = read(tmp_path, "andon.yaml", text).agents["c"]
    assert (merged.model, merged.cli, merged.max_usd) == ("a", "b", 2)


@pytest.mark.parametrize(
    "day", ["2030-01-31T14:00Z", "2030/1/31", "31.01.2030", "1/31/2030", "31 Jan 2030", "January 31, 2030"]
)
def test_a_date_with_one_meaning_is_read(tmp_path, day):
    plan = read(tmp_path, PLAN, f"since: {day}\ntickets:\n- id: A\n  title: a\n  finished: {day}")
    assert plan.since == plan.entries["A"].finished == "2030-01-31"


def test_durations_are_read_as_people_and_andon_write_them():
    assert {seconds(each) for each in ("1h30m", "1 Hr 30 mins", "1.5 hours", "5400", " 90m ")} == {5400}
    assert seconds(format_seconds(125)) == 125
    for unclear in ("1h30", "500ms", "1:30", "1,5h", ""):
        with pytest.raises(ValueError, match="not a duration"):
            seconds(unclear)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (PLAN, "tickets: []\nTickets: []", ":2: 'Tickets' is given twice"),
        (PLAN, "\nsince: 01/02/2030", ":2: since: '01/02/2030' is no date, or could mean two"),
        (PLAN, "tickets: [{id: A, title: a, started: soon}]", "tickets[1].started: 'soon' is no date"),
        (PLAN, json.dumps({"tickets": [{"title": "🙂"}]}), "Write the character itself"),
        (".cadence/raf.yaml", "lots:\n\xa0\xa0- id: A", "no-break spaces"),
        ("andon.yaml", "checks: {a: pytest\xa0-q}", "checks.a: a shell would not split"),
        ("andon.yaml", "agents:\n  default:\xa0x", "no-break spaces"),
        ("andon.yaml", "base: a\n---\nbase: b", "Keep one document"),
        ("andon.yaml", 'setup: "C:\\Program Files\\sh"', "single quotes"),
        ("andon.yaml", "env: {<<: a}", "merges only mappings"),
        (FLOW, "steps: {a: {agent: Reviewer}}", "there is no brief 'Reviewer'"),
        (BLUEPRINT, '{\n"a": NaN}', ":2: not valid JSON: found NaN"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, name, content, said):
    assert said in refusal(tmp_path, name, content)


def excesses():
    """What is said, with the arguments of `read`. Each would take minutes, gigabytes or the whole stack."""
    long, spaces, other = "x" * 500_000, " " * 200_000, ".andon/flows/{}.yaml".format

    def uses(name, times):
        return f"steps: {{a: {{flow: [{', '.join([name] * times)}]}}}}"

    def inlined(levels, more=""):
        texts = (f"params: {{a: true}}\nsteps: {{s: {{flow: g{n + 1}, inline: true{more}}}}}" for n in range(levels))
        last = {other(f"g{levels}"): "steps: {s: {check: all}}"}
        return uses("g0", 1), {other(f"g{n}"): text for n, text in enumerate(texts)} | last

    def drawn(**node):
        node = {"id": "a", "kind": "pattern", "ref": "DEV-01", "pins": []} | node
        return json.dumps({"blueprintVersion": 1, "id": "f", "edges": [], "nodes": [node]})

    merges = "a0: &a0 {x: y}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(50))
    yield "500,000 values", PLAN, merges
    yield "40 levels", PLAN, "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(900))
    yield "4 MB of text", PLAN, f"a: &a {long}\nb: [{'*a,' * 10_000}]"
    yield "40 levels", BLUEPRINT, "[" * 10**6
    yield "finite number", BLUEPRINT, "9" * 10**6
    yield "not valid JSON", BLUEPRINT, '"\\' * 10**5
    yield "20,000 characters", BLUEPRINT, drawn(acceptance=[{"run": long * 4}])
    passes = drawn(kind="budget", config={"budget": {"maxCostUsd": 1, "passes": ["g"] * 5000}})
    yield "64 MB", BLUEPRINT, passes, {".andon/flows/g.blueprint.json": drawn(description=long)}
    yield "a whole number", "andon.yaml", f"checks: {{a: {{run: x, exit: -{'9' * 4000}}}}}"
    yield "a duration", "andon.yaml", f"checks: {{a: {{run: x, timeout: '1{spaces}x'}}}}"
    yield "a size", "andon.yaml", f"sandbox: {{memory: 0.{'1' * 200_000}x}}"
    yield "URL", "andon.yaml", f"app: {{url: 'http://{long} x'}}"
    yield "unknown key", "andon.yaml", f"? {long}\n: x"
    yield "an amount", PLAN, f"tickets: [{{id: a, title: b, budget: '1{spaces}x'}}]"
    yield "not a condition", FLOW, f"steps: {{a: {{check: all, if: 'a{spaces}!'}}}}"
    yield "no flow", FLOW, uses(long, 1)
    yield "contains itself", FLOW, uses("g", 1), {other("g"): uses("f", 1)}
    yield "20,000 steps", FLOW, uses("g", 999), {other("g"): uses("change", 999)}
    yield "64 MB", FLOW, uses("g", 5000), {other("g"): f"steps: {{a: {{human: {long}}}}}"}
    steps = "".join(f"\n s{n}: {{agent: a, brief: builder, prompt: b}}" for n in range(1000))
    yield "64 MB", FLOW, f"steps:{steps}", {BRIEF: long * 4}
    yield "40 deep", FLOW, *inlined(300)
    yield "2,000 characters", FLOW, *inlined(9, f", if: {'||'.join('a' * 10)}")


@pytest.mark.slow
def test_what_is_past_a_limit_is_refused_in_little_time_and_memory(tmp_path):
    """The caps are on CPU time and address space, so a busy machine meets them too."""
    done = subprocess.run([sys.executable, __file__, tmp_path], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


WORDS = st.sampled_from(["", "A", "a", "f", "all", "none", "1", "-1", "1e999", "nan", "$plan.files", "../x", "é\n"])
KEYS = st.sampled_from(["id", "flow", "steps", "each", "judge", "inline", "after", "run", "nodes", "<<", "a"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)
NAMES = st.sampled_from(list(FORMATS))


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


def read_or_refused(folders, name, content):
    with suppress(UsageError):
        assert read(folders.getbasetemp() / f"any-{list(FORMATS).index(name)}", name, content) is not None


@given(
    NAMES,
    st.integers(0, 2000),
    st.integers(0, 40),
    st.binary(max_size=8) | st.text("{}[]:,&*!|\"'\\\n- <?%", max_size=4),
)
def test_any_bytes_are_read_or_refused(tmp_path_factory, name, start, length, new):
    old = FORMATS[name][1].encode()
    start, new = start % len(old), new if isinstance(new, bytes) else new.encode()
    read_or_refused(tmp_path_factory, name, old[:start] + new + old[start + length :])


@given(NAMES.filter(lambda name: name != BRIEF), st.integers(0, 200), st.none() | KEYS, VALUES)
def test_any_shape_is_read_or_refused(tmp_path_factory, name, number, new_key, value):
    whole = [yaml.load(FORMATS[name][1], yaml.CSafeLoader)]
    everywhere = list(places(whole))
    holder, key = everywhere[number % len(everywhere)]
    holder[new_key if new_key and isinstance(holder, dict) else key] = value
    read_or_refused(tmp_path_factory, name, json.dumps(whole[0], default=str))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20))
    for number, (said, *arguments) in enumerate(excesses()):
        print(number, said, flush=True)
        told = refusal(Path(sys.argv[1], str(number)), *arguments)
        assert said in told and len(told) < 2100, told[:500]


def test_each_default_in_a_brief_is_filled_in_up_to_the_limit(tmp_path):
    built_in = read_brief(tmp_path, "builder")
    (own := tmp_path / ".andon/briefs/builder.md").parent.mkdir(parents=True)
    own.write_text("{{default}}" * 2)
    assert read_brief(tmp_path, "builder") == built_in * 2
    own.write_text("{{default}}" * 300_000)
    with pytest.raises(UsageError, match="larger than 4 MB"):
        read_brief(tmp_path, "builder")
