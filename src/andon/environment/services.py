"""Servers that start fresh with each job, on its own loopback."""

import functools
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import asdict, replace

from andon.core.errors import LaunchError, UsageError
from andon.core.settings import Service, Settings
from andon.sandbox import system
from andon.sandbox.job import Job, Mount, Sandbox
from andon.system.files import read_untrusted, remove

_INSIDE = Path("/run/andon-services")
_HOMEBREW = (Path("/usr/local"), Path("/opt/homebrew"))
_POSTGRES = r"(?:PG|POSTGRES(?:QL)?_|DB_|DATABASE_)"


class Server(Struct, frozen=True):
    name: str
    run: str
    """Finds an empty folder of its own in $ANDON_SERVICE_DIR."""
    port: int | None
    returns: bool = False
    """Whether the command exits once the server is ready, rather than being the server."""
    programs: tuple[str, ...] = ()


class Services:
    def __init__(self, settings: Settings, env: Mapping[str, str]) -> None:
        listed = settings.services
        services = listed if isinstance(listed, dict) else dict.fromkeys(listed, Service())
        self._servers = [_server(name, service, env) for name, service in services.items()]
        taken = list(settings.openings.for_checks().ports)
        for server in self._servers:
            if server.port in taken:
                raise UsageError(
                    f"The port {server.port} of the service '{server.name}' is used twice in andon.yaml.",
                    "Give the service another `port`, or take that one off `sandbox.ports`.",
                )
            taken += [server.port] if server.port else []

    def ports(self) -> set[int]:
        return {server.port for server in self._servers if server.port}

    def variables(self) -> dict[str, str]:
        """Without these, PostgreSQL's clients look for a socket file, and with no sandbox would find the user's."""
        ports = [server.port for server in self._servers if server.returns]
        return {"PGHOST": "127.0.0.1", "PGPORT": str(ports[0])} if ports else {}

    def start_with(self, job: Job, sandbox: Sandbox, folder: Path) -> Job:
        remove(folder)
        folder.mkdir()
        mount, python = Mount(folder, _INSIDE, "write"), os.path.realpath(sys.executable)
        plan = json.dumps([asdict(server) for server in self._servers])
        return replace(
            job,
            argv=(python, "-I", "-S", "-c", _launcher(), str(sandbox.inside(mount)), plan, *job.argv),
            mounts=(*job.mounts, mount),
            tools=(
                *job.tools,
                Path(python),
                *(Path(program) for server in self._servers for program in server.programs),
            ),
        )

    def raise_if_failed(self, folder: Path) -> None:
        """A server that did not start says nothing about the change, so it must not read as a red check."""
        for number, server in enumerate(self._servers):
            if why := read_untrusted(folder, f"{number}.failed", 1000):
                output = read_untrusted(folder, f"{number}.log", 1 << 24) or b""
                raise LaunchError(
                    f"The service '{server.name}' {why.decode(errors='replace')}.",
                    f"Read {folder / f'{number}.log'}, then correct `services` in andon.yaml.",
                    output=output[-4000:].decode(errors="replace"),
                )


def _server(name: str, service: Service, env: Mapping[str, str]) -> Server:
    if service.run:
        return Server(name, service.run, service.port)
    if name in ("postgres", "postgresql"):
        return _postgres(name, service.port or 5432, env)
    if name in ("redis", "valkey"):
        program, port = shutil.which("redis-server") or shutil.which("valkey-server"), service.port or 6379
        if not program:
            raise _missing(name, "redis-server", "redis-server", "redis")
        command = f'exec {shlex.quote(program)} --bind 127.0.0.1 --port {port} --save "" --dir "$ANDON_SERVICE_DIR"'
        return Server(name, command, port)
    raise UsageError(
        f"andon knows how to start postgres and redis, and not the service '{name}'.",
        f"Say how in andon.yaml: services: {{{name}: {{run: COMMAND, port: PORT}}}}",
    )


def _postgres(name: str, port: int, env: Mapping[str, str]) -> Server:
    """With every role and database that the project's settings name, and any password."""
    packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: path.parts[-3].zfill(4))
    # Homebrew does not put it on PATH.
    packaged += (path for brew in _HOMEBREW for path in sorted(brew.glob("opt/postgresql*/bin/initdb")))
    if not (initdb := shutil.which("initdb") or next(map(str, reversed(packaged)), None)):
        raise _missing(name, "initdb", "postgresql", "postgresql@17")
    roles, databases = {system.user_name()}, {system.user_name()}
    for variable, value in env.items():
        if url := re.match(r"postgres[\w+]*://(?:([^:@/]*)[^@/]*@)?[^/]*/?([^?]*)", value):
            roles.add(unquote(url[1] or ""))
            databases.add(unquote(url[2] or url[1] or ""))
        elif re.fullmatch(f"{_POSTGRES}USER(NAME)?", variable):
            roles.add(value)
        elif re.fullmatch(f"{_POSTGRES}(DB|NAME|DATABASE)", variable):
            databases.add(value)
    statements = [
        *(f"create role {_quoted(role)} login superuser" for role in sorted(roles - {"", "postgres"})),
        *(f"create database {_quoted(database)}" for database in sorted(databases - {"", "postgres"})),
    ]
    tools = Path(os.path.realpath(initdb)).parent
    at = f"{shlex.quote(str(tools))}/"
    options = f"-p {port} -h 127.0.0.1 -k '' -c fsync=off -c synchronous_commit=off -c full_page_writes=off"
    # Under plain C, `lower()` and `ILIKE` would know ASCII only.
    steps = (
        'export PGDATA="$ANDON_SERVICE_DIR/data" LC_ALL=C',
        f"{at}initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 --locale={system.UTF8_LOCALE}",
        f"printf '%s\\n' {shlex.join(statements)} | {at}postgres --single -F postgres",
        f"{at}pg_ctl --wait --options={shlex.quote(options)} start",
    )
    return Server(name, " && ".join(steps), port, returns=True, programs=(str(tools / "initdb"),))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _missing(name: str, program: str, debian: str, brew: str) -> UsageError:
    remedy = f"brew install {brew}" if sys.platform == "darwin" else f"On Debian or Ubuntu: apt install {debian}"
    return UsageError(f"The service '{name}' needs {program}, which is not installed.", remedy)


@functools.cache
def _launcher() -> str:
    """Passed as text, because andon's own files are not visible inside."""
    return Path(__file__).with_name("start_servers.py").read_text()
