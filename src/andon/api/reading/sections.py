"""What a signer is told above the diff, the most alarming first. Every front presents these same sections."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from andon.api.reading import Reading
from andon.api.reading.account import account, label
from andon.api.reading.proofs import Trace, proofs_of
from andon.api.reading.shown import PROPOSALS, in_lines, shown_outputs
from andon.core.change import HOME
from andon.core.evidence import cautions, current_checks, current_review, write_up, writers_reports
from andon.core.fallbacks import agent_of, cli_and_model
from andon.core.frames import Attempt
from andon.core.results import CheckResult
from andon.core.run import Run
from andon.core.text import escaped, listed, one_line, visible
from andon.core.units import cost, count, format_seconds, format_tokens

Tone = Literal["plain", "good", "warning", "bad", "quiet"]
_MOST_TESTS, _MOST_OUTPUT, _MOST_PROOFS, _LONGEST_TEST = 30, 20, 12, 220


class Remark(Struct, frozen=True):
    """One line of a section. It is text, never markup."""

    text: str
    mark: str = ""
    """A sign or a word that goes before the text: `✓`, `major`, a flag's kind."""
    tone: Tone = "plain"
    aside: str = ""
    """Of less weight, after the text: a check's command."""
    details: tuple[str, ...] = ()
    """Paragraphs below it."""
    output: str = ""
    """Of a program, to be shown as it is."""
    file: str = ""
    line: int | None = None
    """With `file`, the place in the diff that it is about."""

    @property
    def without_place(self) -> str:
        return self.text.removeprefix(f"{self.file}:{self.line}: ")


class Section(Struct, frozen=True):
    key: str
    title: str
    remarks: tuple[Remark, ...]


def sections(reading: Reading) -> tuple[Section, ...]:
    """Those that have something to say."""
    run, stop = reading.run, reading.standing.stop
    every: list[tuple[str, str, Iterable[Remark]]] = [
        ("flags", "Flags", _flags(reading)),
        ("stop", "Question" if reading.standing.state == "waiting" else "Stop", [Remark(stop.detail)] if stop else ()),
        ("request", "Request", _request(run)),
        *((f"shown-{name}", name.capitalize(), _shown(name, items)) for name, items in shown_outputs(run).items()),
        ("proved", "What was proved", proved(run)),
        ("claimed", "What was only claimed", claimed(run)),
        ("findings", "Review", _review(run)),
        ("captures", "Captures", _captures(reading)),
        ("flow", "What the flow did", map(Remark, account(run))),
        ("cost", "Cost", _cost(run)),
    ]
    built = (Section(key, title, tuple(map(_safe, remarks))) for key, title, remarks in every)
    return tuple(section for section in built if section.remarks)


def by_file(told: Iterable[Section]) -> dict[str, list[Remark]]:
    found: dict[str, list[Remark]] = {}
    for remark in (remark for section in told for remark in section.remarks if remark.file):
        found.setdefault(remark.file, []).append(remark)
    return found


def proved(run: Run) -> Iterator[Remark]:
    """What andon itself saw happen on this content."""
    checks = current_checks(run)
    if run.state == "waiting" and not run.stop:
        for name in (name for name in run.settings.all_checks if all(check.name != name for check in checks)):
            yield Remark(f"{name} has not run on this content. It must pass at landing.", "?", "warning")
    for check in checks:
        yield _check(check, "")
    for check in run.returned.checks if run.returned else run.queue_checks:
        if not (check.cached and check.passed):
            yield _check(check, f", merged with {run.sites[HOME].base}")
    if proofs := proofs_of(run):
        yield from (_trace(trace, proofs.pass_now) for trace in proofs.traces)
        for each in proofs.reseals:
            diff = visible(each.diff).rstrip()
            yield Remark(f"The tests were sealed anew: {each.reason}", "!", "warning", output=diff)


def _trace(trace: Trace, pass_now: bool) -> Remark:
    rule, red = trace.rule, sum(test.was_red for test in trace.tests)
    said = f"{rule.id}: {rule.statement}" if rule else f"{count(red, 'test')} red before the change"
    whys = [f"{'' if test.was_red else 'green before too. '}{test.why}" for test in trace.tests]
    tests = [
        f"{test.name}: {'likewise' if why == above else why}"
        for test, why, above in zip(trace.tests, whys, [None, *whys], strict=False)
    ]
    is_proved = pass_now and red > 0
    if not red:
        said = f"{said} No test of it was seen to fail." if rule else "No test was red before the change"
    shown = tuple(listed([one_line(test, _LONGEST_TEST) for test in tests], _MOST_PROOFS))
    return Remark(said, "✓" if is_proved else "?", "good" if is_proved else "warning", details=shown)


def claimed(run: Run) -> Iterator[Remark]:
    """What rests on the word of the agents that wrote it."""
    for rule in run.root.lane.rules:
        if rule.if_wrong:
            yield Remark(f"{rule.id}: {rule.statement}", "assumed", "warning", details=(f"If wrong: {rule.if_wrong}",))
    reports = writers_reports(run)
    for attempt, report in reports:
        if report.summary:
            yield Remark(f"{label(attempt)}: " * (len(reports) > 1) + report.summary)
        if attempt.outcome == "unchanged" and not (attempt.previous and attempt.previous.outcome == "referred"):
            yield Remark(f"That {attempt.address.path} call changed nothing.", tone="warning")
    if claims := write_up(run):
        yield from (Remark(choice, "chose", "warning") for choice in claims.choices)
        yield from (Remark(doubt, "unverified", "warning") for doubt in claims.unverified)


