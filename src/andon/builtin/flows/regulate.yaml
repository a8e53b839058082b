name: regulate
description: A part of other flows. Decides where work restarts after a stop, or that a human must.

params:
  stop: ""

steps:
  decide:
    agent: regulator
    model: strong
    effort: high
    writes: []
    with: {stop: $stop}
    outputs:
      note: text
      restart: text?
      criterion: text?
      cites: list?

  question:
    agent: questioner
    if: decide.restart
    writes: []
    with: {stop: $stop, restart: $decide.restart, note: $decide.note, criterion: $decide.criterion}
    outputs: {questions: list}
    prompt: |
      Work on the ticket has stopped, and a regulator has decided how it goes on: see Inputs. Check each fact that it
      states against the code. Give as `questions`, 4 at most, what leaves you in doubt that the decision is true and
      will end differently; propose nothing. With no doubt, give an empty list.

  vet:
    action: vet
    with:
      stop: $stop
      note: $decide.note
      restart: $decide.restart
      criterion: $decide.criterion
      cites: $decide.cites
      questions: $question.questions
    outputs:
      note: text
      restart: text?
    on:
      doubted: [{goto: decide, times: 3}, {stop: blocked}]
      red: [{goto: decide, times: 1}, {stop: blocked}]
