"""Holds a writer to the seal, and the sealed tests to passing."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from andon.checks.cases.case import Case
from andon.checks.cases.declared import Runs
from andon.checks.cases.reasons import stem
from andon.checks.flags import find_flags, paths
from andon.checks.flags.source import Source
from andon.checks.sides import Sides
from andon.core.change import HOME, Change, Edit, Span
from andon.core.events import Site
from andon.core.requests import Request
from andon.core.results import CheckResult, Result
from andon.core.seal import SEALED, SHEET, Seal, SealedTest
from andon.core.text import listed
from andon.core.units import count
from andon.environment.room import DependencyError
from andon.git.store import Store
from andon.steps.observe import NoResult, Subject
from andon.steps.spec.rules import unamended
from andon.steps.tdd import proof as proving
from andon.steps.workshop import Workshop
from andon.system.tasks import blocking

_TAMPERING = ("check-definition", "test-removed", "test-skipped", "test-edited")
_CONFLICT = re.compile(rb"(?ms)^<{7} [^\n]*\n(.*?)(?:^\|{7} .*?)?^={7}\r?\n(.*?)^>{7} [^\n]*\n?")


def breaches(store: Store, request: Request, seal: Seal, edits: Sequence[Edit]) -> tuple[list[Edit], Seal]:
    """What a writer who is no tester may not have done, and the seal with the tests that it has added."""
    settled = _settled(store, request, edits)
    edits = [edit for edit in edits if edit not in settled]
    touched = Sides(edits, store.read, request.settings).tests
    if request.step.is_tester:
        return [], replace(seal, extras=tuple(path for path in seal.extras if path not in touched))
    commands, span = [check.run for check in request.settings.all_checks.values()], request.change[HOME]
    # What a writer has added stays its own to change. What the file held before the ticket never becomes so.
    at_first = {edit.path: edit.old for edit in store.edits(span.start.tree, span.tip.tree) if edit.path in seal.extras}
    judged = (replace(edit, old=at_first.get(edit.path, edit.old)) for edit in edits)
    flags = find_flags([edit for edit in judged if edit.old or edit.new], store.read, commands)
    tampered, sheets = {flag.path for flag in flags if flag.kind in _TAMPERING}, proving.sheet_folders(request)
    broken = [edit for edit, keeps_both in settled.items() if not keeps_both] + [
        edit
        for edit in edits
        if edit.path in tampered
        or (edit.path.startswith(sheets) and SHEET not in request.step.writes)
        or (edit.path in touched and (edit.path in seal.files or _is_a_fixture(store, edit)))
    ]
    added = touched.keys() - {edit.path for edit in broken}
    return broken, replace(seal, extras=tuple(sorted({*seal.extras, *added})))


def _settled(store: Store, request: Request, edits: Sequence[Edit]) -> dict[Edit, bool]:
    """The edits that settle a conflict, and whether each keeps the tests of both sides. The next check proves them."""
    edits = [edit for edit in edits if edit.path in request.conflicts.get(HOME, ())]
    blobs, settled = store.read([blob for edit in edits for blob in (edit.old, edit.new) if blob]), {}
    for edit in edits:
        if _CONFLICT.search(marked := blobs.get(edit.old or "", b"")):
            now = Source(edit.path, blobs.get(edit.new or ""))
            ours, theirs = (Source(edit.path, _CONFLICT.sub(side, marked)) for side in (rb"\1", rb"\2"))
            lost = (Counter(ours.lines) | Counter(theirs.lines)) - Counter(now.lines)
            settled[edit] = not (lost or now.skips - ours.skips - theirs.skips)
    return settled


def _is_a_fixture(store: Store, edit: Edit) -> bool:
    """An empty `__init__.py` only makes room for a writer's own tests."""
    is_room = edit.path.endswith("/__init__.py") and not any(store.read([*filter(None, (edit.old, edit.new))]).values())
    return paths.role(edit.path) == paths.Role.FIXTURE and not (is_room and edit.new)


async def verify(shop: Workshop, request: Request, seal: Seal) -> Result:
    """Green only if the sealed files are as they were proved, and each sealed test is seen to pass."""
    checks, rules = [], None
    for folder in seal.proofs:
        if await blocking(proving.sealed_files, shop, request, seal, folder) != seal.proofs[folder].files:
            again = replace(request, seal=seal, referral="They were changed by hand, by a merge or by a command.")
            proved = await proving.attempt(shop, again, folder, seal.proofs[folder].commands)
            if not proved.seal:
                return proved
            seal, rules = proved.seal, proved.rules
        try:
            checks.append(await _see_them_pass(shop, request.sites, request.change, seal, folder, request.fresh))
        except (NoResult, DependencyError) as error:
            return _without_result(error)
    # A confined writer could not amend a sheet, so that waits for the checks of the whole.
    checks += [] if request.is_confined else await blocking(_of_earlier_sheets, shop, request, seal)
    return replace(_verdict(checks), seal=seal, rules=rules)


