"""The action `weigh`: keeps the exchange between a questioner and a plan's author, and says whether it is settled."""

from typing import Any

from andon.core.results import Result
from andon.core.values import as_text
from andon.steps.action import Context

_FEWEST = 2


async def weigh(
    context: Context,
    plan: Any,
    questions: list[Any],
    answers: list[Any] | None = None,
    amended: Any = None,
    disagrees: bool | None = None,
    last: dict[str, Any] | None = None,
) -> Result:
    """`last` is what it gave in the round before."""
    request, last = context.request, last or {}
    plan, exchange = amended or last.get("plan") or plan, last.get("exchange", [])
    is_first = not last
    if request.previous and request.notes and request.notes[-1].question == request.previous.detail and not is_first:
        return _result("done", f"settled by {request.notes[-1].by}", plan, exchange)
    answers = [*(answers or ()), *[""] * len(questions)]
    asked = [
        {"question": as_text(one), "answer": as_text(other)} for one, other in zip(questions, answers, strict=False)
    ]
    told = [f"- {each['question']}\n  {each['answer'] or 'No answer was given.'}" for each in asked]
    if disagrees:
        said = ["The questioner and the lead disagree. Your answer settles it.", *told]
        return _result("disputed", "\n".join(said), plan, exchange + asked)
    if is_first and len(asked) < _FEWEST:
        return _result("doubted", f"The plan must be put {_FEWEST} questions at least.", plan, exchange + asked)
    if asked:
        return _result("doubted", "\n".join(["The plan is still in doubt.", *told]), plan, exchange + asked)
    return _result("done", "no doubt is left", plan, exchange)


def _result(outcome: str, detail: str, plan: Any, exchange: list[dict[str, str]]) -> Result:
    kept = {"plan": plan, "exchange": exchange}
    return Result(outcome, detail, outputs=kept | {"last": kept})
