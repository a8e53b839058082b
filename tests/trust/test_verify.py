"""One project lands changes of every kind. Each test then works in a clone of its own, as CI would."""

import copy
import json
import sqlite3
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support.project import Project
from support.tools import need

from andon.api import verifying
from andon.api.session import Session
from andon.core.attestation import ChangeStatement, GrantStatement, digest, record_in
from andon.core.errors import Refusal, UsageError
from andon.core.text import commit_message
from andon.verify.commits import Commit

pytestmark = pytest.mark.end_to_end
ADDRESS = "test@example.invalid"


def key(folder, name):
    subprocess.run([need("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", folder / name], check=True)
    return (folder / f"{name}.pub").read_text()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """`U` lands with no key. After the tag `keys`, a human signs `A` and `B` and a grant signs `G`."""
    need("bwrap")
    p = Project(tmp_path_factory.mktemp("team"))
    p.git("init", "-q", "--bare", "-b", "main", str(p.folder / "origin.git"))
    p.git("remote", "add", "origin", str(p.folder / "origin.git"))
    p.configure(config={"push": {}})
    p.plan("U", "A", "B", "G")
    p.andon("wave", "U", "A", "B", exit=3)
    p.sign("U")
    p.allowed = f"{ADDRESS} {key(p.home, 'key')}"
    p.commit({".andon/allowed_signers": p.allowed})
    p.git("tag", "keys")
    p.git("config", "gpg.format", "ssh")
    p.git("config", "user.signingKey", "~/absent")
    assert "nothing is signed" in p.sign("A", "B", exit=1).stderr
    p.git("config", "user.signingKey", "~/key")
    p.andon("approve", "A", "B")
    grant = json.loads(p.andon("grant", "--json", "--scope", "ticket:G", "--max-tokens", "1M", "--until", "+1h").stdout)
    (p.home / "key").unlink()
    p.andon("wave", "G")
    p.keys_while_granted = [file.name == grant["id"] for file in p.state.glob("grant-keys/*")]
    p.andon("grant", "revoke", grant["id"])
    p.git("push", "-q", "--tags", "origin")
    p.a, p.b, p.g = p.git("rev-list", "--reverse", "keys..main").split()
    return p


@pytest.fixture
def ci(team, tmp_path):
    clone = copy.copy(team)
    clone.path, clone.state = tmp_path / "clone", tmp_path / "state"
    clone.env = team.env | {"ANDON_HOME": str(clone.state)}
    identity = ("-c", "user.name=Forge", "-c", "user.email=forge@example.invalid")
    team.git("clone", "-q", *identity, str(team.folder / "origin.git"), str(clone.path))
    return clone


def verdicts(ci, commits="keys..HEAD", **options):
    return verifying.verify(Session(ci.path, ci.state), commits, **options).commits


def results(ci, commits="keys..HEAD", **options):
    return [verdict.result for verdict in verdicts(ci, commits, **options)]


def failure(ci, commits="keys..HEAD", **options):
    last = verdicts(ci, commits, **options)[-1]
    assert last.result == "failed"
    return last.detail


def kept_ref(ci, commit):
    name = ci.git("log", "-1", "--format=%(trailers:key=Andon-Change,valueonly)", commit)
    return f"refs/andon/changes/{name}"


def cut_off(ci):
    """From here on the clone's own refs are all that there is, so a test can edit them."""
    ci.git("fetch", "-q", "origin", "refs/andon/changes/*:refs/andon/changes/*")
    ci.git("remote", "remove", "origin")


def rewrite(ci, ref, message):
    ci.git("update-ref", ref, ci.git("commit-tree", f"{ref}^{{tree}}", "-p", f"{ref}^", "-m", message))


def test_a_plain_clone_shows_who_signed_and_says_when_it_cannot(team, ci):
    said = ci.andon("verify", "keys..HEAD", "--only-andon").stdout
    assert "3 commits match" in said and "signed by a key in .andon/allowed_signers" in said and "(by grant)" in said
    said = ci.andon("verify").stdout
    assert "4 commits match" in said and "consistency, not who signed" in said and "is not used" in said
    assert not (ci.state / "journal.sqlite").exists()
    assert team.keys_while_granted == [True] and not list(team.state.glob("grant-keys/*"))


def test_an_amended_commit_fails(ci):
    ci.write({"extra.txt": "unread\n"})
    ci.git("add", ".")
    ci.git("commit", "-q", "--amend", "--no-edit")
    found = json.loads(ci.andon("verify", "--json", exit=1).stdout)
    assert found["commits"][-1]["detail"] == "It differs from the signed change in: extra.txt."


def test_a_forge_may_rebase_merge_or_squash(ci):
    ci.git("reset", "-q", "--hard", "keys")
    ci.commit({"other.txt": "meanwhile\n"})
    moved = ci.git("rev-parse", "HEAD")

    def since_moved(*commands):
        ci.git("reset", "-q", "--hard", moved)
        for words in commands:
            ci.git(*words)
        return results(ci, f"{moved}..HEAD", only_andon=True)

    assert since_moved(["cherry-pick", ci.b, ci.a]) == ["signed"] * 2
    assert since_moved(["merge", "-m", ci.git("log", "-1", "--format=%B", ci.a), ci.a]) == ["signed", "merge"]
    assert since_moved(["merge", "--squash", ci.g], ["commit", "--no-edit"]) == ["signed"]
    assert since_moved(["merge", "--squash", ci.a], ["commit", "-m", "Add A (#1)"]) == ["signed"]
    smuggled = [["merge", "--no-commit", ci.a], ["rm", "README.md"], ["commit", "--no-edit"]]
    assert since_moved(*smuggled) == ["signed", "failed"]


def test_a_signature_cannot_bring_back_what_was_reverted(ci):
    ci.git("revert", "--no-edit", ci.a)
    ci.git("cherry-pick", ci.a)
    assert failure(ci) == failure(ci, "HEAD~..HEAD") == f"Its signature was used before, for {ci.a[:12]}."


def test_nor_can_it_by_way_of_a_side_branch(ci):
    ci.git("switch", "-qc", "side", "keys")
    ci.commit({"other.txt": "meanwhile\n"})
    ci.git("cherry-pick", ci.a)
    assert results(ci, "main..side")[-1] == "signed"
    ci.git("switch", "-q", "main")
    ci.git("revert", "--no-edit", ci.a)
    assert "used before" in failure(ci, "main..side")
    ci.git("merge", "-q", "--no-edit", "side")
    assert results(ci).count("failed") == 1


@pytest.mark.parametrize("message", [(), ("-m", "No trailers")])
@pytest.mark.parametrize("is_merged_away", [False, True])
def test_nor_can_it_behind_an_old_date(ci, message, is_merged_away):
    ci.env |= {"GIT_COMMITTER_DATE": "2001-01-01T00:00:00Z"}
    ci.git("reset", "-q", "--hard", "keys")
    ci.git("cherry-pick", ci.a)
    ci.git("commit", "--amend", "--no-edit", *message)
    first = ci.git("rev-parse", "HEAD")
    if is_merged_away:
        ci.git("reset", "-q", "--hard", "keys")
        ci.git("merge", "--no-ff", "--no-edit", "-s", "ours", first)
    else:
        ci.git("revert", "--no-edit", "HEAD")
    ci.git("cherry-pick", ci.a)
    assert failure(ci, "HEAD~..HEAD") == f"Its signature was used before, for {first[:12]}."


def test_a_signature_is_worth_nothing_in_another_repository(ci):
    ci.git("checkout", "-q", "--orphan", "elsewhere", "keys")
    ci.git("commit", "-qm", "Another root")
    ci.git("cherry-pick", ci.a)
    assert "another repository" in failure(ci, "HEAD~..HEAD")


def test_a_signature_that_is_stripped_moved_or_edited_fails(ci):
    cut_off(ci)
    ref, upto = kept_ref(ci, ci.a), f"keys..{ci.a}"
    own, others = (json.loads(ci.git("log", "-1", "--format=%b", kept_ref(ci, each))) for each in (ci.a, ci.b))
    for record, cause in (
        ({"trees": own["trees"]}, "No key signed it"),
        (others | {"trees": own["trees"]}, "for another change"),
        (json.loads(json.dumps(own).replace("Test <", "Boss <")), "not signed by a key"),
    ):
        rewrite(ci, ref, f"Signed\n\n{json.dumps(record)}")
        assert cause in failure(ci, upto)
    ci.git("update-ref", ref, kept_ref(ci, ci.b))
    assert "do not have that fingerprint" in failure(ci, ci.a)
    ci.git("update-ref", "-d", ref)
    assert "git push origin" in failure(ci, ci.a)


def test_trailers_cannot_name_another_signer_or_ticket(ci):
    message = ci.git("log", "-1", "--format=%B")
    for edited in (message.replace(" (by grant)", ""), message.replace("Ticket: G", "Ticket: Z")):
        ci.git("commit", "-q", "--amend", "-m", edited)
        assert "trailers are not what was signed" in failure(ci)


def test_the_range_cannot_supply_its_own_signers(ci, tmp_path):
    ci.git("reset", "-q", "--hard", "keys")
    ci.commit({".andon/allowed_signers": f"{ADDRESS} {key(tmp_path, 'other')}"})
    ci.commit({".andon/allowed_signers": ci.allowed})
    ci.git("cherry-pick", ci.a)
    assert "not signed by a key" in failure(ci, "HEAD~2..HEAD")
    (tmp_path / "link").symlink_to(ci.path / ".andon")
    (ci.path / "out").symlink_to(tmp_path)
    for path in (ci.path / ".andon/allowed_signers", tmp_path / "link/allowed_signers", ci.path / "out/other.pub"):
        with pytest.raises(UsageError, match="lies in the checkout"):
            verdicts(ci, signers=path)


def test_a_signers_file_may_rule_out_grants_however_it_was_saved(ci, tmp_path):
    line = ci.allowed.replace(" ", ' namespaces="andon-change" ', 1).replace("\n", "\r\n")
    (file := tmp_path / "signers").write_text(f"\ufeff{line}")
    assert results(ci, signers=file) == ["signed", "signed", "failed"]


def test_a_public_key_given_as_the_signers_file_is_named_as_the_cause(ci, tmp_path):
    (file := tmp_path / "key.pub").write_text(ci.allowed.partition(" ")[2])
    assert "write the signer's address before it" in repr(verdicts(ci, signers=file)).replace("\\", "")


def test_changes_kept_by_the_first_release_verify(ci):
    """It kept the trees of one repository alone, even where the fingerprint covers a neighbour's too."""
    cut_off(ci)
    rewrite(ci, ref := kept_ref(ci, ci.g), "Signed: G")
    assert results(ci, "HEAD")[-1] == "consistent"
    ci.git("update-ref", f"refs/andon/changes/{'f' * 24}", ref)
    ci.git("commit", "-q", "--amend", "-m", ci.git("log", "-1", "--format=%B").replace(ref[-24:], "f" * 24))
    assert results(ci, "HEAD")[-1] == "partial"


@pytest.mark.parametrize("commits", ["..HEAD", "nowhere..HEAD", "keys...HEAD", "--all", f"{'0' * 40}..HEAD"])
def test_a_range_that_names_nothing_passes_nothing(team, commits):
    with pytest.raises(UsageError, match="no range"):
        verdicts(team, commits)


def test_a_shallow_clone_is_refused(ci):
    ci.git("fetch", "-q", "--depth=1", f"file://{ci.folder}/origin.git", "main")
    with pytest.raises(UsageError, match="shallow"):
        verdicts(ci)


def test_an_edited_journal_is_found(team, tmp_path):
    with sqlite3.connect(team.state / "journal.sqlite") as real, sqlite3.connect(tmp_path / "journal.sqlite") as db:
        real.backup(db)
        assert verifying.verify(Session(tmp_path, tmp_path)).holds
        db.executescript("DROP TRIGGER no_update; UPDATE events SET body = '{}' WHERE seq = 5")
    assert "Event 5 of" in team.andon("verify", exit=1, cwd=tmp_path, env={"ANDON_HOME": str(tmp_path)}).stdout


def test_an_audit_file_is_checked_with_nothing_else(team, tmp_path):
    file, signers = tmp_path / "G.json", tmp_path / "signers"
    signers.write_text(team.allowed)
    team.andon("audit", "G", "--output", str(file))
    alone = {"cwd": tmp_path, "env": {"ANDON_HOME": str(tmp_path / "none")}}
    said = team.andon("verify", "--audit", "G.json", "--signers", "signers", **alone).stdout
    assert "+++ b/G.txt" in said and "test green" in said and "signed it, and every event" in said

    true = json.loads(file.read_text())
    edited = json.loads(json.dumps(true["events"]).replace("Did it.", "Did more."))
    others = json.loads(verifying.export_audit(Session(team.path, team.state), "A"))["objects"]
    for edit, cause in (
        ({"events": edited}, "changed after it was exported"),
        ({"events": edited, "digest": digest(edited)}, "not those that were signed"),
        ({"events": edited[1:], "digest": digest(edited[1:])}, "no run"),
        ({"objects": others}, "not those of the change"),
    ):
        file.write_text(json.dumps(true | edit))
        with pytest.raises(Refusal, match=cause):
            verifying.verify_audit(file, signers=signers)


def test_a_grants_key_signs_only_within_the_grant():
    grant = GrantStatement("g-1", "Ann", "key", "root", ("ticket:T1",), "$1", 10, 20)
    change = ChangeStatement("T1", "Ann (by grant)", {}, {".": "root"}, 15, 0, "", grant="g-1")
    assert not grant.fault_in(change)
    for edit in ({"at": 9}, {"at": 21}, {"ticket": "T2"}, {"signer": "Ann"}, {"roots": {}}, {"grant": "g-2"}):
        assert grant.fault_in(replace(change, **edit))


@given(st.lists(st.sampled_from(["Andon-Change", "andon-signer", ":", " ", "\t", "\n", "\r", "{", "x"])).map("".join))
def test_no_words_of_an_agent_pass_for_a_trailer_or_a_record(text):
    commit = Commit("", "", (), commit_message(text, text, {"Andon-Change": "true"}))
    assert (commit.trailers("change"), commit.trailers("signer"), record_in(text)) == (["true"], [], None)


def test_outside_a_repository_it_says_that_no_commit_was_checked(team, tmp_path):
    said = team.andon("verify", cwd=tmp_path).stdout
    assert "chain is whole" in said and "No commit was checked" in said and "was found" not in said
    assert "not in a git repository" in team.andon("verify", "--only-andon", exit=2, cwd=tmp_path).stderr
