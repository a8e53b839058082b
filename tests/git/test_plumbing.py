"""Long-lived git processes and reused workspaces give what fresh ones would."""

import contextlib
import os
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from andon.git.checkout import Checkout
from andon.git.command import GitError
from andon.git.repository import Repository
from andon.git.workspace import Workspace
from andon.system.files import remove


@pytest.fixture
def checkout(p):
    return Checkout(Repository.find(p.path), p.state)


def test_a_branch_is_read_anew_after_a_commit_and_a_repack(p, checkout):
    first = checkout.repository.branch("main").tip
    p.commit({"a": "1"})
    p.git("gc", "-q", "--prune=now")
    assert first.commit != checkout.repository.branch("main").tip.commit == p.git("rev-parse", "main")


def test_a_revision_is_not_a_branch(p, checkout):
    p.commit({"a": "1"})
    for name in ("main~1", "main@{0}", f"andon/x-g{p.git('rev-parse', '--short', 'main')}", "main\nx", "absent"):
        assert checkout.repository.branch(name) is None


def test_a_refused_update_changes_nothing_and_the_next_one_works(p, checkout):
    repository, commit = checkout.repository, p.git("rev-parse", "main")
    assert not repository.set_branch("main", commit, None)
    assert repository.set_branch("other", commit, None)
    (p.path / ".git/refs/heads/locked.lock").touch()
    with pytest.raises(GitError, match=r"locked\.lock"):
        repository.set_branch("locked", commit, None)


def test_a_missing_tree_is_an_error_and_never_an_empty_diff(checkout):
    tree = checkout.repository.branch("main").tip.tree
    with pytest.raises(GitError):
        checkout.store.diff(tree, "1" * 40)
    assert checkout.store.read([f"{tree}:no such file", f"{tree}:README.md"]) == {f"{tree}:README.md": b"hello\n"}


NAMES = st.sampled_from(["README.md", ".env", "new", "d/tracked", "d/new", "e/f", "d", "d/.git/config"])


def rewrite_unseen(path):
    before = path.stat()
    path.write_bytes(b"?" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replaced_by(make):
    return lambda path: (remove(path), make(path))


MISCHIEF = [
    *(remove, rewrite_unseen, replaced_by(Path.touch), replaced_by(Path.mkdir)),
    replaced_by(lambda path: path.symlink_to("gone")),
    lambda path: path.rename(f"{path}2"),
    lambda path: path.chmod(0o755),
]


def test_a_mode_that_a_check_sets_in_the_second_when_git_recorded_the_file_is_undone(p, checkout):
    p.commit({"d/a": "old", "b": "old"})
    tip = checkout.repository.branch("main").tip
    fresh, edited, dated = workspaces = [checkout.pool.take() for _ in range(3)]
    edited.check_out(tip)
    dated.check_out(tip)
    time.sleep(3.02 - time.time() % 1)
    fresh.check_out(tip)
    edited.claim("andon/t", tip)
    (edited.files / "d/a").write_text("new")
    edited.check_out(saved := edited.save("Edit in place"))
    os.utime(dated.files / "d/a", (1e9, 1e9))
    dated.refresh()
    for each in workspaces:
        (each.files / "d/a").chmod(0o400)
    for each, content in zip(workspaces, (tip, saved, tip), strict=True):
        # As another process would find it.
        Workspace(each.store, each.history, each.folder).check_out(content)
        assert (each.files / "d/a").stat().st_mode == (each.files / "b").stat().st_mode


@pytest.mark.parametrize("by_a_writer", [True, False])
def test_no_hard_link_or_odd_mode_is_left_for_the_next_step(p, checkout, by_a_writer):
    p.commit({"a": "same", "b": "same"})
    tip, workspace = checkout.repository.branch("main").tip, checkout.pool.take()
    workspace.check_out(tip)
    workspace.claim("andon/t", tip)
    workspace.check_out(workspace.save("Nothing"))
    a, b, readme = (workspace.files / name for name in ("a", "b", "README.md"))
    usual = readme.stat().st_mode
    b.unlink()
    b.hardlink_to(a)
    readme.chmod(0o444)
    if by_a_writer:
        workspace.claim("andon/t", tip)
        workspace.save("Nothing")
    workspace.check_out(tip)
    a.write_text("edited")
    assert (b.read_text(), readme.stat().st_mode) == ("same", usual)


def test_objects_in_a_shared_repository_are_the_groups_too(p):
    p.git("config", "core.sharedRepository", "group")
    before = os.umask(0o077)
    try:
        name = Checkout(Repository.find(p.path), p.state).store.write(b"for the team")
    finally:
        os.umask(before)
    assert (p.path / ".git/objects" / name[:2] / name[2:]).stat().st_mode & 0o040


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.booleans(), st.lists(st.tuples(st.sampled_from(MISCHIEF), NAMES), max_size=3))
def test_a_reused_workspace_holds_its_tree_and_nothing_else(p, checkout, after_a_writer, mischief):
    if not (p.path / "d").exists():
        p.commit({"d/tracked": "x"})
    tip, workspace = checkout.repository.branch("main").tip, checkout.pool.take()

    def listing():
        return {
            path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in workspace.files.rglob("*")
        }

    workspace.check_out(tip)
    clean = listing()
    if after_a_writer:
        workspace.claim("andon/t", tip)
        workspace.check_out(workspace.save("Nothing"))
    for act, name in mischief:
        with contextlib.suppress(OSError):
            (workspace.files / name).parent.mkdir(parents=True, exist_ok=True)
            act(workspace.files / name)
    workspace.check_out(tip)
    workspace.lock.release()
    assert listing() == clean and len(clean) == 5


