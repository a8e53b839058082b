"""What each project has to do, from its plan, its base branch and the journal."""

import math
import threading
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from andon.core.draw import Backlog
from andon.core.errors import AndonError
from andon.core.queue import TICKET_TRAILER
from andon.core.settings import Settings
from andon.core.ticket import Ticket, issue_number
from andon.core.wave import Pick
from andon.engine.observer import Observer
from andon.engine.records import Records
from andon.git.checkout import Checkouts
from andon.git.upstream import Upstream, request_branch
from andon.project.config import read_settings
from andon.project.plan import Plan, current_plan

ASK_EVERY = 60
"""Seconds between a live wave's looks at a tracker or a forge."""


class _Reading(NamedTuple):
    plan: Plan
    settings: Settings
    stamp: int
    asked_at: float
    """Never, which is infinity, if there is nobody to ask or the answer is still awaited."""
    fault: str = ""


class Backlogs:
    def __init__(
        self,
        records: Records,
        checkouts: Checkouts,
        observer: Observer,
        bases: Mapping[str, str],
        config: str | None,
        named: Collection[Pick] = (),
        only_named: bool = False,
    ) -> None:
        """`named` may be issues that are in no plan. With `only_named`, the forge is asked for no others."""
        self._records, self._checkouts, self._observer = records, checkouts, observer
        self._bases, self._config, self._only_named = bases, config, only_named
        self._issues = [pick for pick in named if issue_number(pick.ticket) and not self._is_only_an_id(pick)]
        self._readings: dict[str, _Reading] = {}
        self._landed: dict[str, tuple[str, frozenset[str]]] = {}

    def _is_only_an_id(self, pick: Pick) -> bool:
        earlier = self._records.standing(pick.project, pick.ticket)
        return earlier is not None and not self._records.runs[earlier.run].ticket.issue

    def plan(self, project: str) -> Plan:
        """Read again once it is edited, so that a live wave sees new tickets."""
        if project not in self._readings:
            self._readings[project] = self._read(project)
        elif _stamp((known := self._readings[project]).plan) != known.stamp:
            self._read_again(project)
        if (known := self._readings[project]).fault:
            self._observer.notice(f"The wave keeps the plan as it was. {known.fault}")
            self._readings[project] = known._replace(fault="")
        return known.plan

    def _read(self, project: str) -> _Reading:
        settings = read_settings(Path(project), self._config)[0]
        issues = [pick.ticket for pick in self._issues if pick.project == project]
        plan = current_plan(self._checkouts[project], settings, self._bases[project], issues, self._only_named)
        is_remote = settings.tracker or settings.by_request
        return _Reading(plan, settings, _stamp(plan), time.monotonic() if is_remote else math.inf)

    def _read_again(self, project: str) -> None:
        try:
            self._readings[project] = self._read(project)
        except AndonError as error:
            known = self._readings[project]
            asked_at = time.monotonic() if known.settings.tracker or known.settings.by_request else math.inf
            self._readings[project] = known._replace(stamp=_stamp(known.plan), asked_at=asked_at, fault=error.cause)

    def backlog(self, project: str) -> Backlog:
        tickets: Mapping[str, Ticket] = self.plan(project).tickets
        # The journal is read before git: a landing between the two must not look like one on another branch.
        runs = self._records.latest(project)
        landed = self._on_base(project) | self._merged(project, tickets) if tickets else frozenset()
        return Backlog(tickets, landed, runs, self._bases[project])

    def _on_base(self, project: str) -> frozenset[str]:
        """Only the commits that the base has gained since the last look are read."""
        repository, settings = self._checkouts[project].repository, self._readings[project].settings
        seen, landed = self._landed.get(project, ("", frozenset()))
        if (base := repository.tip(settings.base_ref(self._bases[project]))) and (tip := base.commit) != seen:
            landed = landed.union(repository.trailers(TICKET_TRAILER, f"{seen}..{tip}" if seen else tip))
            self._landed[project] = tip, landed
        return landed

    def _merged(self, project: str, tickets: Collection[str]) -> set[str]:
        """By a request, perhaps since the plan was read."""
        if not (settings := self._readings[project].settings).by_request:
            return set()
        merged = Upstream(self._checkouts[project], settings.hosting.remote, self._bases[project]).merged()
        return {name for name in tickets if request_branch(name) in merged}

    def stamps(self) -> list[tuple[int, float]]:
        """Changes when a plan is edited, or a tracker has been asked again. That is done aside: it may take long."""
        for project, known in list(self._readings.items()):
            if time.monotonic() - known.asked_at > ASK_EVERY:
                self._readings[project] = known._replace(asked_at=math.inf)
                threading.Thread(target=self._read_again, args=[project], daemon=True).start()
        return [(_stamp(known.plan), known.asked_at) for known in self._readings.values()]

    def all(self) -> dict[str, Backlog]:
        return {project: self.backlog(project) for project in self._bases}


def _stamp(plan: Plan) -> int:
    return plan.path.stat().st_mtime_ns if plan.path.exists() else 0
