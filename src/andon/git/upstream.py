"""The remote's base and ticket branches, kept under refs of andon's own so that none of the user's moves."""

from andon.core.change import Snapshot
from andon.core.errors import UsageError
from andon.core.settings import UPSTREAM
from andon.core.ticket import issue_number
from andon.git.checkout import Checkout
from andon.git.command import GitError
from andon.git.repository import ticket_branch
from andon.system.locks import Lock

_TIMEOUT = 300
_REQUESTED, _SEEN_REQUESTED = "refs/andon/requests/", "refs/andon/upstream/requests/"
"""On the remote, a ref for each ticket that was ever pushed. It outlives the branch, so any clone knows what to ask."""


def request_branch(ticket: str) -> str:
    """A `#` would start a comment in many a CI script, and a fragment in an address."""
    return ticket_branch(f"issue-{number}" if (number := issue_number(ticket)) else ticket)


class Upstream:
    def __init__(self, checkout: Checkout, remote: str, base: str) -> None:
        self._checkout, self._repository, self.remote, self.base = checkout, checkout.repository, remote, base

    def fetch(self) -> Snapshot:
        """Gives the base."""
        pairs = {f"refs/heads/{name}": f"{UPSTREAM}{name}" for name in (self.base, "andon/*")}
        refs = (f"+{theirs}:{ours}" for theirs, ours in (pairs | {f"{_REQUESTED}*": f"{_SEEN_REQUESTED}*"}).items())
        options = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        git = self._repository.git.with_env(LC_ALL="C")
        with Lock(self._checkout.folder / "fetch.lock"):
            try:
                git("-c", "fetch.pruneTags=false", "fetch", *options, "--", self.remote, *refs, timeout=_TIMEOUT)
            except GitError as error:
                if "couldn't find remote ref" in error.cause:
                    remedy = "Name the branch that requests go to in andon.yaml, as in `base: main`."
                    raise UsageError(f"{self.remote} has no branch {self.base}.", remedy) from None
                raise GitError(error.cause, f"This has to work with no prompt: git fetch {self.remote}") from None
        tip = self.tip(self.base)
        assert tip
        return tip

    def tip(self, branch: str) -> Snapshot | None:
        """As of the last fetch."""
        return self._repository.tip(f"{UPSTREAM}{branch}")

    def push(self, branch: str, commit: str, expected: Snapshot | None, fingerprint: str) -> None:
        """With the signed trees, and never over what someone has pushed since the last fetch."""
        self._repository.keep(f"refs/andon/pushed/{branch}/{commit}", commit)
        signed = f"refs/andon/changes/{fingerprint}"
        refs = (f"{commit}:refs/heads/{branch}", f"+{commit}:{_REQUESTED}{branch}", f"+{signed}:{signed}")
        lease = f"--force-with-lease=refs/heads/{branch}:{expected.commit if expected else ''}"
        options = ("--quiet", "--atomic", "--no-follow-tags", "--recurse-submodules=no", lease)
        try:
            self._repository.git("push", *options, "--", self.remote, *refs, timeout=_TIMEOUT)
        except GitError as error:
            raise GitError(error.cause, f"Once you can push {branch} to {self.remote}: andon merge") from None

    def pushed(self, branch: str) -> set[str]:
        """The commits that this clone has sent there."""
        return self._under(f"refs/andon/pushed/{branch}/")

    def requested(self) -> set[str]:
        return self._under(_SEEN_REQUESTED)

    def merged(self) -> set[str]:
        """The branches whose request this clone has seen merged."""
        return self._under(f"refs/andon/merged/{self.base}/")

    def note_merged(self, *branches: str) -> None:
        """Fetches first: what comes after the ticket must start on a base that has it."""
        tip = self.fetch()
        for branch in branches:
            self._repository.keep(f"refs/andon/merged/{self.base}/{branch}", tip.commit)

    def _under(self, prefix: str) -> set[str]:
        refs = self._repository.git("for-each-ref", "--format=%(refname)", prefix)
        return {ref.removeprefix(prefix) for ref in refs.splitlines()}
