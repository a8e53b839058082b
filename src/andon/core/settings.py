"""The shape of andon.yaml. A run freezes these, with detected values filled in, when it starts."""

import json
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from andon.core.units import Duration, Size

Effort = Literal["low", "medium", "high", "xhigh", "max", "default"]
Port = Annotated[int, Meta(ge=1, le=65535, description="a port number from 1 to 65535")]
Command = Annotated[str, Meta(pattern=r"\S", description="a shell command")]
Dollars = Annotated[float, Meta(gt=0, description="an amount of dollars above 0")]
Url = Annotated[str, Meta(pattern=r"^https?://[^\s/@?#]+(/[^\s?#]*)?$", description="an http:// or https:// address")]
Variable = Annotated[str, Meta(pattern=r"^[A-Z_][A-Z0-9_]*$", description="the name of an environment variable")]
ForgeKind = Literal["github", "gitlab", "gitea"]
Page = Annotated[
    str,
    Meta(pattern=r"^https?://[\w.-]+(:\d{1,5})?(/[\w.~-]+){2,}/?$", description="the repository's page, with no login"),
]
Param = int | bool | str
UPSTREAM = "refs/andon/upstream/heads/"
TIERS = ("cheap", "mid", "strong")


class Frozen(Struct, frozen=True, omit_defaults=True):
    """Base of all that is stored. Defaults are left out, so changing one changes what stored data means."""


def tier_or_name(model: str) -> str:
    """A tier is known in any letter case. A model's own name stays as it was typed."""
    return model.lower() if model.lower() in TIERS else model


class AgentSettings(Frozen, frozen=True):
    """One role's agent. What is unset comes from `default`, then from the flow's step."""

    cli: str | None = None
    command: tuple[str, ...] | None = None
    model: str | None = None
    models: dict[str, str] | None = None
    effort: Effort | None = None
    timeout: Duration | None = None
    idle: Duration | None = None
    tools: tuple[str, ...] | None = None
    max_usd: Dollars | None = None
    login: Literal["subscription", "api-key"] | None = None
    profile: str | None = None
    permission_mode: str | None = None
    url: Url | None = None
    key_variable: Variable | None = None
    fallback: "AgentSettings | None" = None

    @property
    def program(self) -> str:
        return self.command[0].rpartition("/")[2] if self.command else self.cli or "detected"

    @property
    def account(self) -> tuple[object, ...]:
        """Agents with the same one meet the same usage limit."""
        vendor = (self.model or "").rpartition("/")[0]
        return self.cli, self.command, vendor, self.url, self.key_variable, self.login, self.profile

    def completed_from(self, other: "AgentSettings", is_another_program: bool) -> "AgentSettings":
        if is_another_program:
            # Its model names, tools and login would mean nothing to this one.
            other = AgentSettings(effort=other.effort, timeout=other.timeout, idle=other.idle)
        elif self.url not in (None, other.url):
            # A key goes only to the address that it was named with.
            other = replace(other, key_variable=None, login=None)
        elif self.login and not other.login:
            other = replace(other, key_variable=None, url=None)
        names = self.__struct_fields__
        return AgentSettings(*(getattr(other if getattr(self, name) is None else self, name) for name in names))


class Check(Frozen, frozen=True):
    run: Command
    timeout: Duration = "30m"
    cwd: str = "."
    junit: str | None = None
    exit: int = 0
    prints: str | None = None
    """Text that its standard output must hold."""

    @property
    def expectation(self) -> str:
        prints = f" and prints {json.dumps(self.prints)}" * bool(self.prints)
        return f"`{self.run}`{f' in {self.cwd}' * (self.cwd != '.')} exits {self.exit}{prints}"


class Component(Frozen, frozen=True):
    """A part of a monorepo, known by its folder. docs/built-in-flows.md says what each key means."""

    name: str | None = None
    providers: tuple[str, ...] | None = None
    publishes: tuple[str, ...] | None = None
    interface: str | None = None
    build: Command | None = None
    checks: dict[str, Command | Check] | None = None


class Openings(Frozen, frozen=True):
    """What a project opens to the sandbox, beyond the workspace and the user's tools."""

    read: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    network: tuple[str, ...] = ()
    ports: tuple[Port, ...] = ()


class SandboxSettings(Openings, frozen=True):
    """Openings for agents and checks alike, and under `checks` those for checks alone."""

    checks: Openings = Openings()
    backend: Literal["bubblewrap", "runtime"] | None = None
    """Unset, it is Anthropic's sandbox runtime on macOS and bubblewrap elsewhere."""
    loopback: Literal["closed", "shared"] = "closed"
    """On macOS, where a job cannot have its own: whether all of this machine's is open to it."""
    memory: Size | None = None
    processes: Annotated[int, Meta(ge=10, description="a whole number from 10 up")] = 4096
    disk: Size | None = None
    """Each job's limits. Unset, they follow from what the machine has."""

    def for_checks(self) -> Openings:
        return Openings(*(getattr(self, name) + getattr(self.checks, name) for name in Openings.__struct_fields__))


