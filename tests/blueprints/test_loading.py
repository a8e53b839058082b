"""What a blueprint is translated into, and what is refused."""

import json
import subprocess
import sys

import pytest
from blueprints.drawing import CHILD, KINDS, RUN, blueprint, checkpoint, files, node, parent
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from andon.core.errors import UsageError
from andon.core.settings import Check
from andon.project.blueprint.classes import class_of_prose
from andon.project.flows import as_written, read_flow

A, B = node("a", RUN), node("b", RUN)
OTHER_PIN = [{"id": "in", "direction": "in", "contract": "other"}]


@pytest.mark.parametrize(
    ("drawn", "said"),
    [
        ('{"id": "f",\n}', ":2: not valid JSON"),
        ('{"id": "f", "id": "g"}', "'id' is given twice"),
        ("[" * 100_000, ":1: over 40 levels deep"),
        ("[]", "expected `object`"),
        (blueprint(A, description="\ud83d"), "UTF-8"),
        (blueprint(A, description="\0"), "NUL"),
        (blueprint(A, meta=float("nan")), "not valid JSON"),
        (blueprint(A, blueprintVersion=2), "editor's draft"),
        (blueprint({"id": "a", "kind": "pattern", "ref": "DEV-01"}), "editor's draft"),
        (blueprint(A, blueprintVersion="1"), "blueprintVersion: expected `integer`"),
        (blueprint(A, name="Not Kebab"), "id: expected"),
        (blueprint(), "nodes: expected `array` of length >= 1"),
        (blueprint(A, A, edges=[]), "node a: duplicate id"),
        (blueprint(node("a.b")), "node a.b: id:"),
        (blueprint(node("a", kind="patern")), "node a: kind: invalid value 'patern'"),
        (blueprint(A | {"pins": OTHER_PIN * 2}), "duplicate pin"),
        (blueprint(A, edges=["a z"]), "dangling edge: there is no node 'z'"),
        (blueprint(A, B | {"pins": []}), "node b has no in pin 'in'"),
        (blueprint(A, B | {"pins": OTHER_PIN}), "mismatched contracts"),
        (blueprint(A, B) | {"edges": [{"from": "a.out", "to": "b.in", "contract": "x"}]}, "the edge says 'x'"),
        (blueprint(A, B, edges=["a b sad"]), "channel: invalid value"),
        (blueprint(A, B, edges=["a b", "b a failure"]), "a cycle: a -> b -> a"),
        (blueprint(node("a", ref="dev")), "no ref for a pattern"),
        (blueprint(node("a", kind="extension-node", ref="crew")), "extension/node"),
        (blueprint(node("a", kind="artifact", ref="gone.md")), "'gone.md' is not in the project"),
        (blueprint(node("a", 3)), "acceptance[1]: expected"),
        (blueprint(node("a", {})), "exactly one command"),
        (blueprint(node("a", RUN | {"test": "t"})), "exactly one command"),
        (blueprint(node("a", RUN | {"expect": 1})), "unknown field `expect`"),
        (blueprint(node("a", RUN | {"expect_exit": "1"})), "expect_exit: expected"),
        (blueprint(node("a", RUN | {"expect_exit": True})), "got `boolean`"),
        (blueprint(node("a", {"run": ["ls"]})), "got `array`"),
        (blueprint(node("a", RUN | {"args": "-q"})), "`args` does not go with `run`"),
        (blueprint(node("a", RUN | {"cwd": "../x"})), "leaves the repository"),
        (blueprint(node("a", {"run": "echo 'x"})), "no closing quotation"),
        (blueprint(node("a", {"run_need": "lint"})), "the need 'lint' has no command"),
        (blueprint(node("a", {"run_need": "lnt"})), "Did you mean 'lint'"),
        (blueprint(node("a", resilience={"retry": {}})), "missing required field `max`"),
        (blueprint(node("a", gate={"mode": "humain"})), "mode: invalid value"),
        (blueprint(A, evals={"cases": [{"id": "x", "input": {}, "assert": [{"kind": "cost"}]}]}), "asserts nothing"),
        (blueprint(parent("composite", ref="gone.blueprint.json")), "node p: ref: there is no blueprint"),
        (blueprint(parent("composite", ref="use-case:release")), "nothing to run"),
        (blueprint(parent("composite", ref="f.blueprint.json")), "contains itself"),
        (blueprint(parent("verify-panel")), "needs `config.verifyPanel`"),
        (blueprint(parent("verify-panel", verifyPanel={"k": 1, "angles": ["x"]})), "k: expected `integer` >= 2"),
        (blueprint(parent("verify-panel", verifyPanel={"k": 2, "angles": ["x"]})), "there are 1, for 2 runs"),
        (blueprint(parent("verify-panel", verifyPanel={"k": 2, "angles": ["x", "y"], "class": "V0"})), "class:"),
        (blueprint(parent("loop-until-dry")), "needs `config.loopUntilDry`"),
        (blueprint(parent("loop-until-dry", loopUntilDry={"maxRounds": 0})), "maxRounds: expected"),
        (blueprint(parent("judge")), "needs `config.judge`"),
        (blueprint(parent("judge", judge={"n": 3, "angles": ["x", "y"]})), "there are 2, for 3 runs"),
        (blueprint(parent("budget")), "needs `config.budget`"),
        (blueprint(parent("budget", budget={"maxCostUsd": 0, "passes": ["x"]})), "maxCostUsd: expected"),
        (blueprint(parent("budget", budget={"maxCostUsd": 1, "passes": []})), "passes: expected"),
        (blueprint(parent("budget", budget={"maxCostUsd": 1, "passes": ["x"]})), "passes[1]: there is no blueprint"),
        (blueprint(parent("replay-diff", ref="")), "there is no blueprint ''"),
        (blueprint(checkpoint(checkpoint={"max_amendments": 0})), "max_amendments: expected"),
        (blueprint(checkpoint(checkpoint={"plan": "upgrade-removals"})), "only grimoire-kit can compute"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_fault_is_refused_and_named_under_either_executor(folder, drawn, said):
    refusal = folder.refusal(drawn)
    assert refusal.startswith("f.blueprint.json") and said in refusal
    assert folder.refusal(drawn, hosted=True) == refusal


def test_a_fault_has_its_file_and_line_however_the_json_is_laid_out(folder):
    text = json.dumps(blueprint(A | {"label": '😀 ], "x": {'}, node("b", RUN, {"run": 7})), indent="\t")
    folder.write({"child.blueprint.json": "\ufeff" + text.replace("\n", "\r\n")})
    line = text[: text.index('"run": 7')].count("\n") + 1
    said = folder.refusal(blueprint(parent("composite")))
    assert said.startswith(f"child.blueprint.json:{line}: node b: acceptance[2].run: ")


def test_order_follows_the_edges_and_then_the_alphabet(folder):
    flow = folder.load(blueprint(*(node(name, RUN) for name in "dcba"), edges=["c a", "b d"]))
    assert dict(flow.dependencies()) == {"b": (), "c": (), "a": ("c",), "d": ("b",)} and "".join(flow.steps) == "bcad"


def test_ids_that_a_flow_could_not_hold_get_names_of_their_own(folder):
    flow = folder.load(blueprint(*(node(name, RUN) for name in ("gate", "a/b", "a_b", "étape"))))
    assert list(flow.steps) == ["gate_2", "a_b_2", "a_b", "étape"]


@pytest.mark.parametrize("operator", ["|", "&&", "||", ";", ">", "2>&1"])
def test_a_shell_operator_is_refused_unless_it_is_quoted(folder, operator):
    assert "there is no shell" in folder.refusal(blueprint(node("a", {"run": f"echo a {operator} false"})))
    folder.load(blueprint(node("a", {"run": f"""echo '{operator}' "a {operator} b" \\;"""})))


def test_a_used_up_cascade_stops_as_checks_unless_an_edge_takes_it_on(folder):
    steps = folder.load(blueprint(node("a", RUN), node("b", RUN), edges=["a b failure"])).steps
    assert [[route.stop for route in steps[name].on["red"] if route.stop] for name in "ab"] == [[], ["checks"]]


def test_acceptance_is_words_and_never_shell(folder):
    folder.write({"andon.yaml": "needs: {lint: make lint}"})
    entries = (
        {"run": "echo $HOME; ls *", "cwd": "web", "expect_exit": 2, "timeout_s": 1.5, "expect_stdout_contains": "x"},
        {"run_need": "lint", "args": "'a b' >x"},
        {"path_exists": "my file"},
        {"test": "t.py::test[a b]"},
    )
    assert folder.load(blueprint(node("a", *entries))).steps["a"].accept == (
        Check("echo '$HOME;' ls '*'", "1.5s", "web", exit=2, prints="x"),
        Check("make lint 'a b' '>x'", "120s"),
        Check("test -e 'my file'", "120s"),
        Check("python3 -m pytest -q -- 't.py::test[a b]'", "120s"),
    )


PROSE = {
    "mechanical": [
        "The test suite passes",
        "ruff reports no errors",
        "the command exits with code 0",
        "the file docs/api.md exists",
        "La suite de tests passe",
        "le typage est sans erreur",
        "code de sortie 0",
        "Le fichier rapport.md existe",
    ],
    "review": ["Reviewed by a maintainer", "tests pass and a peer approves", "revue humaine", "Validé par l'équipe"],
    "vague": ["run pytest", "the code is clean", "tests pass and the API is elegant", "lancer les tests", "ça marche"],
}


@pytest.mark.parametrize("expected", PROSE)
def test_prose_is_classed_in_english_and_french(expected):
    assert {text: class_of_prose(text) for text in PROSE[expected]} == dict.fromkeys(PROSE[expected], expected)


@pytest.mark.parametrize(
    ("acceptance", "level", "agent", "tiers"),
    [
        ([RUN, "the tests pass"], "V0", "worker", ["cheap", "mid", "strong"]),
        (["the tests pass"], "V1", "worker", ["mid", "strong"]),
        ([RUN, "a human reviews it"], "V1", "worker", ["mid", "strong"]),
        ([RUN, "a human reviews it", "it is nice"], "V2", "host", None),
        ([], "V2", "host", None),
    ],
)
def test_the_class_decides_who_does_a_node(folder, acceptance, level, agent, tiers):
    step = folder.load(blueprint(node("a", *acceptance))).steps["a"]
    assert (step.about["class"], step.agent, bool(step.caution)) == (level, agent, level != "V0")
    assert not tiers or [step.model, *(route.last.model for route in step.on["red"][:-1])] == tiers


def test_the_command_line_bounds_the_cascade(folder):
    step = folder.load(blueprint(A), max_tier="cheap", timeout="90s").steps["a"]
    assert (step.model, step.on.get("red"), step.timeout) == ("cheap", None, "90s")
    assert "node a: it is V1" in folder.refusal(blueprint(node("a", "tests pass")), max_tier="cheap")
    assert "not a duration" in folder.refusal(blueprint(A), timeout="soon")


def test_limits_come_from_the_pilot_unless_andon_yaml_has_its_own(folder):
    drawn = blueprint(parent("fanout"))
    pilot = "max_fanout_n: 9\nmax_parallel: 2\nmax_cost_usd_per_node: 0.5\nstart_tier: {V0: mid}\n"
    folder.write({"andon.yaml": ""})
    assert "node p: the project sets no limit" in folder.refusal(drawn)
    folder.write({"_grimoire/standard/pilot.yaml": pilot, "andon.yaml": "limits: {most: 4}"})
    flow = folder.load(drawn)
    each = flow.steps["p"].flows[0].steps["each"]
    assert (each.most, each.at_once, flow.steps["p"].max_usd) == (4, 2, 0.5) and "start_tier" in flow.about["warning-1"]


def test_each_setting_that_is_not_enforced_draws_a_warning(folder):
    resilience = {"retry": {"max": 1, "backoffMs": 9}, "timeoutMs": 2000}
    drawn = node("a", "tests pass", gate={"mode": "guardrail"}, resilience=resilience, context={}, judge=None)
    flow = folder.load(blueprint(drawn | {"x-editor": 1}, meta={"zoom": 2}))
    said = [text.partition("node a: ")[2].split(" ")[0] for key, text in flow.about.items() if "warning" in key]
    assert said == ["config.gate", "config.resilience.retry.backoffMs", "config.context", "config.judge", "nothing"]
    assert flow.steps["a"].timeout == "2s"


def test_a_ref_is_found_beside_its_parent_then_from_the_root_or_in_the_registry(folder):
    inner = blueprint(parent("composite"), parent("composite", "q", "top.blueprint.json"), name="inner")
    registry = {"registry/blueprints/inner": inner, "registry/blueprints/child": CHILD | {"id": "beside"}}
    folder.write(files(top=CHILD | {"id": "top"}, **registry))
    flow = folder.load(blueprint(parent("composite", ref="inner")))
    assert [step.flows[0].name for _, step in flow.walk() if step.flow] == ["inner", "beside", "top"]
    assert read_flow(folder.root, "inner").name == "inner"
    folder.write(files(top=blueprint(parent("composite"))))
    assert "over 3 levels" in folder.refusal(blueprint(parent("composite", ref="inner")))


def test_fanouts_nest_as_deep_as_composites(folder):
    folder.write(files(middle=blueprint(parent("fanout"))))
    assert folder.load(blueprint(parent("fanout", ref="middle.blueprint.json")))


def test_a_flow_in_yaml_can_run_a_blueprint_and_give_it_values(folder):
    folder.write({".andon/flows/y.yaml": "steps: {sub: {flow: child.blueprint.json, with: {area: parser}}}"})
    assert read_flow(folder.root, "y").steps["sub"].flows[0].steps["c"].inputs == {"area": "$area"}


def test_no_other_flow_imports_the_translation(tmp_path):
    code = (
        "import sys, pathlib, andon.api.flows.loading as f; f.read_flow(pathlib.Path(), 'change'); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "blueprint" not in loaded.stdout


EVERY_KIND = blueprint(
    node("a", RUN, "tests pass", gate={"mode": "human", "onReject": "failure"}, resilience={"retry": {"max": 1}}),
    *(parent(kind, kind, **config) for kind, config in KINDS.items()),
    checkpoint(checkpoint={"plan": "ls"}),
    evals={"cases": [{"id": "x", "input": {}, "assert": [{"kind": "no-refusal"}]}]},
)
WORDS = st.sampled_from(["", "a", "a.out", "ok.in", "failure", "human", "gate", "$x", "in", "id", "run", *KINDS])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=300) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS | st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)
IN_ONE_FOLDER = settings(max_examples=250, suppress_health_check=[HealthCheck.function_scoped_fixture])


def slots(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from slots(value[key])


@IN_ONE_FOLDER
@given(changes=st.lists(st.tuples(st.integers(0, 10**4), JSON), min_size=1, max_size=2))
def test_any_json_is_loaded_or_refused(folder, changes):
    holder = [json.loads(json.dumps(EVERY_KIND))]
    for number, value in changes:
        container, key = (places := list(slots(holder)))[number % len(places)]
        container[key] = value
    try:
        as_written(folder.root, folder.load(json.dumps(holder[0])))
    except UsageError as error:
        assert ".blueprint.json" in error.cause and error.remedy


@IN_ONE_FOLDER
@given(data=st.data(), kinds=st.lists(st.sampled_from(["pattern", "checkpoint", *KINDS]), min_size=2, max_size=5))
def test_any_graph_without_a_cycle_loads(folder, data, kinds):
    gates = st.sampled_from([{}, {"gate": {"mode": "human"}}, {"gate": {"mode": "human", "onReject": "failure"}}])
    nodes = [
        node(
            f"n{n}",
            RUN,
            kind=kind,
            ref="child.blueprint.json" if kind in KINDS else "DEV-01",
            **KINDS.get(kind, {}) | data.draw(gates),
        )
        for n, kind in enumerate(kinds)
    ]
    edges = [f"n{i} n{j} {channel}" for j in range(len(kinds)) for i in range(j) for channel in ("happy", "failure")]
    drawn = blueprint(*nodes, edges=data.draw(st.lists(st.sampled_from(edges), max_size=8)))
    assert folder.load(drawn, hosted=data.draw(st.booleans()))
