"""The command that moves work on, for a front that offers it as a key or a button."""

import shlex

from msgspec import Struct


class Way(Struct):
    command: str
    verb: str
    words: list[str]
    """Without the amount of a top-up."""
    top_up: str

    @classmethod
    def of(cls, command: str | None) -> "Way | None":
        if not command:
            return None
        program, *words = shlex.split(command)
        top_up = ""
        if words[-2:-1] == ["--budget"]:
            whose, is_own, top_up = words[-1].rpartition("=")
            words[-2:] = [f"--budget={whose}{is_own}"]
        return cls(command, "top-up" if top_up else words[0] if program == "andon" else program, words, top_up)

    def typed(self, amount: str) -> list[str]:
        return [*self.words[:-1], self.words[-1] + more(amount)] if self.top_up else self.words


def more(amount: str) -> str:
    return f"+{amount.strip().removeprefix('+')}"
