"""GitHub, GitLab and Gitea behind one protocol. The token stays in this process, and goes to its own host alone."""

from functools import cache

from andon.core.settings import Settings
from andon.git.repository import Repository
from andon.project.forges.address import Address, find_address, find_token
from andon.project.forges.forge import Forge


def open_forge(repository: Repository, settings: Settings) -> Forge:
    return _connect(find_address(repository, settings.hosting))


@cache
def _connect(address: Address) -> Forge:
    """Once in a process, so that a rate limit which one call has met holds back the next."""
    from andon.project.forges.gitea import Gitea
    from andon.project.forges.github import GitHub
    from andon.project.forges.gitlab import GitLab

    if address.kind == "gitlab":
        return GitLab(address, *find_token(address))
    return (GitHub if address.kind == "github" else Gitea)(address, *find_token(address))
