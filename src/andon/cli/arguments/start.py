"""Commands for the first minutes, and for upkeep."""

from andon.cli.arguments.parser import Command


def declare(command: Command) -> None:
    sub = command(
        "demo",
        "demo:demo",
        "Run a small project through a red check, a fix, a review and a signature.\n"
        "The agent is a script: no model, no network, no cost.",
    )
    sub.flag("--board", "run a wave of seven tickets instead, and open the board on it")
    sub.value("--flow", "NAME", "show that flow: change, tdd, spec, circuit or sdlc")
    sub.flag("--keep", "keep the project afterwards, and say where")
    sub = command("init", "setup:init", "Write a short, commented andon.yaml from what the project shows.")
    sub.flag("--force", "replace the one that is there")
    sub = command(
        "doctor", "setup:doctor", "Try all that a run needs, and name the remedy for whatever fails. Spends no token."
    )
    sub.flag("--notices", "only send a trial notice through each of your channels")
    sub = command(
        "gc",
        "prune:gc",
        "Free old logs, workspaces, dependency layers and build caches, in every project, and the archived branches\n"
        "of tickets that have landed. Unlanded work, the journal and whatever is in use always stay.",
        "--dry-run",
        "--older-than 0   # all that can go",
    )
    sub.value("--older-than", "AGE", "since it was last used, or its run ended (default: 14d)", default="14d")
    sub.flag("--dry-run", "only say what would go")
    sub.flag("--json", "print JSON, with each path")
