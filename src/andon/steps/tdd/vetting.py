"""The action `vet`: holds a regulator's decision against the state of the run."""

from typing import Any

from andon.core.results import Result
from andon.core.seal import letters
from andon.steps.action import ActionFailed, Context


async def vet(
    context: Context,
    stop: dict[str, Any],
    note: str,
    restart: str | None = None,
    criterion: str | None = None,
    cites: list[str] | None = None,
    questions: list[Any] | None = None,
) -> Result:
    if questions:
        return Result("doubted", "\n".join(["Answer these, or change your decision:", *map(str, questions)]))
    if restart and restart not in stop["restarts"]:
        raise ActionFailed(f"Work cannot restart at '{restart}', but only at: {', '.join(stop['restarts'])}.")
    if not letters(note):
        raise ActionFailed("The note is empty, so nothing would go differently.")
    if restart and any(letters(each) == letters(f"{restart}: {note}") for each in stop["earlier_decisions"]):
        raise ActionFailed("This very decision was tried already.")
    rules = {rule.id for rule in context.request.rules}
    if unknown := [each for each in cites or () if each not in rules and context.read(each.partition(":")[0]) is None]:
        raise ActionFailed(f"It cites what is neither a rule nor a file: {', '.join(unknown)}.")
    if criterion and restart:
        if not cites:
            raise ActionFailed("A new criterion must follow from written rules. Give them under `cites`.")
        if stop["testers"] and restart not in stop["testers"]:
            raise ActionFailed(f"A new criterion needs a red test first: restart at {stop['testers'][0]}.")
        note += f"\nA criterion is added, from {', '.join(cites)}: {criterion}"
    return Result(
        "done", f"restart at {restart}" if restart else "for a human", outputs={"restart": restart, "note": note}
    )
