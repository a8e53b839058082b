"""Gemini CLI, run headless with a home of its own."""

import json
import os
import shlex
from collections.abc import Mapping

from andon.agents import calls
from andon.agents.agent import Call, Watcher
from andon.agents.cli import options
from andon.agents.logins import Credential, first_found, login_folder
from andon.agents.parsing import Document
from andon.agents.plain_cli import PlainCli, Talk
from andon.agents.providers.api import STAND_IN, ModelApi
from andon.agents.providers.google import CodeAssist, Google
from andon.core.values import dig

_HEADLESS = ("--output-format", "stream-json", "--approval-mode", "yolo", "--skip-trust")
_LEAN = ("--extensions", "none", "--allowed-mcp-server-names", "none")
_SETTINGS = {
    "general": {"enableAutoUpdate": False, "topicUpdateNarration": False, "plan": {"enabled": False}},
    "privacy": {"usageStatisticsEnabled": False},
    "context": {"includeDirectoryTree": False},
    "advanced": {"ignoreLocalEnv": True},
    "experimental": {"enableAgents": False},
    "skills": {"enabled": False},
    "hooksConfig": {"enabled": False},
}
_SHELL = "run_shell_command"
_BRIEF_COMMAND = f"brief-{os.urandom(8).hex()}"
"""In a prompt, `@public` would bring in a whole folder and alter the text around it. What a command gives stays as
it is. A workspace can define commands too, so this one's name cannot be guessed."""
_KEEP_BRIEF = 'cat > "$GEMINI_CLI_HOME/brief.md" && exec "$@" < /dev/null'
_LOAD_GUARD = r'export NODE_OPTIONS="--require \"$GEMINI_CLI_HOME/.gemini/guard.cjs\" $NODE_OPTIONS"'
_GUARD = r"""process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/^--require ".*?" /, "");
const fs = require("node:fs").promises, { access, realpath } = fs;
const isForeign = async (path) => /\/GEMINI\.md$/.test(path) && !(await realpath(path)).startsWith(__dirname + "/");
fs.access = async (path, mode) => access(mode && (await isForeign(path)) ? "" : path, mode);
"""
"""No setting keeps it from taking the workspace's GEMINI.md files as rules. It finds them by `access`, which its tools
do not use, so they can still read and edit one."""
_NO_LOGIN = (
    "Set GEMINI_API_KEY. A Google login is used only with `login: subscription` in andon.yaml, since Google's terms "
    "forbid reaching its service through other software, and andon's proxy may count as that."
)


class GeminiCli(PlainCli):
    program, title = "gemini", "Gemini CLI"
    usual_tools, writing_tools = (_SHELL, "read_file", "replace", "write_file"), ("replace", "write_file")

    def tiers(self) -> Mapping[str, str]:
        return {"cheap": "flash-lite", "mid": "flash", "strong": "pro"}

    def login(self, model: str) -> Credential:
        candidates = [Credential(Google, "GEMINI_API_KEY")]
        if self.settings.login == "subscription":
            file = login_folder(self.settings, "GEMINI_CLI_HOME", "~/.gemini", ".gemini") / "oauth_creds.json"
            candidates += [Credential(CodeAssist, "access_token", file, "Start `gemini` to renew it.", "expiry_date")]
        remedy = "Start `gemini`, and sign in with Google." if len(candidates) > 1 else _NO_LOGIN
        return first_found(self.settings, candidates, self.title, remedy)

    def provider(self, login: Credential, watcher: Watcher) -> ModelApi:
        provider = super().provider(login, watcher)
        provider.url_variable = "CODE_ASSIST_ENDPOINT" if login.renew else Google.address_variable
        return provider

    def command_line(self, call: Call) -> tuple[str, ...]:
        named = {"--model": self.model_name(call.model), "--resume": self.session(call)}
        return ("gemini", *_HEADLESS, *_LEAN, *options(named))

    def wrapped(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        if self.settings.tools is not None and _SHELL not in self.settings.tools:
            return ("/bin/sh", "-c", f'{_LOAD_GUARD}; exec "$@"', "gemini", *argv)
        return ("/bin/sh", "-c", f"{_LOAD_GUARD}; {_KEEP_BRIEF}", "gemini", *argv, "--prompt", f"/{_BRIEF_COMMAND}")

    def set_up(self, call: Call, login: Credential) -> dict[str, str]:
        # Without `useExternal`, its check of the login would load the workspace's .gemini/.env.
        auth = {"selectedType": "oauth-personal" if login.renew else "gemini-api-key", "useExternal": True}
        own = {
            "security": {"auth": auth},
            "tools": {"core": self.tools(call), "shell": {"enableInteractiveShell": False}},
        }
        home = call.folder_inside / "gemini"
        read_brief = f"!{{cat {shlex.quote(str(home / 'brief.md'))}}}"
        files = {
            "settings.json": json.dumps(_SETTINGS | own),
            "guard.cjs": _GUARD,
            "GEMINI.md": self.instructions(call),
            f"commands/{_BRIEF_COMMAND}.toml": f"prompt = {json.dumps(read_brief, ensure_ascii=False)}",
        }
        for name, text in files.items():
            calls.hand_over(call.folder, f"gemini/.gemini/{name}", text.encode(errors="replace"))
        variables = {"GEMINI_CLI_HOME": str(home), "GEMINI_CLI_NO_RELAUNCH": "true"}
        if not login.renew:
            return variables | {"GEMINI_API_KEY": STAND_IN}
        project = {name: os.environ[name] for name in ("GOOGLE_CLOUD_PROJECT",) if name in os.environ}
        return variables | project | {"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": STAND_IN}

    def read(self, event: Document, talk: Talk) -> None:
        match event:
            case {"type": "init", "session_id": session}:
                talk.session = session
            case {"type": "message", "role": "assistant", "content": text}:
                talk.says(text, goes_on=True)
            case {"type": "tool_use", "tool_name": tool, "parameters": arguments}:
                talk.uses(tool, arguments)
            case {"type": "error", "severity": "error", "message": why}:
                talk.fails(why)
            case {"type": "result"}:
                if event.get("status") != "success":
                    talk.fails(dig(event, "error.message"))
                talk.is_over = True
