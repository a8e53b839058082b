from hypothesis import given, settings
from hypothesis import strategies as st
from prompt_toolkit.utils import get_cwidth

from andon.api.reading.diff import parse
from andon.cli.review.colours import highlighted
from andon.cli.review.page import Page, plain


@settings(max_examples=50)
@given(st.text("ab 語", max_size=200), st.integers(10, 60))
def test_wrapping_hides_nothing(text, width):
    rows = Page(lambda _: [plain([text])]).view(width, 1000)
    assert "".join(piece for row in rows for _, piece in row[1:]) == text
    assert all(get_cwidth("".join(piece for _, piece in row)) <= width for row in rows)


@settings(max_examples=50)
@given(st.lists(st.tuples(st.sampled_from("+- "), st.text("\"'#\\ \ta(\r\u202e\ufeff")), min_size=1))
def test_highlighting_changes_no_character(lines):
    [file] = parse("diff --git a/a.py b/a.py\n@@ -1 +1 @@\n" + "".join(f"{sign}{text}\n" for sign, text in lines))
    painted = ["".join(piece for _, piece in line) for line in highlighted(file.path, file.hunks[0])]
    assert painted == [line.text.expandtabs(4) for line in file.hunks[0].lines]
