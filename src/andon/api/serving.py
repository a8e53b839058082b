"""Lends this machine to waves on others."""

import asyncio
import os
import shutil
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from andon.agents import CLIS, detect_agent, open_agent
from andon.api.session import Session, refuse_inside_call
from andon.api.starting import default_jobs
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings, SandboxSettings
from andon.core.text import one_line
from andon.project.documents import did_you_mean
from andon.project.plugins import Plugins
from andon.remote.consent import KINDS
from andon.remote.messages import CHECKS, COMMAND, DETECTED
from andon.remote.worker import work
from andon.sandbox import open_sandbox
from andon.sandbox.diagnosis import WAY_OUT
from andon.system.awake import staying_awake
from andon.system.locks import Lock


class WorkerOptions(Struct, frozen=True):
    temporal: str | None = None
    offers: Sequence[str] = ()
    jobs: int | None = None
    allows: Sequence[str] = ()
    name: str | None = None


def serve(session: Session, options: WorkerOptions, tell: Callable[[str, str], None]) -> None:
    """Until Ctrl-C or SIGTERM. `tell` is given a subject, and what there is to say of it."""
    refuse_inside_call()
    settings, state = session.user_settings.machines, session.state / "worker"
    address, allowed = options.temporal or settings.address or "none", [*settings.allow, *options.allows]
    if address.lower() == "none":
        raise UsageError("No Temporal server is named.", "Add --temporal HOST:PORT, or `temporal:` to your settings.")
    for kind, _, what in (each.partition(":") for each in allowed):
        if kind not in KINDS or not what:
            raise UsageError(f"'{kind}:{what}' allows nothing.", f"Write KIND:WHAT, with one of {', '.join(KINDS)}.")
    if not (lock := Lock(state / "lock")).acquire():
        raise UsageError("A worker is running here already.", "Give it more --jobs, or this one another ANDON_HOME.")
    try:
        facts = _offers([each.lower() for each in options.offers])
        jobs = {each: options.jobs or ((os.cpu_count() or 1) if each == CHECKS else default_jobs()) for each in facts}
        if "sandbox:none" not in allowed:
            tell("sandbox", _sandbox(state))
        for offer, fact in facts.items():
            tell("offers", f"{fact}, {jobs[offer]} at once")
        if allowed:
            tell("allows", ", ".join(allowed))
        if not options.offers and not facts.keys() & CLIS.keys():
            tell("lacks", "an agent CLI with a login, so it makes no call that needs one")
        with staying_awake():
            asyncio.run(work(address, state, one_line(options.name or socket.gethostname(), 60), jobs, allowed, tell))
    finally:
        lock.release()


def _sandbox(state: Path) -> str:
    try:
        return open_sandbox(SandboxSettings(), state).probe()
    except UsageError as error:
        way_out = "To serve projects that say `sandbox: none`, uncontained, add --allow sandbox:none."
        raise UsageError(error.cause, error.remedy.replace(WAY_OUT, way_out), output=error.output) from None


def _offers(named: Sequence[str]) -> dict[str, str]:
    """Each with its description. A CLI that is asked for by name may get its login from a project's settings."""
    known = [CHECKS, "agents", COMMAND, *CLIS, *Plugins("agents")]
    if unknown := [name for name in named if name not in known]:
        raise UsageError(f"--offer: a worker cannot offer '{unknown[0]}'.", did_you_mean(unknown[0], known))
    offers, any_agent = {CHECKS: "checks"} if CHECKS in named or not named else {}, "agents" in named or not named
    logged_in = set[str]()
    for cli in (name for name in known[3:] if name in named or (any_agent and shutil.which(name))):
        try:
            offers[cli] = open_agent(AgentSettings(cli=cli), Plugins("agents")).probe()
            logged_in.add(cli)
        except UsageError as error:
            if cli in named and not shutil.which(cli):
                raise
            offers |= {cli: f"{cli} only where a project names a login, since {error.cause}"} if cli in named else {}
    if logged_in & CLIS.keys() and (first := detect_agent().cli) in logged_in:
        offers[DETECTED] = f"{first} where a project names no agent"
    return offers | ({COMMAND: "agents that are a `command`"} if any_agent or COMMAND in named else {})
