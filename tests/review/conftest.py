import contextlib

import pytest
from support.terminal import reviewing


@pytest.fixture
def review(p):
    with contextlib.ExitStack() as stack:
        yield lambda **env: stack.enter_context(reviewing(p, **env))
