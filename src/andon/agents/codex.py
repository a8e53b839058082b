"""Codex, run headless with a home of its own."""

import json
from collections.abc import Mapping

from andon.agents import calls
from andon.agents.agent import Call, Watcher
from andon.agents.cli import chosen_effort
from andon.agents.logins import Credential, first_found, login_folder
from andon.agents.parsing import Document
from andon.agents.plain_cli import PlainCli, Talk
from andon.agents.providers.api import ModelApi
from andon.agents.providers.openai import ChatGpt, OpenAi
from andon.agents.vendors import OPENAI
from andon.core.errors import UsageError
from andon.core.settings import AgentSettings
from andon.core.values import dig

_HEADLESS = ("exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check", "--ignore-rules")
_SWITCHED_OFF = """
    hooks plugins apps goals sleep_tool view_image image_generation multi_agent shell_snapshot
    unbounded_connection_retries enable_request_compression daemon_auto_start
"""
_ADD_ADDRESS = """printf 'model_providers.andon.base_url = "%s"\\n' "$ANDON_PROVIDER_URL" >> "$CODEX_HOME/config.toml"
exec "$@"
"""
"""The proxy's address is known only in the sandbox, and Codex takes it from no variable."""


class Codex(PlainCli):
    program, title = "codex", "Codex"

    def __init__(self, settings: AgentSettings) -> None:
        if set(settings.tools or ()) - {"web_search"}:
            raise UsageError("Codex's tools cannot be chosen", "In andon.yaml, its `tools` can only add web_search.")
        super().__init__(settings)

    def tiers(self) -> Mapping[str, str]:
        return OPENAI.tiers

    def login(self, model: str) -> Credential:
        file = login_folder(self.settings, "CODEX_HOME", "~/.codex") / "auth.json"
        renew = "Start `codex` once to renew it, or run `codex login`."
        candidates = (
            Credential(OpenAi, "CODEX_API_KEY"),
            Credential(ChatGpt, "tokens.access_token", file, renew, account="tokens.account_id"),
            Credential(OpenAi, "OPENAI_API_KEY", file),
            Credential(OpenAi, "OPENAI_API_KEY"),
        )
        return first_found(self.settings, candidates, self.title, "Run `codex login`, or set OPENAI_API_KEY.")

    def provider(self, login: Credential, watcher: Watcher) -> ModelApi:
        provider = super().provider(login, watcher)
        # Codex retries no 429 (openai/codex#30471). One that is a usage limit, the proxy ends by itself.
        provider.restated = {429: 503}
        return provider

    def command_line(self, call: Call) -> tuple[str, ...]:
        resume = ("resume", session) if (session := self.session(call)) else ()
        return ("codex", *_HEADLESS, "--model", self.model_name(call.model), *resume, "-")

    def wrapped(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        return ("/bin/sh", "-c", _ADD_ADDRESS, "codex", *argv)

    def set_up(self, call: Call, login: Credential) -> dict[str, str]:
        config = {
            "developer_instructions": self.instructions(call),
            "project_doc_max_bytes": 0,
            "model_reasoning_effort": chosen_effort(call),
            "web_search": "live" if self.settings.tools else "disabled",
            # A login shell would replace the PATH that leads to the project's dependencies.
            "allow_login_shell": False,
            "agents.enabled": False,
            "skills.include_instructions": False,
            "analytics.enabled": False,
            **{f"features.{feature}": False for feature in _SWITCHED_OFF.split()},
            "model_provider": "andon",
            "model_providers.andon.name": "andon",
            "model_providers.andon.request_max_retries": 0,
            "model_providers.andon.stream_max_retries": 10,
        }
        lines = (f"{key} = {_toml(value)}\n" for key, value in config.items() if value is not None)
        calls.hand_over(call.folder, "codex/config.toml", "".join(lines).encode(errors="replace"))
        return {"CODEX_HOME": str(call.folder_inside / "codex")}

    def read(self, event: Document, talk: Talk) -> None:
        match event.get("type"), event.get("item"):
            case "thread.started", _:
                talk.session = event["thread_id"]
            case "item.completed", {"type": "agent_message", "text": text}:
                talk.says(text)
            case "item.started", {"type": "command_execution"}:
                talk.uses("shell", event["item"])
            case "item.completed", {"type": "file_change", "changes": [change, *_]}:
                talk.uses("edit", change)
            case "turn.completed", _:
                talk.is_over = True
            case "turn.failed", _:
                talk.fails(dig(event, "error.message"))
                talk.is_over = True


def _toml(value: object) -> str:
    """JSON's scalars are TOML's, but for one character that JSON leaves as it is."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
