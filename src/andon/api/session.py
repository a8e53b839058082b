"""Where a caller stands: their folder, their state, and who they are."""

import contextlib
import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from andon.core import gate
from andon.core.errors import ForAHuman, Refusal, UsageError
from andon.core.events import Answered
from andon.core.run import Run
from andon.core.standing import Standing
from andon.core.wave import Pick, Wave
from andon.engine.observer import Observer
from andon.engine.records import Records, state_folder
from andon.git.checkout import Checkouts
from andon.git.command import Git
from andon.git.repository import Repository, identity
from andon.system.places import user_settings_file

if TYPE_CHECKING:
    from andon.core.user_settings import UserSettings
    from andon.engine.backlogs import Backlogs
    from andon.engine.engine import Engine
    from andon.git.ssh_keys import Key

ANY_AGENT = "AI_AGENT"
_AGENT_SHELLS = (
    ANY_AGENT, "CLAUDECODE", "CODEX_SANDBOX", "CODEX_THREAD_ID", "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE",
    "PI_CODING_AGENT",
)  # fmt: skip


def in_agent_shell() -> bool:
    """Whether a coding agent, and not its user, typed this command."""
    return any(os.environ.get(name) for name in _AGENT_SHELLS)


def refuse_inside_call() -> None:
    if os.environ.get("ANDON_ROLE"):
        raise Refusal("An agent call cannot do this.", "Say what you need in your report.")


def full_name(project: str, ticket: str) -> str:
    """How a ticket is named from outside its project."""
    return f"{Path(project).name}:{ticket}"


def id_in(project: str, name: str) -> str:
    """Empty unless `name` is a `full_name` of that project's."""
    return ticket if (ticket := name.removeprefix(full_name(project, ""))) != name else ""


