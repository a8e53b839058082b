"""Tests that a change removes, skips or rewrites."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence

from andon.checks.flags import dependencies, manifests, paths
from andon.checks.flags.file import File, listing
from andon.checks.flags.paths import Role
from andon.core.change import Flag


class _TestFile:
    def __init__(self, file: File) -> None:
        # Its patterns are slow to compile, and many changes touch no test.
        from andon.checks.flags.source import Source

        self.path, self.is_added, self.is_deleted = file.path, file.old is None, file.new is None
        self.role = paths.role(file.path) or Role.PLACED_TEST
        self.old, self.new = Source(file.path, file.old), Source(file.path, file.new)
        self.gained = self.new.tests - self.old.tests


def flag_tests(files: Sequence[File]) -> Iterator[Flag]:
    changed = [_TestFile(file) for file in files if _holds_tests(file)]
    arrivals: dict[str, list[_TestFile]] = {}
    for file in changed:
        for name in file.gained.elements():
            arrivals.setdefault(name, []).append(file)
    added = {posixpath.basename(file.path): file for file in changed if file.is_added}
    existing = {name for file in changed for name in [*file.old.tests, *map(str.lstrip, file.old.lines)]}
    moved_skips = Counter(skip for file in changed for skip in (file.old.skips - file.new.skips).elements() if skip[0])

    for file in changed:
        removed, homes = _follow_lost_tests(file, arrivals)
        if file.is_deleted and not file.old.tests and (namesake := added.get(posixpath.basename(file.path))):
            homes.append(namesake)
        skipped = {
            name
            for name, always in file.new.skips - file.old.skips - moved_skips
            if always or name in existing or not (name or file.is_added)
        }
        if skipped:
            yield Flag("test-skipped", file.path, listing(skipped - {""}))
        if removed or (file.is_deleted and file.role > Role.FIXTURE and file.old.lines and not homes):
            yield Flag("test-removed", file.path, listing(removed))
        elif not skipped and not any(file.old.survives_in(home.new) for home in [file, *homes[:1]]):
            yield Flag("test-edited", file.path, _whereabouts(file, homes))


def _holds_tests(file: File) -> bool:
    if manifests.is_manifest(file.path) or dependencies.lists_packages(file.path):
        return False
    if role := paths.role(file.path):
        return role > Role.FIXTURE or file.old is not None
    return file.path.endswith(".rs") and any(b"test" in (blob or b"") for blob in (file.old, file.new))


def _follow_lost_tests(file: _TestFile, arrivals: dict[str, list[_TestFile]]) -> tuple[set[str], list[_TestFile]]:
    """The tests that are gone, and the files that the others moved to."""
    removed, homes = set(), []
    for name in (file.old.tests - file.new.tests).elements():
        if arrivals.get(name) and arrivals[name][-1].role >= file.role:
            homes.append(arrivals[name].pop())
        else:
            removed.add(name)
    return removed, homes


def _whereabouts(file: _TestFile, homes: list[_TestFile]) -> str:
    if homes:
        return f"moved to {listing({home.path for home in homes})}"
    return "deleted" if file.is_deleted else ""
