"""What a run's branch holds now, which a human may have changed."""

from andon.core.change import Change, Span
from andon.core.run import Run
from andon.git.checkout import Checkouts


def on_branch(checkouts: Checkouts, run: Run, *, restore: bool = False) -> Change:
    """With `restore`, a branch that is missing, or that a crash left a step behind, is put where the run has it."""
    change = dict(run.change)
    for name, span in run.change.items():
        site = run.sites[name]
        repository = checkouts[site.root].repository
        branch, before = repository.branch(run.branch), run.moved_from.get(name)
        if not branch or (before and branch.tip == before.tip != span.tip):
            if restore:
                repository.set_branch(run.branch, span.tip.commit, branch.tip.commit if branch else None)
        elif branch.tip != span.tip:
            # Rebased or merged by hand, it holds other people's commits, which are no part of this change.
            fork = repository.merge_base(branch.tip.commit, site.settings.base_ref(site.base))
            keeps_start = repository.is_ancestor(span.start.commit, branch.tip.commit)
            is_stale = fork and (not keeps_start or repository.is_ancestor(span.start.commit, fork))
            start = checkouts[site.root].store.snapshot(fork) if fork and is_stale else span.start
            change[name] = Span(start, branch.tip)
    return change
