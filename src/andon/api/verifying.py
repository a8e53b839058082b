"""Checks that what has landed is what was signed, and exports a run's evidence."""

import sqlite3
import tempfile
from pathlib import Path

from msgspec import Struct

from andon.api.session import Session
from andon.core.errors import Refusal, UsageError
from andon.engine.attesting import story_of
from andon.engine.journal import Journal
from andon.git.command import GitError
from andon.git.store import Store
from andon.verify import audit, kept
from andon.verify.commits import Inspector, Verdict
from andon.verify.signers import IN_PROJECT, Mismatch, Signers


class Chain(Struct):
    events: int
    last: str
    """The last event's hash. Noted elsewhere, it shows later that nothing was cut off the end."""
    fault: str | None


class Verification(Struct):
    journal: Chain | None
    commits: list[Verdict] = []
    signers: str | None = None
    """Where the allowed signers came from. With None, it shows consistency and not who signed."""
    notes: list[str] = []

    @property
    def holds(self) -> bool:
        return not (self.journal and self.journal.fault) and all(each.result != "failed" for each in self.commits)


def verify(
    session: Session,
    commits: str | None = None,
    *,
    signers: Path | None = None,
    remote: str | None = None,
    only_andon: bool = False,
) -> Verification:
    """`commits` is `START..END`, or a commit with its history. Outside a project, only the journal is checked."""
    found = Verification(_chain(session))
    if found.journal and not (session.is_in_project or commits or signers or remote or only_andon):
        found.notes.append("No commit was checked, since this folder is in no repository. Run it in each project.")
        return found
    listed = Signers.read(signers, Path(session.project)) if signers else None
    # A pipeline may have no home that can be written.
    with tempfile.TemporaryDirectory() as folder:
        _inspect(Store(session.checkouts[session.project].repository, Path(folder)), found, commits, listed, remote)
    for verdict in found.commits:
        if only_andon and verdict.result == "other":
            verdict.result, verdict.detail = "failed", verdict.detail or "It is no change that was signed."
    return found


def _inspect(
    store: Store, found: Verification, commits: str | None, listed: Signers | None, remote: str | None
) -> None:
    base, tip = _ends(store, commits or "HEAD")
    allowed = listed or (_listed_at(store, base) if base else None)
    if not allowed and _listed_at(store, tip):
        found.notes.append(f"{IN_PROJECT} is not used, since these commits could have written it. Start after it.")
    if remote or "remote.origin.url" in store.repository.config:
        try:
            kept.fetch(store, remote or "origin")
        except GitError as error:
            found.notes.append(f"Only the changes that this clone has are known: {error.cause.splitlines()[0]}")
    found.signers = allowed.source if allowed else None
    found.commits = list(Inspector(store, allowed).inspect(base, tip))


def _chain(session: Session) -> Chain | None:
    """Not through the session's records: opening those would fold events that may be broken."""
    if not (path := session.state / "journal.sqlite").exists():
        return None
    journal = Journal(path)
    try:
        broken, (events, last) = journal.first_broken_link(), journal.end()
    except (sqlite3.Error, TypeError) as error:
        return Chain(0, "", f"{path} cannot be read: {error}.")
    fault = f"Event {broken} of {path} was changed, or one before it was taken out."
    return Chain(events, last, None if broken is None else fault)


def _ends(store: Store, commits: str) -> tuple[str | None, str]:
    git = store.repository.git
    if git("rev-parse", "--is-shallow-repository") == "true":
        raise UsageError(
            "This clone is shallow, so a commit cannot be compared with what came before.",
            "Fetch the history: git fetch --unshallow (on GitHub, fetch-depth: 0; on GitLab, GIT_DEPTH: 0)",
        )

    def commit(name: str) -> str:
        done = git.run("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
        if done.returncode or not (found := done.stdout.decode().strip()).isalnum():
            raise UsageError(f"'{commits}' is no range of commits here.", "Write START..END, as in origin/main..HEAD.")
        return found

    # An empty start is a variable that CI left unset. Git would take it for HEAD, and find nothing to check.
    start, dots, end = commits.rpartition("..")
    return commit(start) if dots else None, commit(end or "HEAD")


def _listed_at(store: Store, commit: str) -> Signers | None:
    content = store.read([name := f"{commit}:{IN_PROJECT}"]).get(name)
    return None if content is None else Signers.of(f"{IN_PROJECT} at {commit[:12]}", content)


def export_audit(session: Session, ticket: str) -> bytes:
    if (chain := _chain(session)) and chain.fault:
        raise Refusal(chain.fault, "Restore the journal from a backup.")
    run = session.find(ticket)
    with session.records.transaction():
        run, story = session.records.runs[run.id], story_of(session.records, run)
    return audit.export(session.checkouts, run, story)


def verify_audit(path: Path, *, signers: Path | None = None) -> audit.Audited:
    try:
        return audit.check(path, Signers.read(signers) if signers else None)
    except Mismatch as mismatch:
        raise Refusal(f"{path} does not hold. {mismatch}", "Ask for it to be exported again.") from None
