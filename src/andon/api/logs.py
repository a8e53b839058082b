"""The ends of the logs that steps and waves leave, as plain text."""

from pathlib import Path

from andon.api.session import Session
from andon.checks.text import plain
from andon.core.frames import Attempt
from andon.core.run import Run
from andon.core.wave import Wave
from andon.engine.records import ACTIVITY
from andon.system.files import tail

_LONGEST = 100_000


def of_attempt(session: Session, run: Run, attempt: Attempt) -> dict[str, str]:
    """The end of each log that the attempt has left, by its title."""
    folder = _folder(session, run, attempt)
    paths = {"What it did": folder / ACTIVITY, "Output": folder / "output.log", "Brief": folder / "brief.md"}
    checks = attempt.result.checks if attempt.result else ()
    paths |= {f"Check: {check.name}": Path(check.log) for check in checks if check.log}
    return {title: text for title, path in paths.items() if (text := _tail(path, _LONGEST))}


def of_wave(session: Session, wave: Wave) -> str:
    return _tail(session.wave_log(wave.id), _LONGEST)


def last_line(session: Session, run: Run, attempt: Attempt) -> str:
    """An agent CLI tells of its tools. Of any other program there is only what it prints."""
    prints = attempt.role and run.settings.agent(attempt.role).command
    return _tail(_folder(session, run, attempt) / ("output.log" if prints else ACTIVITY), 400).rpartition("\n")[2]


def _folder(session: Session, run: Run, attempt: Attempt) -> Path:
    return session.folder_of(run) / str(attempt.address)


def _tail(path: Path, size: int) -> str:
    end = tail(path, size + 1)
    return "…" * (len(end) > size) + plain(end[-size:].decode(errors="replace")).strip()
