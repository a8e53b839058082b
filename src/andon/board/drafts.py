"""Words that were typed and not yet sent. A browser keeps them only by port, and a board takes a new one each time."""

from pathlib import Path
from urllib.parse import quote, unquote

from andon.system.files import write_atomically


def keep(state: Path, key: str, text: str) -> None:
    """No text removes it."""
    path = state / "drafts" / f"{quote(key, safe='')}.txt"
    if text:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(path, text.encode())
    else:
        path.unlink(missing_ok=True)


def kept(state: Path) -> dict[str, str]:
    return {unquote(path.stem): path.read_text("utf-8", "replace") for path in state.glob("drafts/*.txt")}
