"""What andon writes on a forge, as Markdown.

All that an agent or a user wrote stands in a code block, where it mentions nobody, closes nothing and is no command.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence

from andon.core.change import HOME, Flag
from andon.core.evidence import cautions, current_review, write_up
from andon.core.fallbacks import cli_and_model
from andon.core.run import Run
from andon.core.text import escaped, fenced, listed, one_line, skipping_nothing
from andon.core.ticket import issue_number
from andon.core.units import cost, count

CALL = "/andon"
"""A comment beside the review asks for a revision only if it starts with this. Otherwise a `Thanks!` would."""
_LONGEST_BLOCK, _WIDTH, _MOST_NAMES = 8000, 96, 30


def request_text(run: Run, flags: Sequence[Flag]) -> str:
    assert run.signature
    report, number = write_up(run), issue_number(run.ticket.id) if run.ticket.issue else None
    warnings = [*map(str, flags), *(f"{caution.kind}: {caution.text}" for caution in cautions(run))]
    spent = f"{count(len(run.calls), 'agent call')}, {cost(run.usage)}"
    sections = {
        "Look at these first": warnings,
        "The agent's account": report.account if report else [],
        "Checks, run by andon on this commit": list(_checks(run)),
        "The agent's review": list(_review(run)),
        "Signature": [f"Change {run.fingerprint}, signed by {run.signature.signer}", spent],
    }
    parts = [
        *([f"Closes #{number}"] if number else []),
        *(f"### {title}\n\n{_block(lines)}" for title, lines in sections.items() if any(lines)),
        f"If you have write access, your review or a comment that starts with `{CALL}` sends this back to an agent.",
    ]
    return "\n\n".join(parts)


def outcome_text(run: Run) -> str:
    if run.rejection:
        note = run.rejection.note
        return f"andon made a change for this, and it was rejected.\n\n{_block([f'{note.by}: {note.text}'])}"
    report = write_up(run)
    account = [report.summary if report else ""]
    if not run.landing:
        return f"andon has worked on this, and there was nothing to land.\n\n{_block(account) * any(account)}"
    signed = f"Signed by: {run.signature.signer}" if run.signature else ""
    is_altered = run.request and run.request.fingerprint != run.fingerprint
    facts = [f"Base: {run.sites[HOME].base}", "It has changes that nobody signed." if is_altered else signed]
    through = f", through {run.request.url}" if run.request else ""
    return f"andon's change for this is merged as {run.landing.commits[HOME]}{through}\n\n{_block(account + facts)}"


def _checks(run: Run) -> Iterator[str]:
    for check in run.queue_checks:
        yield f"{check.name}: {check.result}  ({one_line(check.command, 200)})"
        if check.already_red:
            yield f"  red on the base too: {', '.join(listed(check.already_red, _MOST_NAMES))}"


def _review(run: Run) -> Iterator[str]:
    if (review := current_review(run)) and review.result and (report := review.result.report):
        verdict = "Refused" if review.outcome == "refused" else "Approved"
        yield f"{verdict} by {review.role} ({cli_and_model(run, review)})" if review.role else f"{verdict} by vote"
        yield report.summary
        yield from report.graded_findings


def _block(lines: Sequence[str]) -> str:
    # A squash may take the description for its message.
    whole = skipping_nothing(escaped("\n".join(filter(None, lines)).replace("\r\n", "\n")))
    # A forge wraps no line of a code block.
    text = "\n".join(textwrap.fill(line, _WIDTH, break_on_hyphens=False) for line in whole[:_LONGEST_BLOCK].split("\n"))
    # GitLab's reader of quick actions knows fewer fences than its Markdown does.
    text = re.sub(r"(?m)^/", " /", text)
    return fenced(text + "…" * (len(whole) > _LONGEST_BLOCK), "text")
