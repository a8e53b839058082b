"""Runs a job that has no bubblewrap of andon's, and leaves none of its processes behind, even if andon is killed.

Arguments: the descriptor to report on, that of a pipe whose end means "stop", then the job's command.
ANDON_LEFTOVERS lists, one a line, the paths to remove if andon is no longer there to do it.
ANDON_MARK, on macOS, names a folder that only this job's sandbox may write, by which its processes are known.
"""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36
SANDBOX_FILTER_PATH, SANDBOX_CHECK_NO_REPORT = 1, 0x40000000


def main() -> None:
    status, lifeline = map(int, sys.argv[1:3])
    for descriptor in (status, lifeline):
        os.set_inheritable(descriptor, False)
    if sys.platform == "linux":
        # Orphans, such as those of setsid and nohup, become this process's children.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    leftovers = os.environ.pop("ANDON_LEFTOVERS").split("\n")
    try:
        job = os.posix_spawnp(
            sys.argv[3], sys.argv[3:], os.environ, setpgroup=0, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
        )
    except OSError as error:
        os.write(status, str(error.strerror).encode())
        return
    threading.Thread(target=stop_when_told, args=(lifeline, job), daemon=True).start()
    while (ended := os.wait())[0] != job:
        pass
    end_the_rest(job)
    if mark := os.environ.get("ANDON_MARK"):
        end_the_marked(ctypes.CDLL(None), mark)
    code = os.waitstatus_to_exitcode(ended[1])
    try:
        os.write(status, b"%d" % (code if code >= 0 else 128 - code))
    except BrokenPipeError:
        # The job may have put a link to the user's files in the place of a folder on the way.
        own = [path for path in leftovers if os.path.realpath(os.path.dirname(path)) == os.path.dirname(path)]
        os.execvp("rm", ["rm", "-rf", "--", *own])


def stop_when_told(lifeline: int, job: int) -> None:
    os.read(lifeline, 1)
    with suppress(OSError):
        os.kill(job, signal.SIGKILL)


def end_the_rest(group: int) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    # Each child that dies hands its own children on to this process.
    while killed := [child for child in children() if kill(child)]:
        for child in killed:
            os.waitpid(child, 0)


def end_the_marked(system: ctypes.CDLL, mark: str) -> None:
    """macOS hands orphans to launchd, but none can leave its sandbox. Only ours may write `mark` and not beside it."""
    # The path is a variadic argument, which is passed differently.
    system.sandbox_check.argtypes = (ctypes.c_int, ctypes.c_char_p, ctypes.c_int)
    flags, pids, killed = SANDBOX_FILTER_PATH | SANDBOX_CHECK_NO_REPORT, (ctypes.c_int * 100_000)(), set[int]()

    def is_ours(pid: int) -> bool:
        paths = map(os.fsencode, (mark, os.path.dirname(mark)))
        return [system.sandbox_check(pid, b"file-write-data", flags, path) for path in paths] == [0, 1]

    while found := set(filter(is_ours, pids[: system.proc_listallpids(pids, ctypes.sizeof(pids))])) - killed - {0}:
        killed |= found
        for pid in found:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def kill(child: int) -> bool:
    try:
        os.kill(child, signal.SIGKILL)
    except PermissionError:
        return False
    return True


def children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


if __name__ == "__main__":
    main()
