"""What a coordinator's settings would open of a worker's machine, which only the worker's own user can allow."""

import os
import shlex
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from andon.agents import SCRIPTED
from andon.core.errors import LaunchError
from andon.core.settings import Openings, Settings
from andon.remote.files import inside
from andon.remote.messages import CallErrand, Errand, queue_of
from andon.steps import secrets

KINDS = (*Openings.__struct_fields__, "sandbox", "loopback", "program", "url", "key_variable", "profile", "remote")


def is_allowed(wish: str, allowed: Collection[str]) -> bool:
    """A pattern cannot be left by way of `..`."""
    return wish in allowed or (".." not in wish and any(fnmatchcase(wish, pattern) for pattern in allowed))


def require_offered(errand: Errand, queue: str) -> None:
    """A worker that offers only checks does not lend its login."""
    if queue_of(errand.offer) != queue:
        raise LaunchError(f"An errand for {errand.offer} came through {queue}.", "Install the same andon everywhere.")


def require_consent(errand: Errand, allowed: Collection[str]) -> None:
    if refused := [wish for wish in dict.fromkeys(_wishes(errand)) if not is_allowed(wish, allowed)]:
        raise LaunchError(
            f"andon.yaml asks for what this worker does not allow: {', '.join(refused)}.",
            f"If its user agrees, start it with: {' '.join(f'--allow {shlex.quote(wish)}' for wish in refused)}",
        )


def _wishes(errand: Errand) -> Iterator[str]:
    for settings in (site.settings for site in errand.sites.values()):
        opened = _openings(errand, settings)
        yield from (f"{kind}:{each}" for kind in Openings.__struct_fields__ for each in getattr(opened, kind))
        yield from ["sandbox:none"] * (settings.sandbox == "none")
        yield from ["loopback:shared"] * (settings.openings.loopback == "shared")
    if isinstance(errand, CallErrand):
        agent = errand.request.agent
        # The first two would send a key of the worker's to a server of the coordinator's choosing.
        yield from (f"{kind}:{each}" for kind in ("url", "key_variable", "profile") if (each := getattr(agent, kind)))
        # A program that is not on PATH is mounted with what lies around it.
        if agent.command and os.path.isabs(agent.command[0]):
            yield from [f"program:{agent.command[0]}"] * (os.path.dirname(agent.command[0]) not in os.get_exec_path())
        yield from [f"program:{SCRIPTED}"] * (agent.cli == SCRIPTED)


def _openings(errand: Errand, settings: Settings) -> Openings:
    return settings.openings if isinstance(errand, CallErrand) else settings.openings.for_checks()


def carried(errand: Errand, settings: Settings) -> list[Path]:
    """Ignored files, which never travel. The worker's own lie in the folder where it was started."""
    opened = _openings(errand, settings)
    names = [*opened.carry, *(name for name in opened.read if not name.startswith(("/", "~", "..")))]
    for name in names:
        if not inside(Path.cwd(), name).exists():
            raise LaunchError(f"andon.yaml carries {name}, which this worker lacks.", f"Put it in {Path.cwd()} there.")
    return [inside(Path.cwd(), name) for name in names]


def secrets_of(errand: Errand) -> set[bytes]:
    """Those of the worker's own that a job is let see, and may print."""
    found = set[bytes]()
    for settings in (site.settings for site in errand.sites.values()):
        opened = Openings(carry=tuple(map(str, carried(errand, settings))), env=_openings(errand, settings).env)
        found |= secrets.suspected_in(opened, Path.cwd())
    return found
