"""The command line. Each command's module is imported only when it is asked for, so that `status` feels instant."""

import atexit
import errno
import gc
import importlib
import io
import os
import sys
from contextlib import suppress

from andon.cli.arguments import build_parser
from andon.cli.preload import import_the_events


def main() -> None:
    codes: list[int] = []
    # Registered first, so it runs last: after threads have ended and all else that was registered has run.
    atexit.register(_leave, codes)
    codes.append(_obey())
    sys.exit(codes[0])


def _leave(codes: list[int]) -> None:
    """Python would now take every module apart, which only a plug-in can count on, as to flush a file."""
    may_have_plugins = "importlib.metadata" in sys.modules
    for code in () if may_have_plugins else codes:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(code)


def _obey() -> int:
    # Imports make many objects and no garbage, so looking for it among them would only slow the start.
    gc.set_threshold(50_000)
    gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = build_parser(*sys.argv[1:2])
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser, always_complete_options=False)
    # A byte that is not UTF-8 could be neither stored nor shown.
    words = [os.fsencode(word).decode(errors="replace") for word in sys.argv[1:]]
    args = parser.parse_args([*words[1:], "--help"] if words[:1] == ["help"] else words)
    if not args.handler:
        args.print_help()
        return 0

    import_the_events()
    from andon.cli.terminal import fail
    from andon.core.errors import AndonError

    module, _, function = args.handler.partition(":")
    try:
        handler = getattr(importlib.import_module(f"andon.cli.{module}"), function)
        gc.freeze()
        gc.enable()
        code: int = handler(args)
        sys.stdout.flush()
    except AndonError as error:
        code = fail(error)
    except KeyboardInterrupt:
        code = 4
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES):
            raise
        code = fail(AndonError(f"{error}.", "Make room on the disk, or mend the permissions. Then try again."))
    return code
