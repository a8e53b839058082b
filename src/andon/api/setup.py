"""The first minute: write a configuration, and try all that a run needs."""

import asyncio
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

from msgspec import Struct

from andon.agents import CLIS, detect_agent
from andon.api.session import Session
from andon.core.change import HOME
from andon.core.errors import AndonError, UsageError
from andon.core.events import Site
from andon.core.settings import ForgeKind, Settings
from andon.core.text import one_line
from andon.core.units import count
from andon.core.wave import Overrides
from andon.engine.engine import Engine
from andon.engine.preflight import describe_agents, try_base
from andon.git.command import Git
from andon.git.upstream import Upstream
from andon.project.config import NAME, read_settings
from andon.project.flows import read_flow
from andon.project.forges import open_forge
from andon.project.plan import read_plan
from andon.project.starter import find_remote, starter_config
from andon.project.survey import base_branch, read_rules
from andon.system.places import user_settings_file

_OLDEST_GIT = (2, 38)


Ask = Callable[[str, Mapping[str, str]], str]
"""Puts a question, with each answer and what it means, and gives the one chosen."""


def init(session: Session, *, force: bool = False, ask: Ask | None = None) -> Path:
    """With nobody to ask, changes land locally, and the file shows the other way."""
    path = Path(session.project, NAME)
    if path.exists() and not force:
        raise UsageError(f"{NAME} is there already.", "Edit it, or replace it: andon init --force")
    try:
        cli = detect_agent().cli
    except UsageError:
        cli = None
    remote, by_request = find_remote(session.checkouts[session.project].repository), False
    if remote and ask:
        ways = {
            "local": "on your own branch, which you push",
            "pull-request": f"as pull requests to {remote.base} on {remote.page}",
        }
        if (by_request := ask("How should signed changes land?", ways) == "pull-request") and not remote.kind:
            remote = remote._replace(kind=ask("Which forge is that?", dict.fromkeys(get_args(ForgeKind), "")))
    text = starter_config(path.parent, cli or next(iter(CLIS)), remote, by_request=by_request)
    path.write_text(text, encoding="utf-8")
    return path


class Finding(Struct, frozen=True):
    subject: str
    said: str = ""
    fault: AndonError | None = None


def diagnose(session: Session) -> Iterator[Finding]:
    """Goes on past a fault wherever the next thing can still be tried, so that one visit names them all."""
    yield (git := _try("git", lambda: _git_version(session)))
    engine, settings, site = session.engine(), Settings(), None

    def project() -> str:
        nonlocal settings, site
        root, repository = Path(session.project), session.checkouts[session.project].repository
        settings, document = read_settings(root)
        site = Site(session.project, base_branch(repository, settings), settings)
        return f"{root.name}, on {site.base}, as {repository.identity()}; {NAME if document else 'no andon.yaml'}"

    if not git.fault:
        yield _try("project", project)
    yield (sandbox := _try("sandbox", engine.shop.sandbox(Site("", "", settings)).probe))
    yield _try("agent", lambda: _agents(engine, Path(site.root) if site else session.folder, settings))
    if site:
        yield _try("plan", lambda: count(len(read_plan(Path(session.project), settings).tickets), "ticket"))
    if site and settings.by_request:
        yield _try("forge", lambda: _forge(session, site))
    if site and not sandbox.fault:
        yield _try("checks", lambda: _checks(engine, site))
    if site:
        yield _try("signing", lambda: _signing(session))
    yield _try("notices", lambda: _notices(session))


def try_notices(session: Session) -> Iterator[Finding]:
    """Sends a trial notice through each channel, and waits for it."""
    from andon.notices.channels import Undelivered, name_of, send
    from andon.notices.outbox import Notice

    if not session.user_settings.notices:
        raise UsageError(
            f"{user_settings_file()} lists no notices.", "Add, say: notices: {ntfy: https://ntfy.sh/TOPIC}"
        )
    for channel in session.user_settings.notices:
        try:
            send(channel, Notice("waits", "andon: a trial", "Notices reach you here.", at=time.time()))
            yield Finding(channel.kind, f"sent; it hears when something {_either(channel.when)}")
        except Undelivered as error:
            cause = f"{name_of(channel).capitalize()} {error.cause}."
            yield Finding(channel.kind, fault=UsageError(cause, f"Check it in {user_settings_file()}"))


def _forge(session: Session, site: Site) -> str:
    checkout, remote = session.checkouts[site.root], site.settings.hosting.remote
    open_forge(checkout.repository, site.settings).probe()
    Upstream(checkout, remote, site.base).fetch()
    return f"changes land as pull requests to {site.base} on {remote}"


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def _signing(session: Session) -> str:
    if not (key := session.signing_key(session.project)):
        return "no SSH key, so andon verify will show consistency, not who signed"
    key.sign("andon-doctor", ["a trial"], Path(session.project))
    return f"with {one_line(key.name, 60)}"


def _notices(session: Session) -> str:
    kinds = ", ".join(channel.kind for channel in session.user_settings.notices)
    return f"{kinds}; to send one: andon doctor --notices" if kinds else f"none; they go in {user_settings_file()}"


def _try(subject: str, attempt: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, attempt())
    except AndonError as error:
        return Finding(subject, fault=error)


def _git_version(session: Session) -> str:
    version = Git(session.folder)("--version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise UsageError(f"git {version} cannot merge without a work tree.", "Install git 2.38 or later.")
    return version


def _agents(engine: Engine, root: Path, settings: Settings) -> str:
    agents = describe_agents(engine, settings, read_flow(root, settings.flow, settings.params))
    for agent in (each for role in settings.agents for each in settings.line_up(role)):
        if agent.command and not settings.setup:
            _require_in_workspace(root, agent.command[0])
    roles = {text: ", ".join(role for role, same in agents if same == text) for _, text in agents}
    return "\n".join(f"{names}: " * (len(roles) > 1) + text for text, names in roles.items())


def _require_in_workspace(root: Path, program: str) -> None:
    """A relative path names a file of the workspace, which has what is committed, and ignored dependencies."""
    if "/" not in program or program.startswith(("/", "../")):
        return
    git = Git(root, {"GIT_LITERAL_PATHSPECS": "0"})
    path = os.path.relpath((root / program).resolve(), root.resolve())
    # check-ignore exits 1 only for a path that is this repository's own, and so for none in a submodule.
    if git.run("cat-file", "-e", f"HEAD:{path}").returncode and git.run("check-ignore", "--", path).returncode == 1:
        raise UsageError(
            f"the agent program '{program}' is not committed, so no workspace has it",
            "Commit it, or give its full path as `command` in andon.yaml.",
        )


def _checks(engine: Engine, site: Site) -> str:
    site = Site(site.root, site.base, read_rules(Path(site.root), Overrides()).settings)
    engine.shop.environment(site).probe()
    results = asyncio.run(try_base(engine, {HOME: site}, again=True))
    return "; ".join(f"{check.command} is {check.result}" for check in results) or "none, as andon.yaml says"
