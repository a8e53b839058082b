name: precheck
description: Ask whether the result already exists, before paying for it. It never stops a run by failing.

steps:
  precheck:
    agent: prechecker
    writes: []
    model: cheap
    effort: low
    outputs: {exists: boolean}
    on: &go-on {no-report: {}, crashed: {}, stalled: {}, blocked: {}, question: {}, launch: {}}

  # The first call may be a small local model, so its yes is confirmed and its failure made up for.
  recheck:
    if: precheck.exists || precheck.failure
    agent: scout
    brief: prechecker
    writes: []
    outputs: {exists: boolean}
    on: *go-on

  exists:
    if: recheck.exists && recheck.summary
    human: This seems to be done already. Answer with what is still missing, or reject the ticket.
    with: {proof: $recheck.summary}
