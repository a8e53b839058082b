"""Listing flows, and keeping copies of the built-in ones."""

import json

from andon.project.flows import BUILTIN

NAME, COPY, ORIGINAL = "review-panel", ".andon/flows/review-panel.yaml", ".andon/flows/.originals/review-panel.yaml"
SHIPPED = (BUILTIN / f"flows/{NAME}.yaml").read_text()
OLDER = SHIPPED.replace("fix_loops: 2", "fix_loops: 1")


def listed(p, *words):
    return {each["name"]: each for each in json.loads(p.andon("flow", *words, "--json").stdout)["flows"]}


def test_the_list_has_origins_needs_measures_and_faults(p):
    node = {"id": "a", "kind": "pattern", "ref": "DEV-01", "pins": [], "acceptance": [{"run_need": "lint"}]}
    blueprint = {"blueprintVersion": 1, "id": "b", "kitMin": "3.0.0", "nodes": [node], "edges": []}
    p.configure(config={"needs": {"lint": "true"}})
    p.write({"b.blueprint.json": json.dumps(blueprint), ".andon/flows/bad.yaml": "steps: {}"})
    p.andon("flow", "list", "--require-measure", "change", exit=1)
    p.run()
    flows = listed(p, "list", "--require-measure", "change")
    assert flows["change"]["measures"].items() >= {"runs": 1, "finished": 1, "calls": 2}.items()
    assert flows["b.blueprint.json"].items() >= {"needs": ["lint"], "origin": "project", "version": "0.0.0"}.items()
    assert list(listed(p, "list", "--kind", "blueprint")) == ["b.blueprint.json"]
    assert list(listed(p, "search", "Three", "vote")) == [NAME]
    said = p.andon("flow", "list").stdout
    assert "1 run, 1 finished" in said and "3.0.0 to any" in said and "bad.yaml:1" in said
    assert "bad.yaml:1" in p.andon("flow", "doctor", exit=1).stdout


def test_an_installed_copy_takes_the_built_in_flows_place(p):
    p.configure()
    p.andon("flow", "install", NAME)
    p.write({COPY: SHIPPED.replace("security", "speed")})
    p.andon("flow", "install", NAME, exit=2)
    assert "speed" in p.andon("flow", "show", NAME).stdout and "+    each" in p.andon("flow", "diff").stdout
    assert "has your edits" in p.andon("flow", "doctor").stdout


def test_sync_merges_andons_changes_with_the_teams(p):
    p.configure()
    checked_out = OLDER.replace("\n", "\r\n")
    p.write({ORIGINAL: checked_out, COPY: checked_out.replace("security", "speed")})
    assert "behind" in p.andon("flow", "doctor", exit=1).stdout
    p.andon("flow", "sync")
    assert (p.path / COPY).read_text() == SHIPPED.replace("security", "speed")
    p.andon("flow", "doctor")


def test_sync_writes_nothing_over_an_edit_to_the_same_line(p):
    p.write({ORIGINAL: OLDER, COPY: (own := OLDER.replace("fix_loops: 1", "fix_loops: 9"))})
    p.andon("flow", "sync", exit=1)
    assert "+  fix_loops: 2" in p.andon("flow", "diff", NAME, "--shipped").stdout
    p.andon("flow", "sync", NAME, "--keep")
    p.andon("flow", "sync")
    assert (p.path / COPY).read_text() == own


def test_prune_removes_only_unedited_copies_of_retired_flows(p):
    p.write({f".andon/flows/{folder}{name}.yaml": OLDER for folder in ("", ".originals/") for name in ("gone", "kept")})
    p.write({".andon/flows/kept.yaml": SHIPPED, ".andon/flows/own.yaml": SHIPPED})
    p.andon("flow", "prune")
    assert {path.name for path in p.path.glob(".andon/flows/**/*.yaml")} == {"kept.yaml", "own.yaml"}
