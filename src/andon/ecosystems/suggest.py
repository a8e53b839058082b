"""What `andon init` proposes beyond the detected checks."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from andon.core.settings import Check
from andon.ecosystems.files import DiskFiles
from andon.ecosystems.projects import find_projects, name_checks

_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist")
_COMPOSE = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_VALUE = r""""((?:\\.|[^"\\])*)"|'([^']*)'|(?!#)(.*?)|"""
_ASSIGNMENT = rf"^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:{_VALUE})[ \t]*(?:(?<=\s)#.*)?$"
# These describe where the app is deployed. NODE_ENV=production would also leave the test tools uninstalled.
_OF_A_DEPLOYMENT = ("PATH", "HOME", "PWD", "USER", "SHELL", "TMPDIR", "VIRTUAL_ENV", "NODE_ENV", "RAILS_ENV")
_PORTS = {"postgres": 5432, "redis": 6379}
_PREFIXES = {"postgres": r"PG|POSTGRES(QL)?_|DB_|DATABASE_", "redis": r"REDIS_"}


class Suggestions(Struct, frozen=True):
    env: dict[str, str]
    services: tuple[str, ...]
    checks: dict[str, Check]
    """Optional ones: they may well be red on the base."""


def suggestions(root: Path) -> Suggestions:
    files = DiskFiles(root)
    projects = find_projects(files, root)
    checks = name_checks(projects, lambda project: project.optional_checks())
    if files.has(".pre-commit-config.yaml"):
        checks["pre-commit"] = Check("pre-commit run --all-files")
    env = _example(files, [".", *(project.folder for project in projects)])
    hints = "\n".join([*(f"{name}={value}" for name, value in env.items()), *map(files.text, _COMPOSE)]).lower()
    services = tuple(name for name in _PORTS if re.search(rf"^{name}|[=.]{name}|image:.*{name}", hints, re.M))
    env = {name: _aimed(name, value, services) for name, value in env.items()}
    return Suggestions(env, services, checks)


def _example(files: DiskFiles, folders: list[str]) -> dict[str, str]:
    """Never `.env` itself, which holds the user's secrets, nor a link that may lead to it."""
    paths = [f"{folder}/{name}" for folder in folders for name in _EXAMPLES]
    text = "\n".join(files.text(path) for path in paths if not (files.root / path).is_symlink())
    written = {name: "".join(forms) for name, *forms in re.findall(_ASSIGNMENT, text, re.M)}
    env: dict[str, str] = {}

    def known(name: str) -> str | None:
        """A later line counts too, unless it is itself made of others, as in `PORT=${PORT:-8000}`."""
        return env.get(name) or (None if "${" in written.get(name, "") else written.get(name))

    for name, value in written.items():
        env[name] = re.sub(r"\$\{(\w+)(?::?-([^}]*))?\}", lambda at: known(at[1]) or at[2] or "", value)
    # Django and Rails refuse to start on an empty key, and examples leave it for the reader to fill.
    return {
        name: value or ("for-tests-only" if "SECRET" in name else "")
        for name, value in env.items()
        if name not in _OF_A_DEPLOYMENT
    }


def _aimed(name: str, value: str, services: tuple[str, ...]) -> str:
    for service in services:
        address = f"127.0.0.1:{_PORTS[service]}"
        if re.match(rf"{service}[\w+]*://", value):
            url = urlsplit(re.sub(r"[\[\]]", "", value))
            login = url.netloc.rpartition("@")[0] if service == "postgres" else ""
            return f"{url.scheme.replace('rediss', 'redis')}://{login}{'@' if login else ''}{address}{url.path}"
        if part := re.fullmatch(rf"(?:{_PREFIXES[service]})(?P<part>HOST|PORT)", name):
            return address.split(":")[part["part"] == "PORT"]
    return value
