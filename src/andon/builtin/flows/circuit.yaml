name: circuit
description: For a monorepo. Question the plan, then prove and build one component at a time, with the others hidden.

params:
  final_fixes: 3    # fixes in the final pass, across all components
  review_loops: 2   # restarts for a refusal
  regulator: false  # true: an agent decides where work restarts after a stop, before you are asked

steps:
  survey:
    action: survey
    outputs: {components: list}

  explore:
    agent: explorer
    brief: explorer
    prompt: |
      Give as `plan` what each of the components under Inputs must come to do, in their order, and the exact interface
      that it will offer to the next. Its tester and its builder will see that plan, and little of the other components.
    model: strong
    writes: []
    with: {components: $survey.components}
    outputs: {plan: text, proposals: "list?"}
    shows: [proposals]

  questioning:
    flow: questioning
    with: {plan: $explore.plan}

  turns:
    each: $survey.components
    most: 50
    in_turn: true
    component: $item
    with: {plan: $questioning.plan}
    flow:
      steps:
        tdd: {flow: tdd, inline: true, only: [tests, proof, build, checks], with: {plan: $plan}}
      repairs:
        fix: {flow: restart, with: {plan: $plan}, then: checks}
      stops:
        referred:
          - {goto: fix, times: referrals}
          - {stop: proof}

  references:
    action: regenerate
    commits: ["*"]

  checks:
    check: all
    on:
      red: {goto: restart, times: final_fixes}

  review:
    agent: reviewer
    report: review
    prompt: |
      Work restarts where you say. Give each blocking or major finding the folder of its `component`, and a `role`:
      `tester` if a test is missing or wrong, `builder` if the code is at fault, `ticket` if you dispute what was asked.
    restarts: [tester, builder, ticket]
    model: strong
    effort: high
    with: {components: $survey.components, plan: $questioning.plan}
    on:
      refused: {goto: restart, times: review_loops}

regulator: regulate
repairs:
  regulate:
    flow: regulate
    if: regulator
    with: {stop: $stop}
    on:
      failed: {}

  restart:
    flow: restart
    with: {plan: $questioning.plan}
    then: references

  fix:
    agent: fixer
    then: references
    on:
      referred: {goto: restart, times: 2}

gate:
  revised:
    - {goto: restart, if: note-names-a-component}
    - {goto: fix}
  conflict: {goto: fix}
  moved: {goto: references}
