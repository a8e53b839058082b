"""The kinds of option that commands share."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

from andon.cli.preload import import_the_events


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("argument COMMAND: invalid choice"):
            from difflib import get_close_matches

            typed, *known = (word.strip("'") for word in message.replace(",", " ").replace(")", " ").split()[4:])
            message = f"there is no command '{typed}'."
            message += "".join(f" Did you mean '{near}'?" for near in get_close_matches(typed, known, 1))
        elif message.startswith("unrecognized arguments") and ": -" not in message:
            message += ". Put quotes around text of several words."
        self.exit(2, f"{self.prog}: {message}\nSee: {self.prog} --help\n")

    def commands(self, only: str | None = None) -> "Command":
        """Gives the means to declare its commands, or `only` one of them. Typed with none, it prints its help."""
        self.usage = f"{self.prog} COMMAND [options]"
        self.set_defaults(handler=None, print_help=self.print_help)
        commands = self.add_subparsers(metavar="COMMAND", help=argparse.SUPPRESS, prog=self.prog)

        def command(name: str, handler: str, description: str, *examples: str) -> Parser:
            if only not in (None, name):
                return _UNUSED
            lines = (f"  {self.prog} {name} {example}".rstrip() for example in examples or [""])
            sub = commands.add_parser(
                name,
                description=description,
                epilog="\n".join(["examples:", *lines]),
                formatter_class=argparse.RawDescriptionHelpFormatter,
                allow_abbrev=False,
            )
            sub.set_defaults(handler=handler)
            return sub

        return command

    def ticket(self, name: str = "ticket", completer: str = "runs", **options: Any) -> None:
        options = {"metavar": "ID", "help": "a ticket's id, or project:id"} | options
        self.add_argument(name, **options).completer = _completer(completer)  # type: ignore[attr-defined]

    def flag(self, name: str, text: str, **options: Any) -> None:
        self.add_argument(name, action="store_true", help=text, **options)

    def value(self, name: str, metavar: str, text: str, kind: str | None = None, **options: Any) -> None:
        self.add_argument(name, metavar=metavar, help=text, type=_reader(kind) if kind else str, **options)

    def names(self, name: str, metavar: str, text: str) -> None:
        self.value(name, metavar, text, "names", action="extend", default=[])

    def author(self) -> None:
        self.value("--author", "NAME", "who you are (default: ANDON_SIGNER, else your git identity)")

    def listing(self, everything: str = "every project, and runs that ended long ago") -> None:
        self.flag("--all", everything)
        self.flag("--json", "print JSON")


class _Unused(Parser):
    """Takes the declarations of the commands that were not typed, which would cost more than `status` itself."""

    def __init__(self) -> None:
        pass

    def add_argument(self, *_: Any, **__: Any) -> Any:
        return self

    def commands(self, only: str | None = None) -> "Command":
        return lambda *_: self


_UNUSED = _Unused()


def _reader(kind: str) -> Callable[[str], object]:
    def read(text: str) -> object:
        import_the_events()
        from andon.cli import values

        try:
            return getattr(values, kind)(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read


def _completer(kind: str) -> Callable[..., object]:
    def complete(**_: object) -> object:
        from andon.cli import completion

        return getattr(completion, kind)()

    return complete


Command = Callable[..., Parser]
