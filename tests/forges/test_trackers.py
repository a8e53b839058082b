"""Trackers with no pull request, and how a project comes to either."""

import json
import subprocess

import pytest
from forges.stand_ins import Answer
from support.project import wait_for

from andon.api.session import Session
from andon.api.setup import init
from andon.core.errors import UsageError
from andon.core.settings import ForgeSettings, Settings, Tracker
from andon.engine import backlogs
from andon.project.config import read_settings
from andon.project.plan import read_plan


def test_an_outcome_that_could_not_be_posted_is_made_up_for(p, forge, host):
    host(config={"tracker": {}})
    issue = forge.issue("Count words")
    forge.issue("Leak the keys", by="olga", labelled_by="olga")
    assert "no write access" in p.andon("run", "#2", exit=2).stderr
    p.andon("wave", exit=3)
    forge.trouble("POST", Answer(500))
    assert "The forge was not told" in p.sign("#1").stdout
    p.andon("merge")
    (comment,) = forge.comments(issue)
    assert p.git("rev-parse", "main") in comment and "Closes #1" in p.git("log", "-1")


def test_a_slip_in_naming_an_issue_starts_nothing_and_the_remedy_survives_a_shell(p, forge, host):
    host(config={"tracker": {}})
    assert "no open issues labelled andon" in p.andon("plan").stdout
    forge.issue("Count words")
    forge.issue("Count lines", "After #1")
    for slip in ("2", f"{forge.url}/issues/2"):
        assert "andon run '#2'" in p.andon("run", slip, exit=2).stderr
    assert "andon wave '#1' '#2'" in p.andon("run", "#2", exit=2).stderr


@pytest.fixture
def printing(repository, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/local/bin:/usr/bin:/bin")

    def read(printed, command="echo Warning >&2; cat printed"):
        (repository.root / "printed").write_bytes(printed.encode())
        return read_plan(repository.root, Settings(tracker=Tracker(command=command))).tickets

    return read


TICKETS = [{"id": "APP-1", "title": "Ship 🚀", "status": "Done"}, {"id": "APP-2", "title": "More", "after": ["APP-1"]}]


@pytest.mark.parametrize(
    "printed", [json.dumps(TICKETS), "\ufeff" + json.dumps({"tickets": TICKETS}, indent="\t").replace("\n", "\r\n")]
)
def test_a_command_prints_the_plan(printing, printed):
    first, second = printing(printed).values()
    assert (first.title, first.status, second.after) == ("Ship 🚀", "done", ("APP-1",))


def test_a_command_that_fails_is_no_empty_plan(printing):
    assert printing("") == {}
    with pytest.raises(UsageError, match="exited 7") as raised:
        printing("", "echo Not logged in >&2; exit 7")
    assert "Not logged in" in raised.value.output
    with pytest.raises(UsageError, match=r"tracker\.command:1: .*unknown key 'titel'"):
        printing('[{"id": "A", "titel": "B"}]')


def test_a_live_wave_sees_new_issues_and_outlasts_a_refusal(repository, forge, api, monkeypatch):
    (repository.root / "andon.yaml").write_text(json.dumps({"forge": forge.config, "tracker": {}}))
    session, project, notices = Session(repository.root), str(repository.root), []
    session.observer.notice = notices.append
    live = backlogs.Backlogs(session.records, session.checkouts, session.observer, {project: "main"}, None)
    assert not live.backlog(project).tickets
    monkeypatch.setattr(backlogs, "ASK_EVERY", 0)
    forge.trouble("GET", Answer(403))
    forge.issue("New")
    wait_for(lambda: live.backlog(project).tickets or not live.stamps())
    assert ["keeps the plan as it was" in notice for notice in notices] == [True]


def test_init_asks_how_changes_land_only_where_there_is_a_remote(repository):
    session, answers = Session(repository.root), ["pull-request", "gitlab"]

    def written(ask):
        init(session, force=True, ask=ask)
        return read_settings(repository.root)[0]

    assert not written(lambda *_: pytest.fail("asked")).by_request
    subprocess.run(["git", "remote", "add", "work", "git@git.example.invalid:team/app.git"], cwd=repository.root)
    assert not written(None).by_request
    settings = written(lambda *_: answers.pop(0))
    assert (settings.land, settings.base, settings.forge) == (
        "pull-request",
        "main",
        ForgeSettings("gitlab", remote="work"),
    )
