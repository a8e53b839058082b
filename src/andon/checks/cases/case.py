from typing import Literal

from andon.core.settings import Frozen

_KEPT = 6000


class Case(Frozen, frozen=True):
    name: str
    """The same from run to run."""
    status: Literal["passed", "failed", "errored", "skipped", "unloaded"]
    """`failed` is an assertion, as far as the runner tells. `unloaded` stands for a file or a package."""
    title: str = ""
    """Its own part of the name, as its source spells it."""
    file: str = ""
    """As the runner gives it, if it does."""
    message: str = ""

    def may_be_in(self, path: str) -> bool:
        return not self.file or f"/{self.file}".endswith(f"/{path}") or path.endswith(f"/{self.file}")


def bounded(message: str) -> str:
    """Some runners give the cause first, and some last."""
    return message if len(message) <= 2 * _KEPT else f"{message[:_KEPT]}\n…\n{message[-_KEPT:]}"
