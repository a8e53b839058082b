"""Claude Code, run headless with only what its role needs."""

import hashlib
import math
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from andon.agents import calls
from andon.agents.agent import Call, Watcher
from andon.agents.claude_events import Transcript
from andon.agents.cli import Cli, chosen_effort, options
from andon.agents.logins import Credential, first_found
from andon.agents.providers.anthropic import Anthropic
from andon.agents.providers.api import STAND_IN
from andon.core.errors import UsageError

OLDEST = (2, 1, 98)
MODELS = {"cheap": "haiku", "mid": "sonnet", "strong": "opus"}
TOOLS = ("Bash", "Read", "Edit", "Write")
WRITING_TOOLS = ("Edit", "Write", "NotebookEdit")
CONFIG, INSTRUCTIONS = "claude", "instructions.md"
TOKEN, BEARER, KEY = "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"

_HEADLESS = ("-p", "--output-format", "stream-json", "--verbose")
_LEAN = (
    *("--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"),
    "--exclude-dynamic-system-prompt-sections",
)
_SWITCHED_OFF = ("NONESSENTIAL_TRAFFIC", "BACKGROUND_TASKS", "AUTO_MEMORY", "CLAUDE_MDS", "GIT_INSTRUCTIONS")
_PASSED = ("CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_MAX_OUTPUT_TOKENS", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS")
_NEW_TOKEN = f"set {TOKEN} to a token from `claude setup-token`"
_SESSION = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class ClaudeCode(Cli):
    program, title = "claude", "Claude Code"

    def version(self) -> str:
        version = super().version()
        if tuple(map(int, version.split("."))) < OLDEST:
            oldest = ".".join(map(str, OLDEST))
            raise UsageError(f"Claude Code {version} is too old: andon needs {oldest}", "Run `claude update`.")
        return version

    def tiers(self) -> Mapping[str, str]:
        return MODELS

    def login(self, model: str) -> Credential:
        chosen = os.path.expanduser(self.settings.profile or os.environ.get("CLAUDE_CONFIG_DIR") or "")
        stored = Credential(
            Anthropic,
            "claudeAiOauth.accessToken",
            Path(chosen or os.path.expanduser("~/.claude"), ".credentials.json"),
            renew=f"Start `claude` once to renew it, or {_NEW_TOKEN}.",
            expiry="claudeAiOauth.expiresAt",
            header="authorization",
            keychain_item=_keychain_item(chosen) if sys.platform == "darwin" else "",
        )
        candidates = (
            Credential(Anthropic, TOKEN, renew=f"To renew it, {_NEW_TOKEN}.", header="authorization"),
            Credential(Anthropic, BEARER, header="authorization"),
            Credential(Anthropic, KEY),
            stored,
        )
        log_in = f"Run `claude auth login`, or {_NEW_TOKEN}" + f", or set {KEY}" * (not self.settings.login)
        remedy = f"Set {KEY}, or remove `login`." if self.settings.login == "api-key" else f"{log_in}."
        return first_found(self.settings, candidates, self.title, remedy)

    def provider(self, login: Credential, watcher: Watcher) -> Anthropic:
        # A rule such as `WebFetch(domain:x)` is narrower than what the provider could be held to.
        provider = Anthropic(login, watcher, self.settings.tools or (), self.settings.url)
        # It keeps `max_usd` itself, and its user may have chosen how often it retries.
        provider.url_variable, provider.patience = Anthropic.address_variable, math.inf
        return provider

    def command_line(self, call: Call) -> tuple[str, ...]:
        # The CLI refuses a schema that names a draft later than 7.
        schema = {key: value for key, value in call.schema.items() if key != "$schema"}
        named = {
            "--model": self.model_name(call.model),
            "--effort": chosen_effort(call),
            **self._permissions(call),
            "--max-budget-usd": self.settings.max_usd,
            "--append-system-prompt-file": call.folder_inside / INSTRUCTIONS if call.instructions else None,
            "--resume": _session(call.folder) if call.continues else None,
            "--json-schema": msgspec.json.encode(schema).decode(),
        }
        return ("claude", *_HEADLESS, *_LEAN, *options(named))

    def can_continue(self, folder: Path) -> bool:
        return _session(folder) is not None

    def set_up(self, call: Call, login: Credential) -> dict[str, str]:
        calls.hand_over(call.folder, INSTRUCTIONS, call.instructions.encode(errors="replace"))
        return {
            **{f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in _SWITCHED_OFF},
            **{name: os.environ[name] for name in _PASSED if name in os.environ},
            "CLAUDE_CONFIG_DIR": str(call.folder_inside / CONFIG),
            # By this name, it knows what kind of login it has.
            TOKEN if login.renew else BEARER if login.header else KEY: STAND_IN,
        }

    def transcript(self, call: Call, activity: Callable[[str], None]) -> Transcript:
        return Transcript(activity)

    def _permissions(self, call: Call) -> dict[str, str | None]:
        """Headless, the CLI denies what it would otherwise ask about."""
        chosen = TOOLS if self.settings.tools is None else self.settings.tools
        rules = {rule: rule.partition("(")[0] for rule in chosen}
        rules = {rule: tool for rule, tool in rules.items() if call.writes or tool not in WRITING_TOOLS}
        # The CLI does not let root bypass permissions, and only a sandbox gives root another id.
        is_root = os.getuid() == 0 and call.folder_inside == call.folder
        mode = self.settings.permission_mode
        allows_tools = self.settings.tools or (is_root and not mode)
        return {
            "--tools": ",".join(dict.fromkeys(rules.values())),
            "--allowedTools": ",".join(rules) if allows_tools and rules else None,
            "--permission-mode": mode or ("acceptEdits" if is_root else "bypassPermissions"),
        }


def _keychain_item(chosen_folder: str) -> str:
    digest = hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", chosen_folder))).hexdigest()
    return "Claude Code-credentials" + f"-{digest[:8]}" * bool(chosen_folder)


def _session(folder: Path) -> str | None:
    files = [file for file in (folder / CONFIG).glob("projects/*/*.jsonl") if _SESSION.fullmatch(file.stem)]
    return max(files, key=lambda file: file.lstat().st_mtime).stem if files else None
