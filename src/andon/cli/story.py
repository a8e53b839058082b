"""One line for each thing that happens to a run, for `log` and for live progress alike."""

from itertools import islice

from andon.cli.terminal import Line, Styled, clock, dim, state
from andon.core import events as e
from andon.core.change import HOME
from andon.core.fallbacks import agent_of
from andon.core.flow import GATE, PASSING
from andon.core.frames import Attempt
from andon.core.results import MAIN, CheckResult, Result
from andon.core.run import Run
from andon.core.stops import STOP_STATES
from andon.core.text import listed, one_line
from andon.core.units import cost, count, format_seconds
from andon.core.values import as_text

CHECK_STYLES = {"green": "green", "already-red": "yellow", "flaky": "yellow", "red": "red", "unrunnable": "red"}
_WIDEST_STEP = 14
_LONGEST, _LONGEST_ITEM = 200, 60
_DECISIONS = {"answered": "answers", "accepted": "approves", "amended": "asks for an amendment", "rejected": "rejects"}
_PHASES_DONE = {
    "plan": "listed what it authorises",
    "replan": "listed it again, to compare",
    "gather": "merged its children's work",
    "join": "merged its work with the rest",
}


def entry(name: str, at: float, told: Line) -> Line:
    return [dim(f"{clock(at, seconds=True)}  "), Styled(f"{name}  " * bool(name), "bold"), *told]


def tell(run: Run, event: e.RunEvent) -> Line | None:
    """None for bookkeeping. `run` is as the event left it."""
    line, widest = _tell(run, event), max(map(len, islice(run.flow.steps, 50)))
    return line and [f"{line[0]:<{min(max(7, widest), _WIDEST_STEP)}} ", *line[1:]]


def _tell(run: Run, event: e.RunEvent) -> Line | None:
    match event:
        case e.Started(ticket):
            stacked = f", on top of {', '.join(event.stacked_on)}" * bool(event.stacked_on)
            return _line("start", one_line(ticket.title), dim(f"  {event.branch}{stacked}"))
        case e.StepStarted(address, model, effort, continues) if role := run.live[address.key].role:
            how = ("goes on" if continues else "starts") + " on the conflict" * address.phase.endswith("resolve")
            how += f" in {_short(component)}" if (component := run.live[address.key].component) else ""
            how += f" with its fallback, {agent_of(run, run.live[address.key]).program}" if event.fallback else ""
            return _line(address.path, f"{role} {how}", dim(f"  {model}, {effort} effort"))
        case e.StepFinished(address, result) if attempt := run.latest.get(address.key):
            return _line(address.path, *_result(attempt, result))
        case e.ChildStarted(step, item) if item is not None and (visit := run.visit_at(step)):
            task = f"round {len(visit.children)}" if visit.step.until_dry else f"takes {_short(as_text(item))}"
            return _line(visit.children[-1].prefix.rstrip("/"), task)
        case e.Concluded(step, result):
            return _line(
                step,
                Styled(result.outcome, "green" if result.outcome in PASSING else "red"),
                dim(f"  {_short(result.detail)}"),
            )
        case e.Consulted(step, facts):
            return _line(step, f"{facts['name']}: the regulator is asked")
        case e.Ruled(step, restart, note):
            return _line(step, f"the regulator restarts {restart}", dim(f"  {_short(note)}"))
        case e.Placed(address, worker, lost):
            return _line(address.path, f"{one_line(lost)} was lost; " * bool(lost), dim(f"on {one_line(worker)}"))
        case e.Skipped(step):
            return _line(step, dim("left out"))
        case e.Reused(address):
            return _line(address.path, "the content is the same, so its verdict stands")
        case e.Stopped(stop):
            step = "" if stop.step == GATE else stop.step
            return _line(step, state(STOP_STATES[stop.name], stop.name), f"  {_short(stop.detail)}")
        case e.Resumed(by):
            return _line("", f"resumed by {by}" if by else "goes on")
        case e.Answered(note, outcome):
            said = "accepts it as it is" if event.is_risk else _DECISIONS[outcome]
            return _line("", f"{note.by} {said}", f": {_short(note.text)}" * bool(note.text))
        case e.Moved(_, _, detail):
            return _line("", detail)
        case e.Dropped(by):
            return _line("", f"dropped by {by or 'a new run'}")
    return _tell_gate(run, event)


