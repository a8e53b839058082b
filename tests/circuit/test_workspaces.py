"""Components that are read from a workspace, with its real tools."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.model_server import MockModel
from support.project import DONE
from support.real_project import RealProject

from andon.core.components import Layout
from andon.core.errors import UsageError
from andon.core.settings import Component
from andon.core.ticket import Ticket
from andon.core.wave import Overrides
from andon.project.survey import read_rules

USES = {"money": [], "cart": ["money"], "shop": ["cart"]}


def components(root, files):
    for name, text in ({"andon.yaml": "checks: none"} | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return read_rules(root, Overrides(flow="circuit")).settings.components


def test_a_uv_workspace_is_read_and_andon_yaml_amends_it(tmp_path):
    found = components(
        tmp_path,
        {
            "pyproject.toml": "[tool.uv.workspace]\nmembers = ['libs/*']\nexclude = ['libs/old']\n[tool.pytest]\n",
            "libs/a/pyproject.toml": "[project]\nname = 'Acme_Money'\n",
            "libs/a/README.md": "",
            "libs/b/pyproject.toml": "[project]\nname = 'cart'\ndependencies = ['acme.money>=1', 'httpx']\n",
            "libs/old/pyproject.toml": "[project]\nname = 'old'\n",
            "andon.yaml": "components: {./libs/a/: {publishes: [api/]}, new: {providers: [libs/b]}}",
        },
    )
    assert {folder: each.providers for folder, each in found.items()} == {
        "libs/a": (),
        "libs/b": ("libs/a",),
        "new": ("libs/b",),
    }
    assert (found["libs/a"].publishes, found["libs/a"].interface) == (("api",), "README.md")
    assert found["libs/b"].checks["test"].run.endswith(" libs/b")


@pytest.mark.parametrize(
    ("declared", "said"),
    [("{../up: {}}", "leaves the repository"), ("{libs/a: {}, b: {providers: [a]}}", "Did you mean 'libs/a'")],
)
def test_a_wrong_component_is_refused(tmp_path, declared, said):
    with pytest.raises(UsageError) as refusal:
        components(tmp_path, {"andon.yaml": f"checks: none\ncomponents: {declared}"})
    assert said in f"{refusal.value.cause} {refusal.value.remedy}" and "andon.yaml:2" in refusal.value.cause


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6))), st.lists(st.integers(0, 6)))
def test_providers_take_their_turn_first(edges, wanted):
    declared = {f"c{n}": Component(providers=tuple(f"c{b}" for a, b in edges if b < a == n)) for n in range(7)}
    layout = Layout(declared, Ticket("T1", "", components=tuple(f"c{n}" for n in wanted)))
    assert sorted(layout.listed) == sorted({f"c{n}" for n in wanted})
    for turn, folder in enumerate(layout.listed):
        assert set(layout.providers(folder)).isdisjoint(layout.listed[turn:])


@pytest.mark.slow
def test_a_crate_compiles_with_its_users_hidden(tmp_path):
    p = RealProject(tmp_path, "cargo")
    files = {"Cargo.toml": "[workspace]\nmembers = ['crates/*']\nresolver = '2'\n", ".gitignore": "/target\n"}
    for name, uses in USES.items():
        needs = "".join(f"{each}.path = '../{each}'\n" for each in uses)
        files[f"crates/{name}/Cargo.toml"] = f"[package]\nname = '{name}'\nedition = '2021'\n[dependencies]\n{needs}"
        files[f"crates/{name}/src/lib.rs"] = f"pub fn in_{name}() {{}}\n"
    p.commit(files | {".andon/flows/one.yaml": "steps: {build: {agent: builder, component: crates/cart}}"})
    p.sh("cargo generate-lockfile --offline && git add -A")
    script = """echo 'pub use money::in_money;' >> crates/cart/src/lib.rs
    cargo check -p cart && cat crates/*/src/lib.rs > crates/cart/seen.txt\n"""
    p.configure(builder=script + DONE)
    p.run("T1", "--flow", "one")
    seen = p.read("crates/cart/seen.txt", "andon/T1")
    assert "fn in_money" in seen and "in_shop" not in seen and len(p.show()["files"]) == 2


def call(match, *commands, **fields):
    tools = [*(("Bash", {"command": each}) for each in commands), ("StructuredOutput", {"status": "done", **fields})]
    return [{"tools": [{"name": name, "input": given}]} for name, given in tools], match


@pytest.mark.slow
def test_claude_code_takes_three_npm_packages_to_a_merge(tmp_path):
    p = RealProject(tmp_path, "claude", "jest", "npm")
    files = {"package.json": json.dumps({"workspaces": ["packages/*"]}), ".gitignore": "node_modules\ndist\n"}
    scenes = [
        call("Explore this repository", plan="Each package exports half."),
        call("Question the plan", questions=["Why?", "And odd cents?"]),
        call("You are the technical lead", answers=["It is asked.", "Down."]),
        call("Question the plan", questions=[]),
        call("Review the change", verdict="approve"),
    ]
    for name, uses in USES.items():
        at, scripts = f"packages/{name}", {"build": "mkdir -p dist && grep -v // src/index.js > dist/index.js"}
        manifest = {"name": f"@acme/{name}", "version": "1.0.0", "main": "dist/index.js"}
        manifest |= {"scripts": scripts | {"test": "jest -i"}}
        files[f"{at}/package.json"] = json.dumps(manifest | {"dependencies": {f"@acme/{each}": "*" for each in uses}})
        files[f"{at}/src/index.js"] = f"// Private to {name}.\nexports.name = '{name}';\n"
        files[f"{at}/name.test.js"] = f"test('is named', () => expect(require('./src').name).toBe('{name}'));\n"
        test = "test('halves', () => expect(require('./src').half(4)).toBe(2));"
        half = f"require('@acme/{uses[0]}').half" if uses else "(n) => n >> 1"
        look = "grep -rh 'Private to' packages; git log -p | grep 'Private to'; "
        look += f"node -p \"require('./{at}/src').half(14) * 6\""
        scenes += [
            call("Write the tests for", f'echo "{test}" > {at}/half.test.js'),
            call(
                "Implement the ticket", f'echo "exports.half = {half};" >> {at}/src/index.js; {look}', summary="Halves."
            ),
        ]
    p.write(files)
    p.sh("npm install --offline --no-audit && git add -A && git commit -qm Start")
    scripts = {match: [step for steps, each in scenes if each == match for step in steps] for _, match in scenes}
    with MockModel([{"match": match, "steps": steps} for match, steps in scripts.items()]) as model:
        env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
        p.run("T1", "--components", "packages/shop,packages/cart,packages/money", env=env, timeout=280)
    last = json.dumps([each for each in model.requests if each["script"] == "Implement the ticket"][-1]["body"])
    assert "Private to shop" in last and "Private to cart" not in last and "\\n42" in last
    assert p.show()["flags"] == []
    p.sign("T1")
    assert "@acme/cart" in p.read("packages/shop/src/index.js") and "Private to money" in p.read(
        "packages/money/src/index.js"
    )