class Service(Frozen, frozen=True):
    """A server started fresh in each sandbox. Without `run`, its name says which one andon should start."""

    run: Command | None = None
    port: Port | None = None


class App(Frozen, frozen=True):
    """How to see the project's screens. With no `url`, it is the one that the command prints."""

    command: Command | None = None
    url: Annotated[str, Meta(pattern=r"^https?://[^\s/]\S*$", description="an http or https URL")] | None = None
    timeout: Duration = "5m"


class Push(Frozen, frozen=True):
    """Where the base goes once it has moved, and how to learn what CI says of it."""

    remote: str = "origin"
    ci: Command | None = None
    timeout: Duration = "30m"


class ForgeSettings(Frozen, frozen=True):
    """Where the project's issues and pull requests are. What is unset is read from the remote's address."""

    kind: ForgeKind | None = None
    url: Page | None = None
    remote: str = "origin"
    wait: Duration = "2h"


class Tracker(Frozen, frozen=True):
    """Takes the place of the plan's file: the forge's issues that have a label, or what a command prints."""

    label: str = "andon"
    command: Command | None = None
    timeout: Duration = "1m"


class Tell(Frozen, frozen=True):
    """Commands that tell the tool which keeps the plan what has become of a ticket."""

    start: Command | None = None
    verdict: Command | None = None
    merge: Command | None = None
    timeout: Duration = "30s"


class Limits(Frozen, frozen=True):
    """Bounds on a blueprint's nodes, which a flow's steps carry themselves."""

    most: Annotated[int, Meta(ge=1, le=1000, description="a whole number from 1 to 1000")] | None = None
    at_once: Annotated[int, Meta(ge=1, description="a whole number above 0")] | None = None
    max_usd: Dollars | None = None


class Settings(Frozen, frozen=True):
    base: str | None = None
    plan: str | None = None
    tracker: Tracker | None = None
    tell: Tell | None = None
    flow: str = "change"
    land: Literal["local", "pull-request"] = "local"
    forge: ForgeSettings | ForgeKind = ForgeSettings()
    push: Push | None = None
    params: dict[str, Param] = {}
    agents: Annotated[dict[str, AgentSettings], Meta(description="agents by role: {default: {cli: claude}}")] = {}
    checks: (
        Annotated[dict[str, Command | Check], Meta(description="checks by name: {test: make test}")] | Literal["none"]
    ) = {}
    components: Annotated[dict[str, Component], Meta(description="components by folder: {libs/core: {}}")] = {}
    references: Command | None = None
    acceptance: tuple[Command | Check, ...] = ()
    needs: dict[str, Command] = {}
    limits: Limits = Limits()
    flaky: tuple[str, ...] = ()
    setup: Command | None = None
    app: Command | App | None = None
    services: dict[str, Service] | tuple[str, ...] = ()
    env: dict[str, str] = {}
    sandbox: SandboxSettings | Literal["none"] = SandboxSettings()

    @property
    def all_checks(self) -> dict[str, Check]:
        if self.checks == "none":
            return {}
        return {name: Check(check) if isinstance(check, str) else check for name, check in self.checks.items()}

    @property
    def openings(self) -> SandboxSettings:
        return SandboxSettings() if self.sandbox == "none" else self.sandbox

    @property
    def hosting(self) -> ForgeSettings:
        return ForgeSettings(self.forge) if isinstance(self.forge, str) else self.forge

    @property
    def by_request(self) -> bool:
        return self.land == "pull-request"

    def base_ref(self, base: str) -> str:
        """What work starts from. Where the forge moves the base, that is andon's own copy of the remote's."""
        return f"{UPSTREAM if self.by_request else 'refs/heads/'}{base}"

    def agent(self, role: str, fallback: int = 0) -> AgentSettings:
        return self.line_up(role)[fallback]

    def line_up(self, role: str) -> list[AgentSettings]:
        """The role's own agent, and then its fallbacks."""
        default, own = self.agents.get("default", AgentSettings()), self.agents.get(role, AgentSettings())
        is_another = bool(own.cli or own.command) and (own.cli, own.command) != (default.cli, default.command)
        agents = [own.completed_from(default, is_another)]
        while then := agents[-1].fallback:
            agents.append(then.completed_from(replace(agents[-1], fallback=None), bool(then.cli or then.command)))
        return agents
