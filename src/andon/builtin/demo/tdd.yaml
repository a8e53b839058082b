# A first test proves nothing, and the builder finds a sealed one wrong. The files are those of project.yaml.
request: Add a word count to the status bar

script:
  tester:
    - files:
        test_words.py: |
          import unittest

          from statusbar import status_line


          class Words(unittest.TestCase):
              def test_counts_words_across_lines(self):
                  self.assertIn("3 words", status_line("notes.txt", "one two\nthree\n"))

              def test_an_empty_text_has_no_word(self):
                  self.assertNotIn("1 word", status_line("notes.txt", ""))
      report: {status: done, summary: The count over several lines and of an empty text.}
    - edits:
        - {file: test_words.py, old: 'assertNotIn("1 word"', new: 'assertIn("1 words"'}
      report: {status: done, summary: The test of an empty text now asks for a count.}
    - edits:
        - {file: test_words.py, old: '"1 words"', new: '"0 words"'}
      report: {status: done, summary: An empty text has 0 words.}

  builder:
    - edits:
        - {file: statusbar.py, old: 'lines"', new: 'lines | {len(text.split())} words"'}
      report:
        status: done
        wrong_test: test_an_empty_text_has_no_word expects "1 words", against its own name.
    - report:
        status: done
        summary: The status line now ends with the number of words, after the number of lines.
        choices: [A hyphenated word counts as one.]

  reviewer:
    report: {status: done, verdict: approve, summary: Both tests go through the public function and pin the count.}
