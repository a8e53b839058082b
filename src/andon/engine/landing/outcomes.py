"""Tells the forge, once, what has become of a ticket."""

from msgspec.structs import replace

from andon.core.change import HOME
from andon.core.errors import AndonError
from andon.core.events import Requested, Told
from andon.core.run import Run
from andon.core.ticket import issue_number
from andon.core.write_ups import outcome_text
from andon.engine.engine import Engine
from andon.git.checkout import Checkout
from andon.git.upstream import Upstream, request_branch
from andon.project.forges import open_forge
from andon.system.faults import fault_point
from andon.system.tasks import blocking


async def tell_forge(engine: Engine, project: str) -> None:
    """It also makes up for what failed before, or was cut off by a crash."""
    records = engine.records
    async with records.lock("forge", project):
        for run in (records.runs[each.run] for each in records.unsettled() if each.project == project and each.untold):
            try:
                with engine.busy(f"Telling the forge about {run.ticket.id}"):
                    request = await blocking(_tell, engine.checkouts[project], run)
            except AndonError as error:
                again = "andon merge tries again."
                engine.observer.notice(
                    f"The forge was not told that {run.ticket.id} is {run.state}. {error.cause} {again}"
                )
            else:
                fault_point("forge.told")
                # A dropped run may be resumed, so its outcome is yet to come.
                records.record(run.id, *[request] if request else (), *[Told()] * (run.state != "dropped"))
                if request and request.state == "merged":
                    ending = "the rejection. Revert it there." if run.rejection else f"{run.ticket.id} was dropped."
                    engine.observer.notice(f"{request.url} had been merged before {ending}")
                elif request and run.state == "dropped":
                    engine.observer.notice(f"{request.url} is closed, since {run.ticket.id} was dropped.")


def _tell(checkout: Checkout, run: Run) -> Requested | None:
    """Gives what has become of a rejected or dropped change's request."""
    branch, base, ended = request_branch(run.ticket.id), run.sites[HOME].base, None
    if run.state in ("rejected", "dropped") and Upstream(checkout, run.settings.hosting.remote, base).pushed(branch):
        forge = open_forge(checkout.repository, run.settings)
        for request in [each for each in forge.requests(branch, base) if each.state == "open"]:
            forge.close(request.number)
        if run.request and run.request.state == "open":
            ended = replace(run.request, state=forge.request(run.request.number).state)
            if ended.state == "merged":
                return ended
    if run.state != "dropped" and run.ticket.issue and (number := issue_number(run.ticket.id)):
        forge, mark = open_forge(checkout.repository, run.settings), f"<!-- andon {run.id} -->"
        if not any(mark in comment for comment in forge.comments(number)):
            forge.comment(number, f"{outcome_text(run)}\n\n{mark}")
    return ended
