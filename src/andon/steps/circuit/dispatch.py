"""The action `dispatch`: hands what went wrong to the role and the component that own it, one at a time."""

import re
import zlib
from collections.abc import Iterator

from msgspec.structs import replace

from andon.checks.sections import leaf, split_sections
from andon.core.components import BUILDER, TESTER, WHOLE, Aim, Layout, aim_of
from andon.core.requests import Request
from andon.core.results import CheckResult, Finding, Report, Result
from andon.core.text import listed
from andon.steps.action import Context
from andon.steps.check import run_component_checks
from andon.steps.confinement import layout_of, owners_of

_RED, _TICKET = "red", "ticket"


async def dispatch(context: Context, given: list[str] | None = None, last: str | None = None) -> Result:
    """`given` and `last` are its own earlier outputs: what it has handed out, and to which component."""
    request, layout, given = context.request, layout_of(context.request), given or []
    for aim, findings in _errands(request, layout, last or request.component):
        key = f"{aim} {zlib.crc32(repr(findings).encode())}"
        if key not in given:
            return _assign(request, layout, aim, Result("", report=Report("done", findings=findings)), [*given, key])
    red = request.red_checks
    # A human who says where to restart has answered the red that stopped the run.
    if not red or given:
        return Result("done", "all is handed out", outputs={"given": given})
    owners = await _owners(context, layout, red)
    # Providers come first, and what their users suffer may follow from them. The checks will tell what is left.
    for folder in layout.up_to(request.component) if request.component else layout.listed:
        if own := tuple(_share(each, layout, folder) for at, each in owners if layout.answerable_for(at) == folder):
            return _assign(request, layout, Aim(BUILDER, folder), Result("", checks=own), [_RED])
    if request.component:
        return _assign(request, layout, Aim(BUILDER, request.component), Result("", checks=tuple(red)), [_RED])
    names = ", ".join(listed([name for check in red for name in check.failed or (check.name,)], 5))
    others = sorted({folder for folder, _ in owners})
    hint = f" It lies in {', '.join(others)}. To add that, begin a note with `{TESTER} {others[0]}:`." if others else ""
    return Result("red", f"No listed component owns this red: {names}.{hint}", outputs={"given": [_RED]})


def _share(check: CheckResult, layout: Layout, folder: str) -> CheckResult:
    """Without the failures of other components, which would show their tests."""
    output, wanted = check.output, set(map(leaf, check.failed))
    others = [f"{each}/" for each in layout.components if folder != WHOLE and each not in (folder, WHOLE)]
    for section in split_sections(output):
        if section.test and section.test not in wanted and any(each in section.body for each in others):
            output = output.replace(section.body, "")
    return replace(check, cached=True, output=output)


def _assign(request: Request, layout: Layout, aim: Aim, cause: Result, given: list[str]) -> Result:
    about = f": {cause.report.findings[0]}" if cause.report else ""
    if aim.role == _TICKET:
        return Result("disputed", f"The reviewer disputes the ticket itself{about}", outputs={"given": given})
    if aim.role not in (TESTER, BUILDER) or aim.component not in layout.listed:
        said = f"A finding names no role and listed component at which to restart{about}"
        return Result("disputed", said, outputs={"given": given})
    # No new behaviour without a red test.
    role = aim.role if request.seal and aim.component in request.seal.proofs else TESTER
    outputs = {"role": role, "component": aim.component, "given": given}
    return replace(cause, outcome="assigned", detail=f"to the {role} of {aim.component}{about}", outputs=outputs)


def _errands(request: Request, layout: Layout, current: str | None) -> Iterator[tuple[Aim, tuple[Finding, ...]]]:
    """The latest cause first. Of a review's, what cannot be handed out, so that no call is paid for before a stop."""
    for cause in reversed(request.causes):
        if cause.outcome == "referred":
            yield Aim(TESTER, _sealed_by(request, cause.detail, current)), (Finding("major", cause.detail),)
        elif cause.outcome == "revised" and (aim := aim_of(cause.detail)):
            yield Aim(aim.role, layout.find(aim.component)), (Finding("major", f"The signer asks: {cause.detail}"),)
        elif cause.report:
            aimed: dict[Aim, list[Finding]] = {}
            for each in (finding for finding in cause.report.findings if finding.is_serious):
                owner = layout.owner(layout.find(each.component or each.file or WHOLE))
                aimed.setdefault(Aim(each.role or "", layout.answerable_for(owner) or owner), []).append(each)
            turns = [Aim(role, folder) for folder in layout.listed for role in (TESTER, BUILDER)]
            yield from (
                (aim, tuple(aimed[aim])) for aim in (*(a for a in aimed if a not in turns), *turns) if aim in aimed
            )


def _sealed_by(request: Request, referral: str, current: str | None) -> str:
    """The component whose sealed file or test the referral names."""
    proofs = request.seal.proofs if request.seal else {}

    def weight(folder: str) -> tuple[bool, bool, bool]:
        names = (leaf(test.name).rpartition(".")[2] for test in proofs[folder].tests)
        is_named = any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", referral) for name in names)
        return any(path in referral for path in proofs[folder].files), is_named, folder == current

    return max(proofs, key=weight, default=current or WHOLE)


async def _owners(context: Context, layout: Layout, red: list[CheckResult]) -> list[tuple[str, CheckResult]]:
    """By the tests' paths; else by each component's own checks; else by the folders that the output names."""
    request = context.request
    found = [each for check in red for each in owners_of(check, layout, request.settings).items() if each[0] != WHOLE]
    if found:
        return found
    cited = [
        (folder, check)
        for check in red
        for folder in layout.components.keys() - {WHOLE}
        if re.search(rf"(?<![\w-]){re.escape(folder)}(?![\w-])", check.output)
    ]
    suspects = layout.up_to(request.component) if request.component else [*layout.listed, *sorted(dict(cited))]
    for folder in dict.fromkeys(suspects):
        own = await run_component_checks(context.shop, request, folder)
        if found := [(folder, check) for check in own.checks if not check.passed]:
            return found
    return cited or [(WHOLE, check) for check in red if WHOLE in layout.listed]
