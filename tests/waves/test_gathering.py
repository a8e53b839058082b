"""A signed change waits for company only while some may come."""

import asyncio
from types import SimpleNamespace

import pytest

from andon.core.settings import Settings
from andon.core.stops import Stop
from andon.engine.crew import Crew


@pytest.mark.parametrize(
    ("unusual", "waits"),
    [
        ({}, True),
        ({"project": "other"}, False),
        ({"stop": Stop("usage-limit")}, False),
        ({"settings": Settings(land="pull-request")}, False),
    ],
)
def test_only_a_run_at_work_for_the_same_queue_is_waited_for(unusual, waits):
    run = SimpleNamespace(**{"project": "own", "stop": None, "settings": Settings()} | unusual)
    records = SimpleNamespace(runs={"B": run}, in_state=lambda *_: ["A"])

    async def is_still_gathering():
        crew = Crew(SimpleNamespace(records=records))
        crew._driving.add("B")
        gathering = asyncio.create_task(crew._gather("own"))
        await asyncio.sleep(0)
        return not gathering.done() or gathering.result() is not None

    assert asyncio.run(is_still_gathering()) == waits
