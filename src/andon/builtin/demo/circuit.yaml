# Three packages, each built in its turn. The review sends work back to one of them.
request: Add a discount to the receipt

settings:
  components:
    money:
      checks: {test: {run: $PYTHON -m unittest discover -s money -t ., cwd: ..}}
    cart:
      providers: [money]
      checks: {test: {run: $PYTHON -m unittest discover -s cart -t ., cwd: ..}}
    shop:
      providers: [cart]
      checks: {test: {run: $PYTHON -m unittest discover -s shop -t ., cwd: ..}}
components: [money, cart, shop]

files:
  money/__init__.py: |
    def shown(cents: int) -> str:
        return f"${cents / 100:.2f}"
  money/test_shown.py: |
    import unittest

    import money


    class Shown(unittest.TestCase):
        def test_has_two_decimals(self):
            self.assertEqual(money.shown(150), "$1.50")
  cart/__init__.py: |
    def total(prices: list[int]) -> int:
        return sum(prices)
  shop/__init__.py: |
    import cart
    import money


    def receipt(prices: list[int]) -> str:
        return f"Total: {money.shown(cart.total(prices))}"

script:
  explorer:
    report:
      status: done
      plan: money gets less(cents, percent), cart gets discounted(prices, percent), and shop gets sale_receipt.
      proposals:
        - {title: Show amounts without a float, body: shown(10**17 + 1) ends in .01, components: [money]}

  questioner:
    - report:
        status: done
        questions: ["Who gets an odd cent?", "Is the discount taken on each price or on the total?"]
    - report: {status: done, questions: []}

  lead:
    report:
      status: done
      answers: [The customer. The plan now says so., "On the total, so that it is rounded once."]
      amended: money.less(cents, percent) rounds down. cart.discounted applies it to the sum. shop.sale_receipt shows it.

  tester:
    - files:
        money/test_less.py: |
          import unittest

          import money


          class Less(unittest.TestCase):
              def test_rounds_down(self):
                  self.assertEqual(money.less(999, 10), 899)
      report: {status: done, summary: The odd cent goes to the customer.}
    - files:
        cart/test_discount.py: |
          import unittest

          import cart


          class Discount(unittest.TestCase):
              def test_is_rounded_once(self):
                  self.assertEqual(cart.discounted([5, 5], 10), 9)
      report: {status: done, summary: The discount is taken on the sum.}
    - files:
        shop/test_receipt.py: |
          import unittest

          import shop


          class Receipt(unittest.TestCase):
              def test_shows_the_discount(self):
                  self.assertEqual(shop.sale_receipt([1000], 10), "Total: $9.00 (10% off)")
      report: {status: done, summary: The receipt names the discount.}

  builder:
    - edits:
        - file: money/__init__.py
          old: def shown
          new: |-
            def less(cents: int, percent: int) -> int:
                return cents * (100 - percent) // 100


            def shown
      report: {status: done, summary: A receipt can take a percentage off its total. The odd cent goes to the customer.}
    - edits:
        - file: cart/__init__.py
          old: def total
          new: |-
            def discounted(prices: list[int], percent: int) -> int:
                return total(prices) * (100 - percent) // 100


            def total
      report: {status: done, summary: The cart takes the discount on its sum.}
    - edits:
        - file: shop/__init__.py
          old: def receipt
          new: |-
            def sale_receipt(prices: list[int], percent: int) -> str:
                return f"Total: {money.shown(cart.discounted(prices, percent))} ({percent}% off)"


            def receipt
      report: {status: done, summary: The receipt shows the discount.}

  reviewer:
    - report:
        status: done
        verdict: refuse
        findings:
          - {severity: major, role: builder, component: cart, text: It repeats the rounding that money.less does.}
    - report: {status: done, verdict: approve, summary: The rounding is in one place and each package has its test.}

  fixer:
    edits:
      - {file: cart/__init__.py, old: total(prices) * (100 - percent) // 100, new: "money.less(total(prices), percent)"}
      - {file: cart/__init__.py, old: def discounted, new: "import money\n\n\ndef discounted"}
    report: {status: done, summary: The cart leaves the rounding to money.}
