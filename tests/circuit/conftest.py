"""A monorepo of three Python packages, each of which uses the one before, and scripts for its agents."""

import pytest
from support.project import APPROVE, DONE, by_call, report

MONEY, CART, SHOP = "libs/money", "libs/cart", "apps/shop"
SECRET = "the-shop-keeps-this-to-itself"


def a_test(module, name, claim):
    """For unittest, which starts in a fraction of pytest's time."""
    case = f"class Case(unittest.TestCase):\n    def test_{name}(self):\n        assert {claim}\n"
    return f"import unittest\nimport {module}\n\n{case}"


FILES = {
    "pytest.ini": f"[pytest]\npythonpath = {MONEY} {CART} {SHOP}\n",
    f"{MONEY}/money.py": "def cents(text):\n    return round(float(text) * 100)\n",
    f"{MONEY}/README.md": "`cents(text)`\n",
    f"{MONEY}/NOTES.md": f"{SECRET}, and so does money\n",
    f"{MONEY}/tests/test_money.py": a_test("money", "cents", "money.cents('1.5') == 150"),
    f"{CART}/cart.py": "import money\n\ndef total(prices):\n    return sum(map(money.cents, prices))\n",
    f"{CART}/tests/test_cart.py": a_test("cart", "total", "cart.total(['1', '2']) == 300"),
    f"{SHOP}/pyproject.toml": "[project]\nname = 'the-shop'\n",
    f"{SHOP}/shop.py": f"# {SECRET}\nimport cart\n\ndef print_receipt(prices):\n    return str(cart.total(prices))\n",
    "tests/test_shared.py": "def test_nothing():\n    assert True\n",
    f"{SHOP}/tests/test_shop.py": a_test("shop", "receipt", "shop.print_receipt(['1']) == '100'"),
}


OWN_TESTS = {"test": "PYTHONPATH=.:../../libs/money:../../libs/cart python -m unittest discover -s tests"}
COMPONENTS = {
    MONEY: {"publishes": ["money.py"], "interface": "README.md", "checks": OWN_TESTS},
    CART: {"providers": [MONEY], "checks": OWN_TESTS},
    SHOP: {"name": "the-shop", "providers": [CART], "checks": OWN_TESTS},
}
PLAN = report(plan="Each component gets a function half.")
TWO_QUESTIONS, NO_QUESTION = report(questions=["Why?", "And odd cents?"]), report(questions=[])
ANSWERS = report(answers=["It is asked.", "Rounded down."])
NAME = 'name=$(basename "$ANDON_COMPONENT")\n'
HALF = a_test("$name", "${name}_half", "$name.half(4) == 2")
TEST = NAME + f'printf "{HALF}" > "$ANDON_COMPONENT/tests/test_${{name}}_half.py"\n'
CODE = NAME + 'printf "\\ndef half(n):\\n    return n // 2\\n" >> "$ANDON_COMPONENT/$name.py"\n'


class Monorepo:
    SECRET, TEST, CODE = SECRET, TEST, CODE

    def __init__(self, p):
        self.p = p
        p.commit(FILES)

    def configure(self, check="true", config=None, components=None, **roles):
        usual = {
            "explorer": PLAN,
            "questioner": by_call(TWO_QUESTIONS, NO_QUESTION),
            "lead": ANSWERS,
            "tester": TEST + DONE,
            "builder": CODE + DONE,
            "reviewer": APPROVE,
        }
        own = COMPONENTS | {folder: COMPONENTS.get(folder, {}) | each for folder, each in (components or {}).items()}
        settings = {"components": own, **(config or {})}
        self.p.configure(check, config=settings, **usual | roles)

    def run(self, *components, exit=3):
        return self.p.run("T1", "--components", ",".join(components), exit=exit)

    def writers(self):
        """Each writing call, with its component."""
        calls = self.p.show()["calls"]
        return [(call["role"], call["component"]) for call in calls if call["role"] in ("tester", "builder", "fixer")]


@pytest.fixture
def mono(p):
    return Monorepo(p)
