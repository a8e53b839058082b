"""The components of a monorepo, and those that a ticket works in."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from andon.core.events import Note
from andon.core.graph import dependencies_first
from andon.core.settings import Check, Component
from andon.core.ticket import Ticket

WHOLE = "."
"""The component that is the whole repository."""
TESTER, BUILDER = "tester", "builder"
_AGENTS = ("regulator", "reviewer")
"""They leave notes too, and may add no component."""
HOW_TO_LIST = "Answer `add FOLDER` or `excuse FOLDER: REASON`, with `;` between several."


class Aim(NamedTuple):
    role: str
    component: str


def normal(folder: str) -> str:
    return posixpath.normpath(folder.strip().replace("\\", "/"))


def aim_of(note: str) -> Aim | None:
    """A note such as `tester libs/core: round halves up` says where work restarts."""
    found = re.match(rf"(?i)\s*({TESTER}|{BUILDER})\s+([^\s:]+)\s*:", note)
    return found and Aim(found[1].lower(), normal(found[2]))


class Layout:
    def __init__(self, declared: Mapping[str, Component], ticket: Ticket, notes: Iterable[Note] = ()) -> None:
        own = [normal(folder) for folder in ticket.components]
        self.components = dict.fromkeys([WHOLE, *own], Component()) | dict(declared)
        self.excused: set[str] = set()
        for note in notes:
            if note.by not in _AGENTS and (aim := aim_of(note.text)):
                own.append(self.find(aim.component))
            for order in re.split(r"[;\n]", note.text) if note.question.endswith(HOW_TO_LIST) else ():
                if added := re.fullmatch(r"(?i)\s*add\s(.+)", order):
                    own += map(self.find, added[1].replace(",", " ").split())
                elif excused := re.fullmatch(r"(?i)\s*excuse\s([^:]+):\s*\S.*", order):
                    self.excused.update(map(self.find, excused[1].replace(",", " ").split()))
        self.listed = [folder for folder in self._providers_first(own) if folder in own and folder in self.components]
        """The ticket's, with those that a human has added since."""

    def find(self, word: str) -> str:
        """The folder that a folder or a package's name stands for."""
        named = (folder for folder, each in self.components.items() if each.name == word)
        return normal(word) if normal(word) in self.components else next(named, normal(word))

    def owner(self, path: str) -> str:
        """The innermost component that holds it."""
        while path not in self.components:
            path = posixpath.dirname(path).lstrip("/") or WHOLE
        return path

    def answerable_for(self, owner: str) -> str | None:
        """The listed component whose turn covers it."""
        return next((folder for folder in (owner, WHOLE) if folder in self.listed), None)

    def providers(self, folder: str) -> list[str]:
        """At any remove, in the order in which they are built."""
        return self._providers_first([folder])[:-1]

    def up_to(self, folder: str) -> list[str]:
        """It, and the listed components whose turn comes before."""
        return [*self.listed[: self.listed.index(folder)], folder] if folder in self.listed else [folder]

    def checks(self, folder: str, *, built: bool = True) -> dict[str, Check]:
        """Its own. No check is given the checkout's build outputs, so each first makes those that it needs."""
        builds = {at: run for at in (*self.providers(folder), folder) if built and (run := self.components[at].build)}

        def whole(check: Check) -> Check:
            # Rooted, since a relative path would be resolved against this process's folder.
            places = {posixpath.relpath(f"/{at}", f"/{check.cwd}"): run for at, run in builds.items()}
            first = "".join(f"(cd {shlex.quote(at)} && {run}) && " for at, run in places.items())
            return replace(check, run=first + check.run)

        own = self.components[folder].checks or {}
        return {f"{folder}:{name}": whole(check) for name, check in own.items() if isinstance(check, Check)}

    def _providers_first(self, folders: list[str]) -> list[str]:
        return dependencies_first(folders, lambda folder: self.components.get(folder, Component()).providers or ())
