"""Writing a flow: starters, validation, drawings and the schema."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml

from andon.cli.arguments import build_parser
from andon.cli.flow.drawing import draw
from andon.cli.flow.mermaid import chart
from andon.cli.terminal import render
from andon.project.flows import BUILTIN, read_flow
from andon.project.flows.schema import flow_schema

DOCS = Path(__file__).parents[2] / "docs"
FORKED = """
  params: {loops: 3}
  steps:
    a: {agent: builder}
    b: {agent: builder}
    c: {check: all, after: a, if: not light-ticket, on: {red: {goto: a, times: loops}}}
    d: {each: 2, after: [b, c], flow: {steps: {end: {human: "Is \\"it\\" <b>ok</b>? `x` %%{init}%%"}}}}
"""


def load(folder, text):
    (folder / "f.yaml").write_text(text)
    return read_flow(folder, str(folder / "f.yaml"))


def drawn(flow):
    return [render(line, False).rstrip() for line in draw(flow)]


@pytest.mark.parametrize("options", [[], ["--blueprint"]])
def test_a_starter_is_valid_and_rehearses_to_its_end(p, options):
    p.configure()
    p.andon("flow", "new", "tidy", *options)
    assert "is valid" in p.andon("flow", "validate", "tidy").stdout
    assert "wait for your signature" in p.andon("flow", "run", "tidy", "--rehearse").stdout
    assert "exists already" in p.andon("flow", "new", "tidy", exit=2).stderr


def test_a_starter_points_at_the_schema_outside_a_repository_too(p):
    p.andon("flow", "new", "tidy", cwd=p.home)
    starter = p.home / ".andon/flows/tidy.yaml"
    pointed_at = starter.parent / re.search(r"\$schema=(\S+)", starter.read_text())[1]
    assert json.loads(pointed_at.read_text()) == json.loads(p.andon("flow", "schema").stdout)
    p.andon("flow", "validate", str(starter), cwd=p.home)


@pytest.mark.parametrize(
    ("flow", "options", "said"),
    [
        ("steps:\n  a: {agent: builder, afetr: b}", [], "f.yaml:2: steps.a: unknown key 'afetr'"),
        ("steps: {a: {check: spelling}}", [], "the check 'spelling'"),
        ("params: {loops: 1}\nsteps: {a: {check: all}}", ["--param", "lops=2"], "Did you mean 'loops'"),
    ],
)
def test_validate_and_run_refuse_alike(p, flow, options, said):
    p.configure()
    p.write({"f.yaml": flow})
    refusals = {p.andon("flow", each, "f.yaml", *options, exit=2).stderr for each in ("validate", "run")}
    assert len(refusals) == 1 and said in refusals.pop()


def test_the_drawing_has_branches_bounds_and_sub_flows(tmp_path):
    lines = drawn(load(tmp_path, FORKED))
    assert [re.match(r"[^a-z]*\w?", line)[0] for line in lines[:9]] == [
        "○ s",
        "●   a",
        "├─╮",
        "● │ b",
        "│ ● c",
        "│ │             r",
        "│ │             ↺ o",
        "├─╯",
        "●   d",
    ]
    for part in ("runs if the ticket is not a light one", "go to a, 3 times at most", "│     ◆ end"):
        assert part in "\n".join(lines)


def test_too_many_branches_are_drawn_as_a_list(tmp_path):
    steps = "".join(f"  s{number}: {{check: all, after: []}}\n" for number in range(50))
    lines = drawn(load(tmp_path, f"steps:\n{steps}"))
    assert max(map(len, lines)) <= 80 and sum("after the start" in line for line in lines) == 50


def test_mermaid_keeps_names_and_prompts_as_text(tmp_path):
    text = chart(load(tmp_path, FORKED))
    assert "#34;it#34; #60;b#62;" in text and '-.->|"red, 3 times at most"| n1' in text
    assert not re.search(r"[`%]|<(?!br>)", text) and re.findall(r"(?m)^\s*end\b", text) == ["  end"]


def test_a_dry_run_tells_the_calls_of_sub_flows(p):
    p.configure()
    said = p.andon("flow", "run", "best-of-three", "--dry-run").stdout
    assert "candidates/build  builder: mid" in said and "candidates/judge  judge: strong" in said


def flow_texts():
    files = [*BUILTIN.glob("flows/*.yaml"), BUILTIN / "starters/flow.yaml"]
    blocks = (block for page in DOCS.glob("*.md") for block in re.findall(r"(?s)```yaml\n(.*?)```", page.read_text()))
    return [*(file.read_text() for file in files), *(block for block in blocks if re.search(r"(?m)^steps:", block))]


def faults(text):
    jsonschema.Draft7Validator.check_schema(flow_schema())
    # Editors read YAML 1.2, where `on` is text.
    document = yaml.safe_load(re.sub(r"\bon:", '"on":', text))
    return list(jsonschema.Draft7Validator(flow_schema()).iter_errors(document))


def test_the_schema_takes_every_shipped_flow_and_the_shorthands():
    shorthands = "version: 1.10\nsteps: {a: {check: {run: x, timeout: 5M}, max-usd: 2, on: {red: {stop: checks}}}}"
    for text in (*flow_texts(), FORKED, shorthands):
        assert not faults(text), text


@pytest.mark.parametrize("step", ["afetr: a", "effort: huge", "timeout: soon", "outputs: {n: int}", "most: 0"])
def test_the_schema_refuses_what_andon_does(step):
    assert faults(f"steps: {{a: {{flow: {{steps: {{b: {{agent: x, {step}}}}}}}}}}}")


def test_help_names_every_flow_command_and_its_examples_parse():
    parser = build_parser()
    flow = parser._subparsers._group_actions[0].choices["flow"]
    for name, command in flow._subparsers._group_actions[0].choices.items():
        assert re.search(rf"(?m)^  {name}\b", flow.description)
        for example in command.epilog.splitlines()[1:]:
            assert parser.parse_args(shlex.split(re.split(r" [<>#]", example)[0])[1:]).handler
