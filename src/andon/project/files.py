"""Finds and reads the files that users write, whatever their format, within the limits that all of them share."""

import json
import os
import stat
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from andon.core.errors import UsageError

MOST_BYTES = 4 * 2**20
MOST_DEPTH = 40
MOST_VALUES = 500_000
_LONGEST_FAULT = 1000

Place = tuple[str | int, ...]
Fault = Callable[[Place, str, str], UsageError]
"""Makes the error for a place in a file, from its cause and its remedy."""
Refuse = Callable[[str, str], UsageError]
"""The same, where the place is settled."""


def as_saved(path: Path) -> Path | None:
    """An optional file, in any letter case and as `.yml`. A broken link counts, so that reading it tells the user."""
    if os.path.lexists(path):
        return path
    names = (path.name, path.name.replace(".yaml", ".yml"))
    others = os.listdir(path.parent) if os.access(path.parent, os.R_OK) and path.parent.is_dir() else ()
    return next((path.with_name(name) for name in sorted(others) if name.lower() in names), None)


def read_bytes(path: Path, name: str) -> bytes:
    """`name` is how errors call it."""
    try:
        # A pipe would hang, or be empty when it is read a second time.
        if not stat.S_ISREG(path.stat().st_mode) and str(path) != os.devnull:
            raise UsageError(f"{name} is a folder, a pipe or a device.", "Put a plain file there.")
        with path.open("rb") as stream:
            return read_stream(stream, name)
    except OSError as error:
        cause = f"it links to {os.readlink(path)}: {error.strerror}" if os.path.islink(path) else error.strerror
        raise UsageError(f"{_clipped(name)}: {cause}.", "Check its path and its permissions.") from None


def read_stream(stream: BinaryIO, name: str) -> bytes:
    if len(content := stream.read(MOST_BYTES + 1)) > MOST_BYTES:
        raise UsageError(f"{name} is larger than {MOST_BYTES >> 20} MB.", "Split it, or remove what is done with.")
    return content


def decoded(content: bytes, name: str) -> str:
    """Each line ends in a line feed."""
    try:
        text = content.decode(json.detect_encoding(content)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise fault_at(name, line, f"not UTF-8: {error.reason}.", "Save it as UTF-8 text.") from None
    if (nul := text.find("\0")) >= 0:
        raise fault_at(name, text.count("\n", 0, nul) + 1, "it holds a NUL character.", "Save it as UTF-8 text.")
    return text


def read_text(path: Path, name: str) -> str:
    return decoded(read_bytes(path, name), name)


def too_much(name: str, line: int, depth: int, values: int) -> UsageError:
    """For a file that is past the limit on one of these, or else on its size."""
    excess = f"more than {MOST_BYTES >> 20} MB of text, with its aliases written out"
    if depth > MOST_DEPTH or values > MOST_VALUES:
        excess = f"over {MOST_DEPTH} levels deep" if depth > MOST_DEPTH else f"more than {MOST_VALUES:,} values"
    return fault_at(name, line, f"{excess}.", "Flatten it or split it.")


def fault_at(name: str, line: int, cause: str, remedy: str, place: Place = ()) -> UsageError:
    return UsageError(_clipped(f"{name}:{line}: {spelt(place)}{cause}"), _clipped(remedy))


def spelt(place: Place) -> str:
    """As the start of a message: `steps.build.check[1]: `."""
    where = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in place).lstrip(".")
    return where and f"{where}: "


def within(fault: Fault, *outer: str | int) -> Fault:
    return lambda place, cause, remedy: fault((*outer, *place), cause, remedy)


def shown(path: Path, root: Path) -> str:
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def leaves_the_project(path: str) -> bool:
    return path.strip().startswith("/") or ".." in PurePosixPath(path.strip()).parts


def _clipped(text: str) -> str:
    half = _LONGEST_FAULT // 2
    return f"{text[:half]}…{text[-half:]}" if len(text) > _LONGEST_FAULT else text