async def verify_merged(
    shop: Workshop, sites: Mapping[str, Site], change: Change, seal: Seal, folders: Sequence[str], fresh: bool
) -> Result:
    """Beside other work, where the sealed files may differ and nothing is proved anew."""
    try:
        return _verdict([await _see_them_pass(shop, sites, change, seal, folder, fresh) for folder in folders])
    except (NoResult, DependencyError) as error:
        return _without_result(error)


def _verdict(checks: Sequence[CheckResult]) -> Result:
    red = [f"The {check.name} are red: {', '.join(listed(check.failed, 3))}." for check in checks if not check.passed]
    return Result("red" if red else "green", " ".join(red), checks=tuple(checks))


def _without_result(error: NoResult | DependencyError) -> Result:
    if isinstance(error, NoResult):
        return Result(error.outcome, f"The sealed tests gave no result: {error.reason}.")
    return Result("red", error.cause, checks=(CheckResult(SEALED, "red", output=f"{error.cause}\n\n{error.output}"),))


def _of_earlier_sheets(shop: Workshop, request: Request, seal: Seal) -> list[CheckResult]:
    store = shop.store(request.sites)
    found = dict(unamended(store, request.change[HOME], seal.files, request.rules))
    said = [f"{test} is planned by {rule.id} of {rule.file}, and was changed." for test, rule in found.items()]
    output = "\n".join([*listed(said, 30), "Amend each of these rules to say what holds now, or report `wrong_test`."])
    return [CheckResult("earlier sheets", "red", failed=tuple(found), output=output)] if found else []


async def _see_them_pass(
    shop: Workshop, sites: Mapping[str, Site], change: Change, seal: Seal, folder: str, fresh: bool
) -> CheckResult:
    name, proof = SEALED + f" of {folder}" * (folder != "."), seal.proofs[folder]
    result = CheckResult(name, "green", command="; ".join(check.run for check in proof.commands))
    store, span = shop.store(sites), change[HOME]
    edits = store.edits(span.start.tree, span.tip.tree)
    # A writer's own test could stand in for the code, by patching it or, in Go, by declaring it.
    # Rust's are built apart, or else lie among the code.
    if extras := [edit for edit in edits if edit.path in seal.extras and not edit.path.endswith(".rs")]:
        tree = await blocking(store.without, span.tip.tree, extras)
        span = Span(span.start, await blocking(store.commit, tree, [span.start.commit], "Sealed tests alone"))
    subjects = [Subject(shop, sites, HOME, check, change | {HOME: span}) for check in proof.commands]
    parts = {stem(part) for edit in edits if edit.new for part in edit.path.split("/")}
    if absent := tuple(module for module in proof.modules if stem(module) not in parts):
        said = f"The tests were proved red for lack of {', '.join(absent)}, and the change does not bring it."
        return replace(result, result="red", failed=absent, output=said)
    first: dict[str, str] = {}
    for is_second in (False, True):
        runs = [await subject.list_tests(second=is_second, fresh=fresh) for subject in subjects]
        unmet = dict(_unmet(proof.tests, [case for run in runs for case in run.cases]))
        result = replace(result, cached=all(run.cached for run in runs), log=runs[0].observed.log)
        if not unmet:
            return replace(result, result="flaky" if first else "green", flaky=tuple(first))
        first = first or unmet
        if any(run.observed.timed_out for run in runs):
            break
    said = "\n".join(listed([f"{test} {how}." for test, how in unmet.items()], 30))
    said += f"\nThey run without the tests added to {', '.join(listed([e.path for e in extras], 5))}." * bool(extras)
    output = "\n\n".join([f"{count(len(unmet), 'sealed test')} to go:\n{said}", *(run.observed.output for run in runs)])
    return replace(result, result="red", failed=tuple(unmet), output=output)


def _unmet(tests: Sequence[SealedTest], cases: list[Case]) -> Iterator[tuple[str, str]]:
    by_name, declared = dict[str, list[Case]](), Runs(cases)
    for case in cases:
        by_name.setdefault(case.name, []).append(case)
    for test in tests:
        runs = by_name.get(test.name, []) if test.has_run else declared.of(test.file, test.name)
        if statuses := {case.status for case in runs} - {"passed"} if runs else {"absent"}:
            how = {"absent": "did not run", "skipped": "was skipped"}.get(min(statuses), "fails")
            yield test.name if test.has_run else f"{posixpath.basename(test.file)}: {test.name}", how
