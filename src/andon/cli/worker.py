"""worker."""

import contextlib
import sys
import time
from argparse import Namespace

from andon.api.serving import WorkerOptions, serve
from andon.api.session import Session
from andon.cli import story
from andon.cli.terminal import show


def worker(args: Namespace) -> int:
    def tell(subject: str, text: str) -> None:
        # A closed terminal must not keep the work from being handed back.
        with contextlib.suppress(OSError):
            show([story.entry(subject, time.time(), [text])])
            sys.stdout.flush()

    serve(Session(), WorkerOptions(args.temporal, args.offer, args.jobs, args.allow, args.name), tell)
    return 0
