"""Every request here goes to a board that the test started."""

import shutil
from pathlib import Path

import pytest
from support.board import to_sign
from support.project import DONE, WRITE
from support.tools import need

pytestmark = pytest.mark.slow


def test_only_the_link_s_holder_gets_in_and_only_from_the_board_s_own_page(p, serve):
    p.configure()
    p.run()
    board, run = serve(), p.runs()["T1"]["run"]
    client, form, sign = board.client, to_sign(board, run), f"/runs/{run}/sign"

    for path in ("/", "/events", f"/runs/{run}", f"/runs/{run}/log", "/waves", "/nowhere", "/?secret=é", "/?secret="):
        answer = client.get(path)
        assert (answer.status_code, "T1" in answer.text) == (401, False)
    assert client.post(sign, json=form).status_code == 401
    assert client.post(sign, json=form, params={"secret": board.secret}).status_code == 401
    assert client.post(sign, json=form, headers={"authorization": f"Bearer {board.secret[:-1]}"}).status_code == 401
    for foreign in (
        {"host": f"board.example:{board.port}"},
        {"host": "127.0.0.1"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ):
        assert client.get("/", headers=board.key | foreign).status_code == 403
        assert client.post(sign, json=form, headers=board.key | foreign).status_code == 403

    answer = client.get(board.link)
    assert "Add T1" in answer.text
    assert board.secret not in answer.text
    assert "set-cookie" not in answer.headers
    assert answer.headers["referrer-policy"] == "no-referrer"
    policy = answer.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "unsafe" not in policy
    assert "frame-ancestors 'none'" in policy

    for body in (b"{", b'{"text": 1}', b" " * (1 << 20) + b"{}"):
        assert client.post(sign, content=body, headers=board.key).status_code == 400
    for text in (" ", "a\0b", "a" * 200_000):
        assert board.post(f"/runs/{run}/revise", text=text, **form).status_code == 400
    assert board.post("/start/run", project=str(p.folder), text="Add").status_code == 400
    assert [board.get(path).status_code for path in ("/runs/none", "/waves/none", "/nowhere")] == [404] * 3
    assert "You have not been shown" in p.andon("approve", "T1", exit=1).stderr
    assert f"Port {board.port} cannot be used" in p.andon("board", "--port", str(board.port), exit=2).stderr

    assert p.andon("board", env={"CLAUDECODE": "1"}, exit=3).stdout == ""
    assert p.states() == {"T1": "waiting"}

    if (files := Path(f"/proc/{board.process.pid}/fd")).is_dir():
        before = len(list(files.iterdir()))
        for _ in range(10):
            board.get("/?live")
            board.post(sign, version="old")
        assert len(list(files.iterdir())) < before + 10, "a request leaves no file open"

    shutil.rmtree(p.path / ".git")
    assert "Add T1" in board.get("/").text


def test_a_job_cannot_reach_the_board_even_with_its_port_listed_and_its_secret(p, serve):
    need("curl")
    board = serve()
    ways = ("", "--noproxy ''", "--noproxy '' --proxytunnel")
    tries = "".join(f"curl -so /dev/null -w '%{{http_code}} ' {way} '{board.link}' >> seen\n" for way in ways)
    opened = {"ports": [board.port], "network": ["127.0.0.1"]}
    p.configure(builder=tries + WRITE + DONE, config={"sandbox": opened})
    p.run()
    assert p.read("seen", "andon/T1") == "000 502 000"
    assert board.client.get(board.link).status_code == 200
