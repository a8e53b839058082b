"""Copies that share their blocks with the original, where the file system can."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from andon.system.files import remove


def clone(source: Path, place: Path) -> None:
    """Of a file or a folder, with the links in it kept as links. Writing to one never changes the other."""
    source = source.resolve(strict=True)
    if _shares_blocks(source, place):
        return
    remove(place)
    if source.is_dir():
        shutil.copytree(source, place, symlinks=True)
    else:
        shutil.copy2(source, place)


def _shares_blocks(source: Path, place: Path) -> bool:
    """Or has copied them, which GNU's cp does sooner than Python."""
    if sys.platform == "darwin":
        import ctypes

        return not ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(place), 0)
    command = ["cp", "-RPp", "--reflink=auto", "--", str(source), str(place)]
    return not subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode
