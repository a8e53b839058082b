"""A landing that was announced: how far it got, and what is left to tidy."""

import json

from msgspec import to_builtins

from andon.core.attestation import Record, record_in, trees_of
from andon.core.errors import Refusal
from andon.core.run import Run
from andon.engine.records import Records
from andon.git.checkout import Checkouts


def has_reached(checkouts: Checkouts, run: Run, repository: str) -> bool:
    """After a crash, git says whether the base moved."""
    site = run.sites[repository]
    return run.landing is not None and checkouts[site.root].repository.is_ancestor(
        run.landing.commits[repository], site.settings.base_ref(site.base)
    )


def is_landing(records: Records, checkouts: Checkouts, run: Run) -> bool:
    """Whether it is too late to take the signature back: the queue is at it, or one of the bases has moved."""
    if not run.landing or run.state != "signed":
        return False
    moving = (name for name, span in run.change.items() if not span.is_empty)
    return records.lock("queue", run.project).is_held() or any(has_reached(checkouts, run, name) for name in moving)


def require_not_landing(records: Records, checkouts: Checkouts, run: Run) -> None:
    if is_landing(records, checkouts, records.runs[run.id]):
        raise Refusal(f"{run.ticket.id} is landing, or has landed.", "See which: andon merge")


def keep_signed(checkouts: Checkouts, run: Run) -> None:
    """Only the two signed trees go under the ref that a push carries: nobody was shown the commits between them."""
    for name, span in run.change.items():
        checkout = checkouts[run.sites[name].root]
        ref = f"refs/andon/changes/{run.fingerprint}"
        start = checkout.store.commit(span.start.tree, [], f"Before: {run.ticket.id}")
        kept = checkout.store.commit(span.tip.tree, [start.commit], _message(run, checkout.repository.message(ref)))
        checkout.repository.keep(f"refs/andon/history/{run.fingerprint}", span.tip.commit)
        checkout.repository.keep(ref, kept.commit)


def tidy(checkouts: Checkouts, run: Run) -> None:
    keep_signed(checkouts, run)
    for name, span in run.change.items():
        repository = checkouts[run.sites[name].root].repository
        branch = repository.branch(run.branch)
        if branch and branch.tip == span.tip and not branch.checked_out_at:
            repository.delete_branch(branch)


def _message(run: Run, earlier: str) -> str:
    """With what `verify` needs. The same change may have landed before, under a signature that must stay."""
    record, own = record_in(earlier), run.signature.attestation if run.signature else None
    attestations = dict.fromkeys(filter(None, [*(record.attestations if record else ()), own]))
    # As ASCII, which a commit's message holds unchanged.
    return f"Signed: {run.ticket.id}\n\n{json.dumps(to_builtins(Record(trees_of(run.change), tuple(attestations))))}"
