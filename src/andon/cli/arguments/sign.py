"""Commands for the one who signs."""

from andon.cli.arguments.parser import Command

_WAIT = "follow pull requests until they are merged, and revise what CI or a reviewer sends back"


def declare(command: Command) -> None:
    sub = command("pending", "pending:pending", "List all that waits for a human, with the command to type.")
    sub.listing()
    sub = command(
        "review",
        "review:review",
        "Read all that waits, in every project, and sign, revise, reject or answer each with one key.\n"
        "What you sign lands as one batch when you leave. `?` lists the keys.",
    )
    sub.author()
    sub = command(
        "show",
        "show:show",
        "Show a run's request, flags, evidence, cost and diff.\n`approve` then signs exactly what was shown.",
        "T1",
        "--waiting",
        "T1 --json",
    )
    sub.ticket("tickets", nargs="*", help="a ticket's id, or project:id (default: the one that has waited longest)")
    sub.flag("--waiting", "every change that waits for a signature")
    sub.flag("--json", "print JSON")

    sub = command(
        "approve",
        "gate:approve",
        "Sign the change that you were last shown, and land it.",
        "T1",
        "T1 T2 T3           # checked and landed as one batch",
        'T1 --overrule "The finding is about dead code"',
    )
    sub.ticket("tickets", nargs="+")
    sub.value("--fingerprint", "F", "sign exactly this change, shown or not")
    sub.flag("--no-merge", "sign only; `merge` lands it later")
    sub.flag("--wait", _WAIT)
    sub.value("--note", "TEXT", "kept with the signature", default="")
    sub.value("--overrule", "REASON", "sign although the reviewer refused")
    sub.author()

    for name, text, example in (
        (
            "revise",
            "Send a change back to a fix with your note, and drive it.",
            'T1 --note "Count hyphenated words once"',
        ),
        ("reject", "End a run for good, and keep its branch.", 'T1 --note "We will not do this"'),
    ):
        sub = command(name, f"gate:{name}", text, example)
        sub.ticket()
        sub.value("--note", "TEXT", "what to change" if name == "revise" else "why", required=True)
        sub.author()

    sub = command(
        "merge",
        "gate:merge",
        "Land all that is signed, checked together as one batch.\n"
        "With `land: pull-request`, open the requests, and see how those that are open stand.",
    )
    sub.ticket("tickets", nargs="*", help="refuse unless these are signed")
    sub.flag("--wait", _WAIT)

    sub = command(
        "grant",
        "grant:grant",
        "Let green, reviewed, unflagged changes land unattended, within a scope, a cap and a time.",
        "--scope wave --max-usd 20 --until +8h",
        "status",
        "revoke g-3fa2c1",
    )
    sub.add_argument("action", nargs="?", choices=("status", "revoke", "confirm"))
    sub.add_argument("grant", nargs="?", metavar="GRANT")
    sub.value("--scope", "SCOPE", "wave (the next one here), ticket:ID or flow:NAME; may be repeated", action="append")
    sub.value("--max-usd", "N", "it ends once its runs have cost this", "dollars")
    sub.value("--max-tokens", "N", "or have used this many tokens: 800k, 2M", "tokens")
    sub.value("--until", "TIME", "when it ends: +30m, +2h, +1d, 07:00, or an ISO time with its zone", "future")
    sub.flag("--json", "print JSON")
    sub.author()
