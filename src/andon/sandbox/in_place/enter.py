"""Runs first inside the sandbox runtime, and becomes the job.

The job's variables and command come in a file, its one argument: outside the sandbox a variable could choose what
runs, and any user of the machine can read a command line. It writes a line break to the descriptor named there once it
is inside, and after that the reason if the job does not start.
"""

import _signal  # type: ignore[import-not-found]
import marshal
import os
import sys


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        report, cwd, argv, variables = marshal.load(file)
    os.unlink(sys.argv[1])
    os.set_inheritable(report, False)
    os.write(report, b"\n")
    # Python ignores these, and exec would pass that on.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    try:
        os.chdir(cwd)
        os.execvpe(argv[0], argv, variables)
    except (OSError, ValueError) as error:
        os.write(report, str(getattr(error, "strerror", error)).encode())
        sys.exit(127)


if __name__ == "__main__":
    main()