def _tell_gate(run: Run, event: e.RunEvent) -> Line | None:
    match event:
        case e.Delivered() if run.state == "waiting":
            return _line("sign", Styled("ready to sign", "yellow"))
        case e.Delivered():
            return _line("", state("done"), "  nothing was changed, so there is nothing to sign")
        case e.Shown(fingerprint):
            return _line("sign", dim(f"shown {fingerprint}"))
        case e.Signed() | e.Rejected() | e.Revised():
            return _line("sign", *verdict(event))
        case e.Returned(detail):
            return _line("land", state("stopped", "integration"), f"  {_short(detail)}")
        case e.Unsigned():
            return _line("land", Styled("waits for you", "yellow"), "  a test was flaky, which no grant covers")
        case e.Revoked(grant):
            return _line("sign", Styled("waits for you", "yellow"), f"  the grant {grant} was revoked")
        case e.Merged() if run.landing:
            return _line("land", state("merged"), f" into {run.sites[HOME].base} as {run.landing.commits[HOME][:10]}")
        case e.Requested(number, url, state="open") if not run.stop:
            said = f"; CI is {event.ci}" if event.ci else ""
            return _line("land", Styled(f"pull request {number}", "cyan"), f" is open{said}", dim(f"  {url}"))
        case e.Requested(number, url, state="closed") if run.rejection:
            return _line("land", f"pull request {number} is closed", dim(f"  {url}"))
        case e.Told() if run.ticket.issue and not (run.rejection and run.request and run.request.state == "merged"):
            return _line("", "the outcome is on its issue", dim(f"  {run.ticket.issue}"))
        case e.Published(result, detail):
            said = {"pushed": "pushed", "not-pushed": "not pushed"}.get(result, f"pushed; CI is {result}")
            return _line(
                "push", Styled(said, "green" if result in ("pushed", "green") else "red"), f"  {_short(detail)}"
            )
    return None


def verdict(event: e.Signed | e.Rejected | e.Revised) -> Line:
    match event:
        case e.Signed(fingerprint, _, note, overrule, grant):
            remarks = filter(None, [fingerprint, grant, overrule and f"overruling the reviewer: {overrule}", note])
            return [Styled("signed", "green"), f" by {event.signer}", dim("  " + _short(", ".join(remarks)))]
        case e.Rejected(fingerprint, note):
            return [Styled("rejected", "red"), f" by {note.by}: {_short(note.text)}", dim(f"  {fingerprint}")]
    return [f"sent back by {event.note.by}: {_short(event.note.text)}"]


def _line(step: str, *parts: str | Styled) -> Line:
    return [step, *parts]


def _short(text: str) -> str:
    return one_line(text, _LONGEST)


def _result(attempt: Attempt, result: Result) -> Line:
    took = format_seconds((attempt.finished_at or 0) - attempt.started_at)
    path, phase = attempt.address.path, attempt.address.phase
    if result.checks and result.outcome != "assigned":
        checks = (part for check in result.checks for part in _check(check, path))
        return ["acceptance: " * (phase == "accept"), *checks, dim(took)]
    outcome = {"minors": "approved", "unchanged": "changed nothing"}.get(result.outcome, result.outcome)
    if result.conflicts:
        return [
            Styled("conflicts", "yellow"),
            f"  {_short(', '.join(p for each in result.conflicts.values() for p in each))}",
        ]
    if phase in _PHASES_DONE and outcome == "done":
        return [_short(result.detail) or _PHASES_DONE[phase]]
    if not attempt.role:
        said = Styled("none declared" if outcome == "green" else outcome, "green" if outcome == "done" else "yellow")
        return [said, dim(f"  {_short(result.detail)}" * bool(result.detail))]
    style = "green" if result.outcome in PASSING - {"unchanged"} else "red" if outcome == "refused" else "yellow"
    findings = f", {count(len(result.report.findings), 'finding')}" if result.report and result.report.findings else ""
    return [
        f"{attempt.role} " * (phase != MAIN),
        Styled(outcome, style),
        findings,
        dim(f"  {took}" + f", {cost(attempt.usage)}" * bool(attempt.usage.tokens)),
    ]


def _check(check: CheckResult, step: str) -> Line:
    """A flow's own command is named after its step, which the line has already."""
    name = one_line(check.command, _LONGEST_ITEM) if check.name.partition(" ")[0] == step else ""
    names = check.failed or check.flaky
    remark = _short(", ".join(listed(names, 2))) if names else "cached" * check.cached
    is_an_action = check.name == step.rpartition("/")[2] and not check.command
    remark = remark or _short(check.output) * is_an_action
    return [
        f"{name or check.name} " * (not is_an_action),
        Styled(check.result, CHECK_STYLES[check.result]),
        f" ({remark})" * bool(remark),
        "  ",
    ]
