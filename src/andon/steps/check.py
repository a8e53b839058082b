"""The check step: says of each check whether the change turned it red."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from andon.checks.digest import digest
from andon.core.change import HOME, Change, shown_path
from andon.core.events import Site
from andon.core.frames import Attempt
from andon.core.queue import passed_checks, proofs_apart
from andon.core.requests import Request
from andon.core.results import CheckResult, Result
from andon.core.run import Run
from andon.core.seal import Seal
from andon.core.text import listed
from andon.core.units import count
from andon.core.values import variables
from andon.environment.room import DependencyError
from andon.steps.observe import NoResult, Subject
from andon.steps.workshop import Workshop
from andon.system.tasks import blocking

_MARKER = re.compile(rb"(?m)^(<{7}|>{7}) [0-9a-f]{40}")


async def perform(shop: Workshop, request: Request, announce: Callable[[str], None]) -> Result:
    if request.conflicts and (said := await blocking(still_marked, shop, request, request.change)):
        return Result("red", said, checks=(CheckResult("conflicts", "red", output=said),))
    names = [check for check in request.step.check if isinstance(check, str)]
    subjects = dict(_projects_checks(shop, request.sites, request.change, names))
    if request.is_confined:
        from andon.steps.confinement import layout_of, leaving_out_later_reds

        folders = layout_of(request).up_to(request.component or "") if "all" in names else []
        subjects = _components_checks(shop, request, folders) or subjects
    subjects |= _flows_commands(shop, request.sites, request.change, request)
    if request.seal and names:
        result = await _with_sealed_tests(shop, request, request.seal, subjects, announce)
    else:
        result = await _judge_all(subjects, announce, request.fresh)
    return leaving_out_later_reds(request, result) if request.is_confined else result


def _flows_commands(
    shop: Workshop, sites: Mapping[str, Site], change: Change, work: Request | Attempt
) -> Iterator[tuple[str, Subject]]:
    own = [check for check in work.step.check if not isinstance(check, str)]
    for number, check in enumerate(own, 1):
        name = work.address.path + f" {number}" * (len(own) > 1)
        # Named like one of the project's checks, it would hide that one, here and in the evidence.
        name += " (flow)" * (name in sites[HOME].settings.all_checks)
        yield name, Subject(shop, sites, HOME, check, change, variables(work.inputs))


def _components_checks(shop: Workshop, request: Request, folders: list[str]) -> dict[str, Subject]:
    """None unless each has its own."""
    from andon.steps.confinement import layout_of

    every = [layout_of(request).checks(folder) for folder in folders]
    checks = {name: check for own in every for name, check in own.items() if all(every)}
    return {name: Subject(shop, request.sites, HOME, check, request.change) for name, check in checks.items()}


async def run_component_checks(shop: Workshop, request: Request, folder: str) -> Result:
    return await _judge_all(_components_checks(shop, request, [folder]), lambda _: None, False)


async def _with_sealed_tests(
    shop: Workshop, request: Request, seal: Seal, subjects: Mapping[str, Subject], announce: Callable[[str], None]
) -> Result:
    from andon.steps.tdd.sealing import verify

    announce("the sealed tests")
    sealed = await verify(shop, request, seal)
    if not sealed.seal:
        return sealed
    # A suite that is known to be red would tell the fixer nothing more.
    red = [check for proof in seal.proofs.values() for check in proof.commands] if sealed.outcome == "red" else []
    others = {name: each for name, each in subjects.items() if each.check not in red}
    rest = await _judge_all(others, announce, request.fresh)
    outcome, detail = sealed.outcome if rest.outcome == "green" else rest.outcome, f"{sealed.detail} {rest.detail}"
    return replace(sealed, outcome=outcome, detail=detail.strip(), checks=sealed.checks + rest.checks)


async def run_checks(
    shop: Workshop, sites: Mapping[str, Site], change: Change, *, only: str | None = None, fresh: bool = False
) -> Result:
    """The project's checks, and those of each neighbour that changed; or those of `only` that repository."""
    return await _judge_all(dict(_projects_checks(shop, sites, change, ["all"], only)), lambda _: None, fresh)


async def run_own_checks(shop: Workshop, run: Run, change: Change, *, fresh: bool = False) -> Result:
    """What a run has passed besides the project's checks, again on the content that is to land."""
    results = [
        await _judge_all(dict(_flows_commands(shop, run.sites, change, attempt)), lambda _: None, fresh)
        for attempt in passed_checks(run)
    ]
    if (seal := run.root.lane.seal) and (folders := proofs_apart(run)):
        from andon.steps.tdd.sealing import verify_merged

        results.append(await verify_merged(shop, run.sites, change, seal, folders, fresh))
    checks = tuple(replace(each, name=f"{run.ticket.id}: {each.name}") for result in results for each in result.checks)
    failure = next((result for result in results if result.outcome != "green"), Result("green"))
    # Each could run on the signed content, so one that cannot is this change's fault, and holds back no other.
    return replace(failure, outcome=failure.outcome.replace("unrunnable", "red"), checks=checks)


