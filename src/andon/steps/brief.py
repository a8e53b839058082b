"""Writes what an agent is told: the stable part first, so that the provider's cache holds across tickets."""

import json
from collections.abc import Iterable, Iterator

from andon.checks.digest import digest
from andon.core.change import HOME, Span, is_empty
from andon.core.requests import Request
from andon.core.results import CheckResult, Result
from andon.core.seal import SHEET, SPECS, TESTS
from andon.core.text import fenced, listed
from andon.core.values import ITEM, as_text
from andon.git.checkout import Checkouts
from andon.steps.outline import Outline, outline

_OUTPUT_BYTES = 12_500
_DIFF_BYTES = {"review": 100_000, "work": 4_000}
"""A reviewer is handed the diff. A fixer starts from the failure, and has git for a long one."""
_MOST_NAMES = 30
_PLACES = {TESTS: "tests, their fixtures and their settings", SHEET: f"the sheet and its folder, under {SPECS}/"}
_OF_RULES = {
    "tester": "Give each test its planned name, spelt as the language requires. Quote the rule beside its assertions.",
    "writer": "They outrank a finding that contradicts them. Invent none: list an uncovered case under `unverified`.",
    "reader": "Trace each to a test and to the code. A rule with no test, behaviour with no rule, and a test that is "
    "hollow or stronger than its rule are major.",
}
_OF_THE_SEAL = {
    "tester": "What you change is proved again on the old code, and the signer is shown the difference.",
    "writer": "Make them pass. They are locked, as are existing tests, fixtures and the settings of the checks: a "
    "change to any, even a test appended to a sealed file, stops the ticket. If a locked file is wrong or has to "
    "change, leave it and say which and why under `wrong_test`, which goes to the tester.",
    "reader": "Code saw each fail before the change and pass after it. Judge whether they test what was asked, and "
    "whether the code does more than satisfy them.",
}


def brief(request: Request, checkouts: Checkouts, component: str = "") -> str:
    """`component` tells a confined step what it can see."""
    sections = [
        request.step.prompt,
        *_setting(request),
        *_ticket(request),
        component,
        *_proofs(request),
        *_inputs(request),
        *_to_fix(request),
    ]
    if request.previous and (reminder := _reminder(request.previous)):
        sections.append(f"## From the last call\n\n{reminder}")
    is_needed = request.step.report == "review" or request.causes or request.previous
    if request.step.is_tester:
        pass  # Tests are written from the ticket, and not from the code that is to meet them.
    elif is_needed and not is_empty(request.change):
        sections += _work_so_far(request, outline(checkouts, request.sites, request.change))
    elif not is_empty(request.change):
        sections.append(f"## The work so far, already in the working tree\n\nRead it with {_diff_commands(request)}.")
    for source in request.sources:
        work = {name: Span(source.origin[name].tip, span.tip) for name, span in source.change.items()}
        diff, room = outline(checkouts, request.sites, work).diff, _DIFF_BYTES["review"] // len(request.sources)
        cut = f"The diff goes on for {len(diff) - room} characters more." * (len(diff) > room)
        sections += [f"## Candidate {source.name}", fenced(source.summary), fenced(diff[:room], "diff"), cut]
    return "\n\n".join(filter(None, sections)) + "\n"


def _inputs(request: Request) -> Iterator[str]:
    for name, summary in request.earlier.items():
        yield f"## What the step {name} reported\n\n{fenced(summary)}"
    # In a repair, the item may be another component than the one to work in.
    is_component = request.component and as_text(request.inputs.get(ITEM)) in request.settings.components
    if inputs := {name: value for name, value in request.inputs.items() if not (name == ITEM and is_component)}:
        yield f"## Inputs\n\n{fenced(json.dumps(inputs, ensure_ascii=False, indent=1), 'json')}"
    if request.step.outputs:
        wanted = [f"`{name}` ({kind.replace('?', ', optional')})" for name, kind in request.step.outputs.items()]
        fixed = [f"`{path}` must be {json.dumps(value)}." for path, value in request.step.matches.items()]
        yield " ".join([f"Your report must also give: {', '.join(wanted)}.", *fixed])
    if commands := [check.expectation for check in request.step.accept if not isinstance(check, str)]:
        yield f"## Acceptance, which code runs after you\n\n{_bullets(commands)}"


def _diff_commands(request: Request) -> str:
    spans = request.change.items()
    return " and ".join(f"`git {f'-C {name} ' * (name != HOME)}diff {span.start.commit[:12]}`" for name, span in spans)


def follow_up(request: Request) -> str:
    """For a call that goes on from its conversation."""
    reminder = _reminder(request.previous) if request.previous else None
    return f"{reminder or 'You were interrupted.'} Go on from where you were, and end with your report.\n"


def _reminder(previous: Result) -> str | None:
    match previous.outcome:
        case "no-report":
            return f"You gave no valid report ({previous.detail}). Your edits are kept."
        case "install":
            return "The dependencies are installed."
        case "dependencies" | "perimeter" | "seal" | "stalled" | "crashed":
            return previous.detail
    return None


