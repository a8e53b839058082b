name: questioning
description: A part of other flows. One agent questions a plan, and another amends or defends it.

params:
  plan: ""
  more_rounds: 3    # after the first

steps:
  ask:
    agent: questioner
    writes: []
    with: {plan: $plan, so_far: $weigh.last}
    outputs: {questions: list}

  answer:
    agent: lead
    if: ask.questions
    model: strong
    writes: []
    with: {plan: $plan, so_far: $weigh.last, questions: $ask.questions}
    outputs: {answers: list, amended: "text?", disagrees: "boolean?", proposals: "list?"}
    shows: [proposals]

  weigh:
    action: weigh
    with:
      plan: $plan
      last: $weigh.last
      questions: $ask.questions
      answers: $answer.answers
      amended: $answer.amended
      disagrees: $answer.disagrees
    outputs: {plan: text, exchange: list, last: object}
    shows: [plan, exchange]
    on:
      doubted:
        - {goto: ask, times: more_rounds}
        - {stop: questioning}
      disputed: {stop: questioning}
