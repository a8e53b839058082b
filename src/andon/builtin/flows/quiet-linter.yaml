name: quiet-linter
description: Fix what the linter reports until it is quiet.
version: 1.0.0

params:
  linter: ruff check .   # a program and its arguments, with no shell syntax
  rounds: 5

steps:
  # The flow's own command, unlike a project's check, may be red on the base.
  lint:
    with: {linter: $linter}
    check: {run: $ANDON_LINTER}
    on:
      red: {goto: fix, times: rounds, last: {model: strong}}

  checks:
    check: all
    on:
      red: {goto: fix, times: 2}

  # A linter that was quiet from the start costs no agent call.
  review:
    if: fix.outcome != ""
    agent: reviewer
    report: review
    prompt: Refuse a change that silences the linter rather than mending the code, or that alters behaviour.
    on:
      refused: {goto: fix, times: 1}

repairs:
  fix:
    agent: fixer
    brief: fixer
    prompt: Mend the code. Do not silence the linter, by a comment or in its settings.
    then: lint
