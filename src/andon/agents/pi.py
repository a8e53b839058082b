"""pi, run headless with nothing loaded but the way to the proxy."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress

from andon.agents import calls
from andon.agents.agent import Call
from andon.agents.cli import chosen_effort, options
from andon.agents.logins import Credential, login_folder
from andon.agents.parsing import Document
from andon.agents.plain_cli import CUT_OFF, Talk
from andon.agents.providers.api import STAND_IN
from andon.agents.providers.openai import ChatGpt
from andon.agents.vendors import OPENAI, OWN_SERVER, AnyVendorCli, Vendor
from andon.core.errors import UsageError

_HEADLESS = ("-p", "--mode", "json", "--offline", "--no-approve")
_LEAN = ("--no-extensions", "--no-mcp", "--no-skills", "--no-prompt-templates", "--no-context-files", "--no-themes")
_SETTINGS = {"transport": "sse", "cacheWarming": "off", "retry": {"maxRetries": 6}}
_CHATGPT = "openai-codex"
_EXTENSION = """import zlib from "node:zlib";
// The proxy refuses a request that it cannot read.
zlib.zstdCompressSync = undefined;
const [name, path, provider] = %s;
export default (pi) => pi.registerProvider(name, { ...provider, baseUrl: process.env.ANDON_PROVIDER_URL + path });
"""
_CLAIMS = json.dumps({"https://api.openai.com/auth": {"chatgpt_account_id": "andon"}})
_TOKEN_STAND_IN = f"{STAND_IN}.{base64.b64encode(_CLAIMS.encode()).decode()}.0"
"""pi looks for the account in a ChatGPT token."""


class Pi(AnyVendorCli):
    program, title, how_to_log_in = "pi", "pi", "Type /login in `pi`"
    usual_tools, writing_tools = ("read", "bash", "edit", "write"), ("edit", "write")

    def stored_logins(self, vendor: Vendor) -> Iterator[Credential]:
        file = login_folder(self.settings, "PI_CODING_AGENT_DIR", "~/.pi/agent") / "auth.json"
        if vendor is OPENAI:
            renew = f"Run `pi auth print-bearer-token --provider {_CHATGPT} > /dev/null` to renew it."
            yield Credential(ChatGpt, f"{_CHATGPT}.access", file, renew, f"{_CHATGPT}.expires", f"{_CHATGPT}.accountId")
        yield Credential(vendor.api, f"{vendor.name}.key", file)

    def command_line(self, call: Call) -> tuple[str, ...]:
        home, (provider, model) = call.folder_inside / "pi", self._model(call)
        named = {
            "--provider": provider,
            "--model": model,
            "--thinking": chosen_effort(call),
            "--tools": ",".join(self.tools(call)),
            "--agent-dir": home,
            "--session-dir": home / "sessions",
            "--session": self.session(call),
            "--extension": home / "proxy.js",
            "--append-system-prompt": home / "instructions.md",
        }
        return ("pi", *_HEADLESS, *_LEAN, *options(named))

    def set_up(self, call: Call, login: Credential) -> dict[str, str]:
        name, model = self._model(call)
        provider: Document = {"apiKey": _TOKEN_STAND_IN if login.renew else STAND_IN}
        if name == OWN_SERVER:
            free = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
            limits = {"contextWindow": 128_000, "maxTokens": 16_384}
            described = {"id": model, "name": model, "reasoning": False, "input": ["text"], "cost": free, **limits}
            provider |= {"api": "openai-completions", "models": [described]}
        files = {
            "proxy.js": _EXTENSION % json.dumps([name, "/v1beta" * (name == "google"), provider]),
            "settings.json": json.dumps(_SETTINGS),
            "instructions.md": self.instructions(call),
        }
        for file, text in files.items():
            calls.hand_over(call.folder, f"pi/{file}", text.encode(errors="replace"))
        return {}

    def read(self, event: Document, talk: Talk) -> None:
        match event:
            case {"type": "session", "id": session}:
                talk.session = session
            case {"type": "message_end", "message": {"role": "assistant", "stopReason": "error" | "aborted"} as failed}:
                talk.fails(failed.get("errorMessage") or failed["stopReason"])
            case {"type": "message_end", "message": {"role": "assistant", "stopReason": "length"}}:
                talk.says(CUT_OFF)
            case {"type": "message_end", "message": {"role": "assistant", "content": blocks}}:
                talk.says("".join(block["text"] for block in blocks if block["type"] == "text"))
            case {"type": "tool_execution_start", "toolName": tool, "args": arguments}:
                talk.uses(tool, arguments)
            case {"type": "agent_settled"}:
                if event.get("aborted"):
                    talk.fails("pi was aborted")
                talk.is_over = True

    def _model(self, call: Call) -> tuple[str, str]:
        provider, model = self.split(call.model)
        with suppress(UsageError):
            provider = _CHATGPT if self.login(self.model_name(call.model)).renew else provider
        return provider, model
