"""When what is signed on the board lands."""

import pytest
from support.board import Board, to_sign
from support.project import wait_for

pytestmark = pytest.mark.slow


def test_signatures_land_as_one_batch_after_the_last_and_also_if_the_board_is_killed(p, serve):
    p.configure()
    p.plan("A", "B", "C", "D")
    p.andon("wave", exit=3)
    runs, checked = p.runs(), p.check_runs()

    def sign(board, ticket):
        run = runs[ticket]["run"]
        return board.post(f"/runs/{run}/sign", **to_sign(board, run)).json()["said"]

    doomed = Board(p)
    try:
        assert "with the next that you sign" in sign(doomed, "A")
        sign(doomed, "B")
        assert p.states() == {"A": "signed", "B": "signed", "C": "waiting", "D": "waiting"}
    finally:
        doomed.process.kill()
        doomed.process.wait()
        doomed.client.close()
    wait_for(lambda: p.states()["B"] == "merged")
    sign(board := serve(), "C")
    assert sign(board, "D") == "D is signed."
    wait_for(lambda: set(p.states().values()) == {"merged"}, seconds=50)
    assert p.check_runs() == checked + 2
