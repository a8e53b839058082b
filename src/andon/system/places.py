"""Where a user's own settings are."""

import os
from pathlib import Path


def user_settings_file() -> Path:
    default = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "andon/settings.yaml")
    return Path(os.environ.get("ANDON_SETTINGS") or default).expanduser().absolute()
