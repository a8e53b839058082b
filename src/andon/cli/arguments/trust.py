"""Commands for others than the one who signs: a pipeline, an auditor, an assistant."""

from andon.cli.arguments.parser import Command


def declare(command: Command) -> None:
    sub = command(
        "verify",
        "verify:verify",
        "Check the journal's chain, and that each of andon's commits is the change that was signed.\n"
        "With allowed signers, also who signed it. It works in a plain clone, and exits 1 if anything fails.",
        "",
        "origin/main..HEAD   # by the .andon/allowed_signers of origin/main",
        "--audit T1.json --signers ~/allowed_signers",
    )
    sub.add_argument("commits", nargs="?", metavar="START..END", help="default: all of HEAD's history")
    sub.value("--signers", "FILE", "an SSH allowed-signers file, outside the checkout")
    sub.flag("--only-andon", "fail for any commit that is not a signed change or a clean merge")
    sub.value("--remote", "NAME", "where to fetch the signed changes (default: origin)")
    sub.value("--audit", "FILE", "check this audit file instead, and print its diff")
    sub.flag("--json", "print JSON")
    sub = command(
        "audit",
        "verify:audit",
        "Export a run's events, change and signature as one file, which `verify --audit` checks anywhere.",
        "T1 --output T1.json",
    )
    sub.ticket()
    sub.value("--output", "FILE", "a new file (default: standard output)")

    sub = command(
        "mcp",
        "assistants:mcp",
        "Let your assistant add tickets, start waves, read status and relay answers, as an MCP server on stdio.\n"
        "It cannot sign, grant or merge. It needs the extra andon[mcp].",
    )
    sub.add_argument("folder", nargs="?", default=".", help="the project (default: the one around this folder)")
    sub = command(
        "skill",
        "assistants:skill",
        "Print the skill that tells your assistant how to use andon, or install it.",
        "--install",
        "--install .claude/skills   # for this project alone",
    )
    sub.value("--install", "FOLDER", "default: ~/.claude/skills and ~/.agents/skills", nargs="*")
    sub.flag("--force", "replace one that differs")