def _flags(reading: Reading) -> Iterator[Remark]:
    if reading.is_edited:
        yield Remark("The branch was changed by hand. The evidence below is for what it was before.", "edited", "bad")
    for flag in reading.change.flags:
        path = visible(flag.path, keep="")
        yield Remark(path + f": {visible(flag.detail, keep='')}" * bool(flag.detail), flag.kind, "bad", file=path)
    for caution in cautions(reading.run):
        yield Remark(caution.text, caution.kind, "bad")


def _request(run: Run) -> Iterator[Remark]:
    if run.ticket.body:
        yield Remark(run.ticket.body)
    for note in run.notes:
        if note.question:
            yield Remark(note.question, "?")
        yield Remark(f"{note.by}: {note.text}", "›")
    if run.rejection:
        yield Remark(f"Rejected by {run.rejection.note.by}: {run.rejection.note.text}", "›")


def _shown(name: str, items: list[object]) -> Iterator[Remark]:
    for number, (text, *details) in enumerate(map(in_lines, items), 1):
        yield Remark(text, f"{number}" if name == PROPOSALS else "·" * (len(items) > 1), details=tuple(details))
    if name == PROPOSALS and items:
        yield Remark("None is acted on. To put one in the plan: andon add NUMBER --from TICKET", tone="quiet")


def _check(check: CheckResult, where: str) -> Remark:
    tests = {"newly red": check.failed, "red on the base too": check.already_red, "flaky": check.flaky}
    details = [f"{kind}: {', '.join(listed(names, _MOST_TESTS))}" for kind, names in tests.items() if names]
    said = f"{check.name} {check.result}{where}"
    if check.passed:
        return Remark(said, "✓", "good" if check.result == "green" else "warning", check.command, tuple(details))
    details += [f"log: {check.log}"] * bool(check.log)
    output = "\n".join(check.output.rstrip().splitlines()[-_MOST_OUTPUT:])
    return Remark(said, "✗", "bad", check.command, tuple(details), output)


def _review(run: Run) -> Iterator[Remark]:
    review, others = current_review(run), {each.address.path: each for each in run.verdicts(of_code=False)}
    for each in filter(None, (review, *others.values())):
        yield from _verdict(run, each)
    for earlier in run.verdicts():
        if earlier is not review and earlier.result and earlier.result.report:
            verdict = "refused" if earlier.outcome == "refused" else "approved"
            findings = "; ".join(map(str, earlier.result.report.findings))
            yield Remark(f"Earlier content was {verdict}{f': {findings}' if findings else '.'}", tone="quiet")


def _verdict(run: Run, review: Attempt) -> Iterator[Remark]:
    if review.result and (report := review.result.report):
        who = f"{review.role}, {cli_and_model(run, review)}" if review.role else f"{review.address.path}, by vote"
        summary, subject = (report.summary,) * bool(report.summary), review.step.subject or ""
        if review.outcome == "refused":
            yield Remark(f"{subject} refused".lstrip(), "✗", "bad", who, summary)
        else:
            yield Remark(f"{subject} approved".lstrip(), "✓", "good", who, summary)
        for each in report.findings:
            tone: Tone = "bad" if each.is_serious else "warning"
            path = visible(each.file or "", keep="")
            yield Remark(str(replace(each, file=path)), each.severity, tone, file=path, line=each.line)


def _captures(reading: Reading) -> Iterator[Remark]:
    for source, group in groupby(reading.captures, lambda each: each.source):
        captures = list(group)
        states, widths = (dict.fromkeys(str(getattr(each, key)) for each in captures) for key in ("state", "width"))
        folder = reading.folder / Path(captures[0].file).parent
        yield Remark(f"{source}: {', '.join(states)}", aside=f"at {' and '.join(widths)} px", output=str(folder))
        for each in (each for each in captures if each.faults):
            yield Remark(f"{each.state} at {each.width} px: {'; '.join(each.faults)}", "≠", "warning")


def _cost(run: Run) -> Iterator[Remark]:
    if run.calls:
        usage, took = run.usage, sum((a.finished_at or a.started_at) - a.started_at for a in run.attempts)
        reads = f" (and {format_tokens(usage.cache_reads)} read from cache)" * bool(usage.cache_reads)
        roles = ", ".join(
            f"{call.role}{f' (fallback: {agent_of(run, call).program})' * bool(call.fallback)}" for call in run.calls
        )
        yield Remark(f"{cost(usage)}{reads}, {format_seconds(took)}; {count(len(run.calls), 'call')}: {roles}")


def _safe(remark: Remark) -> Remark:
    def clean(text: str) -> str:
        return escaped(text.replace("\r\n", "\n"))

    texts = {name: clean(getattr(remark, name)) for name in ("text", "aside", "output", "file")}
    return replace(remark, details=tuple(map(clean, remark.details)), **texts)
