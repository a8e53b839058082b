"""Node with yarn. Version 2 and later, called berry, share little more than the name with version 1."""

import re
from pathlib import Path
from typing import Self

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Fittings, Indexes, Install
from andon.ecosystems.node import INSTALLING, NO_SCRIPTS, Node
from andon.sandbox.job import Mount

_BERRY_OUTPUTS = (".pnp.cjs", ".pnp.loader.mjs", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz")


class Yarn(Node):
    programs = ("yarn", "node")
    lock_names = ("yarn.lock",)

    @property
    def _is_berry(self) -> bool:
        return self.files.has(".yarnrc.yml") or "__metadata:" in self.lock_text

    def in_members(self, script: str) -> str:
        if self._is_berry:
            return f"yarn workspaces foreach --all --topological-dev run {script}"
        # Yarn 1 stops at the first member that fails or lacks the script; npm runs the same workspaces.
        return super().in_members(script)

    def folders(self) -> list[Mount]:
        if not self._is_berry:
            return super().folders()
        own = [host.in_place(self.place / name) for name in _BERRY_OUTPUTS]
        return [*super().folders(), *own, host.under_home(".yarn/berry", "YARN_GLOBAL_FOLDER", "cache")]

    def seeds(self, folder: Mount) -> list[Path]:
        if folder.target.parent.name != "berry":
            return super().seeds(folder)
        names = {name.replace("/", "-") for name in re.findall(r'resolution: "(.[^@"\n]*+)@', self.lock_text)}
        return [path for path in folder.source.glob("*.zip") if path.name.rpartition("-npm-")[0] in names]

    def is_installed(self) -> bool:
        integrity, state, loader = map(host.read, self.witnesses())
        if not self._is_berry:
            locked = re.findall(r'^  resolved "(.+?)"', self.lock_text, re.M)
            return (not integrity or all(url in integrity for url in locked)) and super().is_installed()
        # A package with `conditions` is for some platforms only.
        entries = (entry for entry in self.lock_text.split("\n\n") if "conditions:" not in entry)
        locked = [each for entry in entries for each in re.findall(r'resolution: "(.[^@"\n]*+)@(npm:[^"\n]++)"', entry)]
        if loader:
            return all(f'["{name}", "{version}"]' in loader for name, version in locked)
        installed = re.findall(r'^"(.[^@\n]*+@npm:[^#"]++)":', state, re.M)
        return all(f'"{each}"' in self.lock_text for each in installed) and super().is_installed()

    def witnesses(self) -> list[Path]:
        return [
            self.place / name for name in ("node_modules/.yarn-integrity", "node_modules/.yarn-state.yml", ".pnp.cjs")
        ]

    def install(self, known: Self | None) -> Install:
        if self._is_berry:
            return self._installing("--immutable" + (" --mode=skip-build" if known else ""), known)
        return self._installing("--pure-lockfile", known)

    def relock(self, known: Self) -> Install | None:
        options = "--no-immutable --mode=skip-build" if self._is_berry else ""
        return self._installing(options, known) if self.lock else None

    def is_locked_file(self, path: str) -> bool:
        """A project may commit what berry installs."""
        return path == self.lock or (
            path.startswith(_BERRY_OUTPUTS[:3]) and self.files.has("/".join(path.split("/")[:2]))
        )

    def _installing(self, options: str, known: Self | None) -> Install:
        caution = NO_SCRIPTS | ({} if self._is_berry else {"YARN_IGNORE_SCRIPTS": "true"}) if known else {}
        # Berry reads only its own variables for the proxy.
        proxy = 'YARN_HTTP_PROXY="$http_proxy" YARN_HTTPS_PROXY="$https_proxy" ' if self._is_berry else ""
        return Install(f"{proxy}yarn install {options}", INSTALLING | caution)

    def fittings(self) -> Fittings:
        fittings = super().fittings()
        fittings.caches = [host.under_home(".cache/yarn", "YARN_CACHE_FOLDER")]
        return fittings

    def indexes(self) -> Indexes:
        indexes = super().indexes()
        if found := re.search(r"^npmRegistryServer: .*", host.read(host.home() / ".yarnrc.yml"), re.M):
            indexes.home_files[".yarnrc.yml"] = found[0]
        if found := re.search(r"^registry .*", host.read(host.home() / ".yarnrc"), re.M):
            indexes.home_files[".yarnrc"] = found[0]
        indexes.urls += re.findall(r"(?i)registry.*", self.files.text(".yarnrc.yml") + self.files.text(".yarnrc"))
        indexes.urls += set(re.findall(r'^  resolved "(https?://[^/"]+)', self.lock_text, re.M))
        indexes.urls.append(
            host.ask("yarn", "config", "get", "npmRegistryServer" if self._is_berry else "registry", cwd=self.checkout)
        )
        return indexes
