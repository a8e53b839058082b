"""Node with npm."""

import shlex
from pathlib import Path
from typing import Self

from andon.ecosystems.ecosystem import Install
from andon.ecosystems.files import DiskFiles
from andon.ecosystems.manifests import table
from andon.ecosystems.node import INSTALLING, NO_SCRIPTS, Node


class Npm(Node):
    programs = ("npm", "node")
    lock_names = ("npm-shrinkwrap.json", "package-lock.json")

    def is_installed(self) -> bool:
        installed = table(DiskFiles(self.place / "node_modules").data(".package-lock.json"), "packages")
        for path, entry in self._locked().items() if installed else ():
            if path not in installed:
                if not entry.keys() & {"optional", "devOptional", "peer"}:
                    return False
            elif table(installed, path).get("version") != entry.get("version"):
                return False
        return super().is_installed()

    def witnesses(self) -> list[Path]:
        record = self.place / "node_modules/.package-lock.json"
        return [record if record.exists() else record.parent]

    def install(self, known: Self | None) -> Install:
        if not known:
            return Install("npm install --no-save", INSTALLING)
        # A declared `npm ci` starts from nothing, so the known packages lose what their scripts had built.
        before, now = known._locked(), self._locked()
        kept = [
            f"./{path}" for path, entry in before.items() if entry.get("hasInstallScript") and now.get(path) == entry
        ]
        rebuild = shlex.join(["npm", "rebuild", "--no-ignore-scripts", *kept]) if kept else ""
        return Install("npm install --no-save", INSTALLING | NO_SCRIPTS, rebuild)

    def relock(self, known: Self) -> Install | None:
        return Install("npm install --package-lock-only", INSTALLING | NO_SCRIPTS) if self.lock else None

    def _locked(self) -> dict[str, dict[str, object]]:
        packages = table(self.files.data(self.lock), "packages") if self.lock else {}
        return {path: table(entry) for path, entry in packages.items() if "node_modules/" in path}
