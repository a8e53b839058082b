"""Shell completion: the script that a shell loads, and the ids that it offers."""

from argparse import Namespace
from pathlib import Path

from andon.api.session import Session
from andon.core.errors import AndonError
from andon.core.settings import TIERS
from andon.core.stops import ENDED
from andon.core.text import one_line


def script(args: Namespace) -> int:
    from argcomplete.shell_integration import shellcode

    print(shellcode(["andon"], shell=args.shell))
    return 0


def runs() -> dict[str, str]:
    """Open runs, with their titles."""
    session = Session()
    standings = (standing for standing in session.unsettled() if standing.state not in ENDED)
    return {session.name_of(standing): one_line(standing.title) for standing in standings}


def tiers() -> tuple[str, ...]:
    return TIERS


def planned() -> dict[str, str]:
    from andon.project.plan import plan_of

    try:
        root = Path(Session().project)
        tickets = plan_of(root).tickets.values()
    except AndonError:
        return {}
    return {ticket.id: one_line(ticket.title) for ticket in tickets if ticket.status in ("todo", "doing")}
