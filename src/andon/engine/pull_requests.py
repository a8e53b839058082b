"""The queue for `land: pull-request`: a signed and checked change goes to the forge, which alone moves the base."""

from msgspec.structs import replace

from andon.core import events as e
from andon.core.change import HOME, Change, Snapshot, Span
from andon.core.errors import AndonError, Refusal
from andon.core.run import Run
from andon.core.stops import ENDED, Stop
from andon.core.text import listed, one_line
from andon.core.write_ups import request_text
from andon.engine import feedback, landing, stacking
from andon.engine.queue import Queue
from andon.git.repository import Branch
from andon.git.upstream import Upstream, request_branch
from andon.project.forges import open_forge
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
                        await blocking(upstream.fetch)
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

    def _to_follow(self) -> list[Run]:
        """A request that was sent back may be merged all the same."""
        idle = (each for each in self._records.standings(self._project) if each.has_request and not each.is_active)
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
            landing.keep_signed(self._engine.checkouts, run)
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
            for request in (each for each in found if each.state == "merged" and each.head == commit):
                self._note_pushed(run, request, commit)
        if not (seen := run.request) or seen.state != "open":
            return
        request = await blocking(forge.request, seen.number)
        if request.state == "merged":
            await blocking(upstream.note_merged, branch)
            self._merged(run, seen, request)
        elif request.state == "closed":
            detail = f"{seen.url} was closed, not merged. Resume it to sign it for a new request, or reject it."
            self._turn(run, signature, *[e.Returned(detail)] * run.is_proposed, replace(seen, state="closed"))
        elif signature and (head := upstream.tip(branch)) and not self._knows(run, head):
            self._turn(run, signature, *self._taken_in(run, seen, head), replace(seen, commit=head.commit, ci=""))
        elif run.is_proposed:
            news = await blocking(feedback.gather, forge, seen.number, seen.commit, seen.heard)
            self._hear(run, signature, seen, news)

    def _merged(self, run: Run, seen: e.Requested, request: Request) -> None:
        with self._records.transaction():
            run = self._records.runs[run.id]
            self._records.record(run.id, replace(seen, state="merged"))
            if run.fingerprint == seen.fingerprint and run.state not in ("running", *ENDED):
                landing.tidy(self._engine.checkouts, run)
                self._records.record(run.id, e.Landing({HOME: request.merged_as}), e.Merged())
                return
        self._engine.observer.notice(
            f"{seen.url} was merged without the revision, which will need a request of its own."
        )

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


def _stop(request: e.Requested, detail: str) -> e.Stopped:
    return e.Stopped(Stop("integration", detail, is_mended=request.revisions <= MOST_REVISIONS))


def _open_once(forge: Forge, branch: str, base: str, title: str, text: str) -> Request:
    if request := next((each for each in forge.requests(branch, base) if each.state == "open"), None):
        forge.describe(request.number, text)
    return request or forge.open(branch, base, title, text)
