import os
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import Project

from andon.api.reading.diff import parse
from andon.core.text import visible
from andon.git.checkout import Checkouts

ODD_NAMES = ["a b/c b/d", 'q"uote\\', "tab\there", "new\nline", "café", "rtl\u202etxt.exe", os.fsdecode(b'caf\xe9"')]
SHOWN_NAMES = ["a b/c b/d", 'q"uote\\', "tab⟨U+0009⟩here", "new⟨U+000A⟩line", "café", "rtl⟨U+202E⟩txt.exe", 'caf\\xe9"']


@pytest.fixture
def repo(tmp_path):
    return Project(tmp_path)


def last_commit(repo, repository="."):
    store = Checkouts(repo.state)[str(repo.path)].store
    trees = repo.git("rev-parse", "HEAD~^{tree}", "HEAD^{tree}").split()
    return {file.path: file for file in parse(store.diff(*trees), repository)}


def test_lines_are_numbered_on_both_sides_and_none_passes_for_a_header(repo):
    lines = [f"line {number}\n" for number in range(1, 21)]
    repo.commit({"a": "".join(lines)})
    repo.commit({"a": "".join(["diff --git a/x b/x\n@@ -1 +1 @@\n", *lines[:-1], "end\x0c\r"])})
    [file] = last_commit(repo).values()
    assert (file.added, file.removed, len(file.hunks)) == (3, 1, 2)
    assert [(line.sign, line.text, line.old, line.new) for line in file.hunks[1].lines[-4:-1]] == [
        (" ", "line 19", 19, 21),
        ("-", "line 20", 20, None),
        ("+", "end⟨U+000C⟩␍", None, 22),
    ]
    assert file.hunks[1].lines[-1].sign == "\\"


def test_odd_names_are_read_whole_when_added_and_when_renamed(repo):
    repo.commit({name: f"{number}\n" for number, name in enumerate(ODD_NAMES)})
    assert set(last_commit(repo)) == set(SHOWN_NAMES)
    for name in ODD_NAMES:
        repo.git("mv", name, f"{name}2")
    repo.git("commit", "-qm", "Rename")
    renames = {file.old_path: path for path, file in last_commit(repo, "../lib").items()}
    assert renames == {f"../lib/{name}": f"../lib/{name}2" for name in SHOWN_NAMES}


def test_what_has_no_lines_is_said_in_words(repo):
    repo.commit({"tool": "x\n", "gone": "y\n", "image": b"\0a"})
    repo.write({"image": b"\0b", "empty": ""})
    (repo.path / "tool").chmod(0o755)
    (repo.path / "gone").unlink()
    (repo.path / "link").symlink_to("tool")
    repo.git("add", "-A")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    repo.git("commit", "-qm", "All kinds")
    assert {path: file.notes for path, file in last_commit(repo).items()} == {
        "empty": ("new file",),
        "gone": ("deleted",),
        "image": ("binary",),
        "link": ("new file", "symbolic link"),
        "tool": ("now executable",),
        "vendor": ("new file", "submodule"),
    }


@given(st.text(st.sampled_from("a\t\n\r\x1b\x85\xa0\u200d\u202e\u2066\u2028\u3164\ufe0f\udce9\U000e0101")))
def test_nothing_stays_hidden(text):
    assert all(
        c in "\t\n" or unicodedata.category(c) in ("Ll", "Lu", "Nd", "Sm", "So", "Ps", "Pe") for c in visible(text)
    )


def test_honest_text_is_left_alone():
    assert visible("naïve 日本語 שלום ⚠️\t") == "naïve 日本語 שלום ⚠️\t"
