# The files are those of project.yaml.
request: Add a word count to the status bar

script:
  scout:
    report: {status: done, summary: statusbar.status_line builds the whole line; test_statusbar.py tests it.}

  plan:
    files:
      specs/word-count.md: |
        # Word count

        1. The status line ends with the number of words.
        2. Any white space separates words, a line end too.
    report: {status: done, summary: Two requirements in one function.}

  build:
    edits:
      - {file: statusbar.py, old: 'lines"', new: 'lines | {len(text.split())} words"'}
      - file: test_statusbar.py
        old: '"one\ntwo\n"))'
        new: |-
          "one\ntwo\n"))

              def test_counts_words_across_lines(self):
                  self.assertTrue(status_line("notes.txt", "one two\nthree\n").endswith("3 words"))
    report: {status: done, summary: The status line now ends with the number of words.}

  review:
    report:
      status: done
      verdict: approve
      summary: Both requirements are met, and tested.
      requirements:
        - {requirement: The line ends with the count., met: true, evidence: "statusbar.py:5"}
        - {requirement: A line end separates words., met: true, evidence: test_counts_words_across_lines}

  document:
    files:
      app_docs/word-count.md: |
        # Word count

        The status line ends with the number of words. It is computed in `statusbar.py`.

        To verify: `python -m unittest`, which runs the new test in `test_statusbar.py`.
    report: {status: done, summary: A write-up of the change.}

  proofread:
    report: {status: done, verdict: approve, summary: The write-up agrees with the diff.}
