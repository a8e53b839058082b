"""The action `prove`: runs the new tests on the code as it was, and seals them if each is red for the right reason."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from andon.checks.cases.declared import declared, edited
from andon.checks.cases.reasons import Code
from andon.checks.cases.weighing import Written, weigh
from andon.checks.flags import paths
from andon.checks.flags.source import split_inline_tests
from andon.checks.sides import Sides, is_beside_code
from andon.core.change import HOME, Change, Edit, Span
from andon.core.errors import UsageError
from andon.core.events import Site
from andon.core.flow import Step
from andon.core.requests import Request
from andon.core.results import Result
from andon.core.seal import Proof, Reseal, Seal, bears
from andon.core.settings import Check
from andon.core.text import listed
from andon.core.units import count
from andon.ecosystems.manifests import as_text
from andon.environment.room import DependencyError
from andon.git.store import Store
from andon.steps.action import Context
from andon.steps.confinement import layout_of
from andon.steps.listing import Listing
from andon.steps.observe import NoResult, Subject
from andon.steps.spec.rules import reread
from andon.steps.tdd.suites import FILES, given_files, suites_of, test_suites
from andon.steps.workshop import Workshop
from andon.system.tasks import blocking

_LONGEST_DIFF = 20_000
_MANIFESTS = ("go.mod", "Cargo.toml", "package.json")


async def prove(
    context: Context,
    folder: str | None = None,
    commands: list[Check] | None = None,
    new_modules: list[str] | None = None,
    expected_green: dict[str, str] | None = None,
    new_signatures: list[str] | None = None,
) -> Result:
    request, folder = context.request, folder or context.request.component or "."
    commands = commands or test_suites(layout_of(request).checks(folder) if request.is_confined else {})
    claims = new_modules or (), expected_green or {}, new_signatures or ()
    return await attempt(context.shop, request, folder, commands, *claims)


async def _try_first(shop: Workshop, sites: Mapping[str, Site], base: Change, step: Step) -> None:
    suites = suites_of(sites[HOME].settings)
    has_its_own = "commands" in step.inputs or any(each.checks for each in sites[HOME].settings.components.values())
    if has_its_own or any(FILES in check.run for check in suites):
        return
    for check in suites:
        if (await Subject(shop, sites, HOME, check, base).list_tests()).cases:
            return
    raise _names_none(suites)


def _names_none(suites: Sequence[Check]) -> UsageError:
    commands = ", ".join(f"`{check.run}`" for check in suites)
    return UsageError(
        f"This flow proves tests one by one, and {commands or 'the project'} names none.",
        "andon reads pytest, unittest, vitest, jest, mocha, node --test, go test and cargo test. For another runner, "
        "have it write JUnit XML, and say where in andon.yaml:\n  checks: {test: {run: COMMAND, junit: report.xml}}",
    )


prove.try_first = _try_first  # type: ignore[attr-defined]


async def attempt(
    shop: Workshop,
    request: Request,
    folder: str,
    commands: Sequence[Check] | None,
    new_modules: Sequence[str] = (),
    expected_green: Mapping[str, str] = {},
    new_signatures: Sequence[str] = (),
) -> Result:
    seal, store, span = request.seal or Seal({}), shop.store(request.sites), request.change[HOME]
    try:
        rules = await blocking(reread, store, span.tip.tree, request.rules)
    except UsageError as error:
        return Result("blocked", f"The sheet has changed, and is no longer sound. {error.in_full()}")
    earlier = seal.proofs.get(folder)
    if earlier:
        new_modules, new_signatures = [*earlier.modules, *new_modules], new_signatures or earlier.signatures
        expected_green = {test.name: test.why for test in earlier.tests if not test.was_red} | dict(expected_green)
    files = await blocking(sealed_files, shop, request, seal, folder)
    before = await blocking(_with_old_code, store, request, seal, folder)
    written = await blocking(_written, store, span, files)
    suites = suites_of(request.settings, commands)
    runnable = [each for each in written if each.new or paths.role(each.path) > paths.Role.FIXTURE]
    given, faults = given_files(suites, [each.path for each in runnable])
    try:
        subjects = [Subject(shop, request.sites, HOME, check, before) for check in given]
        runs = [await subject.list_tests(fresh=request.fresh) for subject in subjects]
        named = [(subject, run) for subject, run in zip(subjects, runs, strict=True) if run.cases]
        old_suites, _ = given_files(suites, [each.path for each in runnable if each.existed])
        old_runs = await _as_it_was(shop, request, folder, old_suites)
    except NoResult as doubt:
        return Result(doubt.outcome, f"The tests gave no result: {doubt.reason}.")
    except DependencyError as error:
        return Result("unproved", f"{error.cause}\n\n{error.output[-4000:]}")
    on_base = [case for run in old_runs for case in run.cases]
    # A component's runner is first met here. If it goes from green to red and names nothing, no tester can help.
    if not (named or on_base) and any(r.observed.green for r in old_runs) and not all(r.observed.green for r in runs):
        return Result("unrunnable", _names_none(given).in_full())
    code = await blocking(_code, store, before[HOME].tip.tree, new_modules, new_signatures)
    weighed = weigh(written, on_base, [case for run in runs for case in run.cases], code, expected_green)
    faults += weighed.faults
    faults += [
        f"{rule.id} plans the test '{name}', and no new test bears that name."
        for rule in rules
        for name in rule.tests
        if not any(bears(test.name, name) for test in weighed.tests) and not weighed.faults
    ]
    if faults or not weighed.tests:
        faults = listed(faults, 40) or ["No test was added, and none has turned red."]
        said = [run.observed.output[-3000:] for run in runs if not (named or run.observed.green)]
        return Result("unproved", "\n".join([*faults, *said]), rules=rules)
    reseals = earlier.reseals if earlier else ()
    if earlier and earlier.files != files and not await blocking(_was_only_carried, store, earlier, span, files):
        changed = {path for path in files | earlier.files if files.get(path) != earlier.files.get(path)}
        reseals += (Reseal(request.referral, await blocking(_diff, store, earlier.tree, span.tip.tree, changed)),)
    checks = tuple(subject.check for subject, _ in named)
    modules, signatures = tuple(sorted(weighed.modules)), tuple(new_signatures)
    proof = Proof(tuple(weighed.tests), files, checks, span.tip.tree, modules, reseals, signatures, span.start.tree)
    red = sum(test.was_red for test in proof.tests)
    detail = f"{count(red, 'test')} red" + f", {len(proof.tests) - red} expected green" * (red < len(proof.tests))
    sealed = replace(seal, proofs=seal.proofs | {folder: proof})
    return Result("done", f"{detail}; sealed", outputs={"tests_only": not red}, seal=sealed, rules=rules)


async def _as_it_was(shop: Workshop, request: Request, folder: str, suites: list[Check]) -> list[Listing]:
    """The tests with none of the ticket's work in that folder. What its work elsewhere did is not this tester's."""
    store, span = shop.store(request.sites), request.change[HOME]
    edits, _ = await blocking(_sides, store, request, folder)
    tree = span.start.tree if folder == "." else await blocking(store.without, span.tip.tree, edits)
    tip = span.start if tree == span.start.tree else await blocking(store.commit, tree, [span.start.commit], "Before")
    change = {name: Span(each.start, tip if name == HOME else each.start) for name, each in request.change.items()}
    runs = list[Listing]()
    for check in suites:
        try:
            runs.append(await Subject(shop, request.sites, HOME, check, change).list_tests())
        except NoResult:
            is_new = folder != "." and not await blocking(store.git, "ls-tree", tree, "--", folder)
            if not is_new:
                raise
    return runs


def sheet_folders(request: Request) -> tuple[str, ...]:
    return tuple({f"{posixpath.dirname(rule.file)}/" for rule in request.rules if "/" in rule.file})


def sealed_files(shop: Workshop, request: Request, seal: Seal, folder: str) -> dict[str, str]:
    """All that the ticket has written for its tests under that folder, and its sheet, as they are now."""
    store = shop.store(request.sites)
    edits, sides = _sides(store, request, folder)
    sheets = {edit.path: edit.new or "" for edit in edits if edit.path.startswith(sheet_folders(request))}
    # One that came with the base is no edit of the ticket's, and changes with that base.
    for path in {rule.file for rule in request.rules} - sheets.keys() - {""}:
        sheets[path] = "".join(store.git("ls-tree", request.change[HOME].tip.tree, "--", path).split()[2:3])
    return {path: mark for path, mark in sides.tests.items() if path not in seal.extras} | sheets


def _sides(store: Store, request: Request, folder: str) -> tuple[list[Edit], Sides]:
    span = request.change[HOME]
    within = "" if folder == "." else f"{folder}/"
    edits = [edit for edit in store.edits(span.start.tree, span.tip.tree) if edit.path.startswith(within)]
    return edits, Sides(edits, store.read, request.settings)


def _with_old_code(store: Store, request: Request, seal: Seal, folder: str) -> Change:
    """A test that is corrected late may well pass on the new code, so the proof never runs there."""
    span, (edits, sides) = request.change[HOME], _sides(store, request, folder)
    undone = {edit.path: edit for edit in (*sides.code, *(edit for edit in edits if edit.path in seal.extras))}
    for path, content in sides.spliced.items():
        if path not in seal.extras:
            undone[path] = replace(undone[path], old=store.write(content))
    # A sheet is no code, and leaving it in spares a tree that nothing else would use.
    kept = [edit for edit in undone.values() if not edit.path.startswith(sheet_folders(request))]
    tip = store.commit(store.without(span.tip.tree, kept), [span.start.commit], "Tests") if kept else span.tip
    return request.change | {HOME: Span(span.start, tip)}


def _written(store: Store, span: Span, files: Mapping[str, str]) -> list[Written]:
    blobs = store.read([f"{side.tree}:{path}" for path in files for side in (span.start, span.tip)])
    written = []
    for path in filter(files.get, files):
        old, new = blobs.get(f"{span.start.tree}:{path}"), blobs.get(f"{span.tip.tree}:{path}", b"")
        titles = declared(path, new)
        written.append(Written(path, declared(path, old), titles, old is not None, edited(titles, old or b"", new)))
    return written


def _was_only_carried(store: Store, earlier: Proof, span: Span, files: Mapping[str, str]) -> bool:
    """The ticket adds and removes the same lines on a newer base. What others put beside them is no news."""

    def lines(path: str, *trees: str) -> Counter[str]:
        blobs = store.read([f"{tree}:{path}" for tree in trees])
        texts = (as_text(blobs.get(f"{tree}:{path}")).split("\n") for tree in trees)
        tests = (split_inline_tests(rows)[1] if is_beside_code(path) else rows for rows in texts)
        return Counter(row for rows in tests for row in rows if row.strip())

    return earlier.start not in ("", span.start.tree) and all(
        lines(path, earlier.tree, span.start.tree) == lines(path, span.tip.tree, earlier.start)
        for path in {*files, *earlier.files}
    )


def _code(store: Store, tree: str, new_modules: Sequence[str], new_signatures: Sequence[str]) -> Code:
    entries = store.entries(tree)
    manifests = [blob for path, (_, blob) in entries.items() if posixpath.basename(path) in _MANIFESTS]
    return Code(entries.keys(), store.read(manifests), new_modules, new_signatures)


def _diff(store: Store, old: str, new: str, paths: set[str]) -> str:
    others = [edit for edit in store.edits(old, new) if edit.path not in paths]
    return store.diff(old, store.without(new, others))[:_LONGEST_DIFF]
