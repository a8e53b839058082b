"""The manual's commands, examples and links, held against the product."""

import json
import re
import shlex
import subprocess
from contextlib import chdir
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml
from support.project import BIN, wait_for
from support.terminal import reviewing

from andon.agents.rehearsal import Scene
from andon.cli.arguments import build_parser
from andon.core.settings import Settings, Tracker
from andon.core.user_settings import UserSettings
from andon.project.blueprint.evals import Record
from andon.project.blueprint.source import Source
from andon.project.config import read_settings
from andon.project.documents import Document
from andon.project.flows import read_flow
from andon.project.plan import read_plan
from andon.project.sheet.reading import parse_sheet
from andon.project.user_settings import read_user_settings

ROOT = Path(__file__).parents[1]
PAGES = {
    str(file.relative_to(ROOT)): file.read_text() for file in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
RUN_ELSEWHERE = "docs/python.md"
"""Its examples make up one package, which flows/test_python.py installs and runs."""


def examples(page, *languages):
    return [text for language, text in FENCE.findall(PAGES[page]) if language in languages]


def typed(page):
    """The arguments of each line of a code block that types andon."""
    lines = "".join(examples(page, "sh", "")).splitlines()
    return [words[1:] for line in lines if line.startswith("andon ") and (words := shlex.split(line, comments=True))]


def spans(page):
    return re.findall(r"`([^`]+)`", FENCE.sub("", PAGES[page]))


def commands_of(parser):
    return next((action.choices for action in parser._actions if isinstance(action.choices, dict)), {})


def options_of(parser):
    return set(parser._option_string_actions).union(*map(options_of, commands_of(parser).values()))


@pytest.fixture(scope="module")
def parser():
    return build_parser()


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse(parser, page):
    for words in typed(page):
        assert parser.parse_args(words).handler
    # In prose a command may lack its arguments, but each word and option that it has must exist.
    for span in spans(page):
        first, *words = span.split()
        if first == "andon" and words:
            first, *words = words
            assert first in commands_of(parser) or first in parser._option_string_actions, span
        if command := commands_of(parser).get(first):
            if words and commands_of(command) and words[0].isalpha():
                command = commands_of(command)[words[0]]
            assert set(re.findall(r"(?<!\S)--[\w-]+", span)) <= options_of(command), span
        elif first.startswith("--") and "benchmarks/" not in PAGES[page]:
            assert first in options_of(parser), span


def load(folder, text):
    """Reads an example as the file that its keys show it to be."""

    def saved(name):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        return folder / name

    data = yaml.safe_load(text)
    if isinstance(data, list):
        return read_plan(folder, Settings(tracker=Tracker(command=f"cat {saved('printed').name}"))).tickets
    if "recordVersion" in data:
        return Source(saved("record.json"), "record.json").parse(Record, "")
    if "steps" in data or "blueprintVersion" in data:
        file = saved("example.yaml" if "steps" in data else "example.blueprint.json")
        return read_flow(folder, str(file), settings=Settings(needs={"lint": "true"}))
    if "tickets" in data:
        return saved(".andon/plan.yaml") and read_plan(folder, Settings()).tickets
    if "rules" in data:
        return not parse_sheet("docs/specs/T2/sheet.yaml", text.encode()).faults
    if "review" in data:
        return Document.of(text.encode(), "script.yaml").parse(dict[str, Scene | tuple[Scene, ...]])
    if isinstance(mapping := data.get("plan"), dict):
        ticket = {"key": "A", "name": "First", "stage": "open", "size": "S"}
        (folder / mapping["path"]).write_text(json.dumps({mapping["lots"]: [ticket]}))
        return saved("cadence.yaml") and read_plan(folder, Settings()).tickets
    if data.keys() <= set(UserSettings.__struct_fields__):
        return read_user_settings(saved("settings.yaml"))
    return read_settings(saved("andon.yaml").parent)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=f"{page}-{number}")
        for page in sorted(PAGES.keys() - {RUN_ELSEWHERE})
        for number, text in enumerate(examples(page, "yaml", "json", "python", "toml"), 1)
    ],
)
def test_examples_load(tmp_path, text):
    with chdir(tmp_path):
        assert load(tmp_path, text)


def anchors(file):
    headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", file.read_text()))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_resolve(page):
    here = ROOT / page
    for path, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", FENCE.sub("", here.read_text())):
        target = here.parent / path if path else here
        assert target.exists(), path
        assert not anchor or anchors(target).count(anchor) == 1, f"{path}#{anchor}"


def test_every_page_is_listed_and_every_page_that_the_source_names_exists():
    assert {"README.md", *re.findall(r"\((docs/[\w-]+\.md)", PAGES["README.md"])} == PAGES.keys()
    source = "".join(file.read_text() for file in ROOT.glob("src/**/*.py"))
    assert set(re.findall(r"\bdocs/[\w-]+\.md", source)) <= PAGES.keys()


def test_every_setting_is_in_the_manual():
    assert {*Settings.__struct_fields__, *UserSettings.__struct_fields__} <= set(spans("docs/configuration.md"))


def test_the_readme_walks_through_with_the_manuals_own_agent(p):
    *_, settings = examples("docs/agents.md", "yaml")
    (agent := p.home / "bin/my-agent").parent.mkdir()
    agent.write_text(*examples("docs/agents.md", "sh"))
    agent.chmod(0o755)
    p.commit({"andon.yaml": settings + "checks: {test: 'true'}\n"})

    for words in typed("README.md"):
        if words == ["review"]:
            wait_for(lambda: p.states().get("T1") == "waiting")
            with reviewing(p) as terminal:
                terminal.wait_for("Count words")
                terminal.sign(then="Signed T1")
                terminal.type("q")
                assert terminal.exit_code() == 0
        elif words == ["board"]:
            with subprocess.Popen([BIN / "andon", *words], cwd=p.path, env=p.env, stdout=subprocess.PIPE) as board:
                try:
                    assert urlopen(board.stdout.readline().split()[-1].decode()).status == 200
                finally:
                    board.terminate()
        else:
            p.andon(*words, exit=3 if words[0] == "run" else 0)
    assert {"add-word-count.txt", "T1.txt"} < p.files()
    assert "2 commits match what was signed" in p.andon("verify").stdout