PATHS = st.sampled_from(["a", "a/b", "a/b/c", "a.b", "a0", "d/e", "d/f", "n\new", "é/ü"])
CONTENTS = st.sampled_from([("100644", "1\n" * 9), ("100755", "1\n" * 9), ("100644", "2\n"), ("120000", "a"), None])
FILES = st.dictionaries(PATHS, CONTENTS, max_size=3)


def edited_by_git(store, tree, files):
    git = store.git.with_env(GIT_INDEX_FILE=str(store.folder / "index"))
    git("read-tree", tree)
    rows = sorted(
        f"{each[0]} {store.write(each[1].encode())}\t{path}\0" if each else f"0 {'0' * 40}\t{path}\0"
        for path, each in files.items()
    )
    git("update-index", "--replace", "-z", "--index-info", stdin="".join(rows).encode())
    return git("write-tree")


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(FILES, FILES, FILES)
def test_trees_are_merged_and_undone_as_git_does_it(checkout, before, ours, theirs):
    store = checkout.store
    start = edited_by_git(store, checkout.repository.branch("main").tip.tree, before)
    onto, tip = edited_by_git(store, start, ours), edited_by_git(store, start, theirs)
    assert store.without(tip, store.edits(start, tip)) == start
    root = store.commit(start, [], "start").commit
    sides = [store.commit(tree, [root], "side").commit for tree in (onto, tip)]
    by_git, merge = store.git.run("merge-tree", "--write-tree", *sides), store.merge(start, onto, tip)
    assert bool(merge.conflicts) == bool(by_git.returncode)
    assert merge.conflicts or merge.tree == by_git.stdout.decode().strip()


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_sandboxs_history_is_whole_and_holds_nothing_else(p, checkout, is_packed):
    history = checkout.pool.take().history
    history.include(p.git("rev-parse", "main"))
    p.commit({"d/e/f": "1", "d/g": "2"})
    stray = checkout.store.write(b"once staged")
    if is_packed:
        p.git("repack", "-adq")
    history.include(tip := p.git("rev-parse", "main"))
    git = checkout.store.git.with_env(GIT_OBJECT_DIRECTORY=str(history.objects))
    assert git("ls-tree", "-r", "--name-only", tip).split()[-2:] == ["d/e/f", "d/g"]
    assert not git.run("rev-list", "--objects", tip).returncode
    assert git.run("cat-file", "-e", stray).returncode


def test_folders_that_a_check_has_swapped_are_put_back(checkout):
    """Their files keep their times, which are the same if they were written within one tick of the clock."""
    tip, workspace = checkout.repository.branch("main").tip, checkout.pool.take()
    workspace.check_out(tip)
    workspace.claim("andon/t", tip)
    files = [workspace.files / name / "data" for name in ("old", "new")]
    for file in files:
        file.parent.mkdir()
    for file in files:
        # Unlike `open`, this asks for no status, after which Linux would use a finer clock.
        os.write(descriptor := os.open(file, os.O_WRONLY | os.O_CREAT, 0o644), file.parent.name.encode())
        os.close(descriptor)
    time.sleep(0.02)
    workspace.check_out(tip := workspace.save("Add both"))
    for name, to in (("old", "spare"), ("new", "old"), ("spare", "new")):
        (workspace.files / name).rename(workspace.files / to)
    workspace.check_out(tip)
    assert [file.read_text() for file in files] == ["old", "new"]


def test_a_partial_clone_merges_onto_a_tree_that_it_has_yet_to_fetch(p):
    p.git("config", "uploadpack.allowFilter", "true")
    p.git("clone", "-q", "--filter=tree:0", p.path.as_uri(), "../clone")
    p.commit({"far/away": "x"})
    onto, p.path = p.git("rev-parse", "main:"), p.folder / "clone"
    p.git("fetch", "-q")
    store, start = Checkout(Repository.find(p.path), p.state).store, p.git("rev-parse", "main:")
    tip = edited_by_git(store, start, {"own": ("100644", "1")})
    assert {"far/away", "own"} <= store.entries(store.merge(start, onto, tip).tree).keys()


def test_an_author_whom_git_would_refuse_gets_no_commit(p, checkout, monkeypatch):
    tip = checkout.repository.branch("main").tip
    monkeypatch.setenv("GIT_AUTHOR_NAME", "")
    with pytest.raises(GitError, match="empty ident"):
        Checkout(Repository.find(p.path), p.state).store.commit_as_user(tip.tree, [tip.commit], "Land\n")


def test_a_sandboxs_history_grows_with_a_shallow_clone(p, tmp_path):
    p.commit({"a": "1"})
    p.git("clone", "-q", "--depth=1", p.path.as_uri(), str(clone := tmp_path / "clone"))

    def commits_in_sight():
        checkout = Checkout(Repository.find(clone), p.state)
        workspace = checkout.pool.take()
        workspace.check_out(checkout.repository.branch("main").tip)
        workspace.lock.release()
        git = checkout.store.git.with_env(
            GIT_DIR=str(workspace.view), GIT_OBJECT_DIRECTORY=str(workspace.history.objects)
        )
        return git("rev-list", "--count", "HEAD", "--")

    assert commits_in_sight() == "1"
    p.git("-C", str(clone), "fetch", "-q", "--unshallow")
    assert commits_in_sight() == p.git("rev-list", "--count", "main")
