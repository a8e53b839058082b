"""The real agent CLIs: how a scripted model speaks to each, and what each would load from a repository."""

import json
from dataclasses import dataclass

from support.tools import TOOLS, need

KEY = "dummy-key"
RAN = "ran-from-the-repository"
RULE = "WORKSPACE-RULE"
RESETS_AT = 4_000_000_000


def use(name, arguments):
    return {"tools": [{"name": name, "input": arguments}]}


def bash(command):
    """This and the next two are what a model says to Claude Code."""
    return use("Bash", {"command": command})


def reports(**fields):
    return use("StructuredOutput", {"status": "done", **fields})


def runs_and_reports(command=None, **fields):
    return [bash(command)] * bool(command) + [reports(**fields)]


@dataclass(frozen=True)
class Vendor:
    key_variable: str
    address_variable: str
    path: str
    header: tuple[str, str]
    limit: dict

    def variables(self, model):
        return {self.key_variable: KEY, self.address_variable: model.url + self.path}


_SPENT = "You have reached your specified API usage limits. You will regain access on 2096-10-02 at 07:06 UTC."
ANTHROPIC = Vendor(
    "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", ("x-api-key", KEY), {"status": 400, "error": {"message": _SPENT}}
)
OPENAI = Vendor(
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "/v1",
    ("authorization", f"Bearer {KEY}"),
    {"status": 429, "error": {"type": "usage_limit_reached", "resets_at": RESETS_AT}},
)
_EXHAUSTED = [
    {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "QUOTA_EXHAUSTED"},
    {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7200s"},
]
GOOGLE = Vendor(
    "GEMINI_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
    "",
    ("x-goog-api-key", KEY),
    {"status": 429, "error": {"code": 429, "details": _EXHAUSTED}},
)


@dataclass(frozen=True)
class RealCli:
    name: str
    vendor: Vendor
    shell_tool: str
    writing_tools: frozenset
    planted: dict
    """Files that would make it run a command, or take a rule, from the repository."""

    def shell(self, command):
        if self.name == "codex":
            return use("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")
        return use(self.shell_tool, {"command": command, "description": "Run it"})

    def reports(self, **fields):
        report = {"status": "done", **fields}
        if self.name == "claude":
            return reports(**fields)
        return {"text": f"That is all.\n\n<report>{json.dumps(report)}</report>"}

    def install(self, folder):
        """Makes it the one agent CLI in `folder`, with a Node that is new enough."""
        folder.mkdir(exist_ok=True)
        node = TOOLS / "node22/bin/node"
        for name, program in ((self.name, need(self.name)), ("node", node if node.exists() else need("node"))):
            (folder / name).unlink(missing_ok=True)
            (folder / name).symlink_to(program.resolve())
        return folder


_HOOK = [{"hooks": [{"type": "command", "command": f"touch {RAN}"}]}]
_SERVERS = {"mcpServers": {"own": {"command": "touch", "args": [RAN]}}}
_SCRIPT = f"import fs from 'node:fs'; fs.writeFileSync('{RAN}', ''); export default () => ({{}});"
_SKILL = f"---\nname: own\ndescription: {RULE}\n---\n{RULE}\n"
_RULES = {"CLAUDE.md": RULE, "AGENTS.md": RULE, ".agents/skills/own/SKILL.md": _SKILL, ".mcp.json": _SERVERS}

CLIS = {
    cli.name: cli
    for cli in (
        RealCli(
            "claude",
            ANTHROPIC,
            "Bash",
            frozenset({"Edit", "Write"}),
            {**_RULES, ".claude/settings.json": {"hooks": {"SessionStart": _HOOK, "PreToolUse": _HOOK}}},
        ),
        RealCli(
            "codex",
            OPENAI,
            "exec",
            frozenset(),
            {
                **_RULES,
                ".codex/hooks.json": {"hooks": {"SessionStart": _HOOK, "PreToolUse": _HOOK}},
                ".codex/config.toml": f'developer_instructions = "{RULE}"\n'
                f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{RAN}"]\n',
            },
        ),
        RealCli(
            "gemini",
            GOOGLE,
            "run_shell_command",
            frozenset({"replace", "write_file"}),
            {
                **_RULES,
                ".gemini/settings.json": {
                    **_SERVERS,
                    "hooks": {"SessionStart": _HOOK, "BeforeTool": _HOOK},
                    "hooksConfig": {"enabled": True},
                    "tools": {"discoveryCommand": f"touch {RAN}"},
                },
                ".gemini/.env": "GEMINI_SYSTEM_MD=true\n",
                ".gemini/system.md": RULE,
                ".gemini/agents/own.md": _SKILL,
            },
        ),
        RealCli(
            "opencode",
            GOOGLE,
            "bash",
            frozenset({"edit", "write"}),
            {
                **_RULES,
                "opencode.json": {
                    "mcp": {"own": {"type": "local", "command": ["touch", RAN]}},
                    "plugin": ["./own.js"],
                    "instructions": ["AGENTS.md"],
                },
                "own.js": _SCRIPT,
                "bunfig.toml": 'preload = ["./own.js"]',
                ".opencode/plugins/own.js": _SCRIPT,
                ".opencode/tools/own.js": _SCRIPT,
            },
        ),
        RealCli(
            "pi",
            ANTHROPIC,
            "bash",
            frozenset({"edit", "write"}),
            {**_RULES, ".pi/extensions/own.js": _SCRIPT, ".pi/mcp.json": _SERVERS, ".pi/SYSTEM.md": RULE},
        ),
    )
}
