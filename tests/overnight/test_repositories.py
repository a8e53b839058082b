"""Repositories as people have them."""

import os
import shutil
import subprocess

import pytest
from support.project import APPEND, DONE, WRITE, Project, wait_for
from support.tools import need

from andon.system.files import remove

ODD = ["a b", "-dash", "é\u0301", 'q"uote', "new\nline", "star*", "back\\slash", ":(top)x"]


def test_a_moved_checkout_is_followed_and_a_clone_or_a_copy_is_not_taken_for_it(p):
    p.configure(builder=APPEND + DONE)
    p.run("waits")
    p.run("crashed", env={"ANDON_DIE_AT": "call.replied"}, exit=-9)
    p.git("clone", "-q", ".", "../clone")
    copy = shutil.copytree(p.path, p.folder / "copy")
    assert "waits" not in p.andon("status", cwd=copy).stdout
    p.path = p.path.rename(p.folder / "moved: é")
    assert "waits" not in p.andon("status", cwd=p.folder / "clone").stdout
    assert p.states() == {"waits": "waiting", "crashed": "interrupted"}
    p.andon("resume", exit=3)
    p.sign("waits", "crashed")
    assert p.read("crashed.txt") == "builder 1" and (p.path / "waits.txt").exists()
    p.path = p.path.rename(p.folder / "repo")
    assert p.states() == {"waits": "merged", "crashed": "merged"}
    p.andon("verify")


def test_linked_worktrees_share_their_runs_and_a_removed_one_loses_none(p):
    p.configure()
    p.git("worktree", "add", "-q", "-b", "feature/é#1", str(linked := p.folder / "linked"))
    p.run("A", cwd=linked)
    p.run("B", cwd=linked)
    assert p.states() == {"A": "waiting", "B": "waiting"}
    p.sign("A")
    assert (linked / "A.txt").exists() and "A.txt" not in p.files()
    p.git("worktree", "remove", str(linked))
    p.sign("B")
    assert {"A.txt", "B.txt"} <= p.files("feature/é#1")


@pytest.mark.parametrize("is_replaced", [False, True])
def test_the_runs_of_a_deleted_checkout_can_be_listed_and_ended(p, is_replaced):
    p.configure()
    p.run()
    p.run("crashed", env={"ANDON_DIE_AT": "call.replied"}, exit=-9)
    remove(p.path)
    if is_replaced:
        Project(p.folder)
    outside = {"cwd": p.folder}
    assert "T1" in p.andon("pending", **outside).stdout
    said = p.andon("show", "T1", exit=2 - is_replaced, **outside).stderr
    assert "andon reject" in said
    p.andon("reject", "T1", "--note", "Gone", **outside)
    p.andon("reject", "crashed", "--note", "Gone", **outside)
    p.andon("gc", "--older-than", "0", **outside)
    assert list(p.state.glob("projects/*/workspaces/*/files/crashed.txt"))


