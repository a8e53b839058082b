"""Components that are read from a workspace, with its real tools."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.files import write_files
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
    write_files(root, {"andon.yaml": "checks: none"} | files)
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


@pytest.mark.slow
def test_an_npm_package_sees_what_its_provider_builds_and_not_its_source(tmp_path):
    p = RealProject(tmp_path, "npm")
    files = {"package.json": json.dumps({"workspaces": ["packages/*"]}), ".gitignore": "node_modules\ndist\n"}
    for name, uses in USES.items():
        manifest = {"name": name, "version": "1.0.0", "main": "dist/index.js", "dependencies": dict.fromkeys(uses, "*")}
        scripts = {"build": "mkdir -p dist && grep -v // index.js > dist/index.js"}
        files[f"packages/{name}/package.json"] = json.dumps(manifest | {"scripts": scripts})
        files[f"packages/{name}/index.js"] = f"// Private to {name}.\nexports.answer = 6 * 7;\n"
    p.write(files | {".andon/flows/one.yaml": "steps: {build: {agent: builder, component: packages/cart}}"})
    p.sh("npm install --offline --no-audit && git add -A")
    look = """seen=$(grep -rh Private packages; node -p "require('money').answer")\n"""
    p.configure(builder=look + 'echo "$seen" > packages/cart/seen.txt\n' + DONE)
    p.run("T1", "--flow", "one")
    assert p.read("packages/cart/seen.txt", "andon/T1") == "// Private to cart.\n42"
