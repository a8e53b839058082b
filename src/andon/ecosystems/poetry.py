"""Python with poetry."""

import base64
import hashlib
import os
import shlex
from pathlib import Path
from typing import Self

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Fittings, Indexes, Install
from andon.ecosystems.manifests import table
from andon.ecosystems.python import Python

_SETTINGS = {"POETRY_VIRTUALENVS_IN_PROJECT": "true", "POETRY_KEYRING_ENABLED": "false", "POETRY_NO_INTERACTION": "1"}


class Poetry(Python):
    programs = ("poetry",)
    lock_names = ("poetry.lock",)

    def venv_elsewhere(self) -> Path | None:
        """Unless told otherwise, poetry keeps it in its cache, named after the project's path."""
        mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(self.place.resolve())).digest()).decode()[:8]
        cache = host.under_home(".cache/pypoetry", "POETRY_CACHE_DIR", "virtualenvs").source
        found = Path(os.environ.get("POETRY_VIRTUALENVS_PATH", cache)).glob(f"*-{mark}-py*")
        return super().venv_elsewhere() or max(found, key=os.path.getmtime, default=None)

    def has_dependencies(self) -> bool:
        return bool(self.locked) or super().has_dependencies()

    def install(self, known: Self | None) -> Install:
        optional = {
            name
            for name, group in table(self.pyproject, "tool", "poetry", "group").items()
            if table(group).get("optional")
        }
        options = [f"--extras={name}" for kind, name in self.chosen if kind == "extra"]
        options += [f"--with={name}" for kind, name in self.chosen if kind == "group" and name in optional]
        new = sorted({name for name, _ in self.locked - known.locked}) if known else []
        caution = {"POETRY_INSTALLER_ONLY_BINARY": ",".join(new)} if new else {}
        # Poetry 2 made `sync` a command.
        choose = 'sync="install --sync"; poetry help sync >/dev/null 2>&1 && sync=sync'
        return Install(f"{choose}; poetry $sync {shlex.join(options)}", _SETTINGS | caution)

    def relock(self, known: Self) -> Install:
        # Before version 2, poetry moved every version unless told not to.
        return Install("poetry lock $(poetry lock --help | grep -om1 -e --no-update)", _SETTINGS)

    def fittings(self) -> Fittings:
        fittings = super().fittings()
        # Or poetry would take an activated conda environment, which a job cannot write, for the project's.
        fittings.env |= _SETTINGS | ({} if self.venv_variables else {"CONDA_DEFAULT_ENV": "base"})
        fittings.caches = [host.under_home(".cache/pypoetry", "POETRY_CACHE_DIR", "artifacts")]
        return fittings

    def indexes(self) -> Indexes:
        return Indexes(urls=[*super().indexes().urls, str(table(self.pyproject, "tool", "poetry").get("source"))])
