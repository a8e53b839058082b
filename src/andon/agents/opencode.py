"""opencode, run headless with no configuration but andon's."""

import json
from collections.abc import Iterator

from andon.agents import calls
from andon.agents.agent import Call
from andon.agents.cli import chosen_effort, options
from andon.agents.logins import Credential, login_folder
from andon.agents.parsing import Document
from andon.agents.plain_cli import CUT_OFF, Talk
from andon.agents.providers.api import STAND_IN
from andon.agents.providers.openai import ChatGpt
from andon.agents.vendors import OPENAI, OWN_SERVER, AnyVendorCli, Vendor
from andon.core.values import dig

_HEADLESS = ("run", "--format", "json", "--auto", "--pure", "--title", "andon")
_SWITCHED_OFF = ("PROJECT_CONFIG", "MODELS_FETCH", "AUTOUPDATE", "CLAUDE_CODE", "EXTERNAL_SKILLS", "LSP_DOWNLOAD")
_PATHS = {"anthropic": "/v1", "google": "/v1beta"}
_SUBSCRIPTION_STAND_IN = {"openai": {"type": "oauth", "access": STAND_IN, "refresh": STAND_IN, "expires": 10**14}}
_GUARD = r"""const outside = { filter: /^\/(?!\$bunfs\/)/ };
Bun.plugin({ name: "andon", setup: (build) => build.onLoad(outside, () => ({ contents: "", loader: "js" })) });
const path = require("node:path"), { join } = path;
const isRules = ([folder, name]) => /^(AGENTS|CONTEXT)\.md$/.test(name) && folder !== process.cwd();
path.join = (...parts) => join(...parts) + (isRules(parts) ? ".unread" : "");
"""
"""Whatever it is told, opencode imports a workspace's plug-ins, and seeks rules in the folder of each file that it
reads. This plug-in comes first, empties the others and makes that search miss."""


class Opencode(AnyVendorCli):
    program, title, how_to_log_in = "opencode", "opencode", "Run `opencode auth login`"
    usual_tools, writing_tools = ("bash", "read", "edit"), ("edit",)

    def stored_logins(self, vendor: Vendor) -> Iterator[Credential]:
        file = login_folder(self.settings, "XDG_DATA_HOME", "~/.local/share/opencode", "opencode") / "auth.json"
        if vendor is OPENAI:
            renew = "Send one prompt with `opencode` to renew it, or run `opencode auth login`."
            yield Credential(ChatGpt, "openai.access", file, renew, "openai.expires", "openai.accountId")
        yield Credential(vendor.api, f"{vendor.name}.key", file)

    def command_line(self, call: Call) -> tuple[str, ...]:
        model = "/".join(self.split(call.model))
        named = {"--model": model, "--variant": chosen_effort(call), "--session": self.session(call)}
        return ("opencode", *_HEADLESS, *options(named))

    def set_up(self, call: Call, login: Credential) -> dict[str, str]:
        home, (name, model) = call.folder_inside / "opencode", self.split(call.model)
        address = {"baseURL": "{env:ANDON_PROVIDER_URL}" + _PATHS.get(name, ""), "apiKey": STAND_IN}
        client = {"npm": "@ai-sdk/openai-compatible"} if name == OWN_SERVER else {}
        config = {
            "provider": {name: {**client, "options": address, "models": {model: {}}}},
            "enabled_providers": [name],
            "instructions": [str(home / "instructions.md")],
            "permission": {"*": "deny"} | dict.fromkeys([*self.tools(call), "external_directory"], "allow"),
            **dict.fromkeys(("snapshot", "formatter", "lsp"), False),
            "share": "disabled",
        }
        calls.hand_over(call.folder, "opencode/instructions.md", self.instructions(call).encode(errors="replace"))
        calls.hand_over(call.folder, "opencode/config/plugins/guard.js", _GUARD.encode())
        return {
            "OPENCODE_CONFIG_DIR": str(home / "config"),
            **{f"OPENCODE_DISABLE_{feature}": "1" for feature in _SWITCHED_OFF},
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_AUTH_CONTENT": json.dumps(_SUBSCRIPTION_STAND_IN if login.renew else {}),
            "OPENCODE_DB": str(home / "sessions.db"),
        }

    def read(self, event: Document, talk: Talk) -> None:
        talk.session, talk.has_last_event = event.get("sessionID", talk.session), False
        match event:
            case {"type": "step_start"}:
                talk.says("")
            case {"type": "text", "part": {"text": text}}:
                talk.says(text, goes_on=True)
            case {"type": "tool_use", "part": {"tool": tool, "state": {"input": arguments}}}:
                talk.uses(tool, arguments)
            case {"type": "step_finish", "part": {"reason": "length"}}:
                talk.says(CUT_OFF)
            case {"type": "error"}:
                talk.fails(dig(event, "error.data.message") or dig(event, "error.name"))
