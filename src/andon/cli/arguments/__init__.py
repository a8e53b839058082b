"""Every command and option, with its help."""

import argparse

from andon.cli.arguments import flow, look, plan, sign, spec, start, trust, work
from andon.cli.arguments.parser import Parser

_OVERVIEW = """\
Agents propose, code checks, a human signs.

start
  demo        watch a whole run in a throw-away project, with no model
  init        write a short andon.yaml
  doctor      try git, the sandbox, the agent, its login and the checks
  mcp, skill  let your own assistant queue and follow the work

work
  run         take one request to a checked, reviewed change
  add, edit   put a ticket in the plan, or change one
  plan        what is ready, and what blocks what
  wave        run the plan's tickets side by side, under one budget
  stop, drop  steer a live wave
  resume      go on after a crash, a pause or a stop
  answer      answer an agent's question
  worker      lend this machine to waves on others

flows
  flow        write, draw, rehearse and run a flow of your own
  stops       what follows each failure, and who must act
  needs       the commands that a blueprint's needs stand for here
  spec        check a ticket's sheet of rules

sign
  review      read all that waits, and sign or send back with one key
  pending     all that waits for you
  show        a change's flags, evidence, cost and diff
  approve     sign the change that you were shown, and land it
  revise      send it back with a note
  reject      end it, keeping its branch
  merge       land what is signed
  grant       let clean work land unattended

look
  board       all of it in the browser: read, sign, watch and steer
  status      where everything stands
  log         one run's story, or one wave's
  stats       tokens, fixes and stops, by step and by period
  waits       time spent waiting for slots and usage limits
  verify      check the journal, and that what landed is what was signed
  audit       export a run's evidence, for anyone to verify
  gc          free old logs, workspaces and caches
  completion  print the completion script for bash, zsh or fish"""

_EXAMPLES = """\
examples:
  andon run "Add a word count to the status bar"
  andon show add-word-count
  andon approve add-word-count
  andon wave --budget 3M --until 07:00

exit codes: 0 done, 1 stopped or refused, 2 wrong usage, 3 waits for you, 4 paused
Each command has its own --help."""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"andon {version('andon')}")
        parser.exit()


def build_parser(typed: str = "") -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    parser = Parser("andon", "andon COMMAND [options]", _OVERVIEW, _EXAMPLES, formatter_class=raw, allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    names = [name for line in _OVERVIEW.splitlines() if line[:2] == "  " for name in line[:13].replace(",", "").split()]
    command = parser.commands(only=typed if typed in names else None)
    for group in (start, plan, work, sign, look, trust, flow, spec):
        group.declare(command)
    return parser
