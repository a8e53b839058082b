"""A workspace fitted out to look like the user's checkout.

Every run passes here, so installs, build caches and services are loaded only for a project that has them.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from andon.core.change import Span
from andon.core.settings import Settings
from andon.ecosystems.files import DiskFiles
from andon.ecosystems.languages import may_declare_dependencies
from andon.ecosystems.projects import projects_in
from andon.environment.errors import DependencyError
from andon.environment.furnishing import Purpose, furnish, openings_for
from andon.environment.grounds import Busy, Grounds
from andon.environment.identity import identity
from andon.environment.node_version import find_node
from andon.environment.openings import probe_openings
from andon.environment.outfit import Outfit
from andon.git.checkout import Checkout
from andon.git.workspace import Workspace
from andon.sandbox.job import Exit, Job, Mount, Network, Sandbox
from andon.system.locks import Lock
from andon.system.tasks import blocking

if TYPE_CHECKING:
    from andon.environment.services import Services

__all__ = ["Busy", "DependencyError", "Environment", "Purpose", "Room"]


class Room(Struct):
    workspace: Workspace
    files: Mount
    mounts: tuple[Mount, ...]
    outfit: Outfit
    network: Network
    services: "Services | None"
    turns: list[Lock]
    """One for each port of this machine that two jobs cannot use at once."""

    async def run(self, job: Job) -> Exit:
        """Runs a job whose workspace is `files`, with the project's dependencies, settings and services."""
        sandbox, folder = self.outfit.sandbox, self.workspace.folder / "services"
        job = replace(self.outfit.fit(job, self.mounts), network=replace(self.network, provider=job.network.provider))
        if self.services:
            job = await blocking(self.services.start_with, job, sandbox, folder)
        async with AsyncExitStack() as stack:
            for turn in self.turns:
                await stack.enter_async_context(turn)
            ended = await sandbox.run(job)
        if ended.code and self.services:
            self.services.raise_if_failed(folder)
        return ended


class Environment:
    def __init__(self, checkout: Checkout, settings: Settings, sandbox: Sandbox, busy: Busy = nullcontext) -> None:
        self.checkout, self.settings, self.sandbox = checkout, settings, sandbox
        self._grounds = Grounds(checkout, settings, sandbox, busy)

    def probe(self) -> list[tuple[str, str]]:
        """Raises UsageError for whatever is known to fail. Gives the choices that the user may not expect."""
        probe_openings(self.settings.openings.for_checks(), self.checkout.repository)
        find_node(files := DiskFiles(self.checkout.root))
        self._services({})
        projects = projects_in(files, ".", self.checkout.root)
        return [(project.name, choice) for project in projects if (choice := project.environment_in_use())]

    async def key(self) -> str:
        """Changes when anything but the tree, lock files included, and the command could change a check's result."""
        return await blocking(identity, self._grounds)

    @asynccontextmanager
    async def enter(self, span: Span, purpose: Purpose) -> AsyncIterator[Room]:
        """A workspace at the span's tip. Only its start is trusted: the rest is an agent's work."""
        with self._grounds.workspace(span.tip.tree) as workspace:
            outfit, compiled = await furnish(self._grounds, workspace, span, purpose)
            if not compiled:
                yield self._room(outfit, purpose)
                return
            from andon.environment.warming import with_warm_builds

            async with with_warm_builds(self._grounds, outfit, compiled, span, purpose) as warm:
                yield self._room(warm, purpose)

    async def lock_dependencies(self, span: Span, branch: str) -> Span:
        """After a writing call: brings lock files in line with changed manifests, in a commit on `branch`."""
        edits = await blocking(self.checkout.store.edits, span.start.tree, span.tip.tree)
        if not self.settings.setup and not any(may_declare_dependencies(edit.path) for edit in edits):
            return span
        from andon.environment.locking import lock_dependencies

        return await lock_dependencies(self._grounds, span, branch)

    async def resolve_locks(self, span: Span, conflicts: Sequence[str]) -> str | None:
        """The tip's tree with its conflicting lock files regenerated, or None if that does not settle the conflict."""
        from andon.environment.locking import resolve_locks

        return await resolve_locks(self._grounds, span, conflicts)

    def _services(self, env: Mapping[str, str]) -> "Services | None":
        if not self.settings.services:
            return None
        from andon.environment.services import Services

        return Services(self.settings, env)

    def _room(self, outfit: Outfit, purpose: Purpose) -> Room:
        opened, services = openings_for(self.settings, purpose), self._services(outfit.env)
        shared = set(opened.ports if purpose == "check" else ())
        if services:
            outfit.env = services.variables() | outfit.env
            shared |= set() if outfit.is_contained else services.ports()
        turns = [Lock(self.checkout.folder.parents[1] / "ports" / str(port)) for port in sorted(shared)]
        network = Network(opened.network, opened.ports, serves=tuple(services.ports() if services else ()))
        return Room(outfit.workspace, outfit.files, tuple(outfit.mounts), outfit, network, services, turns)
