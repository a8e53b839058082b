"""Commands that keep the plan."""

from argparse import BooleanOptionalAction

from andon.cli.arguments.parser import Command, Parser


def declare(command: Command) -> None:
    sub = command(
        "add",
        "plan_edits:add",
        "Put a ticket in the plan, and print its id. The plan is begun if there is none.",
        '"Count words in the status bar"',
        '"Cache the count" --after T1 --estimate 0.5 --priority high',
        '"Handle an empty file" --to T1    # a sub-task',
    )
    sub.add_argument("title", metavar="TITLE", help="what to do, in a line")
    sub.value("--id", "ID", "its id (default: the next free number)")
    sub.ticket("--from", dest="source", help="take TITLE as the number of a proposal that this run made")
    sub.ticket("--to", "planned", help="make it a sub-task of this ticket")
    _fields(sub)

    sub = command(
        "edit",
        "plan_edits:edit",
        "Change a ticket, and nothing else in the plan's file. `none` takes a value out.",
        "T2 --after T1,T3 --priority high",
        "T2 --after none --no-visible",
        "T2/t1 --status done",
        'T2 --note "Hyphenated words count once"',
    )
    sub.ticket(completer="planned", help="a ticket's id, or a sub-task's such as T2/t1")
    sub.value("--title", "TITLE", "what to do, in a line")
    sub.add_argument("--status", type=str.lower, choices=("todo", "doing", "done", "dropped"))
    sub.value("--note", "TEXT", "for the agents who take it up; kept in the journal, not in the plan")
    _fields(sub)
    sub.author()

    sub = command(
        "plan",
        "plan:plan",
        "Show what is ready, in the order of draws, and what blocks what.\n"
        "With an id, show that ticket with its notes, verdicts, sub-tasks and commits.",
        "",
        "T2",
    )
    sub.ticket(completer="planned", nargs="?")
    sub.listing("every ticket, done and dropped ones too")


def _fields(sub: Parser) -> None:
    sub.value("--body", "TEXT", "the detail, or - for standard input")
    sub.ticket("--after", "planned", metavar="ID,ID", action="append", help="the tickets that it builds on")
    sub.value("--estimate", "DAYS", "sets its budget: 0.5, 2")
    sub.value("--priority", "LEVEL", "urgent, high, medium or low, or P0 (drawn first) to P3 (default: medium, P2)")
    sub.value("--flow", "NAME|FILE", "the flow to follow")
    sub.value("--budget", "AMOUNT", "a ceiling of its own: 800k, 5usd")
    sub.value("--hold", "REASON", "keep waves from drawing it")
    sub.value("--every", "DAYS", "it recurs, so no wave draws it")
    sub.value("--uses", "A,B", "resources that no other ticket may use meanwhile", action="append")
    sub.value("--components", "DIR,DIR", "the components of a monorepo that it works in", action="append")
    sub.value("--repos", "PATH,PATH", "other repositories that it works in", action="append")
    sub.value("--screen", "KIND", "page, component or journey; needs --visible")
    for name, text in (
        ("--visible", "users will see the change"),
        ("--spec", "it wants a written spec first"),
        ("--quickwin", "drawn first within its priority"),
        ("--local", "done by hand, so no wave draws it"),
    ):
        sub.add_argument(name, action=BooleanOptionalAction, help=text)
