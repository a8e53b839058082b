name: sdlc
description: Scout, plan, build, review against the plan, and document. Each writes only in its own place.

params:
  fix_loops: 2
  review_loops: 2

steps:
  scout:
    agent: scout
    model: cheap
    writes: []
    prompt: |
      Find what a planner needs to know: the files and functions that the ticket bears on, how they work today, the
      conventions and tests around them, and any trap. Put it in `summary`, with paths. Propose no design.

  plan:
    agent: planner
    model: strong
    effort: high
    writes: [specs/*.md]
    prompt: |
      Write one new file, specs/NAME.md: the goal, numbered requirements that can each be seen to be met or not, the
      files to change and how, what is left out, and how to test it. Keep it as short as the ticket allows.

  planned:
    action: written
    with: {under: specs}
    outputs: {file: text}
    on:
      red: [{goto: plan, times: 1}, {stop: no-change}]

  build:
    agent: builder
    after: [plan, planned]
    with: {plan: $planned.file}
    writes: &code ["*", "!specs/*.md", "!app_docs/*"]
    prompt: Follow the plan, whose file is under Inputs.
    brief: builder

  checks:
    check: all
    on:
      red: {goto: fix, times: fix_loops, last: {model: strong, effort: high}}

  review:
    agent: reviewer
    report: review
    model: strong
    effort: high
    with: {plan: $planned.file}
    prompt: |
      Split the plan, whose file is under Inputs, into its requirements. Give each under `requirements`, as
      {"requirement": text, "met": true or false, "evidence": the file and line, or the test}. Approve only if all are met.
    outputs: {requirements: list}
    on:
      refused: {goto: fix, times: review_loops}

  met:
    action: all-met
    with: {requirements: $review.requirements}
    on:
      red: [{goto: fix, times: review_loops}, {stop: blocked}]
      no-report: {stop: no-report}

  document:
    agent: documenter
    after: [review, met]
    writes: [app_docs/*]
    with: {plan: $planned.file}
    prompt: |
      Write one file, app_docs/NAME.md, that is read in two minutes: what changed, where, and how to verify it. Name only
      files that the change touches. Never write over a file that was there before this ticket: add -v2 to the name.

  documented:
    action: written
    with: {under: app_docs, cites: touched}
    outputs: {file: text}
    on:
      red: [{goto: document, times: 1}, {stop: no-change}]

  # The write-up is signed with the code, and new content has no evidence.
  recheck:
    check: all
    on:
      red: {goto: document, times: 1}

  proofread:
    agent: reviewer
    report: review
    with: {write_up: $documented.file}
    prompt: The code was approved as it is. Judge only whether the write-up, under Inputs, is true of it.
    on:
      refused: {goto: document, times: 1}

repairs:
  fix:
    agent: fixer
    writes: *code
    then: checks

  settle:
    agent: fixer
    then: checks

gate:
  revised: {goto: fix}
  conflict: {goto: settle}
  moved: {goto: checks}
