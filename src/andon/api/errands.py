"""Commands that a front has another process type, so that they neither hold it up nor end with it."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import IO

from andon.api.session import Session
from andon.core.errors import Refusal, UsageError
from andon.core.events import Event

LONGEST_WORD = 100_000
"""In bytes. Linux takes no argument over 128 KiB."""


def saying(verb: str, run: str, text: str, author: str | None = None) -> list[str]:
    """The words of `revise`, `reject` or `answer`, in which no text can pass for an option."""
    said = ["--", run, text] if verb == "answer" else [f"--note={text}", "--", run]
    return [verb, *[f"--author={author}"] * bool(author), *said]


def detach(
    session: Session, words: Sequence[str], errors: IO[bytes], is_held: bool = False
) -> "subprocess.Popen[bytes]":
    """One that `is_held` begins when its input is closed, which the end of this process does too, however it comes."""
    hold = ["/bin/sh", "-c", 'read -r _; exec "$@"', "sh"] * is_held
    return subprocess.Popen(
        # -P: the project's own files must not shadow andon's imports.
        [*hold, sys.executable, "-P", "-m", "andon", *words],
        cwd=session.folder,
        env=os.environ | {"ANDON_HOME": str(session.state)},
        stdin=subprocess.PIPE if is_held else subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        start_new_session=True,
    )


class Errand:
    def __init__(self, session: Session, words: Sequence[str], *, is_held: bool = False) -> None:
        if any("\0" in word or len(word.encode()) > LONGEST_WORD for word in words):
            raise UsageError("The text is over 100 kB, or has a NUL character.", "Shorten it.")
        self._session, self._began = session, time.time()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = detach(session, words, self._errors, is_held)

    def release(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    async def recorded(self, kind: type[Event], stream: str, unless: Callable[[], bool]) -> str:
        """Waits until the journal has such an event, and gives its stream's id. Raises what the command refused."""
        while not unless():
            is_over = self.is_over
            for name, _, _ in self._session.records.journal.of_kind(kind, self._began):
                if (found := name.partition(":")[2]) == stream or not stream:
                    return found
            if is_over:
                raise Refusal(await self.complaint() or "There was nothing to do.")
            await asyncio.sleep(0.05)
        raise Refusal("It goes on in the background.", "Follow it with: andon status --watch")

    @property
    def is_over(self) -> bool:
        return self._process.poll() is not None

    def interrupt(self) -> None:
        """As Ctrl-C would: its runs pause, with their work kept."""
        self._process.terminate()
        self._process.wait()

    async def complaint(self) -> str:
        """Waits for its end. Empty unless something went wrong."""
        while not self.is_over:
            await asyncio.sleep(0.2)
        with self._errors as errors:
            errors.seek(0)
            return errors.read().decode(errors="replace").strip().removeprefix("andon: ")
