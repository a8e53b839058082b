name: tdd
description: Tests first. Code proves them red, seals them, and sees them pass.

params:
  tests_first: true  # false: as `change`
  test_loops: 2      # calls to mend tests that prove nothing
  referrals: 2       # times that a writer may send a sealed test back
  regulator: false   # true: an agent decides where work restarts after a stop, before you are asked

steps:
  tests:
    agent: tester
    if: tests_first
    writes: [<tests>]
    outputs:
      new_modules: list?
      new_signatures: list?
      expected_green: object?
    on:
      perimeter: {again: true, times: 1}

  proof:
    action: prove
    if: tests_first
    with:
      new_modules: $tests.new_modules
      new_signatures: $tests.new_signatures
      expected_green: $tests.expected_green
    outputs: {tests_only: boolean}
    timeout: 2h

  build:
    agent: builder
    if: not proof.tests_only

  rest: {flow: change, inline: true}

regulator: regulate
repairs:
  regulate:
    flow: regulate
    if: regulator
    with: {stop: $stop}
    on:
      failed: {}

stops:
  unproved:
    - {goto: tests, times: test_loops}
    - {stop: proof}
  referred:
    - {goto: tests, times: referrals}
    - {stop: proof}
