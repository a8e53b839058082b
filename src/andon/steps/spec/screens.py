"""Captures a screen in each state and at each width: first its mockup, and later the running app."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import msgspec

from andon.core.results import Capture, Result
from andon.core.settings import App
from andon.core.units import count
from andon.project.sheet.shape import PENDING, Filed, Screen, State
from andon.steps.action import ActionFailed, Context
from andon.steps.spec.browser import NoCaptures, photograph
from andon.steps.spec.sheet import failure, sheet_of
from andon.system.files import remove

_USUAL_API = {"loading": PENDING, "chargement": PENDING, "error": "500", "erreur": "500"}
"""How every call of the page is answered in these states, unless the sheet says how to reach them."""


async def mockup(context: Context) -> Result:
    filed = await sheet_of(context)
    if not filed or not (screen := filed.sheet.screen):
        raise ActionFailed("The ticket has no sheet with a screen.")
    if filed.faults:
        raise failure(filed.faults)
    shots = []
    for name, shot in _shots(screen):
        others = ", ".join(f"#{filed.anchor}{other}" for other in screen.states if other != name)
        alone = others and f"{others} {{ display: none !important }}"
        route = quote(f"/{filed.mockup}") + f"#{filed.anchor}{name}"
        shots.append(shot | {"route": route, "style": alone, "api": {}, "steps": ()})
    try:
        captures = await photograph(context, shots)
    except NoCaptures as cause:
        return Result("done", "no captures", outputs={"uncaptured": f"The mockup has no captures: {cause}"})
    if faults := [f"{filed.mockup}, {each.state} at {each.width} px: {x}." for each in captures for x in each.faults]:
        raise failure(faults)
    await _put_beside(context, filed, captures)
    return Result("done", count(len(captures), "capture"), captures=captures)


async def app(context: Context) -> Result:
    """An app that cannot be seen is no failure of the change: the signer is told."""
    filed, declared = await sheet_of(context), context.request.settings.app
    screen = filed.sheet.screen if filed else None
    if not (screen or context.ticket.visible):
        return Result("done", outputs={"seen": False})
    if isinstance(declared, str):
        declared = App(url=declared) if declared.startswith(("http://", "https://")) else App(declared)
    try:
        if not declared or not (declared.command or declared.url):
            raise NoCaptures("andon.yaml does not say how to start the app. Add a line such as `app: npm run dev`.")
        shots = [shot for _, shot in _shots(screen or Screen("/", {"home": State()}))]
        captures = await photograph(context, shots, declared)
    except NoCaptures as cause:
        return Result("done", "UX not verified", outputs={"seen": False, "doubt": f"UX not verified: {cause}"})
    doubt = "" if declared.command else f"andon did not start what answers at {declared.url}: it may be other code."
    outputs = {"seen": True, "doubt": doubt, "command": declared.command or ""}
    return Result("done", count(len(captures), "capture"), outputs=outputs, captures=captures)


def _shots(screen: Screen) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, state in screen.states.items():
        is_usual = name in _USUAL_API and not (state.api or state.route)
        shot = {key: msgspec.to_builtins(value) for key, value in msgspec.structs.asdict(state).items()}
        shot |= {"route": state.route or screen.route, "api": {"*": _USUAL_API[name]} if is_usual else state.api}
        for width in screen.widths:
            yield name, shot | {"state": name, "width": width, "style": ""}


async def _put_beside(context: Context, filed: Filed, captures: tuple[Capture, ...]) -> None:
    """A sheet that came with its captures keeps them. An agent's own never pass for andon's."""
    root, changed = (await context.room()).workspace.files.resolve(), context.change().files
    if (root / filed.folder).resolve() != root / filed.folder:
        raise ActionFailed(f"{filed.folder} is behind a link. Make it a plain folder.")
    if any(path.startswith(f"{filed.folder}/") for path in changed):
        stem = filed.mockup.rpartition(".")[0]
        for path in (root / filed.folder).glob("*-*[0-9].png"):
            if str(path.relative_to(root)).startswith(f"{stem}-"):
                remove(path)
    for capture in captures:
        path = root / filed.capture(capture.state, capture.width)
        if not (path.exists() or path.is_symlink()):
            path.write_bytes(context.shop.folder(context.request.run, capture.file).read_bytes())
