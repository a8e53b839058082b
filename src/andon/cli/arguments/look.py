"""Commands that only read."""

from andon.cli.arguments.parser import Command

_SINCE = "from then on: 2030-01-31, 2030-01-31T14:00, yesterday, 7d"


def declare(command: Command) -> None:
    sub = command("status", "status:status", "Show the live waves, and each ticket's latest run.", "", "--watch")
    sub.add_argument("wave", nargs="?", help="only this wave's tickets")
    sub.flag("--watch", "redraw until nothing runs")
    sub.listing()
    sub = command(
        "board",
        "board:board",
        "Serve the inbox, diffs and live waves of all your projects on loopback, and print the link.",
        "",
        "--port 7700",
    )
    sub.value("--port", "N", "the port to listen on (default: a free one)", "whole", default=0)
    sub = command("log", "log:log", "Tell one run's story, or one wave's. With no id, list every verdict.", "T1", "")
    sub.ticket(nargs="?", help="a ticket or a wave")
    sub.flag("--json", "print the journal's events, one to a line")
    sub = command("stops", "flow.stops:stops", "Print what follows each failure of a flow, in order.", "", "tdd")
    sub.add_argument("flow", metavar="FLOW", nargs="?", help="a name or a file (default: the project's)")
    sub = command(
        "completion",
        "completion:script",
        "Print the completion script for a shell.",
        "bash >> ~/.bashrc",
        "fish > ~/.config/fish/completions/andon.fish",
    )
    sub.add_argument("shell", choices=("bash", "zsh", "fish"))

    sub = command(
        "stats",
        "stats:stats",
        "Sum up tokens, cost, fixes and stops, by step and by period. A run counts on the day it started.",
        "",
        "--until 2030-01-14  # before a change of settings",
        "--since 7d --by ticket",
    )
    sub.value("--since", "DATE", _SINCE)
    sub.value("--until", "DATE", "up to then; a day is included whole")
    sub.add_argument("--by", choices=("step", "day", "week", "ticket"), action="append", help="may be repeated")
    sub.listing("every project")
    sub = command(
        "waits",
        "stats:waits",
        "Sum up the time spent waiting for agent slots and usage limits, by day and by wave.",
        "--since 7d",
    )
    sub.value("--since", "DATE", _SINCE)
    sub.listing("every project")
