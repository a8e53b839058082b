"""Failures that are the user's to fix. Each names its cause and its remedy."""


class AndonError(Exception):
    exit_code = 1

    def __init__(self, cause: str, remedy: str = "", *, output: str = "") -> None:
        super().__init__(cause)
        self.cause, self.remedy, self.output = cause, remedy, output

    def in_full(self) -> str:
        return "\n".join(filter(None, (self.cause, self.output.strip()[-2000:], self.remedy)))


class UsageError(AndonError):
    """Wrong usage or configuration; nothing was started."""

    exit_code = 2


class Refusal(AndonError):
    """The gate said no, and nothing changed."""


class ForAHuman(AndonError):
    """Only a human may do this, and a coding agent asked."""

    exit_code = 3


class LaunchError(AndonError):
    """A step could not be prepared or started. Neither the agent nor the change is to blame."""


class OverLimit(AndonError):
    """A job took more memory, processes or disk than it may."""


def in_words(error: Exception) -> str:
    return error.in_full() if isinstance(error, AndonError) else str(error)
