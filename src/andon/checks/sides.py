"""Tells a change's tests from its code, so that each can be written, sealed or put back without the other."""

import hashlib
from collections.abc import Callable, Mapping, Sequence

from andon.checks.flags import dependencies, manifests, paths
from andon.checks.flags.commands import is_named, named_scripts
from andon.checks.flags.source import split_inline_tests
from andon.core.change import Edit
from andon.core.settings import Settings
from andon.ecosystems.languages import may_declare_dependencies

_LISTINGS = ("", ".cfg", ".in", ".json", ".lock", ".mod", ".sum", ".toml", ".txt", ".yaml")


class Sides:
    """Rust keeps tests beside the code, so one file can be on both sides."""

    def __init__(
        self, edits: Sequence[Edit], read: Callable[[Sequence[str]], Mapping[str, bytes]], settings: Settings
    ) -> None:
        self.tests: dict[str, str] = {}
        """The files whose tests changed, each with a fingerprint of its tests as they are now."""
        self.code: list[Edit] = []
        self.spliced: dict[str, bytes] = {}
        """For files on both sides: the old code with the new tests."""
        scripts = named_scripts([check.run for check in settings.all_checks.values()])
        for edit in edits:
            if _is_for_tests(edit.path) or is_named(edit.path, scripts):
                self.tests[edit.path] = edit.new or ""
            elif edit.path.endswith(".rs"):
                self._split(edit, read([blob for blob in (edit.old, edit.new) if blob]))
            elif not (_lists_dependencies(edit.path) or manifests.configures_vite(edit.path)):
                self.code.append(edit)

    def _split(self, edit: Edit, blobs: Mapping[str, bytes]) -> None:
        (old_code, old_tests), (code, tests) = (
            split_inline_tests(blobs.get(blob or "", b"").decode(errors="surrogateescape").split("\n"))
            for blob in (edit.old, edit.new)
        )
        has_new_code = _solid(code) != _solid(old_code) or edit.old_mode != edit.new_mode
        self.code += [edit] * has_new_code
        if _solid(tests) != _solid(old_tests):
            self.tests[edit.path] = hashlib.sha256(_joined(_solid(tests))).hexdigest()
            if has_new_code and edit.old:
                self.spliced[edit.path] = _joined([*old_code, *tests, ""])


def is_beside_code(path: str) -> bool:
    return path.endswith(".rs") and not _is_for_tests(path)


def _is_for_tests(path: str) -> bool:
    return bool(paths.role(path)) or paths.defines_checks(path) or path.endswith(("/tests.rs", "_tests.rs"))


def _lists_dependencies(path: str) -> bool:
    """Either side may need a package, and a program such as setup.py is code all the same."""
    is_listing = manifests.is_manifest(path) or dependencies.lists_packages(path) or may_declare_dependencies(path)
    return is_listing and paths.suffix(path) in _LISTINGS


def _solid(rows: list[str]) -> list[str]:
    return [row.rstrip() for row in rows if row.strip()]


def _joined(rows: list[str]) -> bytes:
    return "\n".join(rows).encode(errors="surrogateescape")
