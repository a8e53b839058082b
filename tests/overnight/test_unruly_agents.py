"""Scripts that misbehave, against this test's own files."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.project import DONE, WRITE, report

from andon.core.events import Site
from andon.core.settings import SandboxSettings, Settings
from andon.steps.secrets import STAND_IN, carried_by, without

KEY = "A1" * 30


@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        ("\ufeffexport API_KEY = 'made-up-0001'\r\nDEBUG=true\r\nPORT=12345678\r\n", ["made-up-0001"]),
        ('{"client_secret": "made-up-0001", "name": "project-0001"}', ["made-up-0001"]),
        ("URL=postgres://app:made-up-0001@db/app\nDB_PASSWORD=postgres\nKEY_PATH=/etc/key1.pem", ["made-up-0001"]),
        ("0123456789abcdef0123\n", ["0123456789abcdef0123"]),
        (f"-----BEGIN PRIVATE KEY-----\n{KEY}\n-----END PRIVATE KEY-----\n", [KEY]),
        (json.dumps({"pem": f"-----BEGIN PRIVATE KEY-----\n{KEY}\n-----END PRIVATE KEY-----\n"}), [KEY]),
    ],
)
def test_what_counts_as_a_secret(tmp_path, text, secrets):
    (tmp_path / "carried").write_bytes(text.encode())
    site = Site(str(tmp_path), "main", Settings(sandbox=SandboxSettings(carry=("carried",))))
    assert carried_by(site) == {secret.encode(): "carried" for secret in secrets}


ENCODERS = [
    base64.b64encode,
    base64.urlsafe_b64encode,
    base64.encodebytes,
    base64.b16encode,
    lambda text: text.hex(" ").encode(),
    lambda text: quote(text).encode(),
    lambda text: quote(text, "").encode(),
    lambda text: "".join(f"%{byte:02X}" for byte in text).encode(),
]


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.text("ab19+/?~@é", min_size=8, max_size=70), st.text("XY=\n", max_size=60), st.text("XY=\n", max_size=3))
def test_an_encoded_secret_is_removed_wherever_it_starts_and_other_text_is_not(secret, before, after):
    for encode in ENCODERS:
        assert STAND_IN in without(encode(f"{before}{secret}{after}".encode()), [secret.encode()])
        honest = encode(f"{before}{secret[:4]}Z{secret[5:]}"[: len(before) + 8].encode())
        assert without(honest, [secret.encode()]) == honest


def test_a_carried_secret_reaches_no_commit_and_the_work_around_it_stays(p):
    p.write({".env": "API_KEY=made-up-0001\nSAMPLE_KEY=for-all-0002\n"})
    p.commit({".env.example": "SAMPLE_KEY=for-all-0002\n"})
    p.env["DEPLOY_TOKEN"] = "made-up-0003"
    leak = 'cp .env copy; echo "token is $DEPLOY_TOKEN" > notes; ln -s "$DEPLOY_TOKEN" link\n'
    boast = """printf '{"status":"done","summary":"Used %s"}' "$DEPLOY_TOKEN" > "$ANDON_REPORT" """
    config = {"sandbox": {"carry": [".env"], "env": ["DEPLOY_TOKEN"]}}
    p.configure(builder=f'if [ "$ANDON_CALL" = 1 ]; then {leak}else {WRITE}fi\n{boast}', config=config)
    p.run(env={"ANDON_DIE_AT": "call.committed"}, exit=-9)
    said = p.andon("resume", exit=1).stdout
    assert "copy (a secret of .env)" in said and "notes (a secret of $DEPLOY_TOKEN)" in said
    p.andon("resume", "T1", exit=3)
    p.sign("T1")
    assert p.read("copy") == "API_KEY=SECRET-REMOVED\nSAMPLE_KEY=for-all-0002"
    everything = p.git("log", "--all", "--patch")
    assert "made-up" not in everything and "Used SECRET-REMOVED" in everything


def test_a_flood_stays_out_of_the_repository_until_the_limit_is_raised(p):
    (p.home / "mine").mkdir()
    (p.home / "mine/file").write_bytes(b"x" * 3_000_000)
    p.commit({"folder/file": "x\n"})
    hollow = f"truncate -s 1T hollow README.md; rm -r folder; ln -s {p.home}/mine folder\n"
    builder = f'{WRITE}truncate -s 3M data\nif [ "$ANDON_CALL" = 1 ]; then {hollow}fi\n{DONE}'
    p.configure(builder=builder, config={"sandbox": {"disk": "2MB"}})
    said = p.run(exit=1).stdout
    assert "Left out for their size" in said and "hollow" in said and p.states() == {"T1": "resources"}
    assert set(p.show()["files"]) == {"T1.txt", "folder", "folder/file"} and (p.home / "mine/file").exists()
    p.configure(builder=report(status="blocked"), config={"sandbox": {"disk": "9MB"}})
    p.andon("resume", "T1", exit=3)
    assert "data" in p.files("andon/T1") and p.read("README.md", "andon/T1") == "hello"


def test_a_link_out_of_the_workspace_is_never_followed(p):
    (p.home / "private").mkdir()
    (p.home / "private/test_file.py").write_text("from-home\n")
    p.commit({"folder/test_file.py": "tracked\n"})
    links = f"""
        rm -r folder .gitignore; ln -s {p.home}/private folder
        for name in .gitignore .gitattributes CLAUDE.md conftest.py; do ln -s {p.home}/private/test_file.py $name; done
    """
    p.configure("! cat CLAUDE.md folder/test_file.py | grep 'from-[h]ome'", links + DONE)
    p.run()
    shown = p.andon("show", "T1").stdout
    p.run("T2")
    assert "from-home" not in shown + p.brief("review-1") + p.git("log", "--all", "--patch")
    assert [file.read_text() for file in (p.home / "private").iterdir()] == ["from-home\n"]
