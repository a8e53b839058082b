# What `andon demo --board` adds to project.yaml: a plan, and a scene for each call. An edit is [old, new].
tickets:
  - {id: ED-1, title: Count words in the status bar, body: "Writers ask for it most. Put it after the number of lines."}
  - {id: ED-2, title: Trim trailing spaces on save, body: "They make noise in every diff. Leave the rest of the line alone."}
  - {id: ED-3, title: Save a draft while typing}
  - {id: ED-4, title: Search without regard to case}
  - {id: ED-5, title: Show the reading time, after: [ED-1], body: "At 200 words a minute, rounded up."}
  - {id: ED-6, title: Undo and redo across sessions}
  - {id: ED-7, title: Jump to a line by its number}

files:
  saving.py: |
    """Writes a buffer to its file."""

    from pathlib import Path


    def prepared(text: str) -> str:
        return text if text.endswith("\n") else text + "\n"


    def save(path: Path, text: str) -> None:
        path.write_text(prepared(text), encoding="utf-8")

  test_saving.py: |
    import unittest

    from saving import prepared


    class Prepared(unittest.TestCase):
        def test_ends_the_last_line(self):
            self.assertEqual(prepared("one"), "one\n")

        def test_keeps_a_markdown_line_break(self):
            self.assertEqual(prepared("one  \ntwo\n"), "one  \ntwo\n")

  search.py: |
    def find(text: str, wanted: str) -> int:
        return text.find(wanted)

  test_search.py: |
    import unittest

    from search import find


    class Find(unittest.TestCase):
        def test_gives_the_place_in_the_text(self):
            self.assertEqual(find("Straße 12", "12"), 7)

script:
  otherwise:
    builder: &anything
      does: [Read README.md, Write a note]
      edits: {"notes/{ticket}.md": ["", "A scripted agent cannot follow a request, so it left this line.\n"]}
      report: {summary: "Left a note, since this agent is a script."}
    fixer: *anything
    reviewer:
      does: [Read the diff, Read the tests]
      report: {verdict: approve, summary: "It does what was asked, and nothing else."}

  ED-1:
    builder:
      - does: [Read statusbar.py, Edit statusbar.py, Edit test_statusbar.py]
        edits:
          statusbar.py: ['lines"', "lines | {count_words(text)} words\"\n\n\ndef count_words(text: str) -> int:\n    return len(text.split(\" \"))"]
          test_statusbar.py: ["", "\n    def test_counts_words_across_lines(self):\n        self.assertIn(\"3 words\", status_line(\"notes.txt\", \"one two\\nthree\\n\"))\n"]
        report: {summary: The status line now ends with the number of words., choices: [A hyphenated word counts as one.]}
    fixer:
      - does: [Edit statusbar.py]
        edits: {statusbar.py: ['split(" ")', split()]}
        report: {summary: "Words are split on any white space, so a line end separates them too."}
      - does: [Edit statusbar.py]
        edits: {statusbar.py: ["{count_words(text)} words", "{count_words(text)} word{'s' * (count_words(text) != 1)}"]}
        report: {summary: One word now reads "1 word".}
    reviewer:
      - report:
          verdict: approve
          summary: The count is in the status line, and the new test fails without it.
          findings: [{severity: minor, file: statusbar.py, line: 5, text: A text of one word reads "1 words".}]

  ED-2:
    builder:
      - does: [Read saving.py, Edit saving.py, Bash python -m unittest, Edit test_saving.py]
        edits:
          saving.py: ['    return text if text.endswith("\n") else text + "\n"', "    \"\"\"Every line ends, and none ends in a space or a tab.\"\"\"\n    lines = (line.rstrip(\" \\t\") for line in text.splitlines())\n    return \"\".join(f\"{line}\\n\" for line in lines)"]
          test_saving.py: ["keeps_a_markdown_line_break(self):\n        self.assertEqual(prepared(\"one  \\ntwo\\n\"), \"one  \\ntwo\\n\")", "trims_trailing_spaces(self):\n        self.assertEqual(prepared(\"one  \\ntwo\\n\"), \"one\\ntwo\\n\")"]
        report:
          summary: Spaces and tabs at the end of each line are dropped on save.
          unverified: [Files with CRLF line ends.]
    reviewer:
      - report:
          verdict: approve
          summary: It does what the ticket says.
          findings: [{severity: minor, file: saving.py, line: 8, text: "In Markdown, two trailing spaces are a line break."}]

  ED-3:
    builder:
      - does: [Read saving.py, Grep draft]
        report: {status: question, question: "Should a draft go beside its file, where git will see it, or in the user's cache folder?"}

  ED-4:
    builder:
      - does: [Read search.py, Edit search.py]
        edits: {search.py: ["text.find(wanted)", "text.casefold().find(wanted.casefold())"]}
        report: {summary: Both sides are case-folded before the search.}
    fixer:
      - {does: [Edit search.py], edits: {search.py: [casefold, upper]}, report: {summary: Tried upper case.}}
      - {does: [Edit search.py], edits: {search.py: [upper(), upper().lower()]}, report: {summary: Tried lower case.}}
      - {does: [Edit search.py], edits: {search.py: [upper()., ""]}, report: {summary: ß no longer becomes two letters.}}

  ED-5:
    builder:
      - does: [Read statusbar.py, Write reading.py, Write test_reading.py]
        edits:
          reading.py: ["", "\"\"\"How long a text takes to read.\"\"\"\n\nimport math\n\nfrom statusbar import count_words\n\nWORDS_A_MINUTE = 200\n\n\ndef reading_time(text: str) -> str:\n    return f\"{math.ceil(count_words(text) / WORDS_A_MINUTE)} min\"\n"]
          test_reading.py: ["", "import unittest\n\nfrom reading import reading_time\n\n\nclass ReadingTime(unittest.TestCase):\n    def test_rounds_up(self):\n        self.assertEqual(reading_time(\"word \" * 201), \"2 min\")\n"]
        report: {summary: The reading time comes from the word count.}

  ED-6:
    builder:
      - <<: *anything
        does: [Read saving.py, Grep history, Write history.py, Bash python -m unittest, Edit history.py]
        pace: 3
        times: 40

  ED-7:
    reviewer:
      - does: [Read the diff, Read search.py, Grep splitlines, Read test_search.py]
        pace: 4
        times: 15
        report: {verdict: approve, summary: Nothing to object to.}