def _projects_checks(
    shop: Workshop, sites: Mapping[str, Site], change: Change, names: Collection[str], only: str | None = None
) -> Iterator[tuple[str, Subject]]:
    for within in [only] if only else [name for name in sites if name == HOME or not change[name].is_empty]:
        for name, check in sites[within].settings.all_checks.items():
            if "all" in names or name in names:
                yield name if within == HOME else f"{within}:{name}", Subject(shop, sites, within, check, change)


async def _judge_all(subjects: Mapping[str, Subject], announce: Callable[[str], None], fresh: bool) -> Result:
    results = []
    for name, subject in subjects.items():
        announce(subject.check.run)
        try:
            results.append(await (_judge if subject.env is None else _judge_strictly)(subject, name, fresh))
        except NoResult as doubt:
            results.append(_without_result(name, "unrunnable", subject.check.run, doubt))
            return Result(doubt.outcome, f"The check '{name}' gave no result: {doubt.reason}.", checks=tuple(results))
        except DependencyError as error:
            results.append(CheckResult(name, "red", output=f"{error.cause}\n\n{error.output}"))
    red = [_describe(result) for result in results if not result.passed]
    return Result("red" if red else "green", " ".join(red), checks=tuple(results))


async def _judge_strictly(subject: Subject, name: str, fresh: bool) -> CheckResult:
    """A flow's own command is meant to fail before the work, so the base excuses nothing."""
    seen, cached = await subject.observe(fresh=fresh)
    result = CheckResult(name, "green" if seen.green else "red", cached, seen.failed)
    return replace(result, command=subject.check.run, output=seen.output, exit=seen.exit, log=seen.log)


async def _judge(subject: Subject, name: str, fresh: bool) -> CheckResult:
    try:
        return await _compare_with_base(subject, name, fresh)
    except NoResult as doubt:
        if doubt.outcome == "unrunnable" and (subject.sites[subject.within].fix_base or await _runs_on_base(subject)):
            return _without_result(name, "red", subject.check.run, doubt)
        raise


async def _compare_with_base(subject: Subject, name: str, fresh: bool) -> CheckResult:
    command = subject.check.run
    first, cached = await subject.observe(fresh=fresh)
    if first.green:
        return CheckResult(name, "green", cached, command=command, log=first.log)
    # What was red through an outage is no excuse once it is over, so the base is asked again at each new red.
    excused = await _red_on_base(subject.on_base(), first.failed, fresh or (subject.reaches_outside and not cached))
    old = tuple(test for test in first.failed if test in excused)
    if first.failed and old == first.failed:
        return CheckResult(name, "already-red", cached, already_red=old, command=command, log=first.log)
    last = first if first.timed_out else (await subject.observe(second=True))[0]
    new = tuple(test for test in last.failed if test not in excused)
    if last.green or (last.failed and not new):
        flaky = tuple(test for test in first.failed if test not in excused)
        return CheckResult(name, "flaky", cached, already_red=old, flaky=flaky, command=command, log=first.log)
    output = last.output
    if old and Path(last.log).exists():
        output = await blocking(digest, Path(last.log).read_text(errors="replace"), new)
    return CheckResult(name, "red", cached, new, old, command=command, output=output, log=last.log)


async def _red_on_base(base: Subject, failed: tuple[str, ...], fresh: bool) -> set[str]:
    """The tests that fail on the base twice running. Nothing is excused by a base that cannot run."""
    try:
        if failed and set(failed).intersection((once := (await base.observe())[0]).failed):
            twice, cached = await base.observe(second=True)
            if fresh and cached and twice.failed:
                twice, _ = await base.observe(second=True, fresh=True)
            return set(once.failed).intersection(twice.failed)
    except NoResult as doubt:
        if doubt.outcome == "retry-later":
            raise
    return set()


async def _runs_on_base(subject: Subject) -> bool:
    try:
        return subject.on_base().change != subject.change and bool(await subject.on_base().observe())
    except NoResult:
        return False


def _without_result(name: str, result: Literal["red", "unrunnable"], command: str, doubt: NoResult) -> CheckResult:
    output = f"{doubt.output.rstrip()}\n\nIt could not run: {doubt.reason}.".lstrip()
    return CheckResult(name, result, command=command, output=output, log=doubt.log)


def _describe(result: CheckResult) -> str:
    if not result.failed:
        return f"The check '{result.name}' is red."
    names = ", ".join(listed(result.failed, 3))
    return f"The check '{result.name}' is red on {count(len(result.failed), 'test')}: {names}."


def still_marked(shop: Workshop, request: Request, change: Change) -> str | None:
    marked = []
    for name, paths in request.conflicts.items():
        store, span = shop.store(request.sites, name), change[name]
        edits = [edit for edit in store.edits(span.start.tree, span.tip.tree) if shown_path(HOME, edit.path) in paths]
        texts = store.read([edit.new for edit in edits if edit.new])
        marked += [shown_path(name, edit.path) for edit in edits if _MARKER.search(texts.get(edit.new or "", b""))]
    return f"Conflict markers remain in: {', '.join(marked)}" if marked else None
