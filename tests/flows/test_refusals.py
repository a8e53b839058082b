"""Flows that would run, and not do what their author meant, are refused at load."""

import pytest

from andon.core.errors import UsageError
from andon.core.wave import Overrides
from andon.project import plugins
from andon.project.flows import read_flow
from andon.project.survey import read_rules

HEAD = """params: {deep: false}
steps:
  s: {agent: scout, prompt: Look., outputs: {risky: boolean, n: number, name: text, all: list, more: object}}
"""
CHILD = "flow: {steps: {c: {agent: builder}}}"
BEST = f"each: 2, combine: best, {CHILD}"


async def count(context, most: int, label="x"):
    pass


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "Plugins", lambda kind: {"count": count})
    (tmp_path / "andon.yaml").write_text("checks: {test: 'true'}")

    def load(step):
        (tmp_path / "f.yaml").write_text(f"{HEAD}  t: {{{step}}}")
        return read_rules(tmp_path, Overrides(flow=str(tmp_path / "f.yaml")))

    return load


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("human: Sure, if: s.risky == True", "Did you mean 'true'"),
        ("human: Sure, if: s.risky != yes", "true, false"),
        ("human: Sure, if: deep == no", "true, false"),
        ("human: Sure, if: s.outcome == dnoe", "Did you mean 'done'"),
        ("human: Sure, if: s.n == many", "with a number"),
        (BEST + ", judge: {agent: judge, outputs: {ranking: list, winner: number}}", "first output"),
        (BEST + ", judge: {agent: judge, matches: {nope: 1}}", "one of its outputs"),
        ("agent: reviewer", "Add report: review"),
        ("agent: critic, brief: reviewer", "Add report: review"),
        ("agent: builder, prompt: Mend $s.name.", "with: {name: $s.name}"),
        (f"each: $s.name, most: 2, {CHILD}", "a list or a number"),
        ("agent: builder, writes: [docs/]", "Write 'docs/*'"),
        ("agent: builder, writes: [./a.md]", "Write 'a.md'"),
        ("action: count, with: {most: 1, lable: y}", "Did you mean 'label'"),
        ("action: count", "needs 'most'"),
        ("action: count, with: {most: many}", "cannot take 'many'"),
        ("check: tset", "Did you mean 'test'"),
        ("flow: {steps: {c: {check: make test}}}", "{run: make test}"),
        ("run: make test", "check: {run"),
        ("check: all, needs: s", "'after'"),
        ("agent: builder, each: 2", "in a sub-flow"),
    ],
)
def test_it_is_refused_with_its_place_and_a_remedy(load, step, said):
    with pytest.raises(UsageError) as caught:
        load(step)
    assert "f.yaml:4: steps.t" in caught.value.cause and said in caught.value.in_full()


@pytest.mark.parametrize(
    "step",
    [
        "human: Sure, if: s.risky == true && s.n != 2 || s.outcome == '' || s.more.x == True",
        "agent: reviewer, prompt: Count the words in $HOME.txt.",
        f"each: $s.n, most: 2, {CHILD}",
        f"each: $s.more.names, most: 2, {CHILD}",
        "action: count, with: {most: 3, label: $s.name}",
    ],
)
def test_what_can_work_is_taken(load, step):
    load(step)


@pytest.mark.parametrize("name", ["quiet-linter", "best-of-three"])
def test_a_built_in_loop_that_is_used_up_stops_under_its_usual_name(tmp_path, name):
    flow = read_flow(tmp_path, name)
    for each, step in flow.steps.items():
        for outcome in step.on:
            assert flow.routes(each, outcome)[-1].stop == {"red": "checks", "refused": "review"}[outcome]


@pytest.mark.parametrize("value", [-1, 1.5, "many"])
def test_a_loops_bound_is_a_count(tmp_path, value):
    with pytest.raises(UsageError, match=f"fix_loops is '{value}'"):
        read_flow(tmp_path, "change", {"fix_loops": value})
