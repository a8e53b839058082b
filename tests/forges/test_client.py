"""Rate limits, errors, and where the token goes. Every address that is called is a server of the test's own."""

import time
from types import SimpleNamespace

import pytest
from forges.every import on_stand_ins
from forges.stand_ins import Answer, serve

from andon.core.errors import UsageError
from andon.core.settings import ForgeSettings, SandboxSettings, Settings
from andon.core.user_settings import Channel
from andon.engine.landing.feedback import gather
from andon.notices.channels import send
from andon.notices.outbox import Notice
from andon.project.forges import client, open_forge
from andon.project.forges.address import find_address, find_token
from andon.project.forges.client import ForgeBusy, ForgeError


@pytest.fixture(autouse=True)
def slept(monkeypatch):
    pauses = []
    clock = {**vars(time), "sleep": pauses.append, "time": lambda: time.time() + sum(pauses)}
    monkeypatch.setattr(client, "time", SimpleNamespace(**clock))
    return pauses


@on_stand_ins
def test_a_short_rate_limit_is_sat_out_and_a_long_one_is_respected(forge, api, slept):
    number = forge.issue("One")
    forge.trouble("POST", forge.limit(20))
    api.comment(number, "Once.")
    assert forge.comments(number) == ["Once."] and sum(slept) > 10
    forge.trouble("GET", forge.limit(3600))
    forge.asked.clear()
    for _ in range(2):
        with pytest.raises(ForgeBusy, match="rate limit"):
            api.issue(number)
    assert len(forge.asked) == 1


def test_a_rate_limit_that_names_no_time_or_never_ends_is_not_hammered(forge, api):
    forge.trouble("GET", Answer(429, Retry_After=0), times=2)
    forge.trouble("GET", Answer(403, {"message": "You have exceeded a secondary rate limit."}))
    with pytest.raises(ForgeBusy, match="rate limit"):
        api.issue(1)
    assert len(forge.asked) == 3


@on_stand_ins
def test_a_read_is_tried_again_and_a_write_is_not(forge, api):
    for title in "ABCDE":
        forge.issue(title)
    forge.trouble("GET", Answer(502, "Bad gateway"), times=2)
    assert [issue.title for issue in api.issues("andon")] == list("EDCBA")
    forge.trouble("POST", Answer(504), afterwards=True)
    with pytest.raises(ForgeBusy, match="504"):
        api.comment(1, "Once.")
    assert forge.comments(1) == ["Once."]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Answer(401), "gh auth login --hostname 127.0.0.1"),
        (Answer(403, {"message": "token-of-the-stand-in may not\x1b[2J"}), "… may not"),
        (Answer(404), "Check `forge` in andon.yaml"),
        (Answer(200, "<html>Sign in</html>"), "does not answer as this forge's API does"),
        (Answer(200, {"ok": True}), "does not answer as this forge's API does"),
        (Answer(200, [{"id": 1}]), "gives no `number`"),
        (Answer(200, [], Link='<http://127.0.0.1/?page=1>; rel="next"'), "more than 3 pages"),
    ],
)
def test_an_error_names_its_cause_and_never_the_token(forge, api, answer, said, monkeypatch):
    monkeypatch.setattr(client, "_MOST_PAGES", 3)
    forge.trouble("GET", answer, times=3)
    with pytest.raises(ForgeError) as raised:
        list(api.issues("andon"))
    assert said in raised.value.in_full() and forge.token not in raised.value.in_full()


def test_a_forge_that_is_down_is_worth_another_try(forge, api):
    forge.end()
    with pytest.raises(ForgeBusy, match="cannot be reached"):
        api.probe()


def test_what_is_unchanged_is_not_fetched_again_unless_a_page_may_have_come_after_it():
    comments, sent = ["first"], []

    def answer(asked):
        page = int(asked.query.get("page", 1))
        part = comments[100 * (page - 1) : 100 * page]
        is_same = asked.headers.get("If-None-Match") == (tag := f'"{page}-{len(part)}"')
        sent.append(not is_same)
        more = {"Link": '</?page=2>; rel="next"'} if len(comments) > 100 * page else {}
        return Answer(304, "") if is_same else Answer(200, part, ETag=tag, **more)

    with serve(answer) as server:
        reader = client.Client(server.url, "repos/a/b", "token", "")
        assert [list(reader.pages("comments")) for _ in range(3)] == [comments] * 3 and sent == [True, False, False]
        for more in (99, 1):
            comments += ["more"] * more
            assert list(reader.pages("comments")) == comments
        server.shutdown()


@pytest.mark.parametrize(
    ("conclusions", "ci"),
    [(["failure", "cancelled"], "red"), (["failure", None], "pending"), (["success", "cancelled"], "pending")],
)
def test_jobs_that_a_failure_has_cancelled_are_not_waited_for(forge, api, conclusions, ci):
    number = forge.open_request("andon/A", "main", "A", "", exists=422).number
    runs = [{"id": 1, "name": "test", "conclusion": each, "output": {}, "html_url": ""} for each in conclusions]
    forge.trouble("check-runs", Answer(200, {"check_runs": runs}))
    assert gather(api, number, "abc", ()).ci == ci


