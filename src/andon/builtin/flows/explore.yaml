name: explore
description: Change no code. Report its real state, the open decisions, and small tickets that you may accept.

steps:
  explore:
    agent: explorer
    brief: explorer
    prompt: |
      The ticket asks for no change. Give as `state` what the code really does today, with its files. List as `decisions`
      those that a human must take first, each as {question, options, advice}. Split the work into `proposals`, each
      small enough for one short diff, in the order in which to do them.
    model: strong
    effort: high
    writes: []
    outputs: {state: text, decisions: list, proposals: list}
    shows: [state, decisions, proposals]
