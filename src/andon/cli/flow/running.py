"""flow validate, show, run, resume and abort."""

import os
import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import msgspec

from andon.api import resuming, signing, starting
from andon.api.driving import Outcome
from andon.api.flows import loading, running, status
from andon.api.session import Session
from andon.cli.flow import drawing
from andon.cli.flow.status import describe
from andon.cli.progress import Progress
from andon.cli.summary import conclude
from andon.cli.terminal import bold, dim, paragraph, say, show
from andon.core.errors import UsageError
from andon.core.units import count
from andon.core.values import as_text
from andon.core.wave import Overrides
from andon.project.files import decoded, read_stream
from andon.project.flows import as_written, read_flow


def _overrides(args: Namespace) -> Overrides:
    bounds = {name: value for name in ("max_tier", "timeout") if (value := getattr(args, name, None))}
    return Overrides(
        config=args.config and os.path.abspath(args.config),
        flow=os.path.abspath(args.flow) if os.path.isfile(args.flow) else args.flow,
        params=dict(args.param) | bounds,
        fix_base=getattr(args, "fix_base", False),
        is_hosted=args.executor == "interactive",
    )


def validate(args: Namespace) -> int:
    flow = loading.load(Session(), _overrides(args))
    show([*drawing.nodes(flow), *drawing.remarks(flow)])
    say(bold(flow.name), f" is valid: {count(len(flow.steps), 'step')}.")
    return 0


def draw(args: Namespace) -> int:
    root = loading.root_of(Session())
    flow = read_flow(root, args.flow)
    if args.mermaid:
        from andon.cli.flow.mermaid import chart

        print(chart(flow))
        show(drawing.remarks(flow), sys.stderr)
        return 0
    say(bold(flow.name), dim(f" {flow.version}".rstrip()))
    params = ", ".join(f"{name}={as_text(value)}" for name, value in flow.params.items() if value != "")
    for text, style in ((flow.description, ""), (params, "dim")):
        show(paragraph(text, style=style) if text else ())
    show([*drawing.remarks(flow), [], *drawing.draw(flow), [], *drawing.stops(as_written(root, flow))])
    return 0


def run(args: Namespace) -> int:
    if args.dry_run and args.rehearse is not None:
        raise UsageError("--dry-run starts nothing, so there is nothing to --rehearse.", "Keep one of them.")
    overrides, session = _overrides(args), Session()
    flow = loading.load(session, overrides)
    show([*(() if args.dry_run else drawing.nodes(flow)), *drawing.remarks(flow)])
    if args.dry_run:
        from andon.cli.dry_run import show_run

        request, name = running.request_and_id(session, overrides, args.request, args.id)
        return show_run(session, starting.prepare(session, request, name, overrides, args.budget))
    if args.rehearse is not None:
        from andon.cli.flow.rehearsal import rehearse

        return rehearse(overrides, *_request_and_script(args.request, args.rehearse))
    with Progress().following() as session:
        outcome = running.run(session, overrides, args.request, args.id, args.budget)
    return _conclude(session, outcome)


def _request_and_script(request: str | None, word: str) -> tuple[str | None, Path | None]:
    """`--rehearse` takes the word after it, which may be the request."""
    is_script = request or os.path.exists(word) or (word.endswith((".yaml", ".yml", ".json")) and " " not in word)
    return (request, Path(word)) if word and is_script else (request or word or None, None)


def resume(args: Namespace) -> int:
    result = _read_result(args.result) if args.result else None
    with Progress().following() as session:
        ticket = args.ticket or status.name_of_open_run(session)
        if result is None:
            outcome = resuming.resume(session, resuming.ResumeOptions([ticket]))
        else:
            outcome = running.hand_in(session, ticket, result, author=args.author)
    return _conclude(session, outcome)


def abort(args: Namespace) -> int:
    with Progress().following() as session:
        ticket = args.ticket or status.name_of_open_run(session)
        outcome = signing.reject(session, ticket, args.reason.strip() or "Aborted.", author=args.author)
    return conclude(session, outcome)


def _read_result(name: str) -> dict[str, Any]:
    try:
        # It is read once, so it may be a pipe.
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as stream:
            return msgspec.json.decode(decoded(read_stream(stream, name), name), type=dict[str, Any])
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}.", "Check its path and its permissions.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} cannot be read: {error}.", "Write one JSON object, in UTF-8.") from None


def _conclude(session: Session, outcome: Outcome) -> int:
    """A host is told its contract."""
    for standing in outcome.runs:
        for contract in status.contracts(session.records.runs[standing.run])[:1]:
            show([[], *describe(contract)] if contract.file else ())
    return conclude(session, outcome)
