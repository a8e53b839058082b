"""The action `regenerate`: generated reference files are written by the project's command, never by a model."""

from andon.core.results import Result
from andon.steps.action import Context

_LAST_LINES = 30


async def regenerate(context: Context) -> Result:
    if not (command := context.request.settings.references):
        return Result("done", "none declared")
    ran = await context.run("sh", "-c", command)
    if not ran.exit:
        return Result("done", command)
    said = f"The references could not be regenerated: `{command}` exited {ran.exit}."
    return Result("references", "\n".join([said, *ran.output.splitlines()[-_LAST_LINES:]]))
