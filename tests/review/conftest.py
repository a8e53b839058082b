import contextlib

import pytest
from support.terminal import reviewing

from andon.api import Session


@pytest.fixture
def review(p):
    with contextlib.ExitStack() as stack:
        yield lambda **env: stack.enter_context(reviewing(p, **env))


@pytest.fixture
def session(p, monkeypatch):
    monkeypatch.setattr("os.environ", p.env)
    return Session(p.folder, p.state)
