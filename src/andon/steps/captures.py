"""Puts the captures of a screen where an agent can open them."""

from collections.abc import Iterator
from pathlib import Path

from andon.core.change import HOME
from andon.core.requests import Request
from andon.core.text import one_line
from andon.sandbox.job import Mount
from andon.steps.workshop import Workshop

_INSIDE = Path("/run/andon/captures")


def mounts(shop: Workshop, request: Request) -> dict[str, Mount]:
    """By source."""
    folders = {each.source: shop.folder(request.run, each.file).parent for each in request.captures}
    return {source: Mount(folder, _INSIDE / source) for source, folder in folders.items() if folder.is_dir()}


def section(shop: Workshop, request: Request) -> str:
    lines = "\n".join(_lines(shop, request))
    return lines and f"\n## Captures, which andon took, by state and width\n\n{lines}\n"


def _lines(shop: Workshop, request: Request) -> Iterator[str]:
    lent, sandbox = mounts(shop, request), shop.sandbox(request.sites[HOME])
    for each in (each for each in request.captures if each.source in lent):
        measured = f" Measured: {one_line('; '.join(each.faults))}." * bool(each.faults)
        yield f"- {each.source}: {sandbox.inside(lent[each.source]) / Path(each.file).name}{measured}"
