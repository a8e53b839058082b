"""What all adapters do alike."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from andon.agents.agent import Reply
from andon.agents.parsing import is_portable, parse_strictly
from andon.core.text import one_line
from andon.sandbox.job import Exit
from andon.system.files import make_folder, remove

LARGEST_REPORT = 8 << 20
_SUBJECTS = ("command", "file_path", "filePath", "path", "pattern", "url", "query")


def hand_over(folder: Path, name: str, content: bytes) -> None:
    """Writes a file for the agent. An earlier call may have left a link under that name, or on the way to it."""
    *way, name = name.split("/")
    for step in way:
        if (folder / step).is_symlink() or not (folder / step).is_dir():
            clear(folder, step)
        folder /= step
    clear(folder, name)
    with open(f"{folder}/{name}", "xb") as file:
        file.write(content)


def clear(folder: Path, name: str) -> None:
    make_folder(folder)
    folder.chmod(0o700)
    remove(f"{folder}/{name}")


def read_report(text: bytes) -> Reply:
    try:
        parse_strictly(text)
        # This reader refuses what could not be stored: NaN, and half of a surrogate pair.
        return reported(msgspec.json.decode(text))
    except (ValueError, RecursionError) as error:
        return Reply("no-report", detail=f"the agent's report cannot be read: {error}")


def reported(report: object) -> Reply:
    if is_portable(report):
        return Reply("reported", report)
    return Reply("no-report", detail="the agent's report is nested too deeply, or holds too large a number")


def stalled(ended: Exit) -> Reply | None:
    reasons = {"timeout": "the agent ran past its time limit", "idle": "the agent went silent"}
    return Reply("stalled", detail=reasons[ended.ending]) if ended.ending in reasons else None


def crashed(ended: Exit) -> Reply:
    return Reply("crashed", detail=f"the agent exited with code {ended.code}")


def describe_tool(name: str, arguments: Mapping[str, object]) -> str:
    subject = next((arguments[key] for key in _SUBJECTS if key in arguments), "")
    return one_line(f"{name} {subject}", 120)
