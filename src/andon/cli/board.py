"""board, and demo --board."""

import asyncio
import os
import signal
import sys
from argparse import Namespace
from pathlib import Path

from andon.api.session import Session, in_agent_shell
from andon.board.desk import Desk
from andon.board.server import serve
from andon.cli.terminal import Styled, command, dim, say
from andon.core.errors import ForAHuman
from andon.core.wave import WaveStarted


def board(args: Namespace) -> int:
    def announce(link: str) -> None:
        say("The board is at ", command(link))
        say(dim("Whoever has this link can sign as you. Ctrl-C closes the board; work that it started goes on."))

    if in_agent_shell():
        raise ForAHuman(
            "A coding agent cannot open the board.", "Ask your user to type, in their own terminal: andon board"
        )
    session = Session()
    serve(Desk(session.folder, session.state), args.port, announce)
    return 0


def demonstrate(folder: Path) -> int:
    import webbrowser

    from andon.project.demo import lay_out_wave

    def announce(link: str) -> None:
        link = link.replace("/?", f"/waves/{wave}?")
        say("The board is at ", command(link))
        say(dim("Ctrl-C ends the demo."))
        # With no desktop, a text browser would take over the terminal.
        if sys.stdout.isatty() and (sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
            webbrowser.open(link)

    say(Styled("The agents in this demo are scripted: no model, no network. Their costs are made up.", "bold yellow"))
    say("The project, the sandbox, the checks and the gate are real.")
    lay_out_wave(folder / "editor")
    # Neither the user's key nor their notices have any part in a demo.
    (folder / "settings.yaml").write_text("signing_key: none\n")
    os.environ["ANDON_SETTINGS"] = str(folder / "settings.yaml")
    desk = Desk(folder / "editor", folder / "state")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        errand = desk.send(desk.session(), ["wave", "--name=tonight", "--jobs=5", "--budget=10usd"])
        wave = asyncio.run(errand.recorded(WaveStarted, "", unless=desk.is_closing))
        serve(desk, 0, announce)
    finally:
        for errand in desk.errands:
            errand.interrupt()
    return 0
