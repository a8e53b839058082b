"""demo: the real engine, sandbox and checks, with a script in the agent's place."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from andon.api import reading, signing, starting
from andon.cli.progress import Progress
from andon.cli.show import describe
from andon.cli.summary import conclude
from andon.cli.terminal import Styled, bold, command, dim, say, show
from andon.core.user_settings import UserSettings
from andon.project.demo import lay_out
from andon.system.files import remove


def demo(args: Namespace) -> int:
    folder = Path(tempfile.mkdtemp(prefix="andon-demo-")).resolve()
    try:
        if args.board:
            from andon.cli.board import demonstrate

            return demonstrate(folder)
        return _play(folder, args.flow or "change")
    finally:
        if args.keep:
            look = "board" if args.board else "status"
            say("To look around: ", command(f"cd {folder}/editor; ANDON_HOME={folder}/state andon {look}"))
        else:
            remove(folder)


def _play(folder: Path, flow: str) -> int:
    is_watched = sys.stdin.isatty() and sys.stdout.isatty()
    say(Styled("The agent in this demo is scripted: no model, no network, no cost.", "bold yellow"))
    say("The project, the sandbox, the checks and the gate are real.")
    ticket, request, components = lay_out(folder / "editor", pace=1.2 * is_watched, flow=flow)
    progress = Progress(folder / "editor", folder / "state")
    progress.session.user_settings = UserSettings(signing_key="none")

    _type(f'andon run "{request}" --id {ticket}' + f" --components {','.join(components)}" * bool(components))
    with progress.following() as session:
        outcome = starting.run(session, request, name=ticket, components=components)
    if not all(run.awaits_signature for run in outcome.runs) or not outcome.runs:
        return conclude(session, outcome)

    _type(f"andon show {ticket}")
    change = reading.read(session, ticket)
    show(describe(session, change))
    if is_watched and _declines():
        say("Not signed, so nothing landed.")
        return 0

    _type(f"andon approve {ticket}")
    with progress.following():
        outcome = signing.approve(session, [ticket], fingerprint=change.fingerprint)
    if outcome.exit_code:
        return conclude(session, outcome)

    _type("git log -1")
    show([line] for line in session.checkouts[session.project].repository.git("log", "-1", "--no-color").splitlines())
    show([[], ["In your own repository: ", command("andon doctor"), ", then ", command('andon run "…"'), "."]])
    return 0


def _declines() -> bool:
    try:
        return input("\nSign it? [Y/n] ").strip().lower().startswith("n")
    except EOFError:
        return True


def _type(text: str) -> None:
    show([[], [dim("$ "), bold(text)]])
