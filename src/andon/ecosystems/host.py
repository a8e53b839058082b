"""The user's own settings for their tools."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from andon.sandbox import system
from andon.sandbox.job import Mount

_ON_MACOS = {
    ".cache/go-build": "Library/Caches/go-build",
    ".cache/ms-playwright": "Library/Caches/ms-playwright",
    ".cache/pip": "Library/Caches/pip",
    ".cache/pnpm": "Library/Caches/pnpm",
    ".cache/pypoetry": "Library/Caches/pypoetry",
    ".cache/yarn": "Library/Caches/Yarn",
    ".config/go": "Library/Application Support/go",
    ".local/share/pnpm": "Library/pnpm",
}
"""The other tools keep the same places as on Linux."""


def home() -> Path:
    return Path(system.home())


def under_home(default: str, variable: str = "", within: str = ".") -> Mount:
    """A tool's folder, wherever the user keeps it, at the place where the tool looks by default."""
    default = _ON_MACOS.get(default, default) if sys.platform == "darwin" else default
    source = home() / default
    for prefix, moved in (
        (".cache/", "XDG_CACHE_HOME"),
        (".config/", "XDG_CONFIG_HOME"),
        (".local/share/", "XDG_DATA_HOME"),
    ):
        if default.startswith(prefix) and os.environ.get(moved):
            source = Path(os.environ[moved], default.removeprefix(prefix))
    chosen = os.environ.get(variable, "")
    return Mount((Path(chosen) if os.path.isabs(chosen) else source) / within, home() / default / within, "copy")


def activated(variable: str) -> Path | None:
    """The environment that `VIRTUAL_ENV` or `CONDA_PREFIX` names. Conda's own is active in every shell."""
    prefix = os.environ.get(variable, "")
    is_condas_own = variable == "CONDA_PREFIX" and os.environ.get("CONDA_DEFAULT_ENV") == "base"
    return (
        Path(prefix) if os.path.isabs(prefix) and os.path.exists(f"{prefix}/bin/python") and not is_condas_own else None
    )


def in_place(path: Path) -> Mount:
    return Mount(path, path, "copy")


def variables(pattern: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if re.fullmatch(pattern, name)}


def read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


@functools.cache
def ask(*argv: str, cwd: Path = Path("/")) -> str:
    """What one of the user's tools answers, or nothing. Never ask in a folder that holds an agent's files."""
    if not shutil.which(argv[0]):
        return ""
    try:
        done = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
