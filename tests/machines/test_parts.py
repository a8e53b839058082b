"""What each side checks of the other, with no server."""

import asyncio
import json
import re
import subprocess
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from temporalio.client import PendingActivityState

from andon.agents.agent import Reply
from andon.agents.calls import describe_tool
from andon.core.budgets import Allowance
from andon.core.errors import AndonError
from andon.core.events import Site
from andon.core.flow import Step
from andon.core.requests import Request
from andon.core.results import Address, CheckResult, Result
from andon.core.settings import AgentSettings, Check, Openings, SandboxSettings, Settings
from andon.core.ticket import Ticket
from andon.core.units import Budget, Usage
from andon.core.user_settings import Temporal
from andon.engine.postings import read_posting
from andon.git.checkout import Checkouts
from andon.remote import connection, consent, files, packs
from andon.remote.clones import Clones
from andon.remote.coordinator import Coordinator, errand_for
from andon.remote.dispatch import Dispatcher
from andon.remote.messages import Answer, CallErrand, Cargo, CheckErrand, cut, decode
from andon.remote.tab import Tab
from andon.remote.trip import Trip, Unserved
from andon.steps.agent import conclude
from andon.steps.observe import Subject
from andon.steps.secrets import hidden_in
from andon.system.files import tail

BUILD = Address("build", 1)


def call(sandbox=SandboxSettings(), **agent):  # noqa: B008
    sites = {".": Site("/repo", "main", Settings(agents={"default": AgentSettings(**agent)}, sandbox=sandbox))}
    return CallErrand(Request("run", Ticket("T1", ""), "andon/T1", sites, BUILD, Step(agent="builder"), {}))


@pytest.mark.parametrize(
    ("errand", "wish"),
    [
        (call("none"), "sandbox:none"),
        (call(SandboxSettings(read=("/srv/data",))), "read:/srv/data"),
        (call(SandboxSettings(carry=(".env",))), "carry:.env"),
        (call(SandboxSettings(env=("TOKEN",))), "env:TOKEN"),
        (call(SandboxSettings(network=("db.example.invalid",))), "network:db.example.invalid"),
        (call(SandboxSettings(ports=(5432,))), "ports:5432"),
        (call(SandboxSettings(loopback="shared")), "loopback:shared"),
        (call(url="https://models.example.invalid"), "url:https://models.example.invalid"),
        (call(key_variable="OTHER_KEY"), "key_variable:OTHER_KEY"),
        (call(profile="/srv/login"), "profile:/srv/login"),
        (call(command=("/srv/tools/agent",)), "program:/srv/tools/agent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_opening_needs_the_workers_consent(errand, wish):
    with pytest.raises(AndonError) as refusal:
        consent.require_consent(errand, ["env:OTHER"])
    assert refusal.value.remedy.endswith(f"--allow {wish}")
    consent.require_consent(errand, [wish])


def test_what_is_open_to_checks_alone_is_asked_for_by_checks_alone():
    errand = call(SandboxSettings(checks=Openings(ports=(5432,))))
    consent.require_consent(errand, [])
    with pytest.raises(AndonError, match="ports:5432"):
        consent.require_consent(CheckErrand(errand.sites, {}, ".", Check("true"), None, False, False), [])


def test_a_pattern_is_not_left_by_way_of_a_parent():
    assert consent.is_allowed("read:/opt/sdk", ["read:/opt/*"])
    assert not consent.is_allowed("read:/opt/../srv", ["read:/opt/*"])


def test_secrets_are_hidden_and_plain_words_are_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"MODE": "production", "PASSWORD": "correcthorse", "DSN": "db://me:s3@db"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / ".env").write_bytes(b'HOST=localhost\r\nexport Api_Key = "abc-defgh"\r\nURL=db://me:sesame-99@db\r\n')
    secrets = consent.secrets_of(call(SandboxSettings(env=("MODE", "PASSWORD", "DSN", "UNSET"), carry=(".env",))))
    hidden = hidden_in(b"production localhost correcthorse db://me:s3@db abc-defgh sesame-99", secrets)
    assert hidden.replace(b"*", b"").split() == [b"production", b"localhost"]


def test_key_files_and_what_a_carried_folder_holds_are_hidden_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line, token, nested = b"Qk9H" * 16, b"made-up-token-0001", b"made-up-0002"
    (tmp_path / "key.pem").write_bytes(b"-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n" % line)
    (tmp_path / "token").write_bytes(token + b"\n")
    (tmp_path / "config").mkdir()
    (tmp_path / "config/db.yml").write_bytes(b"password: %s\n" % nested)
    secrets = consent.secrets_of(call(SandboxSettings(carry=("key.pem", "config"), read=("token",))))
    assert set(hidden_in(line + token + nested, secrets)) == set(b"*")


@given(st.integers(0, 130), st.integers(1, 60))
def test_what_is_left_of_a_secret_where_a_text_was_shortened_is_hidden(padding, kept):
    secret = "QZJXKVWBGHYFP" * 3
    tab = Tab(BUILD, "turn", Allowance(), 60, None)
    tab.activity(describe_tool("Bash", {"command": f"{'.' * padding}{secret}"}))
    ends = f"{secret[:kept]}…{secret[-kept:]}"
    files = {"check.json": (json.dumps(ends, ensure_ascii=False).encode(), 0)}
    answer = Answer("turn", "one", lines=[*tab.lines, f"{secret}."[-kept:], ends], files=files)
    sent = hidden_in(answer, [secret.encode()])
    assert not re.search(f"[{secret}]{{8}}|QZJ[{secret}]*…", repr(sent))
    assert len(sent.files["check.json"][0]) == len(files["check.json"][0])


def test_a_flood_of_activity_does_not_cost_the_answer():
    tab = Tab(BUILD, "turn", Allowance(), 60, None)
    for number in range(2000):
        tab.activity(str(number))
    assert (tab.lines_told, len(tab.lines), tab.lines[-1]) == (2000, 1000, "1999")


def test_a_secret_in_an_agents_last_words_reaches_no_stop(monkeypatch):
    monkeypatch.setenv("TOKEN", "made-up-0001")
    request, reply = call(SandboxSettings(env=("TOKEN",))).request, Reply("no-report", detail="made-up-0001 made-u…")
    assert asyncio.run(conclude(None, replace(request, step=Step(agent="reviewer", writes=())), reply, {})).detail == (
        "SECRET-REMOVED SECRET-REMOVED…"
    )


def test_what_an_earlier_step_printed_of_the_coordinators_secrets_is_not_sent(monkeypatch):
    monkeypatch.setenv("TOKEN", "made-up-0001")
    red = Result("red", "saw made-up-0001", checks=(CheckResult("test", "red", output="made-up-0001"),))
    request = replace(call(SandboxSettings(env=("TOKEN",))).request, causes=(red,), previous=red, checks=red.checks)
    sent = errand_for(request).request
    assert "made-up" not in repr(sent) and sent.causes[0].detail == "saw SECRET-REMOVED"
    assert replace(sent, causes=(red,), previous=red, checks=red.checks) == request


def test_a_worker_takes_only_what_it_offers():
    consent.require_offered(call(cli="claude"), "andon-claude")
    with pytest.raises(AndonError, match="andon-checks"):
        consent.require_offered(call(cli="claude"), "andon-checks")


def test_an_errand_that_keeps_lapsing_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "post", post := AsyncMock())
    monkeypatch.setattr(Trip, "_collect", AsyncMock(return_value=Answer("turn", "one", has_lapsed=True)))
    dispatcher = SimpleNamespace(engine=None, address="server:1", patience=60, desk=SimpleNamespace(queue="desk"))
    with pytest.raises(Unserved, match="no worker could fetch it"):
        asyncio.run(Trip(dispatcher, None, tmp_path, call(), None).follow())
    assert post.await_count == connection.MOST_TRIES and not read_posting(tmp_path)


def test_a_queue_in_which_errands_wait_is_knocked_on_once_for_them_all(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "post", post := AsyncMock())
    queued = AsyncMock(return_value=SimpleNamespace(run_state=PendingActivityState.SCHEDULED))
    monkeypatch.setattr(connection, "posted", lambda *_: SimpleNamespace(describe=queued))
    dispatcher = Dispatcher(Mock(records=SimpleNamespace(state=tmp_path)), "server:1", Temporal(patience="1h"))
    trip = Trip(dispatcher, None, tmp_path, call(cli="claude"), None)
    for knocks in (0, 1, 1):
        asyncio.run(trip._look())
        assert [each.args[1:3] for each in post.await_args_list] == [("andon-claude", "knock")] * knocks


def test_a_checks_result_is_remembered_for_one_server_until_a_workers_tools_change(tmp_path):
    def key(address, worker="", tools=""):
        workers = address and Coordinator(Mock(records=SimpleNamespace(state=tmp_path)), address, Temporal())
        if worker:
            workers._note_tools(call().sites, Answer("turn", worker, tools=tools))
        shop = Mock(workers=lambda _: workers, environment=lambda _: Mock(key=AsyncMock(return_value="tools")))
        return asyncio.run(Subject(shop, call().sites, ".", Check("true"), {".": Mock(tip=Mock(tree="t"))})._key())

    before = key("a:1")
    assert key("a:1", "one", "old") == key("a:1", "two", "other") == key("a:1", "one", "old") == before
    assert len({before, key(None), key("b:1"), upgraded := key("a:1", "one", "new")}) == 4
    assert key("a:1", "two", "other") == upgraded


def test_a_conversation_that_is_too_large_stays_behind_whole(tmp_path):
    (tmp_path / "session").write_text("words")
    assert list(files.gather_if_small(tmp_path, tmp_path)) == ["session"]
    for name in "ab":
        with (tmp_path / name).open("wb") as hollow:
            hollow.truncate(40 << 20)
    assert files.gather_if_small(tmp_path, tmp_path) == {}


def test_files_stay_in_their_folder_and_links_stay_behind(tmp_path):
    (folder := tmp_path / "call").mkdir()
    (tmp_path / "private").write_text("private")
    (folder / "link").symlink_to(tmp_path / "private")
    (folder / "up").symlink_to(tmp_path)
    (folder / "kept").write_text("kept")
    assert list(files.gather(folder, folder)) == ["kept"]
    for name in ("../private", str(tmp_path / "private"), "."):
        with pytest.raises(AndonError, match="leads out"):
            files.lay(folder, {name: (b"", 0)})
    assert (tmp_path / "private").read_text() == "private"


@given(st.lists(st.integers(1, 60), max_size=8), st.data())
def test_a_call_is_cut_off_as_at_home_however_late_its_receipts_are_counted(amounts, data):
    budget, handed_in = Budget(100), []
    tab = Tab(BUILD, "turn", Allowance(((budget, Usage()),)), 60, handed_in.append)
    for number, amount in enumerate(amounts, 1):
        tab.spent(Usage(amount))
        counted = data.draw(st.frozensets(st.sampled_from(handed_in)))
        total = sum((each.usage for each in counted), Usage())
        tab.renew(Allowance(((budget, total),), 1, frozenset(each.receipt for each in counted)))
        assert tab.may_spend() == (not budget.is_reached(Usage(sum(amounts[:number])), 1.1))


@pytest.mark.parametrize(("patience", "may_spend"), [(60, True), (-1, False)])
def test_with_a_silent_coordinator_a_call_keeps_to_its_share(patience, may_spend):
    tab = Tab(BUILD, "turn", Allowance(((Budget(100), Usage()),), calls=4), patience, lambda _: None)
    tab.spent(Usage(30))
    assert (tab.may_spend(), tab.was_cut_unheard) == (may_spend, not may_spend)


def test_a_message_that_is_cut_short_is_refused():
    with pytest.raises(AndonError, match="cannot be read"):
        decode(cut("errand", "name", list(range(999)))[0].data[:-20], list[int])


def test_a_workers_tree_is_refused_if_it_is_incomplete_or_holds_a_git_folder(p, tmp_path):
    store = Checkouts(p.state)[str(p.path)].store

    def packed(name, *, whole):
        def git(*args, stdin=b""):
            return subprocess.run(["git", *args], cwd=tmp_path / "theirs", input=stdin, capture_output=True).stdout

        (tmp_path / "theirs").mkdir(exist_ok=True)
        git("init", "-q")
        blob = git("hash-object", "-w", "--stdin", stdin=name.encode()).strip()
        tree = git("mktree", stdin=b"100644 blob %s\t%s\n" % (blob, name.encode()))
        return tree.decode().strip(), git("pack-objects", "--stdout", stdin=tree + (blob + b"\n") * whole)

    for tree, pack in (packed("lacking", whole=False), packed(".git", whole=True), ("HEAD", b"")):
        with pytest.raises(AndonError):
            packs.take_tree(store, tree, pack)
    packs.take_tree(store, *(good := packed("good", whole=True)))
    assert list(store.entries(good[0])) == ["good"]


def test_a_shallow_clone_and_its_submodule_reach_a_worker_with_nothing_checked_out(p, tmp_path):
    p.git("clone", "-q", ".", "../lib")
    p.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib", "lib")
    p.git("commit", "-qm", "Add a submodule")
    root, tip = str(tmp_path / "shallow"), p.git("rev-parse", "HEAD")
    p.git("-c", "protocol.file.allow=always", "clone", "-q", "--depth=1", "--recursive", f"file://{p.path}", root)

    ours, theirs = Checkouts(p.state), Checkouts(tmp_path / "worker")
    clones = Clones(tmp_path / "worker/clones", theirs)
    for place, commits in packs.with_submodules(ours, root, [tip]):
        shallow = tail(ours[place].repository.git_dir / "shallow", 999)
        clones.unload(place, Cargo("sha1", commits, packs.pack(ours[place].store, commits, []), shallow, b""))
    clones.prepare(Site(root, "main", Settings()), tip, [])

    assert {each.name for each in clones.place(root).iterdir()} == {".git", "lib"}
    assert theirs[str(clones.place(root))].store.git("rev-list", tip) == tip
    assert theirs[str(clones.place(root) / "lib")].store.entries(p.git("rev-parse", "HEAD:lib"))["README.md"]
    holdings = Clones(tmp_path / "worker/clones", theirs).holdings([root])
    assert list(holdings) == [root, f"{root}/lib"]
    assert packs.pack(ours[root].store, [tip], holdings[root]) == b""


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("https://me:token@git.example.invalid/a/b.git", "https://git.example.invalid/a/b.git"),
        ("https://git.example.invalid/a/b.git?token=token", "https://git.example.invalid/a/b.git"),
        ("ssh://git@git.example.invalid/a/b.git", "ssh://git@git.example.invalid/a/b.git"),
        ("git@git.example.invalid:a/b.git", "git@git.example.invalid:a/b.git"),
    ],
)
def test_a_remotes_address_travels_without_its_login(p, url, sent):
    p.git("remote", "add", "origin", url)
    assert packs.remote_of(Checkouts(p.state)[str(p.path)], "origin") == sent
