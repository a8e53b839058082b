"""Reads the settings that are a person's choice, whatever the project."""

import re
from pathlib import Path

from andon.core.errors import UsageError
from andon.core.user_settings import KINDS, UserSettings
from andon.project.documents import Document


def read_user_settings(path: Path) -> UserSettings:
    try:
        document = Document.read(path, str(path))
        settings = document.parse(UserSettings)
    except UsageError as error:
        # A fault quotes the text at fault, and errors reach logs and assistants.
        cause = re.sub(r"found '.*'", "found other text", error.cause, flags=re.S)
        raise UsageError(re.sub(r"\w+://[^\s']*", "…", cause), error.remedy) from None
    for number, channel in enumerate(settings.notices):
        if sum(bool(getattr(channel, kind)) for kind in KINDS) != 1:
            remedy = "Give each channel an entry of its own, which starts with a dash."
            raise document.fault(("notices", number), f"needs exactly one of {', '.join(KINDS)}.", remedy)
    return settings