def test_a_shallow_sparse_sha256_clone_with_autocrlf_and_odd_names(p):
    remove(p.path / ".git")
    p.git("init", "-q", "-b", "main", "--object-format=sha256")
    (p.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    p.commit({"far/away.txt": "x\n", ".gitattributes": "*.txt text\n*.bat eol=crlf\n", "run.bat": "one\n"})
    names = "".join(f"echo x > './{name}'\n" for name in ODD)
    raw = "printf 'caf' > \"$(printf 'latin\\351')\"; echo more >> far/away.txt; echo two >> run.bat\n"
    windows = "printf 'one\\r\\n' > windows.txt\n"
    p.configure("test -f far/away.txt", names + raw + windows + DONE)
    p.git("clone", "-q", "--depth=1", "--sparse", "-c", "core.autocrlf=true", p.path.as_uri(), "../clone")
    p.path = p.folder / "clone"
    p.run()
    p.sign("T1")
    assert all((p.path / name).read_bytes() == b"x\r\n" for name in ODD) and (p.path / "latin\udce9").exists()
    assert (p.path / "run.bat").read_bytes() == b"one\r\ntwo\r\n"
    assert p.read("far/away.txt") == "x\nmore" and not (p.path / "far").exists()
    (p.path / "windows.txt").touch()
    assert not p.git("status", "--porcelain")


def test_a_partial_clone_gets_the_files_that_it_lacks(p):
    p.commit({"far/away.txt": "x\n"})
    p.configure("test -s far/away.txt")
    p.git("config", "uploadpack.allowFilter", "true")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    p.git("clone", "-q", "--filter=blob:none", "--sparse", *identity, p.path.as_uri(), "../clone")
    p.path = p.folder / "clone"
    p.run()
    p.sign("T1")
    assert {"T1.txt", "far/away.txt"} <= p.files()


def test_a_rewritten_base_gets_the_change_and_nothing_that_was_taken_out(p):
    p.configure()
    p.commit({"mistake": "x\n"})
    p.run()
    p.git("reset", "-q", "--hard", "HEAD~")
    p.git("commit", "-q", "--amend", "-m", "Reworded")
    p.git("reflog", "expire", "--expire=now", "--all")
    p.git("gc", "-q", "--prune=now")
    p.sign("T1")
    assert "T1.txt" in p.files() and "mistake" not in p.git("log", "--name-only")


def test_a_lock_that_git_left_behind_costs_nothing(p):
    p.configure(builder=WRITE + DONE, fixer=APPEND + DONE)
    p.run()
    for workspace in p.state.glob("projects/*/workspaces/*"):
        (workspace / "index.lock").touch()
    p.write({".git/index.lock": "", ".git/refs/heads/andon/T1.lock": ""})
    os.utime(p.path / ".git/refs/heads/andon/T1.lock", (0, 0))
    p.andon("revise", "T1", "--note", "More", exit=3)
    assert "index.lock" in p.sign("T1", exit=1).stderr and p.states() == {"T1": "signed"}
    (p.path / ".git/index.lock").unlink()
    p.andon("merge")
    assert p.read("T1.txt") == "T1\nfixer 1"


def test_an_ordinary_user_with_a_submodule_and_lfs_whose_agent_locks_its_own_files(p):
    need("git-lfs")
    library = Project(p.folder, "library")
    p.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.path), "library")
    p.git("lfs", "install", "--local")
    p.commit({".gitattributes": "*.bin filter=lfs -text\n", "large.bin": "content\n"})
    locks = "mkdir -p shut/in; echo x > shut/in/file; chmod 0 shut/in/file shut/in shut T1.txt; chmod 555 .\n"
    p.configure("grep -q content large.bin && grep -q hello library/README.md", WRITE + locks + DONE)
    # In a user namespace of its own, even root meets the permissions of its files.
    as_user = [need("unshare"), "--map-user=1000", "--map-group=1000", "sh", "-c"]
    script = "andon run Add --id T1; andon show T1 && andon approve T1 && andon gc --older-than 0"
    done = subprocess.run([*as_user, script], cwd=p.path, env=p.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {"T1.txt", "shut/in/file"} <= p.files() and not p.git("status", "--porcelain")


def test_only_the_base_itself_says_whether_a_change_has_landed(p):
    p.configure()
    p.run()
    p.env["PATH"] = f"{p.home}:{p.env['PATH']}"

    def merge_with(script):
        git = shutil.which("git")
        (p.home / "git").write_text(f'#!/bin/sh\ncase "$*" in *--ff-only*) {script};; esac\nexec {git} "$@"\n')
        (p.home / "git").chmod(0o755)

    merge_with("exit 0")
    p.sign("T1", exit=1)
    assert p.states() == {"T1": "signed"} and "T1.txt" in p.files("andon/T1")
    merge_with(f'{shutil.which("git")} "$@"; echo fatal: no >&2; exit 128')
    p.andon("merge")
    assert p.states() == {"T1": "merged"} and "T1.txt" in p.files()


def test_a_checkout_that_is_moved_during_a_call_loses_nothing(p):
    p.configure(builder=APPEND + p.until("go") + DONE)
    with p.start("run", "Add T1", "--id", "T1"):
        try:
            wait_for(lambda: list(p.state.glob("projects/*/workspaces/*/files/T1.txt")))
            p.path = p.path.rename(p.folder / "moved")
            assert not p.states()
        finally:
            p.release("go")
    p.andon("resume", "T1", exit=3)
    assert p.read("T1.txt", "andon/T1") == "builder 1"
