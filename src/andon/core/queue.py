"""Which signed changes land together. The queue itself is the runs that are signed, oldest signature first."""

from collections.abc import Sequence
from posixpath import basename

from andon.core import stack
from andon.core.change import HOME
from andon.core.events import Returned, Site
from andon.core.evidence import is_in_the_change, writers_reports
from andon.core.frames import Attempt
from andon.core.results import CheckResult
from andon.core.run import Run
from andon.core.seal import SHEET, TESTS
from andon.core.standing import Standing
from andon.core.text import closing_nothing, commit_message, skipping_nothing

MOST_MENDS = 2
"""How often a change that the queue returns under a grant goes to a fix before it waits for a human."""
TICKET_TRAILER = "Andon-Ticket"


def next_batch(signed: Sequence[Run], latest: stack.Latest) -> list[Run]:
    """Changes for the same branches, each after the very work that it is built on."""
    batch: dict[str, Run] = {}

    def is_clear(run: Run) -> bool:
        is_after = all(name in batch or latest[name].has_landed for name in run.stacked_on)
        is_alike = not batch or _targets(run) == _targets(next(iter(batch.values())))
        return is_after and is_alike and not stack.has_shifted(Standing.of(run), latest)

    waiting, size = sorted(signed, key=lambda run: run.signed_at), -1
    while len(batch) > size:
        size = len(batch)
        for run in waiting:
            if run.ticket.id not in batch and is_clear(run):
                batch[run.ticket.id] = run
    return list(batch.values())


def _targets(run: Run) -> dict[str, tuple[str, str]]:
    return {name: (site.root, site.base) for name, site in run.sites.items()}


def rules_of(batch: Sequence[Run]) -> list[dict[str, Site]]:
    """A batch runs every member's checks, as each froze them. Members that agree cost one run."""
    distinct: list[dict[str, Site]] = []
    for run in batch:
        if run.sites not in distinct:
            distinct.append(run.sites)
    return distinct


def passed_checks(run: Run) -> list[Attempt]:
    """The check steps and acceptance that were green on the signed content. Their commands must be so once merged.

    One that the queue has held against the change still counts, even if the flow has not run it since.
    """
    contents = {run.fingerprint, *run.red_in_queue}
    on_it = (each for each in run.latest.values() if each.read in contents and is_in_the_change(each))
    return [each for each in on_it if each.step.check and each.outcome == "green"]


def proofs_apart(run: Run) -> list[str]:
    """The folders whose sealed tests have commands of their own, which the project's checks may not cover."""
    seal, usual = run.root.lane.seal, run.settings.all_checks.values()
    return (
        [at for at, proof in seal.proofs.items() if any(each not in usual for each in proof.commands)] if seal else []
    )


def returning(run: Run, detail: str, checks: tuple[CheckResult, ...] = ()) -> Returned:
    return Returned(detail, checks, bool(run.signature and run.signature.grant) and run.returns < MOST_MENDS)


def landing_message(run: Run, repository: str) -> str:
    """In a neighbour the ticket goes by `project:id`, or it would close that project's own ticket of the same id."""
    assert run.signature
    signature = run.signature
    ticket = run.ticket.id if repository == HOME else f"{basename(run.project)}:{run.ticket.id}"
    trailers = {TICKET_TRAILER: ticket, "Andon-Change": run.fingerprint, "Andon-Signer": signature.signer}
    if signature.grant:
        trailers["Andon-Grant"] = signature.grant
    if signature.overrule:
        trailers["Andon-Overruled"] = signature.overrule
    body = f"{closing_nothing(_summaries(run))}\n\nCloses {run.ticket.id}" if run.ticket.issue else _summaries(run)
    return commit_message(run.ticket.title, skipping_nothing(body), trailers)


def _summaries(run: Run) -> str:
    """Each writing step's first. One of a repair, tests or a sheet is kept only if it is all there is."""
    reports, firsts = writers_reports(run), dict[str, str]()
    main = [each for each in reports if not (each[0].is_repair or {TESTS, SHEET} & {*each[0].step.writes})]
    for attempt, report in main or reports[:1]:
        firsts.setdefault(attempt.address.path, report.summary)
    return "\n\n".join(filter(None, dict.fromkeys(firsts.values())))
