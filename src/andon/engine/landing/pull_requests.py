"""The queue for `land: pull-request`: a signed and checked change goes to the forge, which alone moves the base."""

from msgspec.structs import replace

from andon.core import events as e
from andon.core.change import HOME, Change, Snapshot, Span
from andon.core.errors import AndonError, Refusal
from andon.core.run import Run
from andon.core.stops import ENDED, Stop
from andon.core.text import listed, one_line
from andon.core.write_ups import request_text
from andon.engine import stacking
from andon.engine.landing import feedback, traces
from andon.engine.landing.queue import Queue
from andon.git.command import GitError
from andon.git.repository import Branch
from andon.git.store import Merge, Store
from andon.git.upstream import Upstream, request_branch
from andon.project.forges import open_forge
from andon.project.forges.client import ForgeBusy
from andon.project.forges.forge import Forge, Request
from andon.steps.outline import outline
from andon.system.faults import fault_point
from andon.system.tasks import blocking

MOST_REVISIONS = 3
"""How often a request goes to a fix by itself. Under a grant, nothing else would end a quarrel with CI."""


class PullRequests(Queue):
    by_request = True

    async def land(self) -> None:
        """Follows the open requests first, since a merge lets what is built on it go. Each change is its own batch."""
        async with self._records.lock("queue", self._project):
            fetched = set[tuple[str, str]]()
            for run in self._to_follow():
                upstream = self._upstream(run)
                try:
                    if (upstream.remote, upstream.base) not in fetched:
                        await blocking(self._fetch, run)
                        fetched.add((upstream.remote, upstream.base))
                    await self._follow(run)
                except AndonError as error:
                    if run.signature:
                        self.held_back[run.id] = error
                    else:
                        self._engine.observer.notice(f"The request of {run.ticket.id} was not seen. {error.cause}")
            for run in self._signed():
                if not run.is_proposed:
                    await self._land_or_split([run])

    def _fetch(self, run: Run) -> None:
        try:
            self._upstream(run).fetch()
        except GitError:
            # Git does not tell an outage, which is worth waiting for, from a bad login. The API does.
            self._forge(run).probe()
            raise

    def _to_follow(self) -> list[Run]:
        """A request that was sent back may be merged all the same."""
        own = (each for each in self._records.unsettled() if each.project == self._project)
        idle = (each for each in own if each.has_request and not each.is_active)
        return list(dict.fromkeys([*self._signed(), *(self._records.runs[each.run] for each in idle)]))

    def _upstream(self, run: Run) -> Upstream:
        return Upstream(self._engine.checkouts[run.project], run.settings.hosting.remote, run.sites[HOME].base)

    def _forge(self, run: Run) -> Forge:
        return open_forge(self._engine.checkouts[run.project].repository, run.settings)

    async def _move(self, runs: list[Run], bases: dict[str, Branch], change: Change) -> bool:
        run, commit = runs[0], change[HOME].tip.commit
        upstream, branch = self._upstream(run), request_branch(run.ticket.id)
        head = upstream.tip(branch)
        if head and not self._knows(run, head):
            raise Refusal(
                f"{upstream.remote} has a branch {branch} with work that this run has not seen.",
                f"If nobody needs it: git push {upstream.remote} --delete {branch} && andon merge",
            )
        with self._engine.busy(f"Pushing {branch} to {upstream.remote}"):
            forge = await blocking(self._forge, run)
            traces.keep_signed(self._engine.checkouts, run)
            await blocking(upstream.push, branch, commit, head, run.fingerprint)
            fault_point("request.pushed")
            text = request_text(run, outline(self._engine.checkouts, run.sites, run.change).flags)
            request = await blocking(_open_once, forge, branch, upstream.base, one_line(run.ticket.title, 200), text)
        fault_point("request.opened")
        self._note_pushed(run, request, commit)
        return True

    def _knows(self, run: Run, head: Snapshot) -> bool:
        """Whether nothing is lost by pushing over it."""
        return (
            head.commit in self._upstream(run).pushed(request_branch(run.ticket.id))
            or bool(run.request and run.request.commit == head.commit)
            or self._engine.checkouts[run.project].repository.is_ancestor(head.commit, run.change[HOME].tip.commit)
        )

    def _note_pushed(self, run: Run, request: Request, commit: str) -> None:
        heard, revisions = (run.request.heard, run.request.revisions) if run.request else ((), 0)
        seen = e.Requested(request.number, request.url, run.fingerprint, commit, heard=heard, revisions=revisions)
        self._records.record(run.id, seen)

    async def _follow(self, run: Run) -> None:
        forge, signature = await blocking(self._forge, run), run.signature
        upstream, branch = self._upstream(run), request_branch(run.ticket.id)
        if run.landing:
            # A crash came between the push and its record. An open request is found again; a merged one would not be.
            commit, found = run.landing.commits[HOME], await blocking(lambda: [*forge.requests(branch, upstream.base)])
            is_ancestor = self._engine.checkouts[run.project].repository.is_ancestor
            for request in (each for each in found if each.state == "merged" and each.head == commit):
                if not is_ancestor(request.merged_as, f"{commit}^"):
                    self._note_pushed(run, request, commit)
        if not (seen := run.request) or seen.state != "open":
            return
        request = await blocking(forge.request, seen.number)
        if request.state == "merged" and request.base == upstream.base:
            self._merged(run, seen, await blocking(self._fetch_merge, run, request))
        elif request.state != "open":
            end = "closed, not merged" if request.state == "closed" else f"merged into {one_line(request.base)} instead"
            detail = f"{seen.url} was {end}. Resume it to sign it for a new request, or reject it."
            self._turn(run, signature, *[e.Returned(detail)] * run.is_proposed, replace(seen, state="closed"))
        elif signature and (head := upstream.tip(branch)) and not self._knows(run, head):
            self._turn(run, signature, *self._taken_in(run, seen, head), replace(seen, commit=head.commit, ci=""))
        elif run.is_proposed:
            news = await blocking(feedback.gather, forge, seen.number, seen.commit, seen.heard)
            self._hear(run, signature, seen, news)

    def _fetch_merge(self, run: Run, request: Request) -> str:
        upstream, repository = self._upstream(run), self._engine.checkouts[run.project].repository
        tip = upstream.fetch().commit
        if not repository.is_ancestor(commit := request.merged_as or tip, tip):
            raise ForgeBusy(
                f"{request.url} is merged, but {upstream.base} on {upstream.remote} does not have its commit.",
                "Try again: andon merge. If it was taken off, reject the run.",
            )
        upstream.note_merged(request_branch(run.ticket.id))
        return commit

    def _merged(self, run: Run, seen: e.Requested, commit: str) -> None:
        """The forge says that it is merged, and git says with what: others may have pushed since the last look."""
        store, fingerprint = self._engine.checkouts[run.project].store, run.fingerprint
        pushed = self._upstream(run).pushed(request_branch(run.ticket.id))
        earlier = (Span(store.snapshot(f"{each}^"), store.snapshot(each)) for each in pushed - {seen.commit})
        is_exact, was_pushed = _is_made_of(store, commit, run.change[HOME]), fingerprint == seen.fingerprint
        is_done = is_exact or (was_pushed and not any(_is_made_of(store, commit, span) for span in earlier))
        is_as_signed = is_exact and was_pushed
        with self._records.transaction():
            run = self._records.runs[run.id]
            self._records.record(run.id, replace(seen, state="merged", fingerprint=fingerprint * is_as_signed))
            if is_done := is_done and run.fingerprint == fingerprint and run.state not in ("running", *ENDED):
                traces.tidy(self._engine.checkouts, run)
                self._records.record(run.id, e.Landing({HOME: commit}), e.Merged())
        if not is_done:
            self._engine.observer.notice(f"{seen.url} was merged without the revision, which needs its own request.")
        elif not is_as_signed:
            self._engine.observer.notice(f"{seen.url} was merged with changes that nobody signed: git show {commit}")

    def _hear(self, run: Run, signature: e.Signed | None, seen: e.Requested, news: feedback.Feedback) -> None:
        if news.outsiders:
            names = ", ".join(listed(news.outsiders, 5))
            self._engine.observer.notice(f"{seen.url}: comments by {names} are left out: no write access.")
        now = replace(seen, ci=news.ci, heard=seen.heard + news.heard, revisions=seen.revisions + bool(news.note))
        span, base = run.change[HOME], self._engine.base_of(run.sites[HOME])
        store = self._engine.checkouts[run.project].store
        if news.note:
            stop = _stop(now, f"{news.note.by} sent it back on {seen.url}. Resuming it starts the fix.")
            self._turn(run, signature, e.Revised(news.note), stop, now)
        elif paths := store.merge(span.start.tree, base.tip.tree, span.tip.tree).conflicts:
            detail = f"It conflicts with {base.name} in: {stacking.describe({HOME: paths})}."
            self._turn(run, signature, e.Returned(detail, is_mended=run.returns < MOST_REVISIONS), now)
        elif now != seen:
            self._turn(run, signature, now)

    def _taken_in(self, run: Run, seen: e.Requested, head: Snapshot) -> list[e.RunEvent]:
        """What others pushed to the request is new content, unless all they did was bring it up to date."""
        checkout, span = self._engine.checkouts[run.project], run.change[HOME]
        store, base = checkout.store, self._engine.base_of(run.sites[HOME]).tip.commit
        old, new = (
            store.snapshot(checkout.repository.merge_base(each, base) or base) for each in (seen.commit, head.commit)
        )
        pushed = store.merge(old.tree, new.tree, store.snapshot(seen.commit).tree)
        if pushed.tree == head.tree:
            return []
        tree, paths = head.tree, tuple[str, ...]()
        if not run.is_proposed:
            revised = store.merge(span.start.tree, new.tree, span.tip.tree)
            tree, paths = store.merge(pushed.tree, head.tree, revised.tree)
            paths = tuple(dict.fromkeys(paths + revised.conflicts))
        tip = store.commit(tree, [span.tip.commit, head.commit], "Take in what was pushed to the pull request")
        detail = f"Someone has pushed to {seen.url}, and their work is taken in."
        conflicts = {HOME: paths} if paths else {}
        moved = e.Moved({HOME: Span(new, tip)}, "conflict" if paths else "moved", detail, conflicts, run.stacked_on)
        return [moved, _stop(seen, f"{detail} It has to be checked, reviewed and signed again.")]

    def _turn(self, run: Run, signature: e.Signed | None, *events: e.RunEvent) -> None:
        """Unless a human has taken the signature back while the forge was asked."""
        with self._records.transaction():
            if self._holds(run, signature):
                self._records.record(run.id, *events)


def _is_made_of(store: Store, commit: str, span: Span) -> bool:
    """Whether it adds just that change to a parent. A branch that was brought up to date has the base as its second."""
    tree, *parents = store.git("rev-parse", f"{commit}^{{tree}}", f"{commit}^@").split()
    before = (store.snapshot(parent).tree for parent in parents)
    return any(old != tree and store.merge(span.start.tree, old, span.tip.tree) == Merge(tree) for old in before)


def _stop(request: e.Requested, detail: str) -> e.Stopped:
    return e.Stopped(Stop("integration", detail, is_mended=request.revisions <= MOST_REVISIONS))


def _open_once(forge: Forge, branch: str, base: str, title: str, text: str) -> Request:
    if request := next((each for each in forge.requests(branch, base) if each.state == "open"), None):
        forge.describe(request.number, text)
    return request or forge.open(branch, base, title, text)
