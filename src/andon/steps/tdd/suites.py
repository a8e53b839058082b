"""Which commands run a project's tests."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from andon.core.settings import Check, Settings

FILES = "{files}"


def suites_of(settings: Settings, commands: Sequence[Check] | None = None) -> list[Check]:
    """Those that are declared for it, or else the checks that speak of tests. A linter would name none."""
    if declared := commands or [Check(each) if isinstance(each, str) else each for each in settings.acceptance]:
        return list(declared)
    return test_suites(settings.all_checks)


def test_suites(checks: Mapping[str, Check]) -> list[Check]:
    likely = [check for name, check in checks.items() if check.junit or re.search("test|jest|spec", name + check.run)]
    return likely or list(checks.values())


def given_files(suites: list[Check], files: Sequence[str]) -> tuple[list[Check], list[str]]:
    """Each command that asks for files gets those under its folder, or is left out. Also gives what none would run."""
    given, unclaimed = [], set(files)
    for check in suites:
        own = [name for path in files if not (name := posixpath.relpath(path, check.cwd)).startswith("../")]
        unclaimed -= {posixpath.normpath(f"{check.cwd}/{name}") for name in own} if FILES in check.run else {*files}
        if own or FILES not in check.run:
            given.append(replace(check, run=check.run.replace(FILES, shlex.join(f"./{name}" for name in own))))
    roots = ", ".join(check.cwd for check in suites)
    return given, [f"{path} is under no folder in which tests are run: {roots}." for path in sorted(unclaimed)]
