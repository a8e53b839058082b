"""Flows that are made of other flows, and the names that a project shares with them."""

import asyncio
import json
from importlib.metadata import EntryPoint, EntryPoints
from pathlib import Path

import pytest
from support.project import DONE

from andon.core import events as e
from andon.core.change import HOME, Snapshot, Span
from andon.core.decide import decide
from andon.core.evidence import cautions
from andon.core.frames import Frame, Lane
from andon.core.results import Result
from andon.core.routing import bound
from andon.core.run import Run
from andon.core.settings import Settings
from andon.core.ticket import Ticket
from andon.core.units import Budget
from andon.project import plugins
from andon.project.flows import BUILTIN, flow_files, hosted, read_flow
from andon.steps.circuit.questioning import weigh

NAMES = sorted(flow_files(BUILTIN))


def put(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


@pytest.mark.parametrize("name", ["spec", "circuit"])
def test_a_projects_flow_takes_a_built_in_ones_name_and_breaks_no_other(tmp_path, name):
    before, others = read_flow(tmp_path, name), [each for each in NAMES if each != name]
    for other in others:
        put(tmp_path, f".andon/flows/{other}.yaml", "steps: {mine: {agent: builder}}")
    put(tmp_path, ".andon/flows/outer.yaml", "steps: {inner: {flow: restart, inline: true}}")
    assert read_flow(tmp_path, name) == before
    assert all(list(read_flow(tmp_path, each).steps) == ["mine"] for each in (*others, "outer"))


def test_a_blueprint_takes_any_name_but_the_default_flows(tmp_path):
    for name in NAMES:
        put(tmp_path, f"registry/blueprints/{name}.blueprint.json", "{}")
    assert [name for name, path in flow_files(tmp_path).items() if path.suffix == ".yaml"] == ["change"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_plug_ins_action_takes_a_built_in_ones_name_and_breaks_no_flow(tmp_path, monkeypatch, order):
    points = [*plugins._entry_points("actions"), EntryPoint("weigh", "asyncio:sleep", "andon.actions")]
    monkeypatch.setattr(plugins, "_entry_points", lambda _: EntryPoints(points[::order]))
    assert plugins.load_plugin("actions", "weigh") is asyncio.sleep
    assert plugins.load_plugin("actions", read_flow(tmp_path, "questioning").steps["weigh"].action) is weigh


def test_a_value_given_to_an_inlined_flow_stands_for_its_parameter_everywhere(tmp_path):
    work = {"agent": "builder", "component": "$where", "on": {"blocked": {"again": True, "times": "loops"}}}
    inner = {"params": {"loops": 1, "where": ""}, "steps": {"work": work}}
    step = {"flow": inner, "inline": True, "with": {"loops": "$tries", "where": "$folder"}}
    put(tmp_path, ".andon/flows/f.yaml", json.dumps({"params": {"tries": 7, "folder": "a"}, "steps": {"all": step}}))
    flow = read_flow(tmp_path, "f")
    assert bound(Frame(flow, Lane("", {}), ""), flow.routes("work", "blocked")[0]) == 7
    assert flow.steps["work"].component == "$folder"


def test_what_an_action_commits_is_policed_even_after_a_crash(p):
    p.write({".env": "API_KEY=made-up-0001\n"})
    p.commit({".andon/flows/f.yaml": "steps: {make: {action: regenerate, commits: ['*']}}"})
    p.configure(config={"sandbox": {"carry": [".env"]}, "references": "cp .env API.txt"})
    p.run("T1", "--flow", "f", exit=-9, env={"ANDON_DIE_AT": "action.committed"})
    for _ in ("on recovering", "on running again"):
        assert "API.txt (a secret of .env)" in p.andon("resume", "T1", exit=1).stdout
        assert p.states() == {"T1": "perimeter"} and "made-up" not in p.git("log", "--all", "--patch")


def played(flow, outputs={}):  # noqa: B006
    """Each step passes, and leaves the content as it is."""
    sites, start = {HOME: e.Site("/", "main", Settings())}, Snapshot("c", "t")
    run = Run("r", e.Started(Ticket("T", ""), "w", flow, sites, "andon/T", {HOME: Span(start, start)}, Budget()), 0)
    while event := decide(run):
        run.apply(event, 0)
        if isinstance(event, e.StepStarted):
            run.apply(e.StepFinished(event.address, Result("done", outputs=outputs)), 0)
    return run


@pytest.mark.parametrize("is_hosted", [False, True])
@pytest.mark.parametrize(
    ("caution", "doubt", "told"),
    [
        ("$5 spent", "", "$5 spent"),
        ("$5.00", "", "$5.00"),
        ("$$ is at stake", "", "$$ is at stake"),
        ("$look.doubt", "Too red.", "Too red."),
        ("$look.doubt", "", None),
        ("It said: $look.doubt", "Too red.", "It said: Too red."),
    ],
)
def test_a_caution_is_told_as_written_but_for_the_outputs_that_it_names(tmp_path, caution, doubt, told, is_hosted):
    look = {"agent": "builder", "outputs": {"doubt": "text?"}, "caution": caution}
    put(tmp_path, ".andon/flows/f.yaml", json.dumps({"steps": {"all": {"flow": {"steps": {"look": look}}}}}))
    flow = read_flow(tmp_path, "f")
    said = cautions(played(hosted(flow) if is_hosted else flow, {"doubt": doubt}))
    assert [each.text.partition(": ")[2] for each in said if each.kind == "unproven"] == [told] * bool(told)


def test_the_documented_flow_requires_a_change_note(p):
    page = (Path(__file__).parents[2] / "docs/built-in-flows.md").read_text()
    p.commit({".andon/flows/noted.yaml": page.rpartition("```yaml\n")[2].partition("```")[0]})
    p.configure(fixer="mkdir changes; echo 'It adds T1.' > changes/t1.md\n" + DONE)
    p.run("T1", "--flow", "noted")
    assert "under changes/" in p.brief("build-1") and "Nothing is written under changes/" in p.brief("fix-1")
    assert "changes/t1.md" in (shown := p.show())["files"] and not shown["cautions"]
