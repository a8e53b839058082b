"""Commands that start and steer work."""

from andon.cli.arguments.parser import Command, Parser

_EFFORTS = ("low", "medium", "high", "xhigh", "max", "default")


def _run_options(sub: Parser) -> None:
    sub.value("--flow", "NAME|FILE", "the flow to follow (default: change)")
    sub.value("--config", "FILE", "settings to use in place of andon.yaml")
    sub.ticket("--model", "tiers", metavar="MODEL", help="the writers' model, or a tier: cheap, mid, strong")
    sub.add_argument("--effort", type=str.lower, choices=_EFFORTS, help="the writers' effort")
    sub.value("--fix-loops", "N", "fixes allowed for red checks (default: 2)", "whole")
    sub.value("--grant-until", "TIME", "let its clean work land unattended until then: 08:00, +10h", "future")
    sub.flag("--fix-base", "the checks cannot pass on the base, and mending that is the job")
    sub.value("--temporal", "HOST:PORT", "give agent calls and checks to the workers of this server, or none", "server")
    sub.flag("--dry-run", "say what would happen, and start nothing")


def declare(command: Command) -> None:
    sub = command(
        "run",
        "work:run",
        "Take one request through build, checks and review, until it needs you.",
        '"Add a word count to the status bar"',
        '"Fix the crash on empty input" --id crash --model strong',
        "T4@cheap           # a ticket of the plan",
        '"Round prices per line" --components libs/money,apps/shop',
        "- < request.md",
    )
    sub.ticket("request", "planned", metavar="REQUEST", help="what to do, a ticket's id, or - for standard input")
    sub.value("--id", "ID", "the ticket's id (default: made of the request's first words)")
    sub.names("--components", "DIR,DIR", "work through these parts of a monorepo in turn")
    sub.value("--budget", "AMOUNT", "a ceiling in tokens or money: 800k, 2M, 5usd", "budget")
    sub.flag("--wait", "sit out a usage limit of up to 6 hours, as a wave does")
    _run_options(sub)

    sub = command(
        "wave",
        "work:wave",
        "Run those tickets of the plan, or all that are ready, drawing more as slots free up.\n"
        "From the folder above several projects, it spans them.",
        "--budget 3M --until 07:00 --detach",
        "T2 T3 T7@strong --jobs 2",
    )
    sub.ticket("tickets", "planned", nargs="*", help="[project:]id[@model]")
    _wave_options(sub)
    sub.value("--budget", "AMOUNT", "a ceiling in tokens or money: 800k, 5usd (default: 2M)", "budget")
    sub.value("--max-waiting", "N", "draw no more once N changes wait for a signature", "positive")
    sub.names("--priority", "A,B", "projects to draw from first")
    sub.value("--name", "NAME", "the wave's name (default: from the time)")
    _run_options(sub)

    sub = command("stop", "steer:stop", "Let the calls under way finish, and start no more. `resume` goes on.")
    sub.add_argument("wave", nargs="?", help="needed only if several are live")
    sub = command(
        "drop",
        "steer:drop",
        "Take tickets out of a live wave. A call under way finishes, and its work is kept.",
        "T3 T5",
    )
    sub.ticket("tickets", "planned", nargs="+")
    sub.value("--wave", "NAME", "needed only if several are live")

    sub = command(
        "resume",
        "work:resume",
        "Go on with those tickets, or that wave, or the last wave. No finished call is repeated.",
        "",
        "T4",
        "--budget +1M --budget T4=+300k",
    )
    sub.ticket("names", nargs="*", help="tickets, or a wave")
    sub.value(
        "--budget",
        "AMOUNT",
        "the wave's new ceiling (3M), more for it (+1M), or more for a ticket (T4=+300k)",
        "top_up",
        action="append",
        default=[],
    )
    sub.value("--answer", "ID=TEXT", "answer a ticket's question", "pair", action="append", default=[])
    sub.ticket("--drop", action="append", default=[], help="leave this ticket out")
    sub.flag("--wait", "sit out a usage limit of up to 6 hours, as a wave does")
    _wave_options(sub)

    sub = command(
        "answer", "gate:answer", "Answer the question that a run stopped on, and drive it on.", 'T1 "Use UTC"'
    )
    sub.ticket()
    sub.add_argument("text", metavar="TEXT")
    sub.author()

    sub = command(
        "worker",
        "worker:worker",
        "Make agent calls and run checks for waves on other machines, with this one's sandbox and agent login.",
        "--temporal temporal.example.com:7233",
        "--offer checks --jobs 32 --allow ports:5432",
    )
    sub.value("--temporal", "HOST:PORT", "the server (default: from your settings)", "server")
    sub.names("--offer", "A,B", "checks, agents, or agents by name: claude, command (default: all that work here)")
    sub.value("--jobs", "N", "at once, of each offer (default: a check a core; ANDON_JOBS or 4 calls)", "positive")
    sub.value("--allow", "KIND:WHAT", "let projects open this: env:NPM_TOKEN, read:/opt/*", action="append", default=[])
    sub.value("--name", "NAME", "as `status` shows it (default: this machine's)")


def _wave_options(sub: Parser) -> None:
    sub.value("--jobs", "N", "agent calls at once, across all your waves (default: ANDON_JOBS or 4)", "positive")
    sub.value("--until", "TIME", "start no ticket after this: 07:00, 7am, +2h", "future")
    sub.flag("--detach", "go on in the background, even when the terminal closes")
    sub.flag("--continue", "after the tickets named, draw the rest of the plan", dest="draws")
