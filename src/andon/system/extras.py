"""How to add an optional part to this installation of andon."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

_MODULES = {"mcp": "mcp", "screens": "playwright", "temporal": "temporalio"}
_INSTALLERS = {"pipx_metadata.json": "pipx install --force", "uv-receipt.toml": "uv tool install"}
"""By the file that each leaves in the environment. The `pip` on PATH would install somewhere else."""


def python_command(*words: str) -> str:
    return shlex.join((sys.executable, "-m", *words))


def how_to_add(extra: str) -> str:
    """Names the extras that are there too, since an installer removes those that it is not told of."""
    extras = ",".join(name for name, module in _MODULES.items() if name == extra or find_spec(module))
    found = (command for mark, command in _INSTALLERS.items() if Path(sys.prefix, mark).exists())
    return f"In andon's clone: {next(found, python_command('pip', 'install'))} '.[{extras}]'"
