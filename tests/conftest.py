import os
import re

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

# Mostly a case that the rest has too, in one more setting or with one more tool. CI has no time for them.
THOROUGH = re.compile(
    r"environment/.*\[(.*-)?(no-overlays|none)[\]-]|environment/test_users_python"
    r"|agents/test_(conformance|other_logins).*(hangs|rate_limit|usage_limit|login|server|subscr).*\[(opencode|gemini)"
    r"|test_pnpm_workspace.*\[False|test_django|test_random_nights.*\[[23]"
    r"|test_pytest_names_are_the_same.*\[(-r|-p|--)"
)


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
        if "p" in item.fixturenames:
            item.add_marker("end_to_end")
        if THOROUGH.search(item.nodeid):
            item.add_marker("thorough")
