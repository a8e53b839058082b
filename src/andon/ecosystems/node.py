"""What Node projects have in common, whether npm, pnpm or yarn installs them."""

import json
import os
import re
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from andon.ecosystems import host
from andon.ecosystems.ecosystem import Ecosystem, Fittings, Indexes
from andon.ecosystems.files import join
from andon.ecosystems.manifests import pick, strings, table
from andon.sandbox.job import Mount

_SCRIPTS = {
    "test": ("test", "test:ci", "test:run", "test:unit"),
    "build": ("build",),
    "types": ("typecheck", "type-check", "check-types"),
    "lint": ("lint",),
}
_NO_CHECK = re.compile(r"no test specified|--watch(All)?(?![\w=-])|\bvitest (watch|dev)\b|--fix\b|--write\b")
_DECLARED = (
    "name bin dependencies devDependencies optionalDependencies peerDependencies overrides resolutions pnpm"
    " packageManager"
)
_SETTINGS = re.compile(
    r"(@.+:)?registry|cafile|strict-ssl|nodedir|legacy-peer-deps|ignore-scripts|omit-lockfile-registry-resolved"
    r"|before|min-release-age|manage-package-manager-versions"
)
_CLONED = r"\bgit(?:\+|://)\S++"
_BUILD_OUTPUTS = (".cache", ".tmp", ".vite", ".vite-temp")
# Hooks belong to the user's repository, which a job cannot write.
INSTALLING = {"CI": "true", "HUSKY": "0", "npm_config_audit": "false", "npm_config_fund": "false"}
NO_SCRIPTS = {"npm_config_ignore_scripts": "true", "pnpm_config_ignore_scripts": "true", "YARN_ENABLE_SCRIPTS": "false"}


class Node(Ecosystem):
    name = "node"
    install_inputs = ("package.json", "pnpm-workspace.yaml", "*.patch", "*.tgz")

    @cached_property
    def manifests(self) -> dict[str, dict[str, Any]]:
        """By folder: the root's, then those of its workspace's members."""
        patterns = self.member_patterns()
        folders = self.files.members(patterns, [each[1:] for each in patterns if each[:1] == "!"], "package.json")
        return {folder: self.files.data(join(folder, "package.json")) for folder in folders}

    def member_patterns(self) -> list[str]:
        root = self.files.data("package.json")
        return strings(root.get("workspaces")) or strings(table(root, "workspaces").get("packages"))

    def checks(self) -> dict[str, str]:
        members = [manifest for folder, manifest in self.manifests.items() if folder != "."]
        found = {}
        for kind, names in _SCRIPTS.items():
            if name := next((name for name in names if _can_check(self.manifests["."], name)), None):
                found[kind] = f"{self.programs[0]} run {name}"
            elif {_can_check(each, names[0]) for each in members if names[0] in table(each, "scripts")} == {True}:
                found[kind] = self.in_members(names[0])
        # Members reach each other through their build outputs, and no check is given the checkout's.
        entries = json.dumps([member.get(key) for member in members for key in ("main", "module", "exports")])
        if found.keys() >= {"test", "build"} and re.search(r'"(\./)?(dist|build|lib|out)/', entries):
            found["test"] = f"{found.pop('build')} && {found['test']}"
        return found

    def in_members(self, script: str) -> str:
        return f"npm run {script} --workspaces --if-present"

    def declared(self) -> object:
        return {folder: pick(manifest, _DECLARED) for folder, manifest in self.manifests.items()}

    def brings_code(self, known: Self, path: str, setup: str) -> bool:
        """With scripts off, `setup` may still call one, and npm 10 runs `prepare` in members and in git clones."""
        if path in self.lock_names:
            return not set(re.findall(_CLONED, self.lock_text)) <= set(re.findall(_CLONED, known.lock_text))
        if not path.endswith("package.json"):
            return False
        now, before = (each.files.data(path) for each in (self, known))
        called = re.findall(r"[\w:.-]+", setup) + ["prepare"] * (path != "package.json")
        is_called = not table(now, "scripts").keys().isdisjoint(called)
        return (is_called and now.get("scripts") != before.get("scripts")) or not _origins(now) <= _origins(before)

    def has_dependencies(self) -> bool:
        return len(self.manifests) > 1 or bool(self._needs("."))

    def _needs(self, folder: str) -> set[str]:
        manifest = self.manifests[folder]
        needed = table(manifest, "dependencies").keys() | table(manifest, "devDependencies").keys()
        return needed - table(manifest, "optionalDependencies").keys()

    def folders(self) -> list[Mount]:
        folders = [host.in_place(self.place / folder / "node_modules") for folder in self.manifests]
        is_fetched = "corepack" in os.path.realpath(shutil.which(self.programs[0]) or "/")
        return folders + ([host.under_home(".cache/node/corepack", "COREPACK_HOME")] if is_fetched else [])

    def scratch(self, installed: Path) -> list[str]:
        # Vite does not start unless it can write the last one.
        needed = _BUILD_OUTPUTS[-2:] if any(os.path.lexists(installed / name) for name in ("vite", "vitest")) else ()
        return [name for name in _BUILD_OUTPUTS if name in needed or (installed / name).is_dir()]

    def is_installed(self) -> bool:
        def is_found(folder: str, name: str) -> bool:
            above = (Path(folder), *Path(folder).parents)
            return any(os.path.lexists(self.place / each / "node_modules" / name) for each in above)

        return all(is_found(folder, name) for folder in self.manifests for name in self._needs(folder))

    def fittings(self) -> Fittings:
        offline = {"COREPACK_ENABLE_NETWORK": "0", "npm_config_offline": "true"}
        caches = [host.under_home(".npm", "npm_config_cache", "_cacache")]
        return Fittings(
            {"npm_config_update_notifier": "false"}, offline, path=[self.place / "node_modules/.bin"], caches=caches
        )

    def indexes(self) -> Indexes:
        here = self.place if self.place.is_dir() else self.checkout
        answer = json.loads(host.ask("npm", "config", "list", "--json", "--no-workspaces", cwd=here) or "{}")
        settings = {name: value for name, value in answer.items() if _SETTINGS.fullmatch(name) and value is not None}
        lines = (
            f"{name}={value if isinstance(value, str) else json.dumps(value)}\n" for name, value in settings.items()
        )
        env = host.variables("COREPACK_(NPM_REGISTRY|INTEGRITY_KEYS)|YARN_(NPM_REGISTRY_SERVER|REGISTRY)")
        return Indexes(env, {".npmrc": "".join(lines)})


def _origins(manifest: dict[str, Any]) -> set[str]:
    """Of the packages that come from no index."""
    words = json.dumps([manifest.get(key) for key in _DECLARED.split() if key != "bin"]).split('"')
    return {word for word in words if re.match(r"(?!@|npm:|workspace:)[^/]*+/|gist:", word)}


def _can_check(manifest: dict[str, Any], name: str) -> bool:
    script = table(manifest, "scripts").get(name)
    return isinstance(script, str) and bool(script.strip()) and not _NO_CHECK.search(script)
