"""The real Claude Code against a scripted model server, from a request to a merge."""

import pytest
from support.clis import runs_and_reports
from support.model_server import MockModel
from support.tools import need

pytestmark = pytest.mark.slow

PROJECT = {
    "pyproject.toml": "[project]\nname = 'shop'\n[tool.pytest.ini_options]\npythonpath = ['src']\n",
    "src/shop/__init__.py": "",
    "src/shop/cart.py": "def total(prices):\n    return sum(prices)\n",
    "tests/test_cart.py": "from shop import cart\n\n\ndef test_total():\n    assert cart.total([1, 2]) == 3\n",
}
TEST = r"printf '\n\ndef test_discount():\n    assert cart.total([100], off=10) == 90\n' >> tests/test_cart.py"
CODE = r"printf 'def total(prices, off=0):\n    return sum(prices) * (100 - off) // 100\n' > src/shop/cart.py"
MET = [{"requirement": "A discount lowers the total.", "met": True, "evidence": "test_discount"}]


def call(match, command=None, **fields):
    return {"match": match, "steps": runs_and_reports(command, **fields)}


SCRIPTS = {
    "tdd": [
        call("Write the tests for", TEST, summary="Pins the discount."),
        call("Implement the ticket", CODE, summary="Adds a discount."),
        call("Review the change", verdict="approve", summary="Read it."),
    ],
    "sdlc": [
        call("what a planner needs", summary="cart.total sums."),
        call("Write one new file", "mkdir specs; echo '1. A discount.' > specs/off.md", summary="Plans it."),
        call("Implement the ticket", f"{CODE}; {TEST}", summary="Adds a discount."),
        call("Split the plan", verdict="approve", summary="Met.", requirements=MET),
        call("read in two minutes", "mkdir app_docs; echo src/shop/cart.py > app_docs/off.md", summary="Tells it."),
        call("whether the write-up", verdict="approve", summary="True."),
    ],
}


@pytest.mark.parametrize("flow", SCRIPTS)
def test_the_flow_runs_to_a_merge(p, flow):
    p.commit(PROJECT)
    p.env["PATH"] += f":{need('claude').parent}"
    with MockModel(SCRIPTS[flow]) as model:
        p.run("T1", "--flow", flow, env={"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"})
    assert len(p.roles()) == len(SCRIPTS[flow]) and not p.show()["flags"]
    p.sign("T1")
    assert "off=0" in p.read("src/shop/cart.py") and "Adds a discount." in p.git("log", "-1")


@pytest.mark.parametrize("flow", ["tdd", "sdlc"])
def test_the_demo_shows_it(p, flow):
    said = p.andon("demo", "--flow", flow).stdout
    assert f"flow {flow}" in said and "merged into main" in said
