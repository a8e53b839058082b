import os

import pytest
from support.machines import Hub, Server, Team
from support.tools import need


@pytest.fixture(scope="session")
def loopback_server(tmp_path_factory):
    server = Server(need("temporal"), tmp_path_factory.mktemp("temporal"))
    yield server
    server.kill()


@pytest.fixture
def own_server(tmp_path):
    """Errands that a test leaves behind must not reach the next one's workers."""
    program, _, _ = need("temporal"), need("ip"), need("nsenter")
    try:
        hub = Hub()
    except OSError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this user cannot make network namespaces: {error}")
    server = Server(program, tmp_path, hub)
    yield server
    server.kill()
    hub.close()


def _team(p, server):
    team = Team(p, server)
    yield team
    team.close()
    for worker in team.workers.values():
        print(worker.said)


@pytest.fixture
def team(p, loopback_server):
    yield from _team(p, loopback_server)


@pytest.fixture
def apart(p, own_server):
    """Each worker has a network namespace of its own."""
    yield from _team(p, own_server)
