"""A full disk and a read-only one, each a small tmpfs in a mount namespace that ends with the test."""

import subprocess

import pytest
from support.project import APPEND, DONE
from support.tools import need


@pytest.fixture
def disk(p):
    """Gives a shell for which andon's state, and the folder `small`, are each on a small disk."""
    need("unshare")
    need("nsenter")
    p.state.mkdir()
    (p.folder / "small").mkdir()
    mounts = "".join(f"mount -t tmpfs -o size=8m disk {each} && " for each in (p.state, p.folder / "small"))
    script = f"{mounts}echo mounted && cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script], **pipes) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]

        def shell(command, exit=0):
            command = f"cd {p.path}; {command}"
            done = subprocess.run([*enter, "sh", "-c", command], env=p.env, capture_output=True, text=True)
            said = done.stdout + done.stderr
            assert done.returncode == exit and "Traceback" not in said, said
            return said

        yield shell


def test_a_disk_that_fills_up_or_turns_read_only_loses_nothing(p, disk):
    p.configure(builder=APPEND + 'touch "$ANDON_REPORT.began"\n' + p.until("full") + DONE)
    fill = f"cat /dev/zero > {p.state}/ballast 2>&-"
    began = f"until [ -e {p.state}/runs/*/build-1/call/*.began ]; do sleep 0.05; done"
    said = disk(f"({began}; {fill}; touch {p.signals}/full) & andon run Add --id T1", exit=1)
    assert "Make room" in said
    disk(f"rm {p.state}/ballast; mount -o remount,ro,bind {p.state}")
    assert "Read-only" in disk("andon resume", exit=1)
    disk(f"mount -o remount,rw,bind {p.state}; andon resume", exit=3)
    disk("andon show T1")
    assert "Make room" in disk(f"{fill}; ! andon approve T1")
    assert "freed" in disk("andon gc --older-than 0")
    disk(f"rm {p.state}/ballast; andon approve T1 && andon verify")
    assert p.read("T1.txt") == "builder 1\nbuilder 2"


def test_a_change_that_would_not_fit_into_the_checkout_is_not_half_written(p, disk):
    p.configure(builder="echo x > a; truncate -s 9M b\n" + DONE, config={"base": "main"})
    p.git("switch", "-qc", "mine")
    disk("git worktree add -q ../small/checkout main; mount -o remount,size=80m ../state")
    disk("andon run Add --id T1; andon show T1")
    assert "no room for the change" in disk("andon approve T1", exit=1)
    assert not disk("git -C ../small/checkout status --porcelain")
    disk("mount -o remount,size=20m ../small && andon merge")
