"""What every part of the engine shares within one process."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from andon.core.change import Change, Span
from andon.core.errors import UsageError
from andon.core.events import Site
from andon.engine.observer import Observer
from andon.engine.records import Records
from andon.git.checkout import Checkouts
from andon.git.repository import Branch
from andon.steps.workshop import Workshop
from andon.system.slots import Slots


class Engine:
    def __init__(self, records: Records, checkouts: Checkouts, observer: Observer) -> None:
        self.records, self.checkouts, self.observer = records, checkouts, observer
        self.shop = Workshop(records.state, checkouts, records, self.busy)
        self.agent_slots = Slots(records.state / "slots/agents")
        self._busy_with: list[str] = []

    def temporal(self, site: Site) -> str:
        """The server of a run that uses workers. One that has moved or gone must not strand the run."""
        address = site.temporal and (os.environ.get("ANDON_TEMPORAL", "").strip() or site.temporal)
        return "" if address.lower() == "none" else address

    def base_of(self, site: Site) -> Branch:
        checkout = self.checkouts[site.root]
        if site.settings.by_request:
            from andon.git.upstream import Upstream

            upstream = Upstream(checkout, site.settings.hosting.remote, site.base)
            return Branch(site.base, upstream.tip(site.base) or upstream.fetch(), checkout.repository)
        if base := checkout.repository.branch(site.base):
            return base
        raise UsageError(
            f"The base branch {site.base} is gone from {site.root}.",
            f"Put it back where changes should land, as in: git branch {site.base} HEAD",
        )

    def unchanged(self, sites: Mapping[str, Site]) -> Change:
        """Each base as it is now, with no work on it."""
        tips = {name: self.base_of(site).tip for name, site in sites.items()}
        return {name: Span(tip, tip) for name, tip in tips.items()}

    @contextmanager
    def busy(self, text: str) -> Iterator[None]:
        """The latest is shown, and when it is over, whichever is still going on."""
        self._busy_with.append(text)
        self.observer.busy(text)
        try:
            yield
        finally:
            was_shown = self._busy_with[-1] == text
            self._busy_with.remove(text)
            if was_shown:
                self.observer.busy(self._busy_with[-1] if self._busy_with else None)
