name: restart
description: A repair for other flows. Hands each red, finding or note to the role and component that own it.

params:
  plan: ""

steps:
  dispatch:
    action: dispatch
    with: {given: $dispatch.given, last: $dispatch.component}
    outputs: {role: "text?", component: "text?", given: list}
    on:
      assigned:
        - {goto: retest, times: 20, if: dispatch.role == tester}
        - {goto: fix, times: 20, if: dispatch.role == builder}
      disputed: {stop: review}

repairs:
  retest:
    component: $dispatch.component
    with: {plan: $plan}
    flow:
      steps:
        tdd: {flow: tdd, inline: true, only: [tests, proof], with: {plan: $plan}}

  fix:
    agent: fixer
    component: $dispatch.component
    with: {plan: $plan}
    on:
      referred: {goto: dispatch, times: 2}