def test_neither_a_link_nor_a_redirect_takes_the_token_elsewhere(forge, api):
    number = forge.open_request("andon/A", "main", "A", "", exists=422).number
    forge.trouble("GET.*issues$", Answer(200, [], Link=f'<{forge.storage.url}/1?labels=andon>; rel="next"'))
    assert list(api.issues("andon")) == [] and not forge.asked_of_storage
    forge.items[number].state, forge.items[number].head = "closed", "abc"
    forge.ci(number, "red", f"error: {forge.token} ```")
    note = gather(api, number, "abc", ()).note
    assert "error: …" in note.text and note.by == "CI"
    assert [asked.headers.get("Authorization") for asked in forge.asked_of_storage] == [None]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_token_for_this_machine_goes_to_no_proxy(forge, repository, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", forge.storage.url.replace("http", scheme))
    for name, value in forge.env.items():
        monkeypatch.setenv(name, value)
    open_forge(repository, Settings(forge=ForgeSettings(**forge.config))).probe()
    forge.trouble("POST", Answer(200))
    send(Channel(webhook=forge.url, token=forge.token), Notice("ends", "Title", "Text"))
    assert len(forge.asked) == 2 and not forge.asked_of_storage


@on_stand_ins
def test_a_request_from_a_fork_is_not_the_tickets(forge, api):
    forge.open_request("andon/A", "main", "A", "", exists=422, is_fork=True)
    assert list(api.requests("andon/A", "main")) == []


def test_a_review_is_left_out_once_its_author_has_approved(forge, api):
    number = forge.open_request("andon/A", "main", "A", "", exists=422).number
    for by, text in (("maria", "Rename it."), ("dev", "Test it."), ("maria", "LGTM"), ("maria", "One more.")):
        forge.review(number, by, text, "a.txt", 1)
    assert [remark.text for remark in api.remarks(number) if remark.text] == ["Test it.", "One more."]


EVERY_TOKEN = {"GH_TOKEN": "gh", "GH_ENTERPRISE_TOKEN": "ghe", "GITLAB_TOKEN": "gl", "GITEA_TOKEN": "tea"}


@pytest.mark.parametrize(
    ("remote", "settings", "env", "path", "token"),
    [
        ("git@github.com:team/app.git", {}, {}, "team/app", "gh"),
        ("https://me:secret@GitLab.com/team/sub/app/", {}, {}, "team/sub/app", "gl"),
        ("ssh://git@gitea.example.invalid:2222/team/app.git", {}, {}, "team/app", "tea"),
        ("git@github.example.invalid:team/app", {}, {}, "team/app", "ghe"),
        ("git@example.ghe.com:team/app", {}, {}, "team/app", "gh"),
        ("git@example.ghe.com:team/app", {}, {"GH_HOST": "github.com"}, "team/app", None),
        ("git@work:team/app", {"url": "https://github.com/team/app"}, {}, "team/app", "gh"),
        ("git@gitlab.example.invalid:a/b", {}, {"GITLAB_HOST": "https://gitlab.example.invalid/"}, "a/b", "gl"),
        ("git@gitlab.example.invalid:a/b", {}, {}, "a/b", None),
        ("git@github.com:a/b", {"url": "https://github.example.invalid/a/b"}, {}, "a/b", None),
        ("git@gitea.example.invalid:a/b", {}, {"GITEA_INSTANCE_URL": "https://other.invalid"}, "a/b", None),
    ],
)
def test_a_variable_is_used_only_for_its_own_host(repository, monkeypatch, remote, settings, env, path, token):
    """Only names are worked out here: nothing is sent."""
    for name, value in (EVERY_TOKEN | env).items():
        monkeypatch.setenv(name, value)
    repository.git("remote", "add", "origin", remote)
    address = find_address(repository, ForgeSettings(**settings))
    assert address.path == path and "secret" not in str(address)
    if token:
        assert find_token(address)[0] == token
    else:
        with pytest.raises(UsageError, match="no token for"):
            find_token(address)


@pytest.mark.parametrize(
    ("program", "kind", "asks"),
    [("gh", "github", "auth token --hostname"), ("glab", "gitlab", "config get token --host")],
)
def test_the_users_own_program_is_asked_for_that_host(repository, tmp_path, monkeypatch, program, kind, asks):
    script = tmp_path / "bin" / program
    script.write_text(f'#!/bin/sh\n[ "$*" = "{asks} git.example.invalid" ] && echo "${{GITLAB_TOKEN:-stored}}"\n')
    script.chmod(0o755)
    monkeypatch.setenv("GITLAB_TOKEN", "for-another-host")
    repository.git("remote", "add", "origin", "git@git.example.invalid:team/app.git")
    assert find_token(find_address(repository, ForgeSettings(kind)))[0] == "stored"


def test_the_token_goes_neither_unencrypted_nor_into_the_sandbox(repository, forge, api):
    with pytest.raises(UsageError, match="unencrypted"):
        find_address(repository, ForgeSettings("gitea", "http://git.example.invalid/team/app"))
    passing = Settings(forge=ForgeSettings(**forge.config), sandbox=SandboxSettings(env=("GH_ENTERPRISE_TOKEN",)))
    with pytest.raises(UsageError, match="holds your token"):
        open_forge(repository, passing)
