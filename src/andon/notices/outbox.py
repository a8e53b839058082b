"""Notices on their way: a folder of files for each channel, which a courier empties."""

import hashlib
import os
import subprocess
import sys
import time
from pathlib import Path

import msgspec

from andon.core.user_settings import Channel, Occasion
from andon.system.files import write_atomically
from andon.system.locks import Lock


class Notice(msgspec.Struct, frozen=True):
    event: Occasion
    title: str
    text: str
    project: str = ""
    ticket: str = ""
    wave: str = ""
    state: str = ""
    stop: str = ""
    next: str = ""
    at: float = 0


class Outbox:
    def __init__(self, state: Path, channel: Channel) -> None:
        self.state, self.channel = state, channel
        self.folder = state / "notices" / hashlib.sha256(f"{channel.kind} {channel.target}".encode()).hexdigest()[:16]
        self.lock, self._failure = Lock(self.folder / "lock"), self.folder / "failure"

    def put(self, notice: Notice) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / f"{time.time_ns()}-{os.getpid()}.json", msgspec.json.encode(notice))

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.json"))

    def dispatch(self) -> None:
        """Starts a courier, which outlives this process. The address reaches it by no argument, variable or file."""
        if not self.waiting() or self.lock.is_held():
            return
        courier = subprocess.Popen(
            [sys.executable, "-P", "-m", "andon.notices.courier", self.state],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert courier.stdin
        with courier.stdin:
            courier.stdin.write(msgspec.json.encode(self.channel))

    def note_failure(self, text: str) -> None:
        write_atomically(self._failure, text.encode())

    def take_failure(self) -> str | None:
        """What last went wrong, once."""
        try:
            text = self._failure.read_text(encoding="utf-8")
            self._failure.unlink()
        except FileNotFoundError:
            return None
        return text
