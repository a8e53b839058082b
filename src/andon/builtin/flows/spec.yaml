name: spec
description: Numbered rules first, each traced to a test. A screen gets a mockup, and the running app is held against it.

params:
  screen: false     # true: as for a ticket with `screen: page`
  precheck: true
  sheet_review: true
  mockup_review: true
  ux_review: true
  sheet_loops: 1    # rewrites of a sheet, for its faults and its reviews together
  screen_loops: 2   # the same, for a sheet with a screen
  ux_loops: 2       # fixes for a refused screen

steps:
  find:
    action: find-sheet
    with: {screen: $screen}
    outputs: {path: text, found: boolean, begun: boolean, screen: boolean}

  first: {flow: precheck, inline: true, if: precheck && not find.begun}

  specify:
    agent: specifier
    if: not find.found
    model: strong
    writes: [<sheet>]
    with: {sheet: $find.path, screen: $find.screen, already_there: $precheck.summary}
    outputs: {no_sheet: "text?"}
    caution: $specify.no_sheet

  sheet:
    action: check-sheet
    if: not specify.no_sheet
    with: {screen: $find.screen}
    outputs: {path: text, mockup: text, mark: text}
    on:
      red: &rewrite
        - {goto: respecify, counts_as: respecify, times: sheet_loops}
        - {goto: respecify, counts_as: respecify, times: screen_loops, if: find.screen}
        - {stop: question}

  mockup:
    action: capture-mockup
    if: sheet.mockup
    commits: ["docs/specs/*.png"]
    outputs: {uncaptured: "text?"}
    caution: $mockup.uncaptured
    timeout: 1h
    on: {red: *rewrite, perimeter: {}}  # Pictures under a git filter stay out of the change.

  sheet-review:
    agent: sheet-reviewer
    if: sheet_review && sheet.path
    report: review
    subject: sheet
    with: {sheet: $sheet.path}
    on: {refused: *rewrite}

  mockup-review:
    agent: mockup-reviewer
    after: [mockup]
    if: mockup_review && sheet.mockup
    report: review
    subject: mockup
    model: strong
    with: {mockup: $sheet.mockup}
    on: {refused: *rewrite}

  code:
    flow: tdd
    inline: true
    only: [tests, proof, build]
    after: [sheet-review, mockup-review]
    with: {tests_first: $sheet.path}

  # A sheet that was edited since its review starts over from its check.
  reread:
    action: same-sheet
    if: sheet.path
    with: {path: $sheet.path, mark: $sheet.mark}
    on:
      referred: {goto: sheet, times: 1}

  rest: {flow: change, inline: true, only: [checks, review]}

  app:
    action: capture-app
    if: ux_review && sheet.mockup || ux_review && visible-ticket
    outputs: {seen: boolean, doubt: "text?", command: "text?"}
    caution: $app.doubt
    timeout: 2h

  ux:
    agent: ux-reviewer
    if: app.seen
    report: review
    subject: screen
    model: strong
    with: {command: $app.command, mockup: $sheet.mockup}
    outputs: {doubt: "text?"}
    caution: $ux.doubt
    on:
      refused: {goto: fix, times: ux_loops}

repairs:
  respecify:
    agent: specifier
    model: strong
    writes: [<sheet>]
    with: {sheet: $find.path, screen: $find.screen}
    then: sheet
    on: {no-change: {goto: sheet, times: 1}}

  settle: {agent: fixer, then: sheet}

  fix: {agent: fixer, then: reread}

stops:
  # If what the signer asks for makes a sealed test wrong, its rule is wrong too.
  referred:
    - {goto: respecify, if: human-asked, times: 1}
    - {goto: tests, times: referrals}
    - {stop: proof}

gate:
  revised:
    - {goto: respecify, if: not tests.outcome && sheet.outcome}
    - {goto: fix, if: proof.outcome == done || specify.no_sheet}
  moved:
    - {goto: sheet, if: not tests.outcome && sheet.outcome}
    - {goto: reread}
  conflict:
    - {goto: settle, if: not tests.outcome && sheet.outcome}
    - {goto: fix}
