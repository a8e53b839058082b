"""Runs a shell command as process 1 of its own namespace, so that the CPU of every descendant is counted."""

import contextlib
import glob
import json
import os
import resource
import subprocess
import sys
import time

began = time.perf_counter()
subprocess.run(sys.argv[1], shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
wall = time.perf_counter() - began
# What a tool leaves running ends with the namespace. Its CPU so far is known only in whole ticks.
time.sleep(0.05)
with contextlib.suppress(ChildProcessError):
    while os.waitpid(-1, os.WNOHANG)[0]:
        pass
ticks = 0
for path in set(glob.glob("/proc/[0-9]*/stat")) - {"/proc/1/stat"}:
    with contextlib.suppress(OSError), open(path) as status:
        ticks += sum(map(int, status.read().rpartition(")")[2].split()[11:15]))
used = resource.getrusage(resource.RUSAGE_CHILDREN)
cpu = used.ru_utime + used.ru_stime + ticks / os.sysconf("SC_CLK_TCK")
print(json.dumps({"wall": wall, "cpu": cpu, "megabytes": used.ru_maxrss / 1024}))
