"""mcp and skill."""

from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from andon.cli.terminal import say
from andon.core.errors import UsageError
from andon.system.extras import how_to_add

_SKILL_FOLDERS = ("~/.claude/skills", "~/.agents/skills")
"""Claude Code's, and the one that the other assistants share."""


def mcp(args: Namespace) -> int:
    if not (folder := Path(args.folder).expanduser()).is_dir():
        raise UsageError(f"{folder} is no folder.", "Name your project's, or leave it out.")
    try:
        from andon.mcp.server import serve
    except ImportError as error:
        raise UsageError(f"andon mcp needs the extra andon[mcp]: {error}.", how_to_add("mcp")) from None
    serve(folder.resolve())
    return 0


def skill(args: Namespace) -> int:
    text = files("andon").joinpath("builtin/skill/SKILL.md").read_text(encoding="utf-8")
    if args.install is None:
        print(text, end="")
        return 0
    for folder in args.install or _SKILL_FOLDERS:
        file = Path(folder, "andon/SKILL.md").expanduser()
        try:
            if file.exists() and file.read_bytes() != text.encode() and not args.force:
                raise UsageError(f"{file} is there, with other text.", "To replace it, add --force.")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        except OSError as error:
            raise UsageError(f"{file}: {error.strerror}.", "Name a folder that you can write.") from None
        say(f"Wrote {file}")
    return 0
