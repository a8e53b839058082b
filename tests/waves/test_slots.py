"""The caps that all of a user's processes share."""

import asyncio
import os
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from andon.system import slots
from andon.system.tasks import blocking


@pytest.mark.parametrize(("idle_percent", "while_idle", "given"), [(95, 1, 3), (5, 1, 2), (95, 0, 2)])
def test_more_are_given_only_while_the_machine_is_idle(tmp_path, monkeypatch, idle_percent, while_idle, given):
    idle_cores = os.cpu_count() * idle_percent / 100
    monkeypatch.setattr(psutil, "cpu_times", lambda: SimpleNamespace(idle=time.monotonic() * idle_cores))
    monkeypatch.setattr(slots, "_POLL", 0.02)

    async def ask_for_four():
        pool = slots.Slots(tmp_path / "slots")
        asked = [asyncio.create_task(pool.take(2, while_idle)) for _ in range(4)]
        await asyncio.wait(asked[:given], timeout=30)
        await asyncio.sleep(0.15)
        return [each.done() for each in asked]

    assert asyncio.run(ask_for_four()) == [True] * given + [False] * (4 - given)


def test_the_loop_goes_on_beside_long_work_and_a_cancellation_waits_for_it():
    may_end, ended = threading.Event(), []

    async def cancel_it():
        work = asyncio.create_task(blocking(lambda: ended.append(may_end.wait(30))))
        await asyncio.sleep(0)
        work.cancel()
        await asyncio.sleep(0.02)
        assert not work.done()
        may_end.set()
        await asyncio.wait([work])
        return work.cancelled()

    assert asyncio.run(cancel_it()) and ended == [True]
