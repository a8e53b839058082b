"""Runs what agents wrote, away from the user's files, keys and network."""

import sys
from pathlib import Path
from typing import Literal

from andon.core.settings import SandboxSettings
from andon.sandbox.job import Sandbox


def open_sandbox(settings: SandboxSettings | Literal["none"], state: Path) -> Sandbox:
    """`state` is andon's own folder, of which a job sees only what it mounts."""
    if settings == "none":
        from andon.sandbox.in_place.uncontained import Uncontained

        return Uncontained(state)
    if (settings.backend or ("runtime" if sys.platform == "darwin" else "bubblewrap")) == "runtime":
        from andon.sandbox.in_place.runtime import Runtime

        return Runtime(state, settings)
    from andon.sandbox.bubblewrap.backend import Bubblewrap

    return Bubblewrap(state, settings)
