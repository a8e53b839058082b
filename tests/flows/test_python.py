"""The Python API and plug-ins, by the very examples of the manual."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support.project import DONE

from andon import api

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()
DRIVER, PROJECT, MODULE, FLOW = re.findall(r"(?s)```\w+\n(.*?)```", PAGE)
MORE = """

async def shell(context, line: str):
    return {"said": (await context.run("sh", "-c", line)).lines}

async def broken(context):
    return 1 / 0

def plain(context):
    pass
"""


@pytest.fixture
def site(p):
    """The manual's package, laid out as an installer leaves it."""
    project = tomllib.loads(PROJECT)["project"]
    points = project["entry-points"]
    points["andon.actions"] |= {name: f"andon_extras:{name}" for name in ("shell", "broken", "plain", "absent")}
    sections = (f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in each.items()) for group, each in points.items())
    (info := p.folder / "site/andon_extras-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("\n".join(sections))
    (info.parent / "andon_extras.py").write_text(MODULE + MORE)
    p.env["PYTHONPATH"] = str(info.parent)


def run(p, flow, exit):
    p.write({"f.yaml": flow})
    done = p.andon("flow", "run", "f.yaml", "--id", "T1", exit=exit)
    return done.stdout + done.stderr


def test_every_public_name_is_there_and_in_the_manual():
    for name in api.__all__:
        assert getattr(api, name) and re.search(rf"`{name}\b", PAGE), name
    assert sorted(" ".join(api._HOMES.values()).split()) == sorted(api.__all__)


def test_the_example_lands_a_change(p):
    p.configure()
    done = subprocess.run([sys.executable, "-c", DRIVER], cwd=p.path, env=p.env, input=b"yes\n", capture_output=True)
    assert b"+T1" in done.stdout and p.states() == {"T1": "merged"}, done.stderr


def test_a_plugged_in_agent_and_action_do_a_flow(p, site):
    p.configure(config={"agents": {"default": {"cli": "stamp"}}})
    after = "  one: {with: {n: $size.lines}, check: {run: test $ANDON_N = 1}}\n"
    assert "stamp 1.0" in run(p, FLOW + after, 3) and p.show()["files"] == ["stamp.txt"]


def test_a_failed_action_is_red_and_tells_the_fixer(p, site):
    p.configure(builder="seq 300 > long\n" + DONE, fixer="seq 3 > long\n" + DONE)
    run(p, FLOW + "    on: {red: {goto: fix, times: 1}}\nrepairs: {fix: {agent: fixer}}", 3)
    assert "Over 250 lines: long" in p.brief("fix-1")


def test_an_actions_command_runs_in_the_sandbox_and_leaves_nothing(p, site):
    p.configure()
    (p.home / "private").touch()
    flow = f"""
      steps:
        a: {{action: shell, with: {{line: "touch x; ls {p.home}/private || echo unseen"}}, outputs: {{said: list}}}}
        b: {{with: {{said: $a.said}}, check: {{run: echo $ANDON_SAID, prints: unseen}}}}
    """
    run(p, flow, 0)


@pytest.mark.parametrize(
    ("step", "exit", "said"),
    [
        ("action: broken", 1, "ZeroDivisionError"),
        ("action: shell, with: {line: sleep 60}, timeout: 0.3s", 1, "time limit"),
        ("action: plain", 2, "not an async function"),
        ("action: absent", 2, "cannot be loaded"),
        ("action: shel", 2, "Did you mean 'shell'"),
    ],
)
def test_an_action_that_cannot_work_says_why(p, site, step, exit, said):
    p.configure()
    assert said in run(p, f"steps: {{a: {{{step}}}}}", exit)


def test_no_plug_in_is_looked_for_unless_one_is_named(p, site):
    p.configure()
    imported = p.run(env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert not re.findall(r"\| +(importlib\.metadata|andon_extras)$", imported, re.M)


def test_what_a_plug_in_has_yet_to_flush_is_written_at_exit(p, site):
    module, log = p.folder / "site/andon_extras.py", p.folder / "own.log"
    module.write_text(f"{module.read_text()}\nLOG = open({str(log)!r}, 'w')\nLOG.write('loaded')\n")
    p.configure()
    run(p, "steps: {a: {action: broken}}", 1)
    assert log.read_text() == "loaded"
