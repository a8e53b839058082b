"""Commands for a ticket's sheet."""

from andon.cli.arguments.parser import Command


def declare(command: Command) -> None:
    overview = "A sheet is a ticket's spec as numbered rules, under docs/specs/.\n\n  check       list a sheet's faults"
    check = command("spec", "", overview, "check", "check T2").commands()(
        "check",
        "spec:check",
        "Check sheets and their mockups as the spec flow does, with no model and no browser. Exits 2 for a fault.",
        "",
        "T2",
        "docs/specs/packets/fiche.yaml",
    )
    check.add_argument("sheets", metavar="SHEET", nargs="*", help="a file, a folder or a ticket (default: all)")
    check.flag("--json", "print JSON")
