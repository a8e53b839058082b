"""The gate: what a human says of a change."""

import shlex
from collections.abc import Callable, Collection, Iterable, Sequence

from andon.api.driving import Outcome, drive
from andon.api.session import Session, in_agent_shell, refuse_inside_call
from andon.core import gate
from andon.core.change import fingerprint as fingerprint_of
from andon.core.errors import ForAHuman, Refusal, UsageError
from andon.core.events import Note, Signed
from andon.core.run import Run
from andon.core.wave import WaveResumed
from andon.engine.crew import Crew
from andon.engine.hand_edits import on_branch
from andon.engine.landing.traces import require_not_landing


def approve(
    session: Session,
    tickets: Sequence[str],
    *,
    fingerprint: str | None = None,
    merge: bool = True,
    waits: bool = False,
    note: str = "",
    overrule: str | None = None,
    author: str | None = None,
) -> Outcome:
    """Signs each change as it was last shown, or exactly `fingerprint`. If one is refused, none is signed."""
    if fingerprint and len(tickets) > 1:
        raise UsageError("A fingerprint names one change.", "Approve one ticket at a time with it.")
    if waits and not merge:
        raise UsageError("--no-merge opens no pull request, so there is nothing to --wait for.", "Keep one of them.")
    runs = [session.find(ticket) for ticket in dict.fromkeys(tickets)]
    _sign(session, runs, fingerprint, note, overrule, author)

    async def work(crew: Crew) -> None:
        crew.concerned |= dict.fromkeys(run.id for run in runs)
        _land(crew, [run.project for run in runs] * merge, [run.id for run in runs], waits)

    outcome = drive(session, work, about=[run.id for run in runs])
    if not merge:
        outcome.exit_code = 0
    return outcome


def sign(
    session: Session,
    ticket: str,
    fingerprint: str,
    *,
    note: str = "",
    overrule: str | None = None,
    author: str | None = None,
) -> None:
    """Signs exactly `fingerprint` and lands nothing, so it is quick and needs no event loop. `land` does the rest."""
    if not fingerprint:
        raise UsageError("A signature needs the fingerprint of what was read.")
    _sign(session, [session.find(ticket)], fingerprint, note, overrule, author)


def _sign(
    session: Session, runs: Sequence[Run], fingerprint: str | None, note: str, overrule: str | None, author: str | None
) -> None:
    if overrule is not None:
        _require_text(overrule, "--overrule")
    if in_agent_shell():
        names = shlex.join(session.name_of(run) for run in runs)
        raise ForAHuman(
            "A coding agent cannot sign.", f"Ask your user to type, in their own terminal: andon show {names}"
        )
    refuse_inside_call()
    records, signers = session.records, {run.project: session.signer(run.project, author) for run in runs}
    keys = {project: key for project in signers if (key := session.signing_key(project))}

    def allowed() -> dict[Run, Signed]:
        current, rejected, signatures = [records.runs[run.id] for run in runs], records.rejected_fingerprints(), {}
        if not fingerprint:
            _require_read(session, current)
        for run in current:
            gate.require_open(run)
            _require_untouched(session, run)
            signatures[run] = gate.sign(
                run,
                signers[run.project],
                fingerprint=fingerprint,
                rejected=rejected,
                note=note,
                overrule=overrule or "",
            )
        return {run: signature for run, signature in signatures.items() if not run.signature}

    # A key may wait for its passphrase, and the journal must not. So the gate is asked before, and again after.
    before, attested = allowed() if keys else {}, dict[Run, Signed]()
    for key in dict.fromkeys(keys.values()):
        if own := {run: signature for run, signature in before.items() if keys.get(run.project) == key}:
            from andon.engine.attesting import attest

            attested |= attest(records, session.checkouts, key, own)
    with records.transaction():
        for run, signature in allowed().items():
            if keys and signature != before.get(run):
                raise Refusal(f"{run.ticket.id} changed while it was being signed.", "Read it again.")
            records.record(run.id, attested.get(run, signature))


def merge(session: Session, tickets: Sequence[str] = (), *, waits: bool = False) -> Outcome:
    """Lands all that is signed, and pushes what is owed. Naming tickets makes it an error that they are not."""
    runs = [session.find(ticket) for ticket in tickets]
    for run in runs:
        gate.require_signed(run)
    in_view = filter(session.has_in_view, _owed(session))
    return land(session, [*in_view, *(run.project for run in runs)], about=[run.id for run in runs], waits=waits)


