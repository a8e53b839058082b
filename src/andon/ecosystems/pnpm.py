"""Node with pnpm."""

import re
from functools import cached_property
from pathlib import Path
from typing import Self

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Fittings, Install
from andon.ecosystems.manifests import strings
from andon.ecosystems.node import INSTALLING, NO_SCRIPTS, Node

_WORKSPACE = "pnpm-workspace.yaml"


def _settings(**values: str) -> dict[str, str]:
    """pnpm 11 changed the prefix."""
    return {f"{prefix}_config_{name}": value for prefix in ("npm", "pnpm") for name, value in values.items()}


class Pnpm(Node):
    programs = ("pnpm", "node")
    lock_names = ("pnpm-lock.yaml",)

    def member_patterns(self) -> list[str]:
        return strings(self.files.data(_WORKSPACE).get("packages"))

    def in_members(self, script: str) -> str:
        return f"pnpm --recursive --no-bail run {script}"

    def declared(self) -> object:
        return super().declared(), self.files.text(_WORKSPACE)

    def brings_code(self, known: Self, path: str, setup: str) -> bool:
        """Its hooks run although scripts are off."""
        has_hooks = path == _WORKSPACE and re.search("(?i)pnpmfile|configDep", " ".join(self.files.data(path)))
        return bool(has_hooks) or super().brings_code(known, path, setup)

    def is_installed(self) -> bool:
        # pnpm keeps the part of the lock file that it installed, so each version there is also in a current one.
        installed = host.read(self.witnesses()[0])
        versions = re.compile(r"^  '?/?@?[^\s@]++@\S+:$|^ ++version: \S++$", re.M)
        is_current = not self.lock or set(versions.findall(installed)) <= set(versions.findall(self.lock_text))
        return is_current and super().is_installed()

    def witnesses(self) -> list[Path]:
        return [self.place / "node_modules/.pnpm/lock.yaml"]

    def install(self, known: Self | None) -> Install:
        frozen = "--frozen-lockfile" if self.lock else "--no-lockfile"
        return Install(f"pnpm install {frozen}", self._installing() | (NO_SCRIPTS if known else {}))

    def relock(self, known: Self) -> Install | None:
        command = "pnpm install --lockfile-only --no-frozen-lockfile"
        return Install(command, self._installing() | NO_SCRIPTS) if self.lock else None

    def fittings(self) -> Fittings:
        fittings = super().fittings()
        fittings.env |= _settings(verify_deps_before_run="false", store_dir=str(self._store))
        # pnpm switches to the version that `packageManager` names, and a job could not download it.
        pinned = str(self.manifests["."].get("packageManager")).partition("@")[2].partition("+")[0]
        versions = host.under_home(".local/share/pnpm", "PNPM_HOME", ".tools")
        if pinned and any(path.name == pinned for path in versions.source.glob("*/*")):
            fittings.downloads.append(versions)
        else:
            # In a file, since pnpm blanks a false variable for the scripts that it runs.
            fittings.home_files[".npmrc"] = "manage-package-manager-versions=false\n"
        fittings.caches = [host.in_place(self._store), host.under_home(".cache/pnpm")]
        return fittings

    def _installing(self) -> dict[str, str]:
        return INSTALLING | _settings(store_dir=str(self._store), confirm_modules_purge="false")

    @cached_property
    def _store(self) -> Path:
        """With any other store than the one that filled node_modules, pnpm would empty it."""
        found = re.search(r'storeDir"?: "?(/.*)/v\d+', host.read(self.place / "node_modules/.modules.yaml"))
        return Path(found[1]) if found else host.under_home(".local/share/pnpm", "PNPM_HOME", "store").source