class Session:
    def __init__(self, folder: Path | None = None, state: Path | None = None, observer: Observer | None = None) -> None:
        self.folder, self.state = (folder or Path.cwd()).resolve(), state or state_folder()
        self.observer, self.checkouts = observer or Observer(), Checkouts(self.state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """For a server, with a session for each request. The collector comes too seldom to close their files."""
        if records := vars(self).pop("records", None):
            records.journal.db.close()

    @cached_property
    def records(self) -> Records:
        records = Records(self.state)
        records.listener = self.observer.event
        if (gone := [root for root in records.projects() if not os.path.exists(f"{root}/.git")]) and self.is_in_project:
            from andon.engine.relocation import follow

            follow(records, self.checkouts[self.project], gone)
        return records

    @cached_property
    def user_settings(self) -> "UserSettings":
        from andon.core.user_settings import UserSettings

        if not os.path.lexists(file := user_settings_file()) or file.is_char_device():
            return UserSettings()
        from andon.project.user_settings import read_user_settings

        return read_user_settings(file)

    @cached_property
    def project(self) -> str:
        """The root of the repository around the folder. Raises UsageError if there is none."""
        return str(self.checkouts.add(Repository.find(self.folder)).root)

    @cached_property
    def is_in_project(self) -> bool:
        try:
            return bool(self.project)
        except UsageError:
            return False

    def projects(self, priority: Sequence[str] = ()) -> list[str]:
        """Where work started here goes: the project around the folder, or else those below it that have a plan."""
        if self.is_in_project:
            return [self.project]
        from andon.project.workplace import find_projects

        return find_projects(self.folder, priority)

    def engine(self) -> "Engine":
        """A new one each time, since its locks belong to one event loop."""
        from andon.engine.engine import Engine

        return Engine(self.records, self.checkouts, self.observer)

    def backlogs(
        self, bases: Mapping[str, str], config: str | None, named: Collection[Pick] = (), *, only_named: bool = False
    ) -> "Backlogs":
        from andon.engine.backlogs import Backlogs

        return Backlogs(self.records, self.checkouts, self.observer, bases, config, named, only_named)

    def folder_of(self, run: Run) -> Path:
        """Where its briefs, logs and captures are kept."""
        return self.state / "runs" / run.id

    def wave_log(self, wave: str) -> Path:
        return self.state / "waves" / f"{wave}.log"

    def sees(self, wave: Wave) -> bool:
        return any(map(self.has_in_view, wave.started.bases))

    def has_in_view(self, project: str) -> bool:
        """Within a repository, all its worktrees. Elsewhere the projects below the folder, or all if there is none."""
        return project in self._projects_in_view

    @cached_property
    def _projects_in_view(self) -> list[str]:
        if self.is_in_project:
            return list(dict.fromkeys([self.project, *map(str, self.checkouts[self.project].repository.worktrees())]))
        known = self.records.projects()
        return [root for root in known if Path(root).is_relative_to(self.folder)] or known

    def standings(self, *, everywhere: bool = False) -> list[Standing]:
        if self.is_in_project and not everywhere:
            return [each for project in self._projects_in_view for each in self.records.standings(project)]
        return [standing for standing in self.records.standings() if everywhere or self.has_in_view(standing.project)]

    def lately(self, most_ended: int) -> tuple[list[Standing], int]:
        """`standings` without the settled runs before the last few, and how many those are."""
        return self.records.lately(self._projects_in_view, most_ended)

    def unsettled(self, *, everywhere: bool = False) -> list[Standing]:
        """Of `standings`, those that have not ended or still need something. A long past costs it nothing."""
        return [each for each in self.records.unsettled() if everywhere or self.has_in_view(each.project)]

    def name(self, project: str, ticket: str) -> str:
        """As it must be typed from here."""
        return ticket if self.is_in_project and project == self.project else full_name(project, ticket)

    def name_of(self, each: Run | Standing | Pick) -> str:
        return self.name(each.project, each.ticket.id if isinstance(each, Run) else each.ticket)

    def find(self, name: str) -> Run:
        """The latest run of `id` or `project:id`, or the run whose own id that is."""
        if self.is_in_project and (own := self.records.standing(self.project, name)):
            return self.records.runs[own.run]
        if name in self.records.runs:
            return self.records.runs[name]
        everywhere = self.records.standings()
        found = [each for each in everywhere if full_name(each.project, each.ticket) == name]
        found = found or [each for each in everywhere if each.ticket == name and self.has_in_view(each.project)]
        found = [each for each in found if self.has_in_view(each.project)] or found
        if len(found) == 1:
            return self.records.runs[found[0].run]
        if found:
            places = ", ".join(each.project for each in found)
            full = {full_name(each.project, each.ticket) for each in found}
            remedy = (
                f"Write {' or '.join(sorted(full))}." if len(full) == len(found) else "Go into the one that you mean."
            )
            raise UsageError(f"{name} names a ticket in several projects: {places}.", remedy)
        from difflib import get_close_matches

        names = {known.lower(): known for known in map(self.name_of, everywhere)}
        nearest = "".join(f"Did you mean {names[near]}? " for near in get_close_matches(name.lower(), names, 1))
        raise UsageError(f"No run has the id '{name}'.", f"{nearest}andon status lists them.")

    def answer(self, run: Run, text: str, by: str) -> Answered:
        """A coding agent may relay an answer, but consent is a human's to type."""
        answered = gate.answer(run, text, by)
        if answered.outcome == "accepted" and in_agent_shell():
            words = f"andon answer {shlex.quote(self.name_of(run))} approve"
            raise ForAHuman("A coding agent cannot approve a checkpoint.", f"Ask your user to type: {words}")
        return answered

    def signing_key(self, project: str) -> "Key | None":
        from andon.git.ssh_keys import Key

        if (name := self.user_settings.signing_key or "").lower() == "none":
            return None
        own = Key(str(user_settings_file().parent / os.path.expanduser(name))) if name else None
        key = own or Key.of_git(self.checkouts[project].repository.config)
        return key._replace(terminal=self.observer.lending_terminal) if key else None

    def signer(self, project: str, author: str | None = None) -> str:
        """Whom the journal names for what this command does."""
        user = (author or "").strip() or os.environ.get("ANDON_SIGNER", "").strip() or self._user(project)
        return f"a coding agent, for {user}" if in_agent_shell() else user

    def _user(self, project: str) -> str:
        with contextlib.suppress(UsageError):
            return (
                self.checkouts[project].repository.identity() if os.path.isdir(project) else identity(Git(self.state))
            )
        import getpass

        return getpass.getuser()
