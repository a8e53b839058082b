"""Refuses, before any token is spent, whatever can be refused."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from andon.core.change import HOME
from andon.core.errors import AndonError, UsageError
from andon.core.events import BaseTried, Site
from andon.core.flow import Flow, Step
from andon.core.results import CheckResult
from andon.core.settings import Settings
from andon.core.ticket import Ticket
from andon.core.values import Condition
from andon.core.wave import Overrides
from andon.engine.engine import Engine
from andon.git.repository import Repository, ticket_branch
from andon.project.config import read_settings
from andon.project.plugins import load_plugin
from andon.project.survey import Rules, base_branch, read_instructions, read_rules, with_checks
from andon.steps.check import run_checks
from andon.system.tasks import blocking


class Preflight:
    """Each project is looked over once in a process, however many of its tickets start."""

    def __init__(self, engine: Engine, bases: Mapping[str, str], overrides: Overrides) -> None:
        self._engine, self._bases, self._overrides = engine, dict(bases), overrides
        self._rules: dict[tuple[str, str | None], Rules] = {}
        self._sites: dict[str, Site] = {}
        self._cleared: set[str] = set()
        self._tried: set[tuple[str, str]] = set()

    def survey(self, project: str, ticket: Ticket) -> tuple[Rules, dict[str, Site]]:
        """Reads files and git, and starts nothing."""
        if (project, ticket.flow) not in self._rules:
            self._rules[project, ticket.flow] = read_rules(Path(project), self._overrides, ticket.flow)
        rules = self._rules[project, ticket.flow]
        sites = {
            HOME: msgspec.structs.replace(
                self._site(project, rules.settings), settings=rules.settings, flow_files=rules.files
            )
        }
        if ticket.components:
            self._require_components(sites[HOME], ticket, rules.settings)
        for neighbour in ticket.repos:
            folder = Path(project, neighbour.path).resolve()
            if not folder.is_dir():
                raise UsageError(
                    f"{ticket.id} works in {neighbour.path}, which does not exist.", "Correct its `repos`."
                )
            root = self._engine.checkouts.add(Repository.find(folder)).root
            if all(site.root != str(root) for site in sites.values()):
                sites[os.path.relpath(root, project)] = self._site(str(root), with_checks(root, read_settings(root)[0]))
        return rules, sites

    async def clear(self, project: str, ticket: Ticket) -> tuple[Rules, dict[str, Site]]:
        """As `survey`, and then tries the agents, the sandbox and the checks."""
        is_new_flow = (project, ticket.flow) not in self._rules
        rules, sites = self.survey(project, ticket)
        if is_new_flow or project not in self._cleared:
            if workers := self._engine.shop.workers(sites[HOME]):
                await workers.connect()
            facts = probe(self._engine, sites, rules.flow)
            if project not in self._cleared:
                self._engine.observer.found(project, facts)
        for name, site in sites.items():
            if site.root not in self._cleared:
                if await blocking(self._engine.checkouts[site.root].repository.has_uncommitted_edits):
                    self._engine.observer.notice(
                        f"Your uncommitted edits in {Path(site.root).name} stay out of the run."
                    )
                if not site.fix_base:
                    await try_base(self._engine, sites, name)
                self._cleared.add(site.root)
        if (project, rules.flow.name) not in self._tried and not self._overrides.fix_base:
            await _try_actions(self._engine, sites, rules.flow)
            self._tried.add((project, rules.flow.name))
        return rules, sites

    def _require_components(self, site: Site, ticket: Ticket, settings: Settings) -> None:
        from andon.project.components import require_components

        checkout = self._engine.checkouts[site.root]
        branches = checkout.repository.branches(site.base, *map(ticket_branch, (ticket.id, *ticket.after)))
        require_components(ticket, settings, checkout.store, [branch.tip.commit for branch in branches.values()])

    def _site(self, root: str, settings: Settings) -> Site:
        if root not in self._sites:
            checkout = self._engine.checkouts[root]
            base = self._bases.get(root) or base_branch(checkout.repository, settings)
            instructions = read_instructions(checkout.store, self._engine.base_of(Site(root, base, settings)).tip.tree)
            fix_base, temporal = self._overrides.fix_base, self._overrides.temporal
            self._sites[root] = Site(root, base, settings, instructions, fix_base=fix_base, temporal=temporal)
        return self._sites[root]


def probe(engine: Engine, sites: Mapping[str, Site], flow: Flow) -> list[tuple[str, str]]:
    """Tries git, the agents and the sandbox, and says what they are."""
    home = sites[HOME]
    # Logins, tools and services are then the workers' to have.
    address = engine.temporal(home)
    facts = [("workers", f"on Temporal at {address}")] if address else describe_agents(engine, home.settings, flow)
    for site in sites.values():
        engine.checkouts[site.root].repository.identity()
        facts += [] if address else engine.shop.environment(site).probe()
    checks = "; ".join(check.run for check in home.settings.all_checks.values()) or "none"
    return [*facts, ("checks", checks), ("sandbox", engine.shop.sandbox(home).probe()), ("base", home.base)]


def describe_agents(engine: Engine, settings: Settings, flow: Flow) -> list[tuple[str, str]]:
    line_ups = {role: [engine.shop.agent(each) for each in settings.line_up(role)] for role in flow.roles()}
    probed = {agent: agent.probe() for agent in dict.fromkeys(agent for each in line_ups.values() for agent in each)}
    described = {role: "; at its limit, ".join(map(probed.__getitem__, each)) for role, each in line_ups.items()}
    if len(set(described.values())) == 1:
        return [("agent", described.popitem()[1])]
    return list(described.items())


async def _try_actions(engine: Engine, sites: Mapping[str, Site], flow: Flow) -> None:
    """An action that could never pass in this project says so through its `try_first`."""
    tried: list[Step] = []
    for path, step in flow.walk():
        switch = Condition.parse(step.condition or "")
        if switch and switch.name in flow.params and not switch.holds_for(flow.params[switch.name]):
            continue
        attempt = step.action and getattr(load_plugin("actions", step.action), "try_first", None)
        if attempt and step not in tried:
            tried.append(step)
            with engine.busy(f"Trying {path} on {sites[HOME].base}"):
                await attempt(engine.shop, sites, engine.unchanged(sites), step)


async def try_base(
    engine: Engine, sites: Mapping[str, Site], within: str = HOME, *, again: bool = False
) -> tuple[CheckResult, ...]:
    """A check that cannot pass on the base would turn every ticket's fixes into waste."""
    site, settings = sites[within], sites[within].settings
    rules = (site.root, settings.checks, settings.sandbox, settings.setup, settings.services, settings.env)
    stream = "tried:" + hashlib.sha256(msgspec.json.encode(rules)).hexdigest() + engine.temporal(site)
    if not settings.all_checks or (engine.records.journal.read(stream) and not again):
        return ()
    change = engine.unchanged(sites)
    try:
        with engine.busy(f"Trying the checks on {site.base}"):
            # What was red before may have been mended outside git, by a service or a setting.
            result = await run_checks(engine.shop, sites, change, only=within, fresh=True)
    except AndonError as error:
        raise UsageError(error.cause, error.remedy, output=error.output) from None
    for check in result.checks:
        if not check.passed:
            how = "cannot run" if check.result == "unrunnable" else "is red, with no failing test named,"
            raise UsageError(
                f"The check '{check.name}' ({check.command}) {how} on {site.base} in the sandbox, before any change.",
                _REMEDY,
                output=check.output,
            )
    engine.records.journal.append(stream, BaseTried())
    return result.checks


_REMEDY = """If it passes in your checkout, give the sandbox what it lacks, in andon.yaml:
  setup: COMMAND                 to install dependencies
  env: {NAME: value}             for a setting
  services: [postgres, redis]    for a server
  sandbox: {read: [PATH], carry: [.env], env: [NAME], network: [HOST], ports: [PORT]}
If the command is wrong, correct it under `checks:`. If mending it is this ticket's job, add --fix-base."""
