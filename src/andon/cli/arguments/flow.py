"""Commands for a team's own flows."""

from andon.cli.arguments.parser import Command, Parser

_OVERVIEW = """\
Write, try and run flows of your own. A flow is YAML, or a .blueprint.json.

write
  new         begin one from a commented starter
  show        draw it, in the terminal or for Mermaid
  validate    refuse now whatever a run would refuse
  schema      print the JSON Schema, for an editor

run
  run         run it, or --rehearse it at no cost
  status      where a run stands, step by step
  next        the contract of its current step
  resume      go on, or hand in a step's result
  abort       end a run for good

catalogue
  list        the built-in flows and the project's, with their measures
  search      find one by its name or its text
  install     copy a built-in one into the project, to edit it
  diff        compare the copies with what andon ships
  sync        bring them up to date, keeping your edits
  doctor      check every flow of the project, and every copy
  prune       remove the copies that andon no longer ships

blueprints
  compile     write one as a single prompt
  evals       score its cases against a recorded run
  extract     draft one from what a run really did"""


def declare(command: Command) -> None:
    within = command("flow", "", _OVERVIEW, "new tidy", "run tidy --rehearse").commands()
    for group in (_writing, _running, _steering, _catalogue, _blueprints):
        group(within)
    sub = command("needs", "flow.blueprints:needs", "Show the command that each need of a blueprint stands for here.")
    sub.flag("--json", "print JSON")


def _flow(sub: Parser) -> None:
    sub.add_argument("flow", metavar="NAME|FILE", help="a flow's name, or its file")


def _terms(sub: Parser) -> None:
    sub.value("--param", "K=V", "set a parameter; may be repeated", "param", action="append", default=[])
    sub.value("--config", "FILE", "settings to use in place of andon.yaml")
    sub.add_argument(
        "--executor",
        choices=("dispatch", "interactive"),
        default="dispatch",
        help="who does each step: agents (the default), or you",
    )


def _writing(command: Command) -> None:
    sub = command("new", "flow.catalogue:new", "Write a commented starter in .andon/flows.", "tidy", "tidy --blueprint")
    sub.add_argument("name", metavar="NAME")
    sub.flag("--blueprint", "write a .blueprint.json instead of YAML")
    sub = command("show", "flow.running:draw", "Draw a flow's steps, loops and stops.", "change", "tidy --mermaid")
    _flow(sub)
    sub.flag("--mermaid", "print a Mermaid chart")
    command("schema", "flow.catalogue:schema", "Print the JSON Schema of the flow format.", "> flow.schema.json")
    sub = command("validate", "flow.running:validate", "Refuse now whatever a run would refuse of a flow.", "tidy")
    _flow(sub)
    _terms(sub)


def _running(command: Command) -> None:
    sub = command(
        "run",
        "flow.running:run",
        "Run a flow as a ticket, until it ends or needs you.",
        'tidy "Tidy the parser"',
        "tidy --rehearse                  # with a scripted agent",
        "release.blueprint.json --id T4   # for a ticket of the plan",
    )
    _flow(sub)
    # With nargs="?", argparse would refuse a request that comes after an option.
    request = sub.add_argument("request", metavar="[REQUEST]", help="what to do (default: the flow's description)")
    request.required = False
    sub.ticket("--id", "planned", help="the ticket's id; one of the plan links the run to it")
    _terms(sub)
    sub.value("--budget", "AMOUNT", "a ceiling in tokens or money: 800k, 2M, 5usd", "budget")
    tiers = ("cheap", "mid", "strong")
    sub.add_argument("--max-tier", type=str.lower, choices=tiers, help="where a blueprint's cascade ends")
    sub.value("--timeout", "DURATION", "the limit on each call of a blueprint: 90s, 10m")
    sub.flag("--fix-base", "the checks cannot pass on the base, and mending that is the job")
    sub.flag("--dry-run", "say what would happen, and start nothing")
    sub.value("--rehearse", "SCRIPT", "run it with a scripted agent, and keep nothing", nargs="?", const="")


def _steering(command: Command) -> None:
    def about_a_run(name: str, handler: str, description: str, *examples: str) -> Parser:
        sub = command(name, handler, description, *examples)
        sub.ticket(nargs="?", help="needed only if several runs are open")
        return sub

    sub = about_a_run("status", "flow.status:status", "Show each step's attempts, verdict and cost.", "", "T1 --json")
    sub.flag("--json", "print JSON")
    sub = about_a_run("next", "flow.status:next_", "Show the current step's contract. Changes nothing.", "T1 --wave")
    sub.flag("--wave", "every step that is ready")
    sub.flag("--json", "print JSON")
    sub = about_a_run("resume", "flow.running:resume", "Go on with a run.", "", "T1 --result result.json")
    sub.value("--result", "FILE", "the JSON result of the step that waits for you, or - for standard input")
    sub.author()
    sub = about_a_run(
        "abort", "flow.running:abort", "End a run for good, and keep its branch.", 'T1 --reason "Out of date"'
    )
    sub.value("--reason", "TEXT", "why", default="")
    sub.author()


def _catalogue(command: Command) -> None:
    listing = command("list", "flow.catalogue:list_", "List the flows that can run here.", "", "--kind blueprint")
    search = command("search", "flow.catalogue:list_", "List the flows whose name or text holds these words.", "review")
    search.add_argument("words", metavar="WORD", nargs="+")
    for sub in (listing, search):
        sub.add_argument("--kind", choices=("flow", "blueprint"))
        sub.add_argument("--origin", choices=("built-in", "installed", "project"))
        sub.value("--role", "ROLE", "only those that call this role")
        sub.value("--require-measure", "NAME", "fail if this one has never run", action="append", default=[])
        sub.flag("--json", "print JSON")
    sub = command("install", "flow.catalogue:install", "Copy a built-in flow into .andon/flows.", "review-panel")
    sub.add_argument("name", metavar="NAME")
    sub = command("diff", "flow.catalogue:diff", "Compare the project's copies with the built-in flows.")
    sub.add_argument("name", metavar="NAME", nargs="?")
    sub.flag("--shipped", "show what andon has changed since the copy was made")
    sub = command("sync", "flow.catalogue:sync", "Merge andon's changes into the copies. A conflict writes nothing.")
    sub.add_argument("name", metavar="NAME", nargs="?")
    sub.flag("--keep", "take this copy as up to date, just as it is")
    command("doctor", "flow.catalogue:doctor", "Validate the project's flows, and say which copies have drifted.")
    command("prune", "flow.catalogue:prune", "Remove the unedited copies of flows that andon no longer ships.")


def _blueprints(command: Command) -> None:
    sub = command(
        "compile",
        "flow.blueprints:compile_flow",
        "Write a blueprint as one Markdown prompt, for a host that cannot be driven step by step.",
        "release.blueprint.json --out release.md",
    )
    sub.add_argument("file", metavar="FILE")
    sub.value("--out", "FILE", "where to write it")
    sub = command(
        "evals",
        "flow.blueprints:evals",
        "Score a blueprint's declared cases against a recorded run.",
        "release.blueprint.json --record run.json",
    )
    sub.add_argument("file", metavar="FILE")
    sub.value("--record", "FILE", "the recorded run", required=True)
    sub.flag("--json", "print JSON")
    sub = command(
        "extract",
        "flow.blueprints:extract",
        "Draft a blueprint of what a run really did.",
        "T1 --out draft.blueprint.json",
    )
    sub.ticket("run", metavar="RUN")
    sub.value("--out", "FILE", "where to write it")
