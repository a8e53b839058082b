"""GitHub, GitLab and Gitea behind one protocol. The token stays in this process, and goes to its own host alone."""

import os
from functools import cache

from andon.core.errors import UsageError
from andon.core.settings import Settings
from andon.git.repository import Repository
from andon.project.forges.address import Address, find_address, find_token
from andon.project.forges.forge import Forge


def open_forge(repository: Repository, settings: Settings) -> Forge:
    return _connect(find_address(repository, settings.hosting), settings.openings.for_checks().env)


@cache
def _connect(address: Address, passed_on: tuple[str, ...]) -> Forge:
    """Once in a process, so that a rate limit which one call has met holds back the next."""
    from andon.project.forges.gitea import Gitea
    from andon.project.forges.github import GitHub
    from andon.project.forges.gitlab import GitLab

    token, login = find_token(address)
    if name := next((name for name in passed_on if token in os.environ.get(name, "")), None):
        raise UsageError(
            f"andon.yaml: sandbox.env: {name} holds your token for {address.host}, and agents' code would read it.",
            "Take it off the list, or give the sandbox a token of its own that can only read.",
        )
    if address.kind == "gitlab":
        return GitLab(address, token, login)
    return (GitHub if address.kind == "github" else Gitea)(address, token, login)