def land(
    session: Session, projects: Iterable[str] | None = None, *, about: Collection[str] = (), waits: bool = False
) -> Outcome:
    """Lands all that is signed in those projects, or in every one: each project's as one batch."""

    async def work(crew: Crew) -> None:
        _land(crew, _owed(session) if projects is None else projects, about, waits)

    return drive(session, work, about)


def _land(crew: Crew, projects: Iterable[str], about: Collection[str], waits: bool) -> None:
    for project in dict.fromkeys(projects):
        if waits:
            crew.watch(project, about)
        else:
            crew.land(project)


def _owed(session: Session) -> list[str]:
    return [
        each.project
        for each in session.records.unsettled()
        if each.state == "signed" or each.unpushed or each.untold or each.has_request
    ]


def reject(session: Session, ticket: str, note: str, *, author: str | None = None) -> Outcome:
    """Ends the run and keeps its branch."""
    run = session.find(ticket)
    reason = Note(_require_text(note, "--note"), session.signer(run.project, author))

    async def work(crew: Crew) -> None:
        await _keep_cut_off_work(crew, run)
        with session.records.transaction():
            require_not_landing(session.records, session.checkouts, run)
            session.records.record(run.id, gate.reject(session.records.runs[run.id], reason))
        crew.concerned[run.id] = None
        crew.tend(run.project, may_spend=False)

    outcome = drive(session, work)
    outcome.exit_code = 0
    return outcome


def revise(session: Session, ticket: str, note: str, *, author: str | None = None) -> Outcome:
    """Sends the change back to a fix with the note, and drives it."""
    run = session.find(ticket)
    wish = Note(_require_text(note, "--note"), session.signer(run.project, author))
    gate.require_open(run)

    async def work(crew: Crew) -> None:
        def record() -> None:
            require_not_landing(session.records, session.checkouts, run)
            _go_on(session, run)
            session.records.record(run.id, gate.revise(session.records.runs[run.id], wish))

        _take_up(crew, run, record)

    return drive(session, work)


def answer(session: Session, ticket: str, text: str, *, author: str | None = None) -> Outcome:
    """Answers the run's question, and drives it on."""
    run = session.find(ticket)
    by = session.signer(run.project, author)
    session.answer(run, _require_text(text, "The answer"), by)

    def record() -> None:
        _go_on(session, run)
        session.records.record(run.id, session.answer(session.records.runs[run.id], text, by))

    async def work(crew: Crew) -> None:
        _take_up(crew, run, record)

    return drive(session, work)


def _take_up(crew: Crew, run: Run, record: Callable[[], None]) -> None:
    # Imported late, like all that `approve` can do without.
    from andon.api.resuming import take_up

    take_up(crew, [run], record)


async def _keep_cut_off_work(crew: Crew, run: Run) -> None:
    """A call under way is left to its own driver, which saves its work when it ends."""
    from andon.engine.runner import keep_all_work

    lock = crew.engine.records.lock(run.project, run.ticket.id)
    if lock.acquire():
        try:
            await keep_all_work(crew.engine, crew.engine.records.runs[run.id])
        finally:
            lock.release()


def _go_on(session: Session, run: Run) -> None:
    """A stop that was asked of a wave, now over, does not hold back what a human asks later."""
    wave = session.records.waves[run.started.wave]
    if wave.stop_requested and not session.records.wave_lock(wave.id).is_held():
        session.records.waves.add(wave.id, WaveResumed(whole=False))


def _require_text(text: str, what: str) -> str:
    if text.strip() in ("", "…", "..."):
        raise UsageError(f"{what} has no words.", "Say it in a few words.")
    return text


def _require_read(session: Session, runs: Sequence[Run]) -> None:
    """The gate refuses the first unread change. Of several, the signer should hear at once."""
    waiting = (run for run in runs if run.state == "waiting" and not run.stop)
    unread = [run for run in waiting if run.shown != run.fingerprint or not run.shown_is_whole]
    if len(names := [session.name_of(run) for run in unread]) > 1:
        raise Refusal(
            f"You have not been shown {', '.join(names)} as they are now.",
            f"Read them first: andon show {shlex.join(names)}",
        )


def _require_untouched(session: Session, run: Run) -> None:
    if not run.live and (found := fingerprint_of(on_branch(session.checkouts, run))) != run.fingerprint:
        raise Refusal(
            f"{run.branch} was changed by hand: {run.fingerprint} was checked and reviewed, and it is now {found}.",
            f"Have the new content checked and reviewed: andon resume {shlex.quote(run.ticket.id)}",
        )
