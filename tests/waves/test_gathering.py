"""A signed change waits for company only while some may come."""

import asyncio
from types import SimpleNamespace

import pytest

from andon.core.stops import Stop
from andon.engine.crew import Crew


@pytest.mark.parametrize(
    ("project", "stop", "waits"), [("own", None, True), ("other", None, False), ("own", Stop("usage-limit"), False)]
)
def test_only_a_run_at_work_in_the_same_project_is_waited_for(project, stop, waits):
    records = SimpleNamespace(runs={"B": SimpleNamespace(project=project, stop=stop)}, in_state=lambda *_: ["A"])

    async def is_still_gathering():
        crew = Crew(SimpleNamespace(records=records))
        crew._driving.add("B")
        gathering = asyncio.create_task(crew._gather("own"))
        await asyncio.sleep(0)
        return not gathering.done()

    assert asyncio.run(is_still_gathering()) == waits