def _setting(request: Request) -> Iterator[str]:
    home = request.sites[HOME]
    yield "Nobody is watching, git is read-only, and you are offline." * request.step.is_call
    yield "Leave your edits in the working tree, uncommitted." * request.step.is_writer
    # A CLI takes these into its system prompt; any other program has only its brief.
    if home.instructions and request.agent.command:
        yield f"## The repository's instructions\n\n{home.instructions}"
    if request.step.is_writer:
        commands = [
            f"`{check.run}`" + (f" in {check.cwd}" * (check.cwd != ".")) for check in home.settings.all_checks.values()
        ]
        yield (
            f"The checks: {', '.join(commands)}."
            if commands
            else "This project has no checks, so try your work yourself. Fix any failure that you caused; "
            "list under `unverified` those that were there before."
        )
        if request.step.writes != ("*",):
            barred = [pattern[1:] for pattern in request.step.writes if pattern.startswith("!")]
            places = [_PLACES.get(pattern, pattern) for pattern in request.step.writes if not pattern.startswith("!")]
            yield f"Write only in: {', '.join(places)}." * (places != ["*"])
            yield f"Do not write in: {', '.join(barred)}." * bool(barred)
    yield "Use ${TMPDIR:-/tmp} for scratch files. andon.yaml and .andon/ may not be changed."
    if neighbours := [site.root for name, site in request.sites.items() if name != HOME]:
        yield f"The ticket also spans these repositories: {', '.join(neighbours)}."


def _ticket(request: Request) -> Iterator[str]:
    ticket = request.ticket
    yield f"## Ticket {ticket.id}: {ticket.title}"
    if ticket.body:
        yield ticket.body
    if tasks := [f"{task.id}: {task.title}" for task in ticket.tasks if not task.done]:
        yield f"Open sub-tasks; cite in your summary those that you finish, as {ticket.id}/ID:\n{_bullets(tasks)}"
    said = [
        f"Asked: {note.question}\n  {note.by} answers: {note.text}" if note.question else f"{note.by}: {note.text}"
        for note in request.notes
    ]
    if notes := [*ticket.notes, *said]:
        yield f"Notes, which are part of the ticket:\n{_bullets(notes)}"


def _proofs(request: Request) -> Iterator[str]:
    side = "tester" if request.step.is_tester else "writer" if request.step.is_writer else "reader"
    is_about_code = not request.step.subject and SHEET not in request.step.writes
    if request.rules:
        rules = (
            f"{rule.id}{' (assumed)' * bool(rule.if_wrong)}: {rule.statement}"
            + "".join(f"\n  test: {name}" for name in rule.tests if side == "tester")
            for rule in request.rules
        )
        sheets = ", ".join(dict.fromkeys(rule.file for rule in request.rules))
        yield f"## The rules, from {sheets}\n\n{_bullets(rules)}"
        yield _OF_RULES[side] if is_about_code and (request.seal or side == "tester") else ""
    if request.seal and is_about_code:
        tests = [f"{test.name}: {test.why if test.was_red else 'green already'}" for test in request.seal.tests]
        files = _names(tuple(request.seal.files), _MOST_NAMES)
        yield f"## The sealed tests, in {files}\n\nBefore the change:\n{_bullets(listed(tests, _MOST_NAMES))}"
        yield _OF_THE_SEAL[side] + " You may add test files of your own." * (
            side == "writer" and not request.is_confined
        )


def _to_fix(request: Request) -> Iterator[str]:
    if not request.causes:
        return
    yield "## To fix"
    red = request.red_checks
    for cause in request.causes:
        if cause.outcome == "revised":
            yield f"The human who signs asks for this change:\n\n{cause.detail}"
        elif cause.outcome == "referred":
            yield f"A writer sends this back:\n\n{fenced(cause.detail)}"
        elif cause.outcome == "unproved":
            yield f"The tests prove nothing yet:\n\n{fenced(cause.detail)}"
        elif cause.outcome == "conflict":
            yield f"{cause.detail} Keep what both sides meant, and leave no conflict marker."
            if request.seal and not request.step.is_tester:
                yield "In tests, keep every line of both sides but imports. Where you cannot, report `wrong_test`."
        elif not cause.checks and not (cause.report and cause.report.findings) and cause.detail:
            yield f"A step ended as `{cause.outcome}`: {cause.detail}"
        if cause.report and cause.report.findings:
            yield _bullets(cause.report.graded_findings)
    for check in red:
        yield f"The check {_named(check)} is red."
        if check.already_red:
            yield f"Not yours to fix, since they fail on the base too: {_names(check.already_red, 5)}."
        yield fenced(digest(check.output, check.failed, _OUTPUT_BYTES // len(red)))


def _work_so_far(request: Request, change: Outline) -> Iterator[str]:
    if request.step.report == "review":
        yield from _evidence(request, change)
    yield "## The change" if request.step.report == "review" else "## The work so far, already in the working tree"
    if len(change.diff) <= _DIFF_BYTES["work" if request.step.subject else request.step.report]:
        yield fenced(change.diff, "diff")
    else:
        yield f"Read it with {_diff_commands(request)}. It touches: {_names(change.files, _MOST_NAMES)}."


def _evidence(request: Request, change: Outline) -> Iterator[str]:
    if change.flags:
        yield f"## Flags, raised by code\n\n{_bullets(map(str, change.flags))}"
    results = (
        f"{_named(check)}: {check.result}"
        + f"; red on the base too: {_names(check.already_red, _MOST_NAMES)}" * bool(check.already_red)
        + f"; passed only on a second try: {_names(check.flaky, _MOST_NAMES)}" * bool(check.flaky)
        for check in request.checks
    )
    yield f"## Check results\n\n{_bullets(results) or 'None ran.'}"
    if report := request.write_up:
        yield f"## The author's account\n\n{fenced(chr(10).join(report.account))}"
    if request.previous and request.previous.report and request.previous.report.findings:
        earlier = _bullets(request.previous.report.graded_findings)
        yield f"## Findings of the last review\n\nStart by checking that each is dealt with.\n\n{earlier}"


def _named(check: CheckResult) -> str:
    return f"'{check.name}'" + f" (`{check.command}`)" * bool(check.command)


def _names(names: tuple[str, ...], most: int) -> str:
    return ", ".join(listed(names, most))


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
