"""flow status and flow next."""

import json
import shlex
from argparse import Namespace
from collections.abc import Iterator

import msgspec

from andon.api.flows import status as api
from andon.api.session import Session
from andon.api.status import next_step, standing_now, summarise
from andon.cli.flow.words import NODE_KEYS
from andon.cli.terminal import Line, Styled, bold, command, dim, paragraph, print_json, say, show, state, table
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.units import cost, format_usd

_STYLES = {"done": "green", "current": "yellow", "ready": "cyan"}
_HEADER = ("step", "state", "tries", "verdict", "accepted", "cost", "by")


def _find(args: Namespace) -> tuple[Session, Run, Standing]:
    session = Session()
    run = session.find(args.ticket or api.name_of_open_run(session, or_last=True))
    return session, run, standing_now(session, run)


def status(args: Namespace) -> int:
    session, run, standing = _find(args)
    steps, refusal, current = api.steps(run), api.last_refusal(run), next(iter(api.contracts(run)), None)
    if args.json:
        done = [each.step for each in steps if each.state == "done"]
        details = {"contract": current, "done": done, "last_refusal": refusal, "steps": steps}
        print_json(summarise(session, standing) | msgspec.to_builtins(details))
        return 0
    stop = standing.stop.name if standing.stop else None
    say(bold(run.ticket.id), " is ", state(standing.state, stop), dim(f"  {run.flow.name}, {cost(standing.usage)}"))
    show([[], *table([_row(each) for each in steps], _HEADER, (2, 5))])
    for each in steps:
        for doubt in each.doubts:
            show(paragraph(doubt, "  ", first=Styled(f"{each.step} doubts: ", "yellow")))
    if refusal:
        show([[], ["Last refusal: ", bold(refusal.step), f", {refusal.outcome}"], *paragraph(refusal.detail, "  ")])
    if current:
        show([[], *describe(current)])
    if way_on := next_step(session, standing):
        is_hosts = current and current.file
        hand_in = f"andon flow resume {shlex.quote(session.name_of(run))} --result FILE"
        show([[], ["Next: ", command(hand_in if is_hosts else way_on)]])
    return 0


def _row(step: api.StepStatus) -> Line:
    models = " → ".join(dict.fromkeys(step.models))
    by = f"{step.role} ({step.agent}), {models}" if models else step.role or ""
    return [
        bold(step.step + f" ({step.component})" * bool(step.component)),
        Styled(step.state, _STYLES.get(step.state, "dim")),
        str(step.attempts or ""),
        step.verdict or "",
        Styled((step.acceptance or "") + ", review it" * step.needs_review, "yellow" * step.needs_review),
        "?" if step.usd is None else format_usd(step.usd) * bool(step.usd),
        dim(by),
    ]


def next_(args: Namespace) -> int:
    _, run, standing = _find(args)
    contracts = api.contracts(run)[: None if args.wave else 1]
    if args.json:
        print_json({"ticket": run.ticket.id, "state": standing.state, "steps": msgspec.to_builtins(contracts)})
    elif contracts:
        show([line for each in contracts for line in ([], *describe(each))][1:])
    else:
        say(bold(run.ticket.id), " has no step left: it is ", state(standing.state), ".")
    return 0


def describe(contract: api.Contract) -> Iterator[Line]:
    terms = {
        **{key: contract.about.get(key) for key in NODE_KEYS},
        # What comes before this heading is the same for every step.
        "task": contract.task.split("## Your step", 1)[-1],
        "inputs": json.dumps(contract.inputs, ensure_ascii=False) if contract.inputs else "",
        "may write": ", ".join(contract.writes),
        "must pass": "\n".join(contract.acceptance),
        "must give": ", ".join(f"{name} ({kind})" for name, kind in contract.outputs.items()),
        "with": "\n".join(f"{path} = {value}" for path, value in contract.matches.items()),
        "work in": contract.folder,
        "in full": contract.file,
    }
    yield [bold(contract.step), dim(f"  {contract.role or contract.kind}")]
    for label, text in terms.items():
        yield from paragraph(text, " " * 13, first=dim(f"  {label:9}  ")) if text else ()
