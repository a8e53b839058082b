"""Turns a node's executable acceptance into checks."""

import re
import shlex

from msgspec.structs import asdict

from andon.core.settings import Check
from andon.project.blueprint.shape import Entry
from andon.project.files import Refuse, leaves_the_project
from andon.project.needs import Needs, without_shell

TIME_LIMIT = 120
_OPTIONS = ("expect_exit", "expect_stdout_contains", "cwd", "timeout_s")
_FORMS = {"run": _OPTIONS, "run_need": (*_OPTIONS, "args"), "path_exists": (), "test": ()}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_OPERATOR = re.compile(r"(?<!\S)(\|\|?|&&?|\d?>>?(&\d)?|<|;)(?!\S)")


def check_of(entry: Entry, needs: Needs, refuse: Refuse) -> Check:
    given = [key for key, value in asdict(entry).items() if value is not None]
    forms = [key for key in given if key in _FORMS]
    if len(forms) != 1:
        raise refuse("an entry has exactly one command.", f"Give it one of: {', '.join(_FORMS)}.")
    if stray := [key for key in given if key not in (*forms, *_FORMS[forms[0]])]:
        raise refuse(f"`{stray[0]}` does not go with `{forms[0]}`.", "Remove it.")
    for path in filter(None, (entry.cwd, entry.path_exists)):
        if leaves_the_project(path):
            raise refuse(f"'{path}' leaves the repository.", "Give a path within it.")
    command = _command(entry, needs, refuse)
    limit, prints = duration(entry.timeout_s or TIME_LIMIT), entry.expect_stdout_contains or None
    return Check(command.run, limit, entry.cwd or command.cwd, exit=entry.expect_exit or 0, prints=prints)


def _command(entry: Entry, needs: Needs, refuse: Refuse) -> Check:
    if entry.run_need:
        need = needs.require(entry.run_need.strip(), refuse)
        return Check(f"{need.run} {one_command(entry.args or '', refuse)}".strip(), cwd=need.cwd)
    if entry.path_exists:
        return Check(shlex.join(["test", "-e", entry.path_exists.strip()]))
    if entry.test:
        return Check(shlex.join(["python3", "-m", "pytest", "-q", "--", entry.test.strip()]))
    return Check(one_command(entry.run or "", refuse))


def one_command(command: str, refuse: Refuse) -> str:
    """With no shell, `true && false` would be green."""
    words = without_shell(command, refuse)
    if operator := _OPERATOR.search(_QUOTED.sub("_", command)):
        remedy = "Give each command an entry of its own, or write sh -c '…'. Quote it if it is an argument."
        raise refuse(f"there is no shell, so `{operator[0]}` would only be an argument.", remedy)
    return words


def duration(seconds: float) -> str:
    return f"{max(seconds, 0.001):.3f}".rstrip("0").rstrip(".") + "s"
