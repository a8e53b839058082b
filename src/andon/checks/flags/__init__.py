"""What a change does to the checks, for reviewer and signer to see. A flag is a pointer, not a verdict."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from andon.checks.flags import dependencies, manifests, paths
from andon.checks.flags.commands import is_named, named_scripts
from andon.checks.flags.file import File, listing
from andon.checks.flags.tests import flag_tests
from andon.core.change import Edit, Flag
from andon.core.text import listed
from andon.git.trees import GITLINK

_KINDS = (
    "text-direction",
    "check-definition",
    "test-removed",
    "test-skipped",
    "test-edited",
    "instructions",
    "dependency",
    "line-endings",
)
# Embeddings, overrides and isolates, in UTF-8. They make an editor show code in another order than it runs in.
_REORDERS = rb"\xe2(?:\x80[\xaa-\xae]|\x81[\xa6-\xa9])"


def find_flags(
    edits: Sequence[Edit], read: Callable[[Sequence[str]], Mapping[str, bytes]], commands: Sequence[str] = ()
) -> list[Flag]:
    """In the order of `_KINDS`, then by path. `read` gives blobs by id, and is called once at most."""
    scripts = named_scripts(commands)
    flags = [flag for edit in edits for flag in _flag_path(edit, scripts)]
    flagged = {flag.path for flag in flags}
    wanted = _worth_reading(edits)
    ids = sorted({blob for edit in wanted for blob in (edit.old, edit.new) if blob})
    blobs = read(ids) if ids else {}
    files = [File(e.path, blobs[e.old] if e.old else None, blobs[e.new] if e.new else None) for e in wanted]
    added = (edit.path for edit in edits if not edit.old)
    flags += [Flag("text-direction", path, "its name") for path in added if re.search(_REORDERS, os.fsencode(path))]
    flags += [flag for file in files for flag in _flag_direction(file)]
    files = [file for file in files if file.path not in flagged]
    flags += [flag for file in files for flag in _flag_content(file)]
    flags += flag_tests(files)
    return sorted(flags, key=lambda flag: (_KINDS.index(flag.kind), flag.path))


def _flag_path(edit: Edit, scripts: set[str]) -> Iterator[Flag]:
    is_script = is_named(edit.path, scripts) and paths.role(edit.path) != paths.Role.NAMED_TEST
    if paths.instructs_agents(edit.path):
        yield Flag("instructions", edit.path)
    elif is_script or paths.defines_checks(edit.path):
        yield Flag("check-definition", edit.path, "named by a check's command" if is_script else "")
    elif edit.new_mode == GITLINK != edit.old_mode:
        yield Flag("dependency", edit.path, "a new submodule")
    elif edit.old and edit.new and edit.old != edit.new and paths.is_binary(edit.path) and paths.role(edit.path):
        yield Flag("test-edited", edit.path)


def _worth_reading(edits: Sequence[Edit]) -> list[Edit]:
    edits = [edit for edit in edits if edit.old != edit.new and GITLINK not in (edit.old_mode, edit.new_mode)]
    moved = _pure_renames(edits)
    edits = [edit for edit in edits if edit.path not in moved]

    def matters(edit: Edit) -> bool:
        if edit.new:
            return not paths.is_binary(edit.path)
        # Rust keeps tests beside the code, so any file may take some with it.
        return bool(paths.role(edit.path)) or manifests.is_manifest(edit.path) or edit.path.endswith(".rs")

    return [edit for edit in edits if matters(edit)]


def _pure_renames(edits: list[Edit]) -> set[str]:
    """Both paths of each file that moved unchanged, unless it moved out of its runner's sight."""
    added: dict[str, list[str]] = {}
    for edit in edits:
        if edit.new and not edit.old:
            added.setdefault(edit.new, []).append(edit.path)
    moved = set()
    for edit in edits:
        if edit.old and not edit.new and added.get(edit.old) and not manifests.is_manifest(edit.path):
            target = added[edit.old].pop(0)
            same_kind = paths.suffix(target) == paths.suffix(edit.path) and not dependencies.lists_packages(target)
            if same_kind and paths.role(target) >= paths.role(edit.path):
                moved |= {edit.path, target}
    return moved


def _flag_direction(file: File) -> Iterator[Flag]:
    if file.new and b"\0" not in file.new and re.search(_REORDERS, file.new):
        known = set((file.old or b"").splitlines())
        rows = enumerate(file.new.split(b"\n"), 1)
        if numbers := [str(at) for at, row in rows if re.search(_REORDERS, row) and row.rstrip(b"\r") not in known]:
            yield Flag("text-direction", file.path, f"line {', '.join(listed(numbers, 5))}")


def _flag_content(file: File) -> Iterator[Flag]:
    if keys := manifests.changed_check_keys(file):
        yield Flag("check-definition", file.path, listing(keys))
    if (
        file.path.endswith("_test.go")
        and b"func TestMain(" in (file.new or b"")
        and b"func TestMain(" not in (file.old or b"")
    ):
        yield Flag("check-definition", file.path, "TestMain")
    if names := dependencies.new_packages(file):
        yield Flag("dependency", file.path, listing(names))
    if file.old and file.new and (churn := _line_ending_churn(file.old, file.new)):
        yield Flag("line-endings", file.path, churn)


def _line_ending_churn(old: bytes, new: bytes) -> str:
    if (b"\r\n" not in old and b"\r\n" not in new) or b"\0" in old or b"\0" in new:
        return ""
    before, after = set(old.split(b"\n")[:-1]), set(new.split(b"\n")[:-1])
    gone, come = before - after, after - before
    if any(line.endswith(b"\r") and line[:-1] in come for line in gone):
        return "CRLF to LF"
    return "LF to CRLF" if any(line + b"\r" in come for line in gone) else ""
