"""Scripts for the agents of a wave's tickets."""

import re

from support.project import DONE, WRITE, by_call, report

BUILD = WRITE + DONE


def by_ticket(otherwise=BUILD, **scripts):
    arms = "".join(f"{name})\n{script}\n;;\n" for name, script in (scripts | {"*": otherwise}).items())
    return f'case "$ANDON_TICKET" in\n{arms}esac\n'


def first_call(script, later=BUILD):
    return by_call(script, later)


def costing(tokens=10, usd=0.01):
    """The roles of `Project.configure`, each call at that price."""
    usage = {"tokens": tokens, "usd": usd}
    return {"builder": WRITE + report(usage=usage), "reviewer": report(verdict="approve", usage=usage)}


def started(said):
    """The tickets that a command started, in order."""
    return re.findall(r"(?m)^\S+  (\S+) +start ", said)
