"""Has Chromium photograph pages, in the sandbox: a mockup and an app are an agent's work."""

import json
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from andon.core.change import HOME
from andon.core.errors import LaunchError
from andon.core.results import Capture
from andon.core.settings import App
from andon.core.units import seconds
from andon.sandbox.job import Job, Mount
from andon.steps.action import Context
from andon.system.extras import how_to_add, python_command
from andon.system.files import read_untrusted, remove
from andon.system.locks import Lock

_INSIDE = Path("/run/andon/camera")
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_PACKAGES = ("playwright", "greenlet", "pyee", "typing_extensions")
_PNG, _LARGEST = b"\x89PNG\r\n\x1a\n", 16 << 20
_FOR_THE_BROWSER, _FOR_A_SHOT = 60, 30
_LOG_LINES, _MOST_FAULTS, _LONGEST_FAULT = 12, 20, 300


class NoCaptures(Exception):
    """Its text is the cause, for the signer."""


class _Seen(msgspec.Struct):
    faults: list[list[str]] = []
    failure: str = ""


async def photograph(
    context: Context, shots: Sequence[Mapping[str, Any]], app: App | None = None
) -> tuple[Capture, ...]:
    """Of the app or, with none, of files in the workspace."""
    request, room = context.request, await context.room()
    folder, sandbox = context.shop.folder(request.run, request.address), context.shop.sandbox(request.sites[HOME])
    lent, (browser, installation) = _playwright(), _chromium()
    film, log = Mount(folder / "film", _INSIDE / "film", "write"), folder / "browser.log"
    plan = {
        "packages": [str(sandbox.inside(mount)) for mount in lent],
        "browser": str(sandbox.inside(installation[0]) / browser.name if installation else browser),
        "app": {"command": app and app.command, "url": app and app.url, "timeout": app and seconds(app.timeout)},
        "shots": shots,
    }
    remove(film.source)
    film.source.mkdir(parents=True)
    (film.source / "plan.json").write_text(json.dumps(plan))
    if app and app.command and (port := urlsplit(app.url or "").port):
        room = replace(room, network=replace(room.network, serves=(*room.network.serves, port)))
    python, camera = os.path.realpath(sys.executable), Path(__file__).with_name("camera.py").read_text()
    job = Job(
        (python, "-I", "-S", "-c", camera, str(sandbox.inside(film))),
        room.files,
        log,
        (seconds(app.timeout) if app else 0) + _FOR_THE_BROWSER + _FOR_A_SHOT * len(shots),
        mounts=(film, *lent, *installation),
        tools=(Path(python),) if installation else (Path(python), browser),
    )
    try:
        # Only in a sandbox does each app have a loopback, and so its port, to itself.
        async with Lock(context.shop.state / "ports/app") if app and not room.outfit.is_contained else nullcontext():
            ended = await room.run(job)
        seen = msgspec.json.decode(read_untrusted(film.source, "seen.json", _LARGEST) or b"{}", type=_Seen)
        pictures = [read_untrusted(film.source, f"{number}.png", _LARGEST) or b"" for number in range(len(shots))]
    except (LaunchError, msgspec.DecodeError) as error:
        raise NoCaptures(str(error)) from None
    finally:
        remove(film.source)
    if len(seen.faults) != len(shots) or not all(picture.startswith(_PNG) for picture in pictures):
        cause = seen.failure or ("the browser ran out of time" if ended.ending == "timeout" else "the browser failed")
        lines = log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
        tail = [line[:_LONGEST_FAULT] for line in lines if line != cause]
        raise NoCaptures("\n".join([f"{cause[:_LONGEST_FAULT]}.", *tail, f"The log: {log}"]))
    (folder / "captures").mkdir(exist_ok=True)
    captures = []
    for shot, picture, faults in zip(shots, pictures, seen.faults, strict=True):
        file = f"{request.address}/captures/{shot['state']}-{shot['width']}.png"
        context.shop.folder(request.run, file).write_bytes(picture)
        kept = tuple(fault[:_LONGEST_FAULT] for fault in faults[:_MOST_FAULTS])
        captures.append(Capture("app" if app else "mockup", shot["state"], shot["width"], file, kept))
    return tuple(captures)


def _playwright() -> list[Mount]:
    """The folders of andon's own environment that it is installed in."""
    origins = [Path(spec.origin) for spec in map(find_spec, _PACKAGES) if spec and spec.origin]
    if not find_spec("playwright"):
        raise NoCaptures(f"Playwright is not installed. {how_to_add('screens')}")
    folders = dict.fromkeys(origin.parents[origin.name == "__init__.py"] for origin in origins)
    return [Mount(folder, _INSIDE / f"packages-{number}") for number, folder in enumerate(folders)]


def _chromium() -> tuple[Path, list[Mount]]:
    """Playwright's own comes first, with its folder: on Ubuntu the one on PATH is a snap, which no sandbox starts."""
    cache = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "ms-playwright"
    downloads = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or cache)
    if own := max(downloads.glob("chromium_headless_shell-*/*/*headless[_-]shell"), default=None):
        return own, [Mount(own.parent, _INSIDE / "chromium")]
    if found := next(filter(None, map(shutil.which, _BROWSERS)), None):
        return Path(found), []
    download = python_command("playwright", "install", "chromium-headless-shell")
    raise NoCaptures(f"there is no Chromium on PATH. Install it, or type: {download}")
