"""What the forge knows of a plan's tickets, whichever clone opened their requests."""

from msgspec.structs import replace

from andon.core.settings import Settings
from andon.git.checkout import Checkout
from andon.git.upstream import Upstream, request_branch
from andon.project.forges import open_forge
from andon.project.plan import Plan


def with_requests(plan: Plan, checkout: Checkout, settings: Settings, base: str) -> Plan:
    """Fetches the base. A ticket is done by its merged request, since a squash can drop the trailers."""
    forge, upstream = open_forge(checkout.repository, settings), Upstream(checkout, settings.hosting.remote, base)
    # A token that has expired should be met now, and not after the night's work.
    forge.probe()
    upstream.fetch()
    requested, merged, tickets = upstream.requested(), upstream.merged(), dict(plan.tickets)
    newly = []
    for name, ticket in plan.tickets.items():
        branch = request_branch(name)
        is_unknown = branch in requested and branch not in merged and ticket.status != "done"
        live = (each for each in forge.requests(branch, base) if each.state != "closed") if is_unknown else iter(())
        request = next(live, None)
        if request and request.state == "open":
            tickets[name] = replace(ticket, held=f"it has an open request: {request.url}")
        elif request or branch in merged:
            tickets[name] = replace(ticket, status="done")
            newly += [branch] * bool(request)
    if newly:
        upstream.note_merged(*newly)
    return replace(plan, tickets=tickets)
