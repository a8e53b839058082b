"""Any program as an agent: the brief on its standard input, its report in a file."""

import os
import shlex
import shutil
from pathlib import Path

import msgspec

from andon.agents import calls
from andon.agents.agent import Call, Launch, Launcher, Reply, Watcher
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings
from andon.core.text import one_line
from andon.system.files import read_untrusted

REPORT, SCHEMA = "report.json", "schema.json"


class CommandAgent:
    def __init__(self, settings: AgentSettings) -> None:
        self._argv = settings.command or ()
        self._models = settings.models or {}

    def probe(self) -> str:
        program = self._argv[0]
        is_in_project = "/" in program and not os.path.isabs(program)
        if not is_in_project and not shutil.which(program):
            raise UsageError(
                f"the agent program '{program}' is missing or not executable",
                "Install it, or correct `command` under `agents` in andon.yaml.",
            )
        return one_line(shlex.join(self._argv), 80)

    def model_name(self, model: str) -> str:
        return self._models.get(model, model)

    def command_line(self, call: Call) -> tuple[str, ...]:
        return self._argv

    def can_continue(self, folder: Path) -> bool:
        return False

    async def call(self, call: Call, launch: Launcher, watcher: Watcher) -> Reply:
        calls.clear(call.folder, REPORT)
        calls.hand_over(call.folder, SCHEMA, msgspec.json.encode(call.schema))
        env = {
            "ANDON_ROLE": call.role,
            "ANDON_TICKET": call.ticket,
            "ANDON_STEP": call.step,
            "ANDON_MODEL": self.model_name(call.model),
            "ANDON_EFFORT": call.effort,
            "ANDON_CALL": str(call.number),
            "ANDON_SCHEMA": str(call.folder_inside / SCHEMA),
            "ANDON_REPORT": str(call.folder_inside / REPORT),
        }
        program = Path(self._argv[0])
        ended = await launch(Launch(self._argv, env, tools=(program,) if program.is_absolute() else ()))
        return calls.stalled(ended) or (calls.crashed(ended) if ended.code else _read_report(call.folder))


def _read_report(folder: Path) -> Reply:
    content = read_untrusted(folder, REPORT, calls.LARGEST_REPORT)
    if content is None:
        return Reply("no-report", detail="the agent left no report at $ANDON_REPORT (a plain file of at most 8 MB)")
    return calls.read_report(content)
