"""Which forge a repository is on, and the token that is meant for that host."""

import os
import re
import subprocess
from typing import NamedTuple
from urllib.parse import urlsplit

from andon.core.errors import UsageError
from andon.core.settings import ForgeKind, ForgeSettings
from andon.git.repository import Repository
from andon.sandbox.proxy.destinations import is_loopback

_KINDS: dict[ForgeKind, str] = {
    "github": r"github\..+|.+\.ghe\.com",
    "gitlab": r"gitlab\..+",
    "gitea": r"gitea\..+|codeberg\.org",
}
_REMOTE = re.compile(r"(?:(\w+)://)?(?:[^/]*@)?([\w.-]+)(?(1)(:\d+)?/|:/?)(.+/[^/]+?)(?:\.git)?/?")


class Address(NamedTuple):
    kind: ForgeKind
    scheme: str
    host: str
    """With its port."""
    path: str
    is_remotes: bool
    """Whether it is the host that the user's own git talks to, and not only one that andon.yaml names."""


class _Login(NamedTuple):
    variables: tuple[str, ...]
    host_variables: tuple[str, ...]
    usual_host: str = ""
    """Whom the variables are for when no host is named. With none, the remote's."""
    program: tuple[str, ...] = ()


_GH = ("gh", "auth", "token", "--hostname")
_GITHUB_COM = _Login(("GH_TOKEN", "GITHUB_TOKEN"), (), "github.com", _GH)
_GHE_COM = _Login(_GITHUB_COM.variables, ("GH_HOST",), "", _GH)
_LOGINS: dict[ForgeKind, _Login] = {
    "github": _Login(("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"), ("GH_HOST",), "", _GH),
    "gitlab": _Login(
        ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"),
        ("GITLAB_HOST", "GITLAB_URI", "GL_HOST"),
        "gitlab.com",
        ("glab", "config", "get", "token", "--host"),
    ),
    "gitea": _Login(("GITEA_TOKEN", "GITEA_SERVER_TOKEN"), ("GITEA_INSTANCE_URL", "GITEA_SERVER_URL")),
}


def remote_page(repository: Repository, remote: str) -> str | None:
    """The repository's page, going by the remote's address. A login that is written into it is left out."""
    found = _REMOTE.fullmatch(repository.git.run("remote", "get-url", "--", remote).stdout.decode().strip())
    if not found:
        return None
    scheme, host, port, path = found.groups("")
    return f"{scheme}://{host}{port}/{path}" if scheme in ("http", "https") else f"https://{host}/{path}"


def kind_of(page: str) -> ForgeKind | None:
    return next((kind for kind, hosts in _KINDS.items() if re.fullmatch(hosts, urlsplit(page).hostname or "")), None)


def find_address(repository: Repository, settings: ForgeSettings) -> Address:
    remotes = remote_page(repository, settings.remote)
    if not (page := settings.url or remotes):
        raise UsageError(
            f"This repository has no remote named {settings.remote} on a forge.",
            "Add one, or say in andon.yaml which it is: forge: {remote: NAME}, or forge: {url: https://HOST/OWNER/NAME}",
        )
    url, remote = urlsplit(page), urlsplit(remotes or "")
    if not (kind := settings.kind or kind_of(page)):
        raise UsageError(
            f"andon cannot tell what kind of forge {url.netloc} is.",
            "Say it in andon.yaml: `forge: github`, `forge: gitlab` or `forge: gitea`.",
        )
    if url.scheme == "http" and not is_loopback(url.hostname or "") and url[:2] != remote[:2]:
        raise UsageError(f"andon.yaml: forge.url: your token would go to {url.netloc} unencrypted.", "Write https://")
    return Address(kind, url.scheme, url.netloc.lower(), url.path.strip("/"), url.hostname == remote.hostname)


def find_token(address: Address) -> tuple[str, str]:
    """The token, and how to get another. A variable is used only for the host that it is meant for."""
    own = _GHE_COM if address.host.endswith(".ghe.com") else _LOGINS[address.kind]
    login = _GITHUB_COM if address.host == "github.com" else own
    named = _first(login.host_variables) or login.usual_host
    is_meant = named.split("://")[-1].split("/")[0].lower() == address.host if named else address.is_remotes
    token = (_first(login.variables) if is_meant else "") or _ask(login.program, address.host)
    remedy = f"Set {login.variables[0]}" + ("" if is_meant else f" and {login.host_variables[0]}={address.host}")
    remedy += f", or log in: {login.program[0]} auth login --hostname {address.host}" if login.program else "."
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(f"There is no {'well-formed ' * bool(token)}token for {address.host}.", remedy)
    return token, remedy


def _first(variables: tuple[str, ...]) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")


def _ask(program: tuple[str, ...], host: str) -> str:
    if not program:
        return ""
    # Given their variables, gh and glab would hand them out for any host.
    env = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
    try:
        done = subprocess.run([*program, host], env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
