"""Whatever colours and marks are put on a line, its text is the text that is signed."""

import html
import itertools
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from andon.api.reading import syntax
from andon.api.reading.diff import parse
from andon.board import diffs
from andon.board.diffs import Painter

PARTS = st.sampled_from(
    ["<b>", "&amp;", '"""', "/*", "def ", "x", "1", " ", "\t", "\r", "\f", "\u202e", "é", "</code>"]
)
LINES = st.lists(st.tuples(st.sampled_from("+- "), st.lists(PARTS, max_size=6).map("".join)), min_size=1, max_size=8)


@settings(max_examples=60)
@given(LINES, st.sampled_from(["a.py", "a.c", "a.unknown"]), st.booleans())
def test_every_line_is_shown_as_it_is(lines, name, is_split):
    patch = f"diff --git a/{name} b/{name}\n@@ -1,9 +1,9 @@\n" + "".join(f"{sign}{text}\n" for sign, text in lines)
    (file,) = parse(patch)
    page = Painter(is_split=is_split, in_full=False).rows(file, [])
    cells = re.findall(r'<div class="l \w+"><i>(\d*)</i><i>(\d*)</i><code>(.*?)</code>', page)
    shown = {
        (old, new, html.unescape(re.sub(r'<b class="[a-z ]+">|</b>|</?mark>', "", code))) for old, new, code in cells
    }
    assert shown == {(str(line.old or ""), str(line.new or ""), line.text) for line in file.hunks[0].lines}


def test_a_lexer_that_takes_too_long_leaves_the_rest_plain(monkeypatch):
    assert ("keyword", "return") in syntax.coloured("a.py", ["return 1"])[0]
    monkeypatch.setattr(syntax, "_MOST_SECONDS", -1)
    assert syntax.coloured("a.py", ["return 1"]) == [[("", "return 1")]]


def test_the_time_for_colours_is_that_of_the_page_however_many_hunks_it_has(monkeypatch):
    (file,) = parse("diff --git a/a.py b/a.py\n" + "@@ -1 +1 @@\n+return 1\n" * 50)
    monkeypatch.setattr("time.thread_time", itertools.count().__next__)
    page = Painter(is_split=False, in_full=True).rows(file, [])
    assert 0 < page.count("keyword") <= diffs._MOST_SECONDS
    assert page.count("return") == 50
