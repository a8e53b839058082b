"""The process that empties one channel's outbox, in order, and then ends."""

import sys
import time
from pathlib import Path

import msgspec

from andon.core.user_settings import Channel
from andon.notices.channels import Undelivered, name_of, send
from andon.notices.outbox import Notice, Outbox

_PAUSES = (1, 4, 15, 60)
_LONGEST_PAUSE = 300
_STALE_AFTER = 24 * 3600


def deliver_all(outbox: Outbox) -> None:
    # Whoever put a notice in while the lock was held started no courier, so look again after letting go.
    while outbox.waiting() and outbox.lock.acquire(patience=0.2):
        try:
            for file in outbox.waiting():
                if not _settle(outbox, file):
                    return
                file.unlink()
        finally:
            outbox.lock.release()


def _settle(outbox: Outbox, file: Path) -> bool:
    """False if the notice is to be kept for the next courier."""
    try:
        notice = msgspec.json.decode(file.read_bytes(), type=Notice)
    except msgspec.DecodeError:
        return True
    if time.time() - notice.at > _STALE_AFTER:
        return True
    for pause in (*_PAUSES, None):
        try:
            send(outbox.channel, notice)
            return True
        except Undelivered as error:
            if error.retry_after is None or pause is None:
                outbox.note_failure(f"{name_of(outbox.channel)} {error.cause}")
                return error.retry_after is None
            time.sleep(min(max(pause, error.retry_after), _LONGEST_PAUSE))
    return False


if __name__ == "__main__":
    deliver_all(Outbox(Path(sys.argv[1]), msgspec.json.decode(sys.stdin.buffer.read(), type=Channel)))
