import os

import pytest
from hypothesis import settings
from support.project import Project
from support.tools import need

settings.register_profile("andon", derandomize=True, deadline=None, database=None)
settings.load_profile("andon")
# Tests that call the API must not send notices to whoever runs them.
os.environ["ANDON_SETTINGS"] = os.devnull


@pytest.fixture
def p(tmp_path):
    need("bwrap")
    return Project(tmp_path)


@pytest.fixture(autouse=True)
def warm_andon(request):
    is_afresh = any(map(request.node.get_closest_marker, ("smoke", "slow")))
    os.environ["WARM_ANDON"] = "" if is_afresh else "1"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "p" in item.fixturenames:
            item.add_marker("end_to_end")
