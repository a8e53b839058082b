name: best-of-three
description: Build the change three ways, keep the best, and review it.
version: 1.0.0

params:
  fix_loops: 1   # fixes for red checks, in each candidate and after the review

steps:
  candidates:
    # Each item is a child with a workspace of its own. One whose checks stay red drops out.
    each:
      - the smallest change
      - the plainest to read
      - the most careful at the edges
    combine: best
    with: {fix_loops: $fix_loops}
    flow:
      steps:
        build:
          agent: builder
          brief: builder
          prompt: Others build this too. Of the ways to do it well, aim for the one that your `item` names.
        checks:
          check: all
          on:
            red: {goto: fix, times: fix_loops}
      repairs:
        fix: {agent: fixer}

  # Free for the winner, whose content is checked already. It is here for what a later fix changes.
  checks:
    check: all
    on:
      red: {goto: fix, times: fix_loops}

  review:
    agent: reviewer
    report: review
    model: strong
    on:
      refused: {goto: fix, times: 1}

repairs:
  fix: {agent: fixer, then: checks}
