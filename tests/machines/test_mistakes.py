"""What people get wrong when they first set up workers, and what they are then told."""

import asyncio
import contextlib
import socket

import pytest
from support.board import Board
from support.model_server import MockModel

from andon.api import serving
from andon.core.errors import UsageError
from andon.engine.postings import Posting, posting_folder, posting_lock, write_posting
from andon.remote.connection import connect

pytestmark = pytest.mark.slow


def test_a_wrong_port_is_told_in_plain_words():
    with socket.socket() as closed, MockModel([]) as web_page:
        closed.bind(("127.0.0.1", 0))
        for port, words in ((closed.getsockname()[1], "nothing listens"), (web_page.server_port, "not Temporal")):
            with pytest.raises(UsageError, match=words):
                asyncio.run(connect(f"127.0.0.1:{port}", "test"))


def test_a_worker_with_no_sandbox_is_given_a_workers_way_out(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError) as refused:
        serving._sandbox(tmp_path)
    assert "--allow sandbox:none" in refused.value.remedy and "andon.yaml" not in refused.value.remedy


def test_status_and_the_inbox_say_that_no_worker_listens_before_any_run_has_begun(p):
    folder = posting_folder(p.state, "", "base")
    with posting_lock(folder), contextlib.closing(Board(p)) as board:
        write_posting(folder, Posting("1", "there:1", "checks", str(p.path), "make", trouble="no worker is listening"))
        for said in (p.andon("status").stdout, board.get("/").text):
            assert "no worker is listening" in said and "andon worker --temporal there:1" in said
            assert "andon run" not in said
