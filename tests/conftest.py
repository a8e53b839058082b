import gc
import os

import pytest
from hypothesis import settings
from support import warm
from support.project import Project
from support.tools import GO_CACHE, need

settings.register_profile("andon", derandomize=True, deadline=None, database=None)
settings.load_profile("andon")
# Tests that call the API must not send notices to whoever runs them.
os.environ["ANDON_SETTINGS"] = os.devnull
os.environ["GOCACHE"] = str(GO_CACHE)
# Collecting the tests makes many objects that stay, and looking for garbage among them would be much of its time.
gc.set_threshold(50_000)


@pytest.fixture
def p(tmp_path):
    need("bwrap")
    return Project(tmp_path)


@pytest.fixture(autouse=True)
def warm_andon(request):
    warm.is_wanted = not request.node.get_closest_marker("smoke")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"p", "projects"} & {*item.fixturenames}:
            item.add_marker("end_to_end")


def pytest_collection_finish():
    gc.freeze()
