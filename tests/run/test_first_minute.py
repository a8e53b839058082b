"""What a new user meets: refusals, init, doctor, demo, help and completion."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.project import BIN, DONE, WRITE, report
from support.tools import need

from andon.cli.arguments import build_parser
from andon.core.ticket import from_request
from andon.project.config import read_settings


def test_outside_a_repository(p):
    assert "git init" in p.andon("run", "x", cwd=p.home, exit=2).stderr
    assert json.loads(p.andon("status", "--json", cwd=p.home).stdout)["runs"] == []


@pytest.mark.parametrize(
    ("spoil", "remedy"),
    [
        (lambda p: p.git("update-ref", "-d", "refs/heads/main"), "git commit"),
        (lambda p: p.git("switch", "-q", "--detach"), "base:"),
        (lambda p: p.git("config", "--remove-section", "user"), "user.email"),
        (lambda p: p.git("branch", "andon/T1"), "git branch -m"),
        (lambda p: p.configure(config={"base": "mian"}), "Did you mean 'main'"),
        (lambda p: p.configure(config={"setpu": "x"}), "Did you mean 'setup'"),
        (lambda p: p.configure(config={"agents": {"reveiwer": {}}}), "Did you mean 'reviewer'"),
        (lambda p: p.configure(config={"agents": {"default": {"command": ["no-such-agent"]}}}), "no-such-agent"),
        (lambda p: p.configure(config={"flow": "chnage"}), "Did you mean 'change'"),
        (lambda p: (p.path / "andon.yaml").rename(p.path / "andon.yml"), "mv andon.yml andon.yaml"),
    ],
)
def test_what_can_be_refused_is_refused_before_any_call(p, spoil, remedy):
    p.configure()
    spoil(p)
    assert remedy in p.run(exit=2).stderr and p.states() == {}


@pytest.mark.parametrize(
    ("present", "named"), [((), "git"), (("git", "sh"), "bubblewrap"), (("git", "bwrap"), "npm install")]
)
def test_a_missing_program_is_named(p, present, named):
    p.configure(config={"agents": {}} if "bwrap" in present else {})
    (tools := p.folder / "tools").mkdir()
    for name in present:
        (tools / name).symlink_to(need(name))
    assert named in p.run(exit=2, env={"PATH": str(tools)}).stderr
    assert named in p.andon("doctor", exit=2, env={"PATH": str(tools)}).stdout


def test_doctor_tries_everything(p):
    p.configure()
    assert "true is green" in p.andon("doctor").stdout
    p.configure("echo no-database; false")
    assert "no-database" in p.andon("doctor", exit=2).stdout


def test_doctor_wants_an_agent_of_the_project_committed(p):
    p.write({"agent.sh": "#!/bin/sh\n"})
    p.configure(config={"agents": {"default": {"command": ["./agent.sh"]}, "fixer": {"command": [".venv/bin/fix"]}}})
    assert "'./agent.sh' is not committed" in p.andon("doctor", exit=2).stdout
    p.commit({"agent.sh": "#!/bin/sh\n"})
    p.andon("doctor")


def test_init_writes_what_it_finds_and_overwrites_nothing(p):
    p.commit({"package.json": '{"scripts": {"test": "node --test"}}', ".env.example": "GREETING='a: b # c'\n"})
    p.andon("init")
    settings, _ = read_settings(p.path)
    assert "npm" in settings.all_checks["test"].run and settings.env == {"GREETING": "a: b # c"}
    assert "--force" in p.andon("init", exit=2).stderr


def test_a_dry_run_shows_every_step_and_starts_nothing(p):
    p.configure()
    said = p.run("T1", "--dry-run", "--model", "cheap", exit=0).stdout
    for part in ("builder: cheap", "reviewer: strong", "Implement the ticket", "2 times at most", "750k tokens"):
        assert part in said
    assert p.states() == {} and p.check_runs() == 0 and p.git("branch") == "* main"


def test_the_demo_lands_a_change_and_says_that_it_is_scripted(p):
    said = p.andon("demo", cwd=p.home).stdout
    assert re.search(r"scripted.*test red.*fixer.*test green.*approved.*signed.*merged", said, re.S)
    assert not p.state.exists()


def test_an_id_is_made_of_the_request(p):
    p.configure()
    for _ in range(2):
        p.andon("run", "Add a word count to the status bar", exit=3)
    assert list(p.states()) == ["add-word-count", "add-word-count-2"]
    assert "add-word-count" in p.andon("show", "add-word-cuont", exit=2).stderr
    assert json.loads(p.andon("show", "repo:add-word-count", "--json", cwd=p.home).stdout)["state"] == "waiting"


@pytest.mark.parametrize("name", ["a/b c", "é:1..lock", "$(touch x)'"])
def test_any_id_lands(p, name):
    p.configure(builder="echo x > x.txt\n" + DONE)
    p.run(name)
    p.sign(name)
    assert p.git("log", "-1", "--format=%(trailers:key=Andon-Ticket,valueonly)") == name


def test_text_never_steers_the_terminal(p):
    odd_files = (
        r"""printf '\033[2J\377\n' > "$(printf 'a\033[31m\377.txt')"; echo '*.txt -diff' > .gitattributes""" + "\n"
    )
    p.configure(builder=odd_files + report(summary="\x1b]0;title\x07 \u202eevil [bold]x", choices=["\x9b1m"]))
    said = p.andon("run", "Add \x1b[5m it", "--id", "T1", exit=3).stdout
    said += "".join(
        p.andon(*words).stdout for words in (["show", "T1"], ["show", "T1", "--json"], ["log", "T1"], ["status"])
    )
    assert not re.search("[\x1b\x07\x9b\u202e]", said) and r"+⟨U+001B⟩[2J\xff" in said and "[bold]x" in said
    p.andon("approve", "T1")


def test_bytes_stay_as_they_are_written(p):
    p.commit({"dos.txt": "one\r\ntwo\r\n"})
    p.git("config", "core.autocrlf", "input")
    p.configure(builder="sed -i s/two/three/ dos.txt\n" + DONE)
    p.run()
    assert p.git("cat-file", "-s", "andon/T1:dos.txt") == str(len("one\r\nthree\r\n"))


def test_what_the_user_ignores_is_not_committed(p):
    p.write({".git/info/exclude": "*.scratch\n"})
    p.configure(builder=f"mkdir __pycache__; touch __pycache__/a.pyc a.scratch\n{WRITE}{DONE}")
    p.run()
    assert p.show()["files"] == ["T1.txt"]


def test_help_names_every_command_and_its_examples_parse():
    parser = build_parser()
    commands = parser._subparsers._group_actions[0].choices
    for name, command in commands.items():
        assert re.search(rf"(?m)^  (\w+, )?{name}\b", parser.description)
        for example in command.epilog.splitlines()[1:]:
            words = shlex.split(re.split(r" [<>#]", example)[0])
            assert parser.parse_args(words[1:]).handler


def test_an_unknown_command_names_the_nearest(p):
    assert "Did you mean 'approve'" in p.andon("aprove", exit=2).stderr


def test_completion_offers_commands_and_ids(p):
    p.configure()
    p.run("word-count")
    script = p.andon("completion", "fish").stdout + "\ncomplete -C 'andon appr'; complete -C 'andon show wo'"
    done = subprocess.run([need("fish"), "-c", script], cwd=p.path, env=p.env, capture_output=True, text=True)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["approve", "word-count"]


def test_each_command_imports_only_what_it_uses(p):
    never = "dataclasses email h11 httpx jinja2 psutil pygments rich tempfile typing_extensions andon.remote"
    to_land = f"{never} yaml andon.project andon.engine.runner andon.checks.flags andon.engine.attesting"
    to_read = f"{never} yaml andon.project asyncio inspect logging ssl andon.sandbox andon.environment andon.agents"
    p.configure()
    for words, unused in {
        "run Count --id T1": f"{never} andon.engine.landing.queue andon.engine.attesting andon.sandbox.proxy.outbound",
        "status": f"{to_read} andon.git.store andon.steps",
        "show T1": f"{to_read} andon.git.workspace",
        "approve T1": to_land,
        "--help": f"{to_read} msgspec sqlite3 subprocess",
    }.items():
        done = p.andon(*words.split(), exit=3 * words.startswith("run"), env={"PYTHONVERBOSE": "1"})
        imported = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.M))
        assert "andon.cli" in imported and not imported & set(unused.split()), words


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout(p):
    source = Path(__file__).parents[2]
    env = os.environ | {"UV_TOOL_DIR": str(p.folder / "tools"), "UV_TOOL_BIN_DIR": str(p.folder / "bin")}
    subprocess.run([BIN / "uv", "build", "-q", "--wheel", "-o", p.folder, source], check=True)
    subprocess.run(
        [BIN / "uv", "tool", "install", "-q", "-p", sys.executable, *p.folder.glob("*.whl")], check=True, env=env
    )
    done = subprocess.run(
        [p.folder / "bin/andon", "demo"],
        cwd=p.home,
        env=p.env | {"PATH": "/usr/bin:/bin"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "merged" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("request_", "title"),
    [
        ("Fix it. Then test it.", "Fix it. Then test it."),
        ("The bar crashes on an empty file. Please fix it, " + "and test it, " * 9, "The bar crashes on an empty file"),
        ("words " * 40, "words " * 10 + "words…"),
    ],
)
def test_a_long_request_gives_a_readable_title_and_loses_nothing(request_, title):
    ticket = from_request(request_, lambda name: False)
    assert ticket.title == title and request_.strip() in (ticket.title, ticket.body)
