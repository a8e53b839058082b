"""Actions that check what an agent was to write down: a plan, a write-up, a list of requirements."""

import re
from typing import Literal

import msgspec

from andon.core.change import HOME
from andon.core.results import Result
from andon.core.units import count
from andon.steps.action import ActionFailed, Context

_PATH = re.compile(r"(?<![\w/.:-])(?:\./)?([\w.-]+(?:/[\w.-]+)*\.[A-Za-z]\w*)")
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")


class Requirement(msgspec.Struct):
    requirement: str
    met: bool
    evidence: str = ""


async def written(context: Context, under: str, cites: Literal["any", "touched"] = "any") -> Result:
    """The ticket adds a file with something in it to that folder, and writes over none."""
    span, store = context.request.change[HOME], context.shop.store(context.request.sites)
    edits = store.edits(span.start.tree, span.tip.tree)
    own = [edit for edit in edits if edit.path.startswith(f"{under}/")]
    if overwritten := [edit.path for edit in own if edit.old]:
        raise ActionFailed(
            f"{overwritten[0]} was there before. Put it back with git show, and add -v2 to your own name."
        )
    texts = {edit.path: (context.read(edit.path) or b"").decode(errors="replace") for edit in own}
    if not (file := next((path for path, text in texts.items() if text.strip()), None)):
        raise ActionFailed(f"Nothing is written under {under}/.")
    if cites == "touched":
        touched, present = {edit.path for edit in edits}, store.entries(span.tip.tree)
        folders = {path.partition("/")[0] for path in present if "/" in path}
        # How to verify a change is a command, which may well run a test or a script that was there.
        prose = {path for text in texts.values() for path in _PATH.findall(_CODE.sub(_unless_a_command, text))}
        named = (prose | ({path for text in texts.values() for path in _PATH.findall(text)} - present.keys())) - touched
        if untouched := sorted(path for path in named if path in present or path.partition("/")[0] in folders):
            raise ActionFailed(f"It names files that the change does not touch: {', '.join(untouched)}.")
    return Result("done", file, outputs={"file": file})


def _unless_a_command(code: re.Match[str]) -> str:
    return "\n".join(row for row in code[0].splitlines() if not re.search(r"^[`\s$]*[\w./-]+ +[\w./-]", row))


async def all_met(context: Context, requirements: list[object]) -> Result:
    """An approval does not count against the reviewer's own list."""
    try:
        listed = msgspec.convert(requirements, list[Requirement], strict=False)
    except msgspec.ValidationError as error:
        return Result("no-report", f"The reviewer's requirements are malformed: {error}.")
    if not listed:
        return Result("no-report", "The reviewer lists no requirement.")
    if unmet := [each for each in listed if not (each.met and each.evidence.strip())]:
        raise ActionFailed(
            "\n".join(f"Not met: {each.requirement} ({each.evidence or 'no evidence'})" for each in unmet)
        )
    return Result("done", f"{count(len(listed), 'requirement')} met, by the reviewer's account")
